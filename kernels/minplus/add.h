// An *add pass*: the minimum over each window of pixel plus weight.
//
// Integer sums use a type in which they are exact. Float16 sums use float32, with the same result:
// rounding keeps order, and rounding a sum twice is harmless if the first type has at least 2p + 2
// digits for the second's p.
#pragma once

#include "common/gpu/combs.h"
#include "minplus/minplus.h"

// The type in which sums are made.
typedef enum {
    MINPLUS_PAIRS, // two int16 to a word
    MINPLUS_INT32,
    MINPLUS_FLOAT,
    MINPLUS_DOUBLE,
    // These two need weights that are not negative: see `lift`. A sum that overflows is skipped.
    MINPLUS_UINT32,
    MINPLUS_UINT64,
    MINPLUS_INT128,
} minplus_sum;

static inline size_t minplus_sum_size(minplus_sum sum) {
    return sum == MINPLUS_INT128 ? 16 : sum == MINPLUS_DOUBLE || sum == MINPLUS_UINT64 ? 8 : 4;
}

// A sum of any of those types.
typedef union {
    int32_t as_int32; // and pairs
    float as_float;
    double as_double;
    uint64_t as_uint64;
    __int128 as_int128;
} minplus_value;

enum {
    MINPLUS_INLINE_BYTES = 1024,   // a table of up to this size travels in the kernel's arguments
    MINPLUS_TILE_HEIGHT = 32,      // add_in_pieces, and squares in add_unrolled
    MINPLUS_CUBE_HEIGHT = 16,      // of a tile, for cubes in add_unrolled
    MINPLUS_PIECE_SIDE = 36,       // add_in_pieces: the most taps that a piece has on each axis
    MINPLUS_ROW_TILE_WIDTH = 2048, // add_along_rows
    MINPLUS_PATCH = 4,             // add_unstaged: a thread's outputs on each of two axes
    MINPLUS_PATCH_TAPS = 3,        // a piece's taps on each of those axes
    MINPLUS_PATCH_WEIGHTS = 12,    // a piece's 3 x 3 weights, padded to whole quads
    MINPLUS_REGION_WIDTH = 128,    // add_iterated: a tile with its halo
    MINPLUS_REGION_WARPS = 16,     // which lie one below another
    MINPLUS_MOST_MARGIN = 8,       // the deepest halo, which limits the iterations in one pass
};

#define MINPLUS_CUBE_DEPTH(side) ((side) == 3 ? 8 : 4)       // of a tile
#define MINPLUS_REGION_ROWS(sum_size) (32 / (int)(sum_size)) // of one warp

// A piece of the window, for add_unstaged. In the table, MINPLUS_PATCH_WEIGHTS weights follow it
// for each tap along the march axis.
typedef struct __attribute__((aligned(16))) {
    int offset[GIMG_MAX_AXES]; // of the first tap, from the output pixel
} minplus_patch_piece;

// The table's form depends on the method:
//   cpu_add                      a weight for each tap
//   add_along_rows               the same, then `entry_count` gimg_runs from `runs_offset`
//   add_combs                    the weights that are not left out
//   add_unstaged                 `entry_count` pieces with their weights, of `entry_bytes` each
//   add_in_pieces                weights by plane, quad of columns, row, and column in the quad
//   add_unrolled, add_iterated   a square or cube of weights
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by use
typedef struct {
    minplus_method method;
    gimg_dtype dtype;
    gimg_stencil stencil;
    bool negate; // for a maximum

    minplus_sum sum;
    bool is_widened; // on the CPU: integer sums are twice as wide as the items
    // An integer pixel enters its sums as its bits ^ flip. That is never negative, and reverses the
    // order for a maximum.
    uint64_t flip;
    uint64_t lift; // added to every weight so that none is negative, and taken off the result
    minplus_value lower, upper, outside; // the limits, and the fill
    minplus_value skip;                  // as a pixel or a weight, this gives a sum that never wins
    bool has_negatives;                  // among the weights and `outside`
    bool clips_below;                    // some sum may lie under the lower limit

    int entry_count;
    size_t runs_offset;
    int patch_axes[2];
    int march_axis; // that a patch moves along, or -1
    size_t entry_bytes;
    gimg_tiling tiling;
    gimg_combs combs;
    int piece_height, piece_quads; // add_in_pieces
    int side;                      // of the square or cube of weights
    int iterations;                // that this pass does at once

    bool has_inline_table;
    __int128 inline_table[MINPLUS_INLINE_BYTES / sizeof(__int128)];
} minplus_add;

// What every add kernel is given: a pass and its buffers.
typedef struct {
    minplus_add pass;
    const void *table;
    const void *in;
    void *out;
} minplus_add_args;

static inline minplus_add_args minplus_make_add_args(const minplus_add *pass,
                                                     const gimg_buffers *buffers) {
    minplus_add_args args = {*pass, buffers->table, buffers->in[0], buffers->out[0]};
    return args;
}

GIMG_INLINE const char *minplus_table(const minplus_add_args *args) {
    return (const char *)(args->pass.has_inline_table ? args->pass.inline_table : args->table);
}

// Chooses a method, and returns its rough cost for each pixel, in taps. The job's weights must be
// negated for a maximum, and infinite for the taps that are left out.
GIMG_EXTERN double minplus_choose_add(const gimg_minplus_job *job, const gimg_target *target,
                                      minplus_add *pass);
// The same for an input with these strides. The cost is infinite if no method can read them.
GIMG_EXTERN double minplus_choose_strided_add(const gimg_minplus_job *job, const int64_t strides[],
                                              minplus_add *pass);
// Completes the chosen pass with its limits and its table.
GIMG_EXTERN gimg_status minplus_list_weights(const gimg_minplus_job *job, minplus_add *pass,
                                             gimg_plan *plan);

typedef gimg_status minplus_add_function(const minplus_add *pass, const gimg_buffers *buffers);
GIMG_EXTERN minplus_add_function minplus_cpu_add;
GIMG_EXTERN minplus_add_function minplus_add_unstaged;
GIMG_EXTERN minplus_add_function minplus_add_combs;
GIMG_EXTERN minplus_add_function minplus_add_along_rows;
GIMG_EXTERN minplus_add_function minplus_add_in_pieces;
GIMG_EXTERN minplus_add_function minplus_add_unrolled;
GIMG_EXTERN minplus_add_function minplus_add_iterated;
