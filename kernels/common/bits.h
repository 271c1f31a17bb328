// Masks that are packed 32 pixels to a word, and structures as lists of chords.
//
// Bit i of a word is its pixel i. Each row starts a new word. A *chord* is a run of taps along a
// row, so one shift of two words gives what a tap reads for 32 outputs.
#pragma once

#include "common/divider.h"

typedef uint32_t gimg_word;
#define GIMG_ALL_BITS ((gimg_word)-1)
enum { GIMG_WORD_BITS = 32, GIMG_OUTER_AXES = GIMG_MAX_AXES - 1 };

// The shape of a packed array. It leaves out axes of one item, and a short last axis that no tap
// steps along, such as colours, becomes part of the rows.
typedef struct {
    int64_t width, words; // the pixels in a row, and the words in all rows
    gimg_divider pitch;   // the words in a row
    int outer_axes;
    gimg_divider size[GIMG_OUTER_AXES]; // of those, the innermost first. The rest are 1
    int row_axis, channels;             // a step along this axis of the array is so many bits
} gimg_bit_rows;

typedef struct {
    int64_t offset;                // in words, from the output's row to the taps'
    int32_t start, length;         // along the row, from the output
    int32_t step[GIMG_OUTER_AXES]; // across rows
    gimg_word flip;                // all ones if the taps read the complement
} gimg_chord;

// Starts zeroed. Its owner frees `at`.
typedef struct {
    gimg_chord *at;
    int count, capacity;
} gimg_chords;

typedef struct {
    gimg_window window;
    const uint8_t *flags; // one for each tap, or null if all are set
    bool is_reflected;    // through the output, as in a dilation
} gimg_taps;

// How the items of an array become bits: 1 unless they are zero, and then flipped.
typedef struct {
    gimg_dtype dtype; // real
    gimg_word flip;
    gimg_word padding; // fills each row past its last pixel
} gimg_packing;

// `spanned` has a bit for each axis that some tap steps along. The pitch is a multiple of `words`.
GIMG_EXTERN gimg_bit_rows gimg_lay_out_bits(const gimg_shape *shape, unsigned spanned, int words);
GIMG_EXTERN unsigned gimg_spanned_axes(const gimg_window *window, int ndim);

GIMG_EXTERN gimg_status gimg_add_chord(gimg_chords *chords, gimg_chord chord);
// Adds chords of at most `longest` taps, in the taps' order. A tap that lies beyond the array for
// every output is left out, and sets `has_far_tap`.
GIMG_EXTERN gimg_status gimg_add_chords(gimg_chords *chords, const gimg_taps *taps,
                                        const gimg_shape *shape, const gimg_bit_rows *rows,
                                        int longest, bool *has_far_tap);

// Where a word lies.
typedef struct {
    int64_t index, row, column;
    int64_t at[GIMG_OUTER_AXES];
} gimg_word_place;

GIMG_INLINE gimg_word_place gimg_locate_word(const gimg_bit_rows *rows, int64_t index) {
    gimg_word_place place = {index, index, 0, {0}};
    place.column = gimg_split(&place.row, &rows->pitch);
    int64_t rest = place.row;
    GIMG_UNROLL
    for (int axis = 0; axis < GIMG_OUTER_AXES; axis++) {
        if (axis >= rows->outer_axes)
            break;
        place.at[axis] = gimg_split(&rest, &rows->size[axis]);
    }
    return place;
}

// Whether the array has the row that a chord reads for a word.
GIMG_INLINE bool gimg_has_row(const gimg_bit_rows *rows, const gimg_word_place *place,
                              const gimg_chord *chord) {
    bool is_inside = true;
    GIMG_UNROLL
    for (int axis = 0; axis < GIMG_OUTER_AXES; axis++) {
        if (axis >= rows->outer_axes)
            break;
        is_inside &=
            (uint64_t)(place->at[axis] + chord->step[axis]) < (uint64_t)rows->size[axis].divisor;
    }
    return is_inside;
}

// The chord through the opposite taps.
GIMG_INLINE gimg_chord gimg_reflect_chord(gimg_chord chord) {
    chord.offset = -chord.offset;
    chord.start = 1 - chord.start - chord.length;
    GIMG_UNROLL
    for (int axis = 0; axis < GIMG_OUTER_AXES; axis++)
        chord.step[axis] = -chord.step[axis];
    return chord;
}

// The 32 bits from bit `shift` of `low` on. The shift is below 32.
GIMG_INLINE gimg_word gimg_funnel(gimg_word low, gimg_word high, int shift) {
    return (gimg_word)(((uint64_t)high << GIMG_WORD_BITS | low) >> shift);
}

GIMG_INLINE gimg_word gimg_word_or(const gimg_word *row, int64_t pitch, int64_t column,
                                   gimg_word border) {
    return (uint64_t)column < (uint64_t)pitch ? row[column] : border;
}

// The 32 pixels of a row that lie `shift` further along than those of word `column`.
GIMG_INLINE gimg_word gimg_shifted_word(const gimg_word *row, int64_t pitch, int64_t column,
                                        int shift, gimg_word border) {
    const gimg_word low = gimg_word_or(row, pitch, column + (shift >> 5), border);
    if ((shift & 31) == 0)
        return low;
    return gimg_funnel(low, gimg_word_or(row, pitch, column + (shift >> 5) + 1, border),
                       shift & 31);
}

// Sets the bits of word `column` that lie past the row's last pixel.
GIMG_INLINE gimg_word gimg_pad_word(gimg_word word, int64_t width, int64_t column,
                                    gimg_word padding) {
    const int64_t pixels = width - column * GIMG_WORD_BITS;
    if (pixels >= GIMG_WORD_BITS)
        return word;
    const gimg_word beyond = GIMG_ALL_BITS << gimg_max(pixels, 0);
    return (word & ~beyond) | (padding & beyond);
}

// The bits of an item that are all clear if it is zero. A float's sign is not among them.
GIMG_INLINE uint64_t gimg_truth_bits(gimg_dtype dtype, int size) {
    return UINT64_MAX >> (64 - 8 * size + (dtype >= GIMG_FLOAT16));
}

// Four bits, as four bytes of 0 or 1.
GIMG_INLINE uint32_t gimg_bytes_of_nibble(gimg_word bits) {
    return (bits & 15) * 0x00204081 & 0x01010101;
}
