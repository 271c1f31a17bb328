// Binary morphology packs its input to bits, runs some passes over those, and unpacks the result.
//
// Every pass is an erosion: a dilation erodes the complement, and flips the result. A pass takes
// its chords from the longest to the shortest, and keeps one running AND. It ANDs in the first tap
// of each chord, and then *widens* the whole by the difference to the next chord's length, so that
// the longer chords share their shifts. A disc thus costs its height plus its width, not its area.
#pragma once

#include "common/bits.h"
#include "jobs/binary.h"

enum {
    BINARY_LONGEST_CHORD = GIMG_WORD_BITS + 1, // so that widening reads one further word
    BINARY_MOST_PASSES = 2 * GIMG_MAX_AXES,
    BINARY_PATCH = 4,       // the words of one thread on a GPU
    BINARY_FEW_CHORDS = 48, // fit among a kernel's arguments
    BINARY_FEW_AXES = 2,    // besides the rows'
};

typedef struct {
    int first_chord, chord_count;
    gimg_word initial; // 0 if a tap that always lies beyond the array decides the result
    gimg_word flip;    // of the result
    int64_t repeats;
} binary_pass;

// All chords follow it in memory. The scratch holds two packed images, then the mask.
typedef struct {
    gimg_bit_rows rows;
    gimg_dtype dtype, mask_dtype;
    bool has_mask;
    gimg_word border; // which also pads the rows
    int pass_count;
    binary_pass passes[BINARY_MOST_PASSES];
} binary_setup;

GIMG_INLINE const gimg_chord *binary_chords(const binary_setup *setup) {
    return (const gimg_chord *)(setup + 1);
}

// Doubles the taps that are `covered`, up to those `wanted`, and returns the shift that does it.
GIMG_INLINE int binary_next_shift(int *covered, int wanted) {
    const int shift = *covered < wanted - *covered ? *covered : wanted - *covered;
    *covered += shift;
    return shift;
}

// The taps that the running AND is widened to after chord `index` of `count`.
GIMG_INLINE int binary_widening(const gimg_chord *chords, int index, int count) {
    return chords[index].length + 1 - (index + 1 < count ? chords[index + 1].length : 1);
}

GIMG_EXTERN gimg_status binary_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status binary_with_few_chords(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status binary_with_any_chords(const void *setup, const gimg_buffers *buffers);
