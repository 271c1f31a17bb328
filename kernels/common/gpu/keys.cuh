// Converts items to keys and back in a GPU's registers, and compares them.
//
// There is one class for each width of key. Dtypes of one width differ only in the constants of a
// gimg_keying, so one compiled kernel serves them all.
#pragma once

#include "common/gpu/ptx.cuh"
#include "common/gpu/quads.cuh"
#include "common/keys.h"

// One key to a word, for items of 32 or 64 bits.
template <class Unsigned, class Signed>
struct WholeKeys {
    using Word = Unsigned;
    static constexpr int LANES = 1, BITS = 8 * sizeof(Word);

    static DEVICE_INLINE int item_size(const gimg_keying &) { return sizeof(Word); }

    // Calls `work` with a value of the type that holds an item.
    template <class Work>
    static DEVICE_INLINE void with_item(const gimg_keying &, Work work) {
        work(Word());
    }

    // The word that holds a 64-bit key, or one of the keying's constants.
    static DEVICE_INLINE Word narrow(const gimg_keying &, uint64_t key) {
        return Word(key >> (64 - BITS));
    }

    static DEVICE_INLINE Word flip_negative(const gimg_keying &keying, Word word) {
        return word ^ (Word(Signed(word) >> (BITS - 1)) & narrow(keying, keying.flip));
    }

    static DEVICE_INLINE Word to_bits(const gimg_keying &keying, Word key) {
        return flip_negative(keying, key - narrow(keying, keying.offset));
    }

    template <class Item>
    static DEVICE_INLINE Quad<Word> from_items(const gimg_keying &keying,
                                               const ItemQuad<Item> (&items)[LANES]) {
        Quad<Word> keys;
#pragma unroll
        for (int i = 0; i < 4; i++)
            keys.at[i] = flip_negative(keying, extract_item<Item>(items[0], i)) +
                         narrow(keying, keying.offset);
        return keys;
    }

    template <class Item>
    static DEVICE_INLINE ItemQuad<Item> to_items(const Quad<Word> &bits, int) {
        ItemQuad<Item> items;
        memcpy(&items, &bits, sizeof items);
        return items;
    }

    static DEVICE_INLINE Word min(Word a, Word b) {
        return ::min(a, b);
    }
    static DEVICE_INLINE Word max(Word a, Word b) {
        return ::max(a, b);
    }
};

using Keys32 = WholeKeys<uint32_t, int32_t>;
using Keys64 = WholeKeys<uint64_t, int64_t>;

// Two keys to a word, for items of 8 or 16 bits. The two lanes belong to different tiles, so that
// one instruction works on both.
struct PairedKeys {
    using Word = uint32_t;
    static constexpr int LANES = 2;

    static DEVICE_INLINE int item_size(const gimg_keying &keying) {
        return keying.item_size == 1 ? 1 : 2;
    }

    template <class Work>
    static DEVICE_INLINE void with_item(const gimg_keying &keying, Work work) {
        if (keying.item_size == 1)
            work(uint8_t());
        else
            work(uint16_t());
    }

    // Puts a key in both lanes. A byte is repeated to fill its lane, as interleave() does.
    static DEVICE_INLINE Word narrow(const gimg_keying &keying, uint64_t key) {
        return __byte_perm(uint32_t(key >> 32), 0, keying.item_size == 1 ? 0x3333 : 0x3232);
    }

    template <class Item>
    static DEVICE_INLINE Quad<Word> from_items(const gimg_keying &keying,
                                               const ItemQuad<Item> (&items)[LANES]) {
        Quad<Word> keys = interleave<Item>(items[0], items[1]);
        Word offset = narrow(keying, keying.offset), flip = narrow(keying, keying.flip);
#pragma unroll
        for (Word &key : keys.at)
            key = sizeof(Item) == 1 ? key ^ offset
                                    : __vadd2(key ^ (spread_lane_signs(key) & flip), offset);
        return keys;
    }

    static DEVICE_INLINE Word to_bits(const gimg_keying &keying, Word key) {
        Word word = __vadd2(key, narrow(keying, 0 - keying.offset));
        return word ^ (spread_lane_signs(word) & narrow(keying, keying.flip));
    }

    template <class Item>
    static DEVICE_INLINE ItemQuad<Item> to_items(const Quad<Word> &bits, int lane) {
        return take_lane<Item>(bits, lane);
    }

    static DEVICE_INLINE Word min(Word a, Word b) {
        return __vminu2(a, b);
    }
    static DEVICE_INLINE Word max(Word a, Word b) {
        return __vmaxu2(a, b);
    }
};

// Calls `work` with an instance of the class that serves an item size.
template <class Work>
gimg_status with_keys(int item_size, Work work) {
    return item_size <= 2 ? work(PairedKeys()) : item_size == 4 ? work(Keys32()) : work(Keys64());
}
