// A *comb* is a thread's outputs: a few *teeth* that are evenly spaced along one axis. The thread
// goes through a list of taps, and reads each straight from the array. The cache serves all but the
// first read of a pixel.
//
// Neighbouring threads take neighbouring outputs, whatever the shape, and the input may have any
// strides. So combs suit small windows on the arrays that tiles do not: thin ones, small patches,
// colours last, crops and steps.
#pragma once

#include "common/divider.h"

enum { GIMG_TEETH = 8, GIMG_COMB_THREADS = 256, GIMG_MOST_COMB_TAPS = 96 };
// The teeth lie along the first of these axes, and the window spans no others.
enum { GIMG_COMB_AXES = 3 };

typedef struct {
    int size, extent, before, stride;
    // A position x beyond an end reads the one at slope * x + `below` or `above`.
    int slope, below, above;
    unsigned fills; // all ones if the fill then replaces what was read
} gimg_comb_axis;

// A thread's number is split into digits. Each unit of a digit adds these amounts.
typedef struct {
    gimg_divider by_count;
    int output, input; // to the indices of its first output and, but for the three axes, its input
    int position[GIMG_COMB_AXES];
} gimg_comb_digit;

typedef struct {
    int8_t offset[GIMG_COMB_AXES]; // from the output
    bool moves_teeth;              // it is the first with its offset on their axis
    int distance;                  // in items, far from the borders
} gimg_comb_tap;

typedef struct {
    gimg_comb_axis axes[GIMG_COMB_AXES];
    gimg_comb_digit digits[GIMG_MAX_AXES + 1];
    int digit_count, tap_count;
    int spacing, output_spacing; // of the teeth: in positions, and in items of the output
    int threads;
    bool has_fill; // on some axis that the window spans
    gimg_comb_tap taps[GIMG_MOST_COMB_TAPS];
} gimg_combs;

// Lays out the threads, with no taps yet. The input's strides are in items, and null if it is
// dense. Fails if the window spans too many axes, is too long or reaches past a second border, or
// if the array spans 2^30 items.
GIMG_EXTERN bool gimg_lay_combs(const gimg_shape *shape, const gimg_window *window,
                                const int64_t strides[], gimg_combs *combs);
// Appends a tap of the window, by its number in C order. Returns its place in the list.
GIMG_EXTERN int gimg_list_comb_tap(gimg_combs *combs, int tap);

// For all outputs, on a large GPU. `work` is what a tap costs, against a multiply-add of float32.
GIMG_EXTERN double gimg_comb_nanoseconds(const gimg_combs *combs, int item_size, int taps,
                                         double work);
