// Locates a thread block's tile, and stores its results, as aligned vectors wherever it can.
//
// A thread block works on one tile, or on two consecutive ones in the two 16-bit lanes of each
// word.
#pragma once

#include "common/gpu/quads.cuh"
#include "common/gpu/tiling.h"

constexpr int QUADS_ACROSS = GIMG_TILE_WIDTH / 4;

struct Corner {
    int frame, z, y, x; // the frame may be GIMG_OUTSIDE
};

// The first output of a tile. With two lanes and an odd number of tiles, the spare lane repeats the
// last tile.
DEVICE_INLINE Corner locate_tile(const gimg_tiling &tiling, int tile, int depth, int height) {
    tile = min(tile, tiling.tiles - 1);
    int x = gimg_split32(&tile, &tiling.by_tiles[2]) * tiling.stride_x;
    int y = gimg_split32(&tile, &tiling.by_tiles[1]) * height;
    int z = gimg_split32(&tile, &tiling.by_tiles[0]) * depth;
    return {tile, z, y, x};
}

// The first pixel that the window of the output `at` reads.
DEVICE_INLINE Corner window_corner(const gimg_tiling &tiling, Corner at) {
    return {at.frame, at.z - tiling.before[0], at.y - tiling.before[1], at.x - tiling.before[2]};
}

// For a place with no negative coordinate. Unsigned, the products take a third of the instructions.
DEVICE_INLINE int64_t index_of(const gimg_tiling &tiling, Corner at) {
    const unsigned plane = unsigned(at.frame) * tiling.size[0] + at.z;
    return int64_t(plane * tiling.plane_items +
                   (uint64_t(unsigned(at.y)) * unsigned(tiling.size[2]) + unsigned(at.x)));
}

// Whether every quad of a row is aligned for one vector access.
DEVICE_INLINE bool has_aligned_rows(const gimg_tiling &tiling, const void *array, int item_size) {
    return tiling.size[2] % 4 == 0 && (uintptr_t(array) & (min(4 * item_size, 16) - 1)) == 0;
}

template <class Item>
DEVICE_INLINE void store_items(Item *to, ItemQuad<Item> quad, int count) {
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (i < count)
            to[i] = extract_item<Item>(quad, i);
}

// Stores up to `count` items, at any alignment.
template <class Item>
DEVICE_INLINE void store_quad(Item *to, ItemQuad<Item> quad, int count) {
    if (count >= 4 && uintptr_t(to) % alignof(ItemQuad<Item>) == 0)
        *reinterpret_cast<ItemQuad<Item> *>(to) = quad;
    else
        store_items(to, quad, count);
}

// Stores a quad of a row that may be misaligned. For items of under 8 bytes, the tile must overlap
// its neighbours on both sides.
template <class Item>
DEVICE_INLINE void store_skewed(Item *to, ItemQuad<Item> quad, bool exists) {
    if constexpr (sizeof(Item) == 8) {
        if (exists && uintptr_t(to) % alignof(ItemQuad<Item>) == 0) {
            *reinterpret_cast<ItemQuad<Item> *>(to) = quad;
        } else if (exists) {
            to[0] = extract_item<Item>(quad, 0);
            *reinterpret_cast<Words<4> *>(to + 1) = {
                {quad.word[2], quad.word[3], quad.word[4], quad.word[5]}};
            to[3] = extract_item<Item>(quad, 3);
        }
    } else {
        // Each store costs the same whatever its size, so a thread takes items from its left
        // neighbour to make one aligned quad. The neighbouring tiles store what is left at the
        // ends.
        const int skew_bytes = int(uintptr_t(to) % sizeof quad);
        ItemQuad<Item> left;
#pragma unroll
        for (int i = 0; i < int(sizeof(Item)); i++)
            left.word[i] = __shfl_sync(ALL_LANES, quad.word[i], int(threadIdx.x) - 1);
        if (exists && threadIdx.x % QUADS_ACROSS > 0)
            *reinterpret_cast<ItemQuad<Item> *>(reinterpret_cast<char *>(to) - skew_bytes) =
                straddle<Item>(left, quad, skew_bytes);
    }
}

// A thread's results in one tile: a quad in each of ROWS rows. The rows start at `at`, and
// QUADS_ACROSS consecutive threads share them.
template <class Item, int ROWS>
struct ResultRows {
    Corner at;
    ItemQuad<Item> quads[ROWS];

    // Calls store(to, quad, exists, count), where `count` is of the items left in the array's row.
    template <class Store>
    DEVICE_INLINE void for_each(Item *array, const gimg_tiling &tiling, Store store) const {
        const int x = int(threadIdx.x) % QUADS_ACROSS * 4, count = tiling.size[2] - at.x - x;
        const int rows = at.z < tiling.size[0] && count > 0 ? tiling.size[1] - at.y : 0;
        Item *to = array + index_of(tiling, {at.frame, at.z, at.y, at.x + x});
#pragma unroll
        for (int row = 0; row < ROWS; row++, to += unsigned(tiling.size[2]))
            store(to, quads[row], row < rows, count);
    }
};

// Stores `results_of(lane)`, a ResultRows, for each lane. A whole warp must call this.
template <int LANES, class Item, class Results>
DEVICE_INLINE void store_rows(Item *array, const gimg_tiling &tiling, Results results_of) {
    if (has_aligned_rows(tiling, array, sizeof(Item))) {
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            results_of(lane).for_each(array, tiling,
                                      [](Item *to, ItemQuad<Item> quad, bool exists, int) {
                                          if (exists)
                                              *reinterpret_cast<ItemQuad<Item> *>(to) = quad;
                                      });
        return;
    }
#pragma unroll 1
    for (int lane = 0; lane < LANES; lane++) {
        const auto results = results_of(lane);
        if (tiling.stride_x < GIMG_TILE_WIDTH && results.at.x > 0 &&
            tiling.size[2] - results.at.x > GIMG_TILE_WIDTH)
            results.for_each(array, tiling, [](Item *to, ItemQuad<Item> quad, bool exists, int) {
                store_skewed(to, quad, exists);
            });
        else
            results.for_each(array, tiling,
                             [](Item *to, ItemQuad<Item> quad, bool exists, int count) {
                                 store_items(to, quad, exists ? count : 0);
                             });
    }
}
