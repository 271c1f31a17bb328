// The sizes of median/brackets, which brackets.cu describes.
#pragma once

#include "common/divider.h"

enum {
    MEDIAN_BRACKET_SIDE = 64,         // of a tile
    MEDIAN_BRACKET_THREADS = 512,     // each has a column of 8 outputs
    MEDIAN_BRACKET_PIXELS = 4096,     // the most that a bracket lists
    MEDIAN_BRACKET_AIM = 3072,        // what it is chosen to list, which leaves room for chance
    MEDIAN_LONGEST_BRACKETED = 60000, // side of a window, so that coordinates have 16 bits
    MEDIAN_LONGEST_CHORD = 255,       // whose count is a difference of two bytes
};

// A footprint's table has a pair of offsets in the region for each chord: its start and its end.
// Then comes its *bitmap*: for each row, 32 zeros, the taps from last to first, and zeros.
typedef struct {
    gimg_divider by_tiles[2]; // along the rows and the columns
    int64_t tiles;
    int planes, height, width; // of a region
    int first_marks, marks;    // how many a bracket spans
    int chords, bitmap_pitch;  // 0 for a box. The pitch is in words
} median_brackets;

// The listed keys with their places, the marks, and a count.
GIMG_INLINE int median_bracket_list_bytes(int item_size) {
    const int key_size = item_size == 8 ? 8 : 4;
    return MEDIAN_BRACKET_PIXELS * (key_size + 4) + MEDIAN_BRACKET_THREADS * key_size + 16;
}

// The memory after that. A box has a count for each output, and a footprint has its bitmap and a
// byte for each pixel of the region.
GIMG_INLINE int64_t median_bracket_window_bytes(const median_brackets *brackets) {
    const int64_t window_height = brackets->height - MEDIAN_BRACKET_SIDE + 1;
    return brackets->chords == 0 ? 4 * MEDIAN_BRACKET_SIDE * MEDIAN_BRACKET_SIDE
                                 : 4 * window_height * brackets->bitmap_pitch +
                                       (int64_t)brackets->height * brackets->width;
}
