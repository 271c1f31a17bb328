// The algorithms for a window of any weights, and what each is given.
#pragma once

#include "common/gpu/combs.h"
#include "common/gpu/tiling.h"
#include "linear/linear.h"

// What their planners are given.
typedef struct {
    linear_arithmetic arithmetic;
    gimg_stencil stencil;
    const double *weights;
    bool has_complex_weights, counts_zeros;
    int64_t first, count; // of the outputs; only the general algorithm can do a part
    double headroom;      // by which the weights are yet to be divided
} linear_dense;

GIMG_INLINE double linear_dense_weight(const linear_dense *dense, int64_t index) {
    return linear_shrink(dense->weights[index], dense->headroom);
}

GIMG_EXTERN gimg_status linear_plan_cpu_dense(const linear_dense *dense, gimg_plan *plan);
// These two decline, by leaving the plan empty, unless they take less than `rival` nanoseconds.
GIMG_EXTERN gimg_status linear_plan_unrolled(const linear_dense *dense, const gimg_target *target,
                                             double rival, gimg_plan *plan);
GIMG_EXTERN gimg_status linear_plan_pieces(const linear_dense *dense, const gimg_target *target,
                                           double rival, gimg_plan *plan);
// Returns their nanoseconds, or infinity if they cannot be used. Null strides are dense.
GIMG_EXTERN double linear_size_dense_combs(const linear_dense *dense,
                                           const gimg_linear_filter *filter,
                                           const int64_t strides[], gimg_combs *combs);
GIMG_EXTERN gimg_status linear_plan_dense_combs(const linear_dense *dense, const gimg_combs *combs,
                                                gimg_plan *plan);
GIMG_EXTERN gimg_status linear_plan_general(const linear_dense *dense, const gimg_target *target,
                                            gimg_plan *plan);
// On a large GPU, roughly.
GIMG_EXTERN double linear_general_nanoseconds(const linear_dense *dense);

// Tiles on a GPU ------------------------------------------------------------------------------

enum {
    LINEAR_TILE_HEIGHT = 32,
    LINEAR_CUBE_HEIGHT = 16,
    LINEAR_LARGEST_SIDE = 7,
    LINEAR_LARGEST_CUBE = 5
};
#define LINEAR_CUBE_DEPTH(side, real_size) ((side) == 3 && (real_size) == 4 ? 8 : 4)

// linear/dense_unrolled. The window lies in a corner of a square or a cube, with zeros around it.
typedef struct {
    linear_arithmetic arithmetic;
    gimg_tiling tiling;
    int side;
    bool is_cube, has_zeros;
    union {
        float floats[LINEAR_LARGEST_CUBE * LINEAR_LARGEST_CUBE * LINEAR_LARGEST_CUBE];
        double doubles[LINEAR_LARGEST_CUBE * LINEAR_LARGEST_CUBE * LINEAR_LARGEST_CUBE];
    } weights;
} linear_unrolled;

// linear/dense_in_pieces. The window is cut into *pieces*, and those into *bricks* of taps, which
// are a few taps wide and have no empty row. The setup is followed by each brick, and each of those
// by its weights.
enum { LINEAR_PIECE_SIDE = 33, LINEAR_USUAL_BRICK = 8, LINEAR_WIDEST_BRICK = 9 };
enum { LINEAR_LAUNCH_BYTES = 3 << 10 }; // of bricks

typedef struct {
    int plane, top, left; // of its piece, in the window
    int row, column;      // in its piece
    int height, width;    // the width is 3, 5, 8 or 9, or 1 if the window's is
    int zeros;            // among its weights
    int starts_piece;
    int bytes; // with its weights
} linear_brick;

// From one row of a brick's weights to the next, so that they can be read in pairs.
GIMG_INLINE int linear_weights_pitch(int width) {
    return width + width % 2;
}

typedef struct {
    linear_arithmetic arithmetic;
    gimg_tiling tiling;
    gimg_stencil stencil;
    int piece_height, piece_width;
    int brick_bytes; // of all
} linear_pieces;

GIMG_EXTERN gimg_status linear_dense_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_general_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_general_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_dense_unrolled(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_dense_in_pieces(const void *setup, const gimg_buffers *buffers);
