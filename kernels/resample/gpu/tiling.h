// Describes how resample/tiles divides the output into tiles, and the *box* of samples that each
// tile stages in shared memory.
//
// A *tiling* is chosen once for a job. A *layout* adds what follows from one matrix, and is the
// same for all its tiles. tile_map.cuh then places a single tile.
#pragma once

#include "common/divider.h"
#include "common/items.h"

enum {
    // A thread block has 2^8 threads, or twice that if its box is so large that at most two fit on
    // a multiprocessor.
    RESAMPLE_THREAD_BITS = 8,
    RESAMPLE_OUTPUT_BITS = 4, // a thread has at most 2^4 outputs
    RESAMPLE_TILED_AXES = 5,  // the most axes that either array may have
    RESAMPLE_BOX_AXES = 3,
    RESAMPLE_MOST_LAYOUT_AXES = RESAMPLE_TILED_AXES + RESAMPLE_BOX_AXES - 1,
    // In samples. Each thread stages at most one quad, four adjacent items, of each plane of a box.
    RESAMPLE_LARGEST_PLANE = 4 << RESAMPLE_THREAD_BITS,
};

// In out_axes and in_axes, -1 stands for an absent axis, of size 1.
typedef struct {
    // A tile spans three axes of the output, with sides of 2^bits. A thread's outputs lie along the
    // first of them, and the third is the output's last axis.
    int out_axes[3], bits[3];
    int thread_bits;
    int64_t out_strides[3];
    // For each axis of the output, from the last: the number of tiles, and the stride between them.
    gimg_divider by_tiles[RESAMPLE_TILED_AXES];
    int64_t tile_strides[RESAMPLE_TILED_AXES];
    int64_t tiles, matrix_outputs; // the tiles of all matrices, and the outputs of one

    // The sampled array's axes, in a new order. The first three are the box's, in the order in
    // which it lies in shared memory. The last `live` of those three are *live*: their coordinates
    // may have fractions. Any further axis has one whole coordinate throughout a tile.
    int axis_count, live;
    int in_axes[RESAMPLE_MOST_LAYOUT_AXES];
    // The box's axes in the order of staging: the one that a thread moves along, the middle one,
    // and the one whose items are adjacent in the array.
    int loaded[3];
    int capacity; // the most samples that a box may take up

    gimg_dtype dtype, out_dtype; // float32 stands for any 32-bit items that are only copied
    float fill;
    gimg_int_range out_range;
} resample_tiling;

// A tile's side on its axis i, cut to the size of the output.
GIMG_INLINE int resample_tile_side(const resample_tiling *tiling, const gimg_shape *out_shape,
                                   int i) {
    const int axis = tiling->out_axes[i];
    return axis < 0 ? 1 : (int)gimg_min(1 << tiling->bits[i], out_shape->size[axis]);
}

// The most samples that a box needs on an axis, wherever the tile lies. `span` is how far the
// tile's coordinates differ on that axis, rounded down.
GIMG_INLINE int resample_box_side(int span, int taps, bool is_live) {
    return span + (is_live ? taps + 1 : 1);
}

// Adjacent items are staged in aligned quads, so a side grows: its first quad may begin `skew`
// items early.
GIMG_INLINE int resample_side_in_quads(int side, int skew) {
    return (side + skew + 3) & -4;
}

// Coordinates are in 32.32 fixed point. Below RESAMPLE_COORDINATE_LIMIT, they differ from SciPy's
// doubles by less than RESAMPLE_DOUBT units of 2^-32. An output is *in doubt* if so small a
// difference could change it by more than rounding: at a tie between two nearest samples, or at one
// of an axis's limits.
#define RESAMPLE_ONE (INT64_C(1) << 32)
#define RESAMPLE_COORDINATE_LIMIT 0x1p27
enum { RESAMPLE_DOUBT = 1 << 10 };

// One axis of the sampled array, as the tiles of one matrix see it. Coordinates are in fixed point.
typedef struct __attribute__((aligned(16))) {
    int64_t slopes[3];    // the coordinate's change for one output along each axis of the tile
    int64_t below, above; // a tile's extreme coordinates, less that of its first output
    int64_t shift;        // added to a coordinate, it makes the whole part the first tap
    int64_t low, high;    // the limits: see sampling_axis
    int64_t stride;
    int axis_size, taps;
    int pitch;      // the stride in the box; negative if the box lies backwards
    uint32_t doubt; // RESAMPLE_DOUBT, or 0 if the coordinates are exact
} resample_axis_layout;

// A turned tile reads only a slanted part of its box, which lies between three pairs of parallel
// planes. Staging skips the rest. Counted from the tile's centre on the `loaded` axes, a sample is
// between one pair if |outer + per_middle * middle + per_inner * inner| <= reach.
typedef struct {
    float per_middle, per_inner, reach;
} resample_bound;

// The box of one matrix.
typedef struct {
    resample_axis_layout axes[RESAMPLE_MOST_LAYOUT_AXES];
    // For each axis: the coordinate of the first output, and then its change from one tile to the
    // next along each axis of the output, from the last.
    double origins[RESAMPLE_MOST_LAYOUT_AXES][1 + RESAMPLE_TILED_AXES];
    resample_bound bounds[3];
    int box_start; // the slot of the box's first sample, which is not 0 if a pitch is negative
    int box_size;  // in samples; 0 if tiles cannot take this matrix
} resample_layout;
