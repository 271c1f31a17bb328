// Lays out packed masks, and turns structures into chords.
#include "common/bits.h"

#include <stdlib.h>
#include <string.h>

unsigned gimg_spanned_axes(const gimg_window *window, int ndim) {
    unsigned spanned = 0;
    for (int axis = 0; axis < ndim; axis++)
        spanned |= (unsigned)(window->extent[axis] > 1) << axis;
    return spanned;
}

gimg_bit_rows gimg_lay_out_bits(const gimg_shape *shape, unsigned spanned, int words) {
    gimg_bit_rows rows = {.width = 1, .row_axis = shape->ndim, .channels = 1};
    // Axes join the row from the last, until it is long enough or taps step along it.
    for (bool is_spanned = false;
         rows.row_axis > 0 && !is_spanned && rows.width < GIMG_WORD_BITS;) {
        const int64_t size = shape->size[--rows.row_axis];
        is_spanned = size > 1 && (spanned >> rows.row_axis & 1);
        rows.channels = (int)rows.width;
        rows.width *= size;
    }
    rows.words = gimg_round_up(gimg_ceil_div(rows.width, GIMG_WORD_BITS), words);
    rows.pitch = gimg_make_divider(rows.words);
    for (int axis = 0; axis < GIMG_OUTER_AXES; axis++)
        rows.size[axis] = gimg_make_divider(1);
    for (int axis = rows.row_axis - 1; axis >= 0; rows.words *= shape->size[axis--])
        if (shape->size[axis] > 1)
            rows.size[rows.outer_axes++] = gimg_make_divider(shape->size[axis]);
    return rows;
}

gimg_status gimg_add_chord(gimg_chords *chords, gimg_chord chord) {
    if (chords->count == chords->capacity) {
        const int capacity = 2 * chords->capacity + 16;
        gimg_chord *grown = realloc(chords->at, capacity * sizeof *grown);
        if (!grown)
            return GIMG_NO_HOST_MEMORY;
        chords->at = grown;
        chords->capacity = capacity;
    }
    chords->at[chords->count++] = chord;
    return GIMG_OK;
}

// Makes a chord of the one tap at `index` of the window. False if it is beyond the array.
static bool place_tap(const gimg_taps *taps, const int64_t index[], const gimg_shape *shape,
                      const gimg_bit_rows *rows, gimg_chord *chord) {
    *chord = (gimg_chord){.length = 1};
    int64_t stride = rows->pitch.divisor;
    for (int axis = shape->ndim - 1, outer = 0; axis >= 0; axis--) {
        const int step =
            (int)(index[axis] - taps->window.before[axis]) * (1 - 2 * taps->is_reflected);
        if (abs(step) >= shape->size[axis])
            return false;
        if (axis == rows->row_axis) {
            chord->start = step * rows->channels;
        } else if (axis < rows->row_axis && shape->size[axis] > 1) {
            chord->step[outer++] = step;
            chord->offset += step * stride;
            stride *= shape->size[axis];
        }
    }
    return true;
}

// Lengthens a chord by a tap at either of its ends.
static bool extend(gimg_chord *chord, const gimg_chord *tap) {
    if (memcmp(chord->step, tap->step, sizeof tap->step) != 0 ||
        (tap->start != chord->start + chord->length && tap->start != chord->start - 1))
        return false;
    chord->start = (int32_t)gimg_min(chord->start, tap->start);
    chord->length++;
    return true;
}

gimg_status gimg_add_chords(gimg_chords *chords, const gimg_taps *taps, const gimg_shape *shape,
                            const gimg_bit_rows *rows, int longest, bool *has_far_tap) {
    const int64_t count = (int64_t)gimg_count_taps(&taps->window, shape->ndim);
    int64_t index[GIMG_MAX_AXES] = {0};
    gimg_chord *last = NULL, tap;
    for (int64_t i = 0; i < count; i++) {
        if (!taps->flags || taps->flags[i]) {
            if (!place_tap(taps, index, shape, rows, &tap)) {
                *has_far_tap = true;
            } else if (!last || last->length == longest || !extend(last, &tap)) {
                GIMG_TRY(gimg_add_chord(chords, tap));
                last = &chords->at[chords->count - 1];
            }
        }
        for (int axis = shape->ndim - 1; axis >= 0 && ++index[axis] == taps->window.extent[axis];)
            index[axis--] = 0;
    }
    return GIMG_OK;
}
