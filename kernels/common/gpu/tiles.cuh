// Moves tiles between an array and a thread block: stages a tile's inputs in shared memory, with
// the border folded in, and stores its results. Both use aligned vectors wherever they can.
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

DEVICE_INLINE int64_t index_of(const gimg_tiling &tiling, Corner at) {
    return ((int64_t(at.frame) * tiling.size[0] + at.z) * tiling.size[1] + at.y) * tiling.size[2] +
           at.x;
}

// Whether every quad of a row is aligned for one vector access.
template <class Item>
DEVICE_INLINE bool has_aligned_rows(const gimg_tiling &tiling, const Item *array) {
    return tiling.size[2] % 4 == 0 && uintptr_t(array) % alignof(ItemQuad<Item>) == 0;
}

// The part of an array that a tile reads: its outputs' own box and the halo.
struct Box {
    int depth, height, quads;

    __host__ __device__ constexpr int rows() const { return depth * height; }
    // A box that crosses a border is loaded through *maps* in shared memory, which hold the folded
    // index of each of its columns and rows.
    __host__ __device__ constexpr size_t map_bytes(int lanes) const {
        return lanes * (quads * sizeof(Quad<int>) + rows() * sizeof(int64_t));
    }
};

// Loads the box at each lane's corner into shared memory. The caller must add a barrier afterwards.
//
// `convert` turns an array of LANES item quads into a Quad<Value>. Pixels beyond a constant border
// become `outside`. A thread keeps BATCH rows of loads in flight. Returns whether a box may cross a
// border.
template <int THREADS, int BATCH, int LANES, class Item, class Value, class Convert>
DEVICE_INLINE bool stage_box(Quad<Value> *staged, void *maps, const Item *array,
                             const gimg_tiling &tiling, const Corner (&corners)[LANES], Box box,
                             Value outside, Convert convert) {
    // A thread keeps to one column of quads, so that its addresses advance by a constant.
    const int column = int(threadIdx.x) % box.quads, first_row = int(threadIdx.x) / box.quads;
    const int stride = THREADS / box.quads, rows = box.rows();
    auto sweep = [&](auto load, auto finish) {
        if (first_row >= stride)
            return;
        for (int done = 0; done < rows; done += BATCH * stride) {
            ItemQuad<Item> items[BATCH][LANES];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
#pragma unroll
                for (int lane = 0; lane < LANES; lane++)
                    if (first_row < rows - done - i * stride || stride <= rows - done - i * stride)
                        items[i][lane] = load(lane, first_row + done + i * stride);
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                int row = first_row + done + i * stride;
                if (first_row < rows - done - i * stride || stride <= rows - done - i * stride)
                    staged[row * box.quads + column] = finish(convert(items[i]), row);
            }
        }
    };

    bool inside = true, aligned = has_aligned_rows(tiling, array);
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        aligned &= corners[lane].x % 4 == 0;
    const int overread = aligned || sizeof(Item) >= 4 ? 0 : 4; // by load_unaligned
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        Corner at = corners[lane];
        inside &= at.frame >= 0 && at.z >= 0 && at.z + box.depth <= tiling.size[0] && at.y >= 0 &&
                  at.y + box.height <= tiling.size[1] && at.x >= overread &&
                  at.x + 4 * box.quads + overread <= tiling.size[2];
    }

    // `address(lane, row)` is that of this thread's quad.
    auto load_quads = [&](auto address, auto finish) {
        if (aligned)
            sweep(
                [&](int lane, int row) {
                    return *reinterpret_cast<const ItemQuad<Item> *>(address(lane, row));
                },
                finish);
        else
            sweep(
                [&](int lane, int row) { return load_unaligned<sizeof(Item)>(address(lane, row)); },
                finish);
    };

    if (inside) {
        const Item *first[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            first[lane] = array + index_of(tiling, corners[lane]) + 4 * column;
        load_quads(
            [&](int lane, int row) {
                int z = box.depth == 1 ? 0 : row / box.height;
                return first[lane] +
                       (int64_t(z) * (tiling.size[1] - box.height) + row) * tiling.size[2];
            },
            [](Quad<Value> values, int) { return values; });
        return false;
    }

    // Near a border, fold each row and column once into the maps.
    auto *column_map = static_cast<Quad<int> *>(maps);
    auto *row_map = reinterpret_cast<int64_t *>(column_map + LANES * box.quads);
#pragma unroll 1
    for (int entry = int(threadIdx.x); entry < LANES * (rows + 4 * box.quads); entry += THREADS) {
        int lane = entry % LANES, index = entry / LANES;
        Corner at = lane ? corners[LANES - 1] : corners[0];
        if (index < rows) {
            int z = box.depth == 1 ? 0 : index / box.height;
            at.y = int(gimg_fold(at.y + index - z * box.height, tiling.size[1], tiling.border[1]));
            at.z = int(gimg_fold(at.z + z, tiling.size[0], tiling.border[0]));
            at.x = 0;
            row_map[lane * rows + index] =
                at.frame < 0 || at.z < 0 || at.y < 0 ? int64_t(GIMG_OUTSIDE) : index_of(tiling, at);
        } else {
            index -= rows;
            column_map[lane * box.quads + index / 4].at[index % 4] =
                int(gimg_fold(at.x + index, tiling.size[2], tiling.border[2]));
        }
    }
    __syncthreads();
    // Most columns of quads still lie within the array's rows.
    int first_whole = 0, end_whole = box.quads;
#pragma unroll
    for (const Corner &at : corners) {
        first_whole = max(first_whole, (overread - at.x + 3) >> 2);
        end_whole = min(end_whole, (tiling.size[2] - overread - at.x) >> 2);
    }
    if (column >= first_whole && column < end_whole)
        load_quads(
            [&](int lane, int row) {
                return array + corners[lane].x + 4 * column +
                       gimg_max(row_map[lane * rows + row], 0);
            },
            [&](Quad<Value> values, int row) {
#pragma unroll
                for (int i = 0; i < LANES * 4; i++)
                    if (row_map[i / 4 * rows + row] < 0)
                        values.at[i % 4] = with_lane<LANES>(values.at[i % 4], outside, i / 4);
                return values;
            });

    // The others are loaded item by item.
    const int whole = max(end_whole - first_whole, 0), others = box.quads - whole;
#pragma unroll 1
    for (int entry = int(threadIdx.x); entry < rows * others; entry += THREADS) {
        const int row = entry / others, other = entry % others,
                  quad = other < first_whole ? other : other + whole;
        ItemQuad<Item> items[LANES] = {};
        bool is_outside[LANES * 4];
#pragma unroll
        for (int i = 0; i < LANES * 4; i++) {
            const int64_t start = row_map[i / 4 * rows + row];
            const int x = column_map[i / 4 * box.quads + quad].at[i % 4];
            insert_item(items[i / 4], i % 4, (array + gimg_max(start, 0))[max(x, 0)]);
            is_outside[i] = start < 0 || x < 0;
        }
        Quad<Value> values = convert(items);
#pragma unroll
        for (int i = 0; i < LANES * 4; i++)
            if (is_outside[i])
                values.at[i % 4] = with_lane<LANES>(values.at[i % 4], outside, i / 4);
        staged[row * box.quads + quad] = values;
    }
    return true;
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

// Stores ROWS rows of a tile, starting at `at`. Each of QUADS_ACROSS consecutive threads holds one
// quad of every row. All lanes of a warp must call this.
template <class Item, int ROWS>
DEVICE_INLINE void store_rows(Item *array, const gimg_tiling &tiling, Corner at,
                              const ItemQuad<Item> (&quads)[ROWS]) {
    const int x = int(threadIdx.x) % QUADS_ACROSS * 4, width = tiling.size[2] - at.x;
    const int rows = at.z < tiling.size[0] && x < width ? tiling.size[1] - at.y : 0;
    auto for_each_row = [&](auto store) {
        Item *to = array + index_of(tiling, at) + x;
#pragma unroll
        for (int row = 0; row < ROWS; row++, to += tiling.size[2])
            store(to, quads[row], row < rows);
    };
    if (has_aligned_rows(tiling, array))
        for_each_row([](Item *to, ItemQuad<Item> quad, bool exists) {
            if (exists)
                *reinterpret_cast<ItemQuad<Item> *>(to) = quad;
        });
    else if (tiling.stride_x < GIMG_TILE_WIDTH && at.x > 0 && width > GIMG_TILE_WIDTH)
        for_each_row(
            [](Item *to, ItemQuad<Item> quad, bool exists) { store_skewed(to, quad, exists); });
    else
        for_each_row([&](Item *to, ItemQuad<Item> quad, bool exists) {
            store_items(to, quad, exists ? width - x : 0);
        });
}
