// What the min-plus algorithms share.
//
// They all take minima. A maximum is the negated minimum of negated pixels, weights and limits.
//
// Sums are made in a type wide enough to be exact for integers. For floats, a wider type gives the
// dtype's own result too: rounding keeps order, and rounding a sum twice does no harm once the
// first type has more than twice the digits.
#pragma once

#include "common/items.h"
#include "common/tiling.h"

typedef enum {
    MINPLUS_PAIRS, // two int16 to a word
    MINPLUS_INT32,
    MINPLUS_FLOAT,
    MINPLUS_DOUBLE,
    MINPLUS_INT128,
} minplus_sum;

// A sum of any of those types.
typedef union {
    int32_t as_int32; // and pairs
    float as_float;
    double as_double;
    __int128 as_int128;
} minplus_value;

// Tiles take the weights of each plane of the window in pieces that fit in shared memory.
enum { MINPLUS_TILE_HEIGHT = 32, MINPLUS_PIECE_SIDE = 36, MINPLUS_INLINE_BYTES = 1024 };

typedef struct {
    gimg_dtype dtype;
    gimg_stencil stencil;
    bool negate;
    minplus_sum sum;
    minplus_value lower, upper;
    minplus_value infinity; // as a pixel or a weight, this gives a sum that never wins
    int64_t iterations;

    // The general algorithms: the table is a weight per tap, then the runs of finite weights.
    int run_count;
    size_t runs_offset;

    // Tiles: weights are ordered by plane, quad of columns, row, and column within the quad. They
    // travel here if they fit, else in the table.
    gimg_tiling tiling;
    int piece_height, piece_quads;
    __int128 inline_weights[MINPLUS_INLINE_BYTES / sizeof(__int128)];
} minplus_setup;

typedef gimg_status minplus_pass(const minplus_setup *setup, const gimg_buffers *buffers);

// Runs `passes` passes, which alternate between the scratch and the output.
GIMG_EXTERN gimg_status minplus_repeat(minplus_pass *pass, int64_t passes,
                                       const minplus_setup *setup, const gimg_buffers *buffers);

GIMG_EXTERN gimg_status minplus_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status minplus_by_pixel(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status minplus_in_tiles(const void *setup, const gimg_buffers *buffers);
