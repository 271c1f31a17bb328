// Reads the keys of a tile's region, for median/brackets. The region is never staged, so it may
// have any size.
#pragma once

#include "common/gpu/low_keys.cuh"
#include "common/gpu/running_sum.cuh"
#include "median/median.h"

constexpr int SIDE = MEDIAN_BRACKET_SIDE, THREADS = MEDIAN_BRACKET_THREADS, WARPS = THREADS / WARP;
constexpr int ROWS = SIDE * SIDE / THREADS; // of a thread's outputs
// A warp reads a row IN_FLIGHT columns to a lane at a time. Over a *span*, each lane notes what it
// finds in the bits of a word: bit i is for column lane + WARP * i.
constexpr int IN_FLIGHT = 4, SPAN = 32 * WARP;

// A lane's bits for the first `count` columns of a span.
DEVICE_INLINE uint32_t first_columns(int count) {
    const int bits = (count + WARP - 1 - int(threadIdx.x) % WARP) / WARP;
    return bits <= 0 ? 0 : bits >= 32 ? ALL_LANES : (1U << bits) - 1;
}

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

// Bits for the keys of a span that lie below a bracket, and within it.
struct Findings {
    uint32_t low, within;
};

template <class Item>
struct Region {
    using Key = KeyOf<Item>;

    const Bracketing &args;
    int64_t frame, top, left; // of the tile
    bool is_within_rows;      // even with the columns that a scan reads beyond the region
    Key flip;                 // inverts every key, or none

    static DEVICE_INLINE Region of_this_block(const Bracketing &args) {
        int64_t frame = blockIdx.x;
        const int64_t left = gimg_split(&frame, &args.sizes.by_tiles[1]) * SIDE,
                      top = gimg_split(&frame, &args.sizes.by_tiles[0]) * SIDE,
                      first = left - args.stencil.before[GIMG_X];
        return {args,
                frame,
                top,
                left,
                first >= 0 && first + ((args.sizes.width - 1) | (IN_FLIGHT * WARP - 1)) <
                                  args.stencil.size[GIMG_X],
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

    // The keys of a row that lie a warp apart from column x on. Their loads are in flight together.
    template <int COUNT>
    DEVICE_INLINE void read(const Item *row, int x, Key (&keys)[COUNT]) const {
        const gimg_stencil &stencil = args.stencil;
        const int64_t first = left - stencil.before[GIMG_X] + x;
        if (row && is_within_rows) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                keys[i] = (row + first)[i * WARP];
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                const int64_t at =
                    gimg_fold(first + i * WARP, stencil.size[GIMG_X], stencil.border[GIMG_X]);
                keys[i] = row && at != GIMG_OUTSIDE ? row[at] : Item(args.rule.fill_bits);
            }
        }
#pragma unroll
        for (Key &key : keys)
            key = key_of(args.rule.keying, Item(key)) ^ flip;
    }

    DEVICE_INLINE Key key_at(const Item *row, int x) const {
        Key key[1];
        read(row, x, key);
        return key[0];
    }

    // A warp reads the span from column `first` on. It marks the keys below `lowest`, and those
    // from there to `highest`. `greatest` may also meet a few keys beyond the region.
    DEVICE_INLINE Findings scan(const Item *row, int first, Key lowest, Key highest,
                                Key &greatest) const {
        const int count = min(args.sizes.width - first, SPAN);
        Findings found = {};
#pragma unroll 1
        for (int done = 0; done * WARP < count; done += IN_FLIGHT) {
            Key keys[IN_FLIGHT];
            read(row, first + done * WARP + int(threadIdx.x) % WARP, keys);
            uint32_t low = 0, not_high = 0;
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                low |= keys[i] < lowest ? 1U << i : 0;
                not_high |= keys[i] <= highest ? 1U << i : 0;
                greatest = max(greatest, keys[i]);
            }
            found.low |= low << done;
            found.within |= (not_high & ~low) << done;
        }
        found.within &= first_columns(count);
        return found;
    }
};
