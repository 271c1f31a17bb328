// A distance transform, an axis at a time.
//
// Along the first axis, each pixel counts its *steps* to a site. Each other axis is a *pass*: a
// pixel takes the least, over its line, of a pixel's *value* joined with the *cost* of getting
// there. The first pixel that gives that least is its *choice*.
//
// Choices never decrease along a line. So a line is solved by *halving*: the choice of the middle
// pixel bounds the search of all those before it, and of all those after it.
#pragma once

#include "common/divider.h"
#include "common/items.h"
#include "common/unfused.h"
#include "jobs/distance.h"

// What the values are. All but real squares, which are doubles, are uint32_t.
typedef enum {
    DISTANCE_SQUARES,
    DISTANCE_REAL_SQUARES,
    DISTANCE_TAXICAB,
    DISTANCE_CHESSBOARD
} distance_kind;

// The whole value of a pixel that has met no site. A cost can be added without overflow.
#define DISTANCE_FAR 0x80000000U

enum {
    DISTANCE_OVERRUN = 32, // vector code may work out costs for this many pixels past a line
    DISTANCE_WORD = 32,    // pixels in a word of the GPU's bitmaps
    DISTANCE_QUAD = 4,     // pixels that a GPU thread searches for together
};

typedef struct {
    int index;
    int64_t length, lines;
    gimg_divider by_inner; // the items between one pixel of a line and the next
    double spacing;
    // On a GPU, a tile has 2^tile_shift lines. If tile_bytes is 0, a line is too long for one.
    int tile_shift, tile_bytes;
    int quad_pitch, choice_pitch; // of a tile's lines
    gimg_divider by_quads;        // of a line
} distance_axis;

typedef struct {
    gimg_shape shape;
    int64_t count;
    distance_kind kind;
    bool has_distances, has_indices;
    bool is_mirrored; // lines are read backwards, so that a tie goes to the last pixel
    int step_size;    // in bytes. A count with all bits set means that the line has no site
    int pass_count;
    distance_axis first, passes[GIMG_MAX_AXES - 1];
    size_t values[2], choices, bitmaps; // offsets in the scratch, which starts with the steps
} distance_setup;

// One pass, with its arrays.
typedef struct {
    distance_axis axis;
    distance_kind kind;
    const void *in;
    int step_size; // 0 if `in` holds values
    double step_spacing;
    void *out;        // null if the last pass is only wanted for its choices
    int32_t *choices; // null unless indices are wanted, or a line is too long for a tile
    bool is_last, is_mirrored;
} distance_pass;

static inline distance_pass distance_pass_of(const distance_setup *setup, int number,
                                             const gimg_buffers *buffers) {
    // Passes alternate between two arrays, such that the last writes the distances.
    char *scratch = (char *)buffers->scratch;
    void *const arrays[2] = {setup->has_distances ? buffers->out[0] : scratch + setup->values[0],
                             scratch + setup->values[1]};
    const int later = setup->pass_count - 1 - number;
    int32_t *choices = (int32_t *)(scratch + setup->choices);
    const distance_pass pass = {setup->passes[number],
                                setup->kind,
                                number == 0 ? scratch : arrays[(later + 1) % 2],
                                number == 0 ? setup->step_size : 0,
                                setup->first.spacing,
                                later > 0 || setup->has_distances ? arrays[later % 2] : NULL,
                                setup->has_indices ? choices + number * setup->count : NULL,
                                later == 0,
                                setup->is_mirrored};
    return pass;
}

// The item at which a line starts, and the items from there to its next pixel.
GIMG_INLINE int64_t distance_line_start(const distance_pass *pass, int64_t line) {
    const int64_t column = gimg_split(&line, &pass->axis.by_inner);
    const int64_t first = pass->is_mirrored ? pass->axis.length - 1 : 0;
    return (line * pass->axis.length + first) * pass->axis.by_inner.divisor + column;
}
GIMG_INLINE int64_t distance_stride(const distance_pass *pass) {
    return pass->is_mirrored ? -pass->axis.by_inner.divisor : pass->axis.by_inner.divisor;
}

GIMG_INLINE uint64_t distance_no_steps(int step_size) {
    return UINT64_MAX >> (64 - 8 * step_size);
}

GIMG_INLINE uint32_t distance_whole_cost(distance_kind kind, int steps) {
    return kind == DISTANCE_SQUARES ? (uint32_t)steps * (uint32_t)steps
                                    : (uint32_t)(steps < 0 ? -steps : steps);
}

GIMG_INLINE double distance_real_cost(double steps, double spacing) {
    const double length = steps * spacing;
    return gimg_product(length, length);
}

GIMG_INLINE uint32_t distance_whole_join(distance_kind kind, uint32_t value, uint32_t cost) {
    return kind != DISTANCE_CHESSBOARD ? value + cost : value > cost ? value : cost;
}

GIMG_EXTERN gimg_status distance_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status distance_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status distance_count_steps(const distance_setup *setup,
                                             const gimg_buffers *buffers);
GIMG_EXTERN gimg_status distance_pass_in_tiles(const distance_pass *pass, gimg_stream stream);
GIMG_EXTERN gimg_status distance_pass_by_levels(const distance_pass *pass, gimg_stream stream);
