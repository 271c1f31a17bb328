// Keys in the low bits of a word, for kernels that subtract them and count their digits.
#pragma once

#include "common/gpu/item_types.cuh"
#include "common/keys.h"

#include <type_traits>

template <class Item>
using KeyOf = std::conditional_t<sizeof(Item) == 8, uint64_t, uint32_t>;

template <class Item>
DEVICE_INLINE KeyOf<Item> key_of(const gimg_keying &keying, Item item) {
    constexpr int BITS = 8 * sizeof(Item);
    if constexpr (BITS > 8) // no byte is a float
        item ^=
            Item(std::make_signed_t<Item>(item) >> (BITS - 1)) & Item(keying.flip >> (64 - BITS));
    return Item(item + Item(keying.offset >> (64 - BITS)));
}

DEVICE_INLINE int bits_in(uint32_t number) {
    return 32 - __clz(int(number));
}
DEVICE_INLINE int bits_in(uint64_t number) {
    return number >> 32 ? 32 + bits_in(uint32_t(number >> 32)) : bits_in(uint32_t(number));
}
