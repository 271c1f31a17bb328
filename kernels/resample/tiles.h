// How resampling divides the output into tiles, and what box of samples each of them reads.
#pragma once

#include "common/divider.h"

enum {
    RESAMPLE_THREADS = 256,
    RESAMPLE_STEP_BITS = 4, // a thread has at most 16 outputs
    RESAMPLE_BOX_AXES = 3,
    RESAMPLE_MOST_SLOTS = GIMG_MAX_AXES + RESAMPLE_BOX_AXES,
};

// A tile spans three axes of the output: one that each thread steps along, a middle one, and the
// last. Its box spans three *slots*, which are axes of the sampled array in the order in which the
// box lies in shared memory. The `live` last ones are interpolated, and the others have whole
// coordinates. Any further slots have one coordinate for the whole tile. An axis of -1 has size 1.
typedef struct {
    int out_axes[3], bits[3]; // the tile's sides are powers of two
    int64_t out_strides[3];
    gimg_divider by_tiles[GIMG_MAX_AXES]; // on each axis of the output
    int64_t tiles;

    int slot_count, live;
    int slot_axes[RESAMPLE_MOST_SLOTS];
    int loaded[3]; // the box's slots as they are loaded: stepped along, middle, and adjacent items
    int capacity;  // in samples

    gimg_dtype dtype, out_dtype; // float32 stands for any 32-bit items that are only copied
    float fill, lowest, highest; // the last two: of an integer out_dtype
} resample_tiling;

// The most samples that a box holds on a slot whose coordinates differ by `span`, rounded down.
// Adjacent items are loaded in aligned fours.
GIMG_INLINE int resample_box_side(int span, int taps, bool is_live, bool is_adjacent) {
    const int side = span + (is_live ? taps + 1 : 1);
    return is_adjacent ? (side + 6) & -4 : side;
}
