// Keys in registers. Each class serves every dtype of its widths, told apart by run-time constants.
#pragma once

#include "common/ptx.cuh"
#include "common/quads.cuh"
#include "median/median.h"

#include <type_traits>

// One key to a word.
template <class Unsigned, class Signed>
struct WholeKeys {
    using Word = Unsigned;
    static constexpr int LANES = 1, BITS = 8 * sizeof(Word);

    static constexpr bool serves(int item_size) { return item_size == sizeof(Word); }

    // Calls `work` with a value of the type that holds an item.
    template <class Work>
    static DEVICE_INLINE void with_item(const median_rule &, Work work) {
        work(Word());
    }

    static DEVICE_INLINE Word narrow(const median_rule &, uint64_t key) {
        return Word(key >> (64 - BITS));
    }

    static DEVICE_INLINE Word flip_negative(const median_rule &rule, Word word) {
        return word ^ (Word(Signed(word) >> (BITS - 1)) & narrow(rule, rule.keying.flip));
    }

    static DEVICE_INLINE Word to_bits(const median_rule &rule, Word key) {
        return flip_negative(rule, key - narrow(rule, rule.keying.offset));
    }

    template <class Item>
    static DEVICE_INLINE Quad<Word> from_items(const median_rule &rule,
                                               const ItemQuad<Item> (&items)[LANES]) {
        Quad<Word> keys;
#pragma unroll
        for (int i = 0; i < 4; i++)
            keys.at[i] = flip_negative(rule, extract_item<Item>(items[0], i)) +
                         narrow(rule, rule.keying.offset);
        return keys;
    }

    template <class Item>
    static DEVICE_INLINE ItemQuad<Item> to_items(const Quad<Word> &bits, int) {
        ItemQuad<Item> items;
        memcpy(&items, &bits, sizeof items);
        return items;
    }

    // The median where the pixel passes the threshold, else the pixel.
    template <class Item>
    static DEVICE_INLINE Word apply_threshold(const median_rule &rule, bool is_integer, Word pixel,
                                              Word median) {
        if (!is_integer)
            return median_replaces_float(&rule, to_bits(rule, pixel), to_bits(rule, median),
                                         sizeof(Item))
                       ? median
                       : pixel;
        using Wider = std::conditional_t<BITS == 32, int64_t, __int128>;
        Wider rise = Wider(pixel) - Wider(median);
        return rise < Wider(rule.keep_from) || rise > Wider(rule.keep_upto) ? median : pixel;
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

// Two keys of 8 or 16 bits to a word, from two tiles.
struct PairedKeys {
    using Word = uint32_t;
    static constexpr int LANES = 2;

    static constexpr bool serves(int item_size) { return item_size <= 2; }

    template <class Work>
    static DEVICE_INLINE void with_item(const median_rule &rule, Work work) {
        if (rule.item_size == 1)
            work(uint8_t());
        else
            work(uint16_t());
    }

    // A byte's key fills its lane twice over, as interleave() leaves it.
    static DEVICE_INLINE Word narrow(const median_rule &rule, uint64_t key) {
        return __byte_perm(uint32_t(key >> 32), 0, rule.item_size == 1 ? 0x3333 : 0x3232);
    }

    template <class Item>
    static DEVICE_INLINE Quad<Word> from_items(const median_rule &rule,
                                               const ItemQuad<Item> (&items)[LANES]) {
        Quad<Word> keys = interleave<Item>(items[0], items[1]);
        Word offset = narrow(rule, rule.keying.offset), flip = narrow(rule, rule.keying.flip);
#pragma unroll
        for (Word &key : keys.at)
            key = sizeof(Item) == 1 ? key ^ offset
                                    : __vadd2(key ^ (spread_lane_signs(key) & flip), offset);
        return keys;
    }

    static DEVICE_INLINE Word to_bits(const median_rule &rule, Word key) {
        Word word = __vadd2(key, narrow(rule, 0 - rule.keying.offset));
        return word ^ (spread_lane_signs(word) & narrow(rule, rule.keying.flip));
    }

    template <class Item>
    static DEVICE_INLINE ItemQuad<Item> to_items(const Quad<Word> &bits, int lane) {
        return take_lane<Item>(bits, lane);
    }

    template <class Item>
    static DEVICE_INLINE Word apply_threshold(const median_rule &rule, bool is_integer, Word pixel,
                                              Word median) {
        Word result = pixel;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            auto in_lane = [&](Word word) { return Item(word >> 16 * lane); };
            int rise = in_lane(pixel) - in_lane(median);
            if (sizeof(Item) == 1 || is_integer
                    ? rise < int(rule.keep_from) || rise > int(rule.keep_upto)
                    : median_replaces_float(&rule, in_lane(to_bits(rule, pixel)),
                                            in_lane(to_bits(rule, median)), 2))
                result = __byte_perm(result, median, lane ? 0x7610 : 0x3254);
        }
        return result;
    }

    static DEVICE_INLINE Word min(Word a, Word b) {
        return __vminu2(a, b);
    }
    static DEVICE_INLINE Word max(Word a, Word b) {
        return __vmaxu2(a, b);
    }
};
