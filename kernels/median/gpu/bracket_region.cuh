// Reads the keys of a tile's region, for median/brackets. The region is never staged, so it may
// have any size.
#pragma once

#include "common/gpu/low_keys.cuh"
#include "median/median.h"

constexpr int SIDE = MEDIAN_BRACKET_SIDE, THREADS = MEDIAN_BRACKET_THREADS, WARPS = THREADS / WARP;
constexpr int ROWS = SIDE * SIDE / THREADS; // of a thread's outputs

struct Bracketing {
    median_rule rule;
    gimg_stencil stencil;
    median_brackets sizes;
    const uint32_t *table;
    const void *in;
    void *out;
};

// Where a thread's outputs lie in the tile. A warp's are side by side.
DEVICE_INLINE int own_column() {
    return int(threadIdx.x) % SIDE;
}
DEVICE_INLINE int own_first_row() {
    return int(threadIdx.x) / SIDE * ROWS;
}

template <class Item>
struct Region {
    using Key = KeyOf<Item>;

    const Bracketing &args;
    int64_t frame, top, left; // of the tile
    bool is_within_rows;
    Key flip; // inverts every key, or none

    static DEVICE_INLINE Region of_this_block(const Bracketing &args) {
        int64_t frame = blockIdx.x;
        const int64_t left = gimg_split(&frame, &args.sizes.by_tiles[1]) * SIDE,
                      top = gimg_split(&frame, &args.sizes.by_tiles[0]) * SIDE,
                      first = left - args.stencil.before[GIMG_X];
        return {args,
                frame,
                top,
                left,
                first >= 0 && first + args.sizes.width <= args.stencil.size[GIMG_X],
                0};
    }

    // The frame that a plane of the window reads, or GIMG_OUTSIDE.
    DEVICE_INLINE int64_t frame_of(int plane) const {
        const gimg_stencil &stencil = args.stencil;
        if (args.sizes.planes == 1)
            return frame;
        int64_t rest = frame, found = 0, stride = 1;
#pragma unroll 1
        for (int axis = GIMG_Z; axis >= stencil.first_axis; stride *= stencil.size[axis--]) {
            const int64_t at = gimg_fold(gimg_split(&rest, &stencil.by_size[axis]) +
                                             plane % stencil.extent[axis] - stencil.before[axis],
                                         stencil.size[axis], stencil.border[axis]);
            if (at == GIMG_OUTSIDE)
                return GIMG_OUTSIDE;
            found += at * stride;
            plane /= stencil.extent[axis];
        }
        return found;
    }

    // The start of the array's row that a row of the region reads. Null beyond a constant border.
    DEVICE_INLINE const Item *row(int64_t read_frame, int y) const {
        const gimg_stencil &stencil = args.stencil;
        const int64_t at = gimg_fold(top + y - stencil.before[GIMG_Y], stencil.size[GIMG_Y],
                                     stencil.border[GIMG_Y]);
        return read_frame == GIMG_OUTSIDE || at == GIMG_OUTSIDE
                   ? nullptr
                   : static_cast<const Item *>(args.in) +
                         (read_frame * stencil.size[GIMG_Y] + at) * stencil.size[GIMG_X];
    }

    // The keys at some columns of a row, whose loads are in flight together.
    template <int COUNT>
    DEVICE_INLINE void read(const Item *row, const int (&columns)[COUNT],
                            Key (&keys)[COUNT]) const {
        const gimg_stencil &stencil = args.stencil;
        const int64_t first = left - stencil.before[GIMG_X];
        if (row && is_within_rows) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                keys[i] = (row + first)[columns[i]];
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                const int64_t at =
                    gimg_fold(first + columns[i], stencil.size[GIMG_X], stencil.border[GIMG_X]);
                keys[i] = row && at != GIMG_OUTSIDE ? row[at] : Item(args.rule.fill_bits);
            }
        }
#pragma unroll
        for (Key &key : keys)
            key = key_of(args.rule.keying, Item(key)) ^ flip;
    }

    // A warp calls `take(column, key, is_real)` for the first `count` columns of a row, in order.
    // Lanes past the end get the last column again.
    template <class Take>
    DEVICE_INLINE void for_columns(const Item *row, int count, Take take) const {
        constexpr int IN_FLIGHT = 2;
        const int lane = int(threadIdx.x) % WARP;
        for (int first = lane; first - lane < count; first += IN_FLIGHT * WARP) {
            int columns[IN_FLIGHT];
            Key keys[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                columns[i] = min(first + i * WARP, count - 1);
            read(row, columns, keys);
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                take(columns[i], keys[i], first + i * WARP < count);
        }
    }
};
