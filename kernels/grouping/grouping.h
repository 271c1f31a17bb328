// Pixels are grouped by a radix sort of their flat indices. Each pass *deals* them, in order, into
// a *pile* for each digit of their keys, from the lowest digit up. The least key is subtracted
// first, so only digits that differ take a pass.
//
// Another thread may change the input meanwhile. The result is then nonsense, but no access leaves
// its array.
#pragma once

#include "common/divider.h"
#include "common/keys.h"
#include "jobs/grouping.h"

enum { GROUPING_NO_PILE = -1 };
// On a GPU, a warp deals a *stretch* of consecutive items.
enum { GROUPING_GPU_DIGIT_BITS = 8, GROUPING_LEAST_STRETCH = 2048 };

typedef struct {
    const void *items;
    int64_t count;
    gimg_keying keying;
    bool ignores;
    uint64_t ignored_key;
} grouping_pixels;

// The scratch has an int64 for each pile of each stretch.
typedef struct {
    grouping_pixels pixels;
    int64_t kept; // the pixels that are not ignored
    uint64_t lowest_key;
    int passes, digit_bits, ndim;
    int64_t most_stretches;
    gimg_divider sizes[GIMG_MAX_AXES];
} grouping_setup;

typedef struct {
    grouping_setup setup;
    int64_t *value_count, *coordinates, *starts;
    void *values;
} grouping_state;

static inline grouping_pixels grouping_open_pixels(const void *setup, const gimg_buffers *buffers) {
    grouping_pixels pixels = ((const grouping_setup *)setup)->pixels;
    pixels.items = buffers->in[0];
    return pixels;
}

static inline grouping_state grouping_start(const void *setup, const gimg_buffers *buffers) {
    grouping_state state = {*(const grouping_setup *)setup, (int64_t *)buffers->out[0],
                            (int64_t *)buffers->out[1], (int64_t *)buffers->out[3],
                            buffers->out[2]};
    state.setup.pixels = grouping_open_pixels(setup, buffers);
    return state;
}

GIMG_INLINE uint64_t grouping_bits_at(const grouping_pixels *pixels, int64_t pixel) {
    const bool is_inside = (uint64_t)pixel < (uint64_t)pixels->count;
    return gimg_load_bits(pixels->items, is_inside ? pixel : 0, pixels->keying.item_size);
}

// False for a pixel that is ignored.
GIMG_INLINE bool grouping_read_key(const grouping_pixels *pixels, int64_t pixel, uint64_t *key) {
    *key = gimg_to_key(grouping_bits_at(pixels, pixel), pixels->keying.item_size, &pixels->keying);
    return !pixels->ignores || *key != pixels->ignored_key;
}

// The span ------------------------------------------------------------------------------------

GIMG_INLINE gimg_span grouping_empty_span(void) {
    const gimg_span empty = {0, UINT64_MAX, 0};
    return empty;
}

GIMG_INLINE gimg_span grouping_join_spans(gimg_span a, gimg_span b) {
    const gimg_span joined = {a.count + b.count, a.lowest < b.lowest ? a.lowest : b.lowest,
                              a.highest > b.highest ? a.highest : b.highest};
    return joined;
}

// Of every `step`-th pixel in a range.
GIMG_INLINE gimg_span grouping_span_of(const grouping_pixels *pixels, int64_t begin, int64_t end,
                                       int64_t step) {
    gimg_span span = grouping_empty_span();
    for (int64_t pixel = begin; pixel < end; pixel += step) {
        uint64_t key;
        if (grouping_read_key(pixels, pixel, &key)) {
            const gimg_span own = {1, key, key};
            span = grouping_join_spans(span, own);
        }
    }
    return span;
}

// The passes ----------------------------------------------------------------------------------

typedef struct {
    grouping_pixels pixels;
    const int64_t *from; // null in the first pass, whose items are all the pixels
    int64_t *to;
    int64_t items, kept;
    uint64_t lowest_key;
    int shift, piles;
} grouping_pass;

// Passes alternate between two outputs, and end in the first row of the coordinates.
static inline grouping_pass grouping_pass_of(const grouping_state *state, int number) {
    const grouping_setup *setup = &state->setup;
    int64_t *const rows[] = {state->starts, state->coordinates};
    const int row = (setup->passes - number) % 2;
    const grouping_pass pass = {setup->pixels,
                                number > 0 ? rows[1 - row] : NULL,
                                rows[row],
                                number > 0 ? setup->kept : setup->pixels.count,
                                setup->kept,
                                setup->lowest_key,
                                64 - 8 * setup->pixels.keying.item_size +
                                    number * setup->digit_bits,
                                1 << setup->digit_bits};
    return pass;
}

GIMG_INLINE int64_t grouping_pixel_of(const grouping_pass *pass, int64_t item) {
    return pass->from ? pass->from[item] : item;
}

GIMG_INLINE int grouping_pile_of(const grouping_pass *pass, int64_t item) {
    uint64_t key;
    if (!grouping_read_key(&pass->pixels, grouping_pixel_of(pass, item), &key))
        return GROUPING_NO_PILE;
    return (int)((key - pass->lowest_key) >> pass->shift & (uint64_t)(pass->piles - 1));
}

GIMG_INLINE void grouping_put(const grouping_pass *pass, int64_t item, int64_t place) {
    if (place < pass->kept)
        pass->to[place] = grouping_pixel_of(pass, item);
}

// After the passes ----------------------------------------------------------------------------

GIMG_INLINE uint64_t grouping_value_in(const grouping_state *state, int64_t column) {
    return grouping_bits_at(&state->setup.pixels, state->coordinates[column]);
}

GIMG_INLINE bool grouping_starts_value(const grouping_state *state, int64_t column) {
    return column == 0 || grouping_value_in(state, column) != grouping_value_in(state, column - 1);
}

GIMG_INLINE void grouping_list_value(const grouping_state *state, int64_t column, int64_t place) {
    if (place < state->setup.kept) {
        gimg_store_bits(state->values, place, state->setup.pixels.keying.item_size,
                        grouping_value_in(state, column));
        state->starts[place] = column;
    }
}

// Turns a column's flat index into coordinates, in place.
GIMG_INLINE void grouping_unravel(const grouping_state *state, int64_t column) {
    const grouping_setup *setup = &state->setup;
    int64_t rest = state->coordinates[column];
    for (int axis = setup->ndim - 1; axis > 0; axis--)
        state->coordinates[axis * setup->kept + column] = gimg_split(&rest, &setup->sizes[axis]);
    state->coordinates[column] = rest;
}

GIMG_EXTERN gimg_status grouping_span_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status grouping_sort_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status grouping_span_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status grouping_sort_on_gpu(const void *setup, const gimg_buffers *buffers);
