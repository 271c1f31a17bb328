// Consecutive items held as 32-bit words, so that narrow ones move several at a time.
#pragma once

#include "common/gpu/launch.cuh"

template <int COUNT>
struct alignas(COUNT < 4 ? 4 * COUNT : 16) Words {
    uint32_t word[COUNT];
};

// The first bytes of a value, as another type.
template <class To, class From>
DEVICE_INLINE To bit_cast(const From &from) {
    static_assert(sizeof(To) <= sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// The words that hold some items narrower than a word, at any alignment. Nothing waits for their
// loads until they are shifted.
template <int COUNT>
struct SkewedWords {
    Words<COUNT> first;
    uint32_t last;
    unsigned skew; // in bytes

    static DEVICE_INLINE SkewedWords at(const void *address) {
        SkewedWords loaded = {{}, 0, unsigned(uintptr_t(address)) % 4};
        const auto *words =
            reinterpret_cast<const uint32_t *>(static_cast<const char *>(address) - loaded.skew);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            loaded.first.word[i] = words[i];
        loaded.last = words[COUNT];
        return loaded;
    }

    DEVICE_INLINE Words<COUNT> shifted() const {
        Words<COUNT> words;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            words.word[i] =
                __funnelshift_r(first.word[i], i + 1 < COUNT ? first.word[i + 1] : last, 8 * skew);
        return words;
    }
};

// Loads from an address aligned to Item alone. With items narrower than a word, this may read up
// to three bytes before the address and four past the end.
template <int COUNT, class Item>
DEVICE_INLINE Words<COUNT> load_unaligned(const Item *address) {
    Words<COUNT> loaded;
    if constexpr (sizeof(Item) >= 8) {
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++) {
            Words<2> pair = reinterpret_cast<const Words<2> *>(address)[i];
            loaded.word[2 * i] = pair.word[0];
            loaded.word[2 * i + 1] = pair.word[1];
        }
    } else if constexpr (sizeof(Item) == 4) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            loaded.word[i] = reinterpret_cast<const uint32_t *>(address)[i];
    } else {
        loaded = SkewedWords<COUNT>::at(address).shifted();
    }
    return loaded;
}

// Sets item i of words that started as zero.
template <class Item, int COUNT>
DEVICE_INLINE void insert_item(Words<COUNT> &words, int i, Item item) {
    if constexpr (sizeof(Item) >= 4)
        memcpy(&words.word[i * (sizeof(Item) / 4)], &item, sizeof item);
    else
        words.word[i * sizeof(Item) / 4] |= uint32_t(item) << (i * sizeof(Item) % 4 * 8);
}

template <class Item, int COUNT>
DEVICE_INLINE Item extract_item(const Words<COUNT> &words, int i) {
    if constexpr (sizeof(Item) == 8)
        return Item(words.word[2 * i + 1]) << 32 | words.word[2 * i];
    else
        return Item(words.word[i * sizeof(Item) / 4] >> (i * sizeof(Item) % 4 * 8));
}
