// A *quad* is four neighbours in a row. Tiled filters load, compute and store whole quads, so that
// each access to memory is one vector.
#pragma once

#include "common/gpu/words.cuh"

// A quad of items, as they lie in an array.
template <class Item>
using ItemQuad = Words<sizeof(Item)>;

// A quad in the type that a kernel computes in. A value may hold two 16-bit lanes, one for each of
// two tiles.
template <class Value>
struct alignas(16) Quad {
    Value at[4];
};

template <int LANES, class Value>
DEVICE_INLINE Value in_lane(Value value, int lane) {
    if constexpr (LANES == 2)
        return lane ? value >> 16 : value & 0xFFFF;
    else
        return value;
}

// `value`, with one of its lanes taken from `other`.
template <int LANES, class Value>
DEVICE_INLINE Value with_lane(Value value, Value other, int lane) {
    if constexpr (LANES == 2)
        return __byte_perm(value, other, lane ? 0x7610 : 0x3254);
    else
        return other;
}

// Packs the items of two tiles into the two lanes of each word. A byte is repeated to fill its
// lane, which keeps its sign and its order.
template <class Item>
DEVICE_INLINE Quad<uint32_t> interleave(ItemQuad<Item> low, ItemQuad<Item> high) {
    Quad<uint32_t> lanes;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (sizeof(Item) == 1)
            lanes.at[i] = __byte_perm(low.word[0], high.word[0], 0x4400 + 0x1111 * i);
        else
            lanes.at[i] = __byte_perm(low.word[i / 2], high.word[i / 2], i % 2 ? 0x7632 : 0x5410);
    }
    return lanes;
}

// The reverse of interleave, for one lane. Bytes are taken from the bottom of the lane.
template <class Item>
DEVICE_INLINE ItemQuad<Item> take_lane(const Quad<uint32_t> &lanes, int lane) {
    if constexpr (sizeof(Item) == 1) {
        uint32_t left = __byte_perm(lanes.at[0], lanes.at[1], 0x6240);
        uint32_t right = __byte_perm(lanes.at[2], lanes.at[3], 0x6240);
        return {{__byte_perm(left, right, lane ? 0x7632 : 0x5410)}};
    } else {
        return {{__byte_perm(lanes.at[0], lanes.at[1], lane ? 0x7632 : 0x5410),
                 __byte_perm(lanes.at[2], lanes.at[3], lane ? 0x7632 : 0x5410)}};
    }
}

// The last `bytes` bytes of `left`, then the first of `right`.
template <class Item>
DEVICE_INLINE ItemQuad<Item> straddle(ItemQuad<Item> left, ItemQuad<Item> right, int bytes) {
    constexpr int COUNT = sizeof(Item);
    uint32_t both[2 * COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        both[i] = left.word[i];
        both[COUNT + i] = right.word[i];
    }
    // Registers cannot be indexed, so whole words move by one conditional shift per bit.
#pragma unroll
    for (int words = COUNT / 2; words >= 1; words /= 2) {
#pragma unroll
        for (int i = 2 * COUNT - 1; i >= words; i--)
            both[i] = bytes & 4 * words ? both[i - words] : both[i];
    }
    ItemQuad<Item> result;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        result.word[i] = COUNT < 4
                             ? __funnelshift_l(both[COUNT + i - 1], both[COUNT + i], 8 * bytes)
                             : both[COUNT + i];
    return result;
}
