// Finds the taps of one coordinate on one axis, in double, under any border. This is the reference
// that the faster code agrees with, and falls back on near the ends of an axis.
#pragma once

#include "common/border.h"
#include "sampling/array.h"

// A quick test of a padded coordinate. Where it is false, sampling_find_taps has the last word.
GIMG_INLINE bool sampling_is_surely_fill(const sampling_array *array, const sampling_axis *axis,
                                         double at) {
    return (at < axis->low || at > axis->high) && !array->wraps_beyond;
}

// fmod, for a whole period. fmod itself is slow: it takes a step for each bit of the quotient.
GIMG_INLINE double sampling_remainder(double at, double period) {
    if (fabs(at) >= 0x1p52)
        return fmod(at, period);
    const double rest = at - trunc(at / period) * period; // exact, but maybe a period too far
    return rest * at < 0 ? rest + copysign(period, at) : rest;
}

// Moves a finite coordinate that lies beyond an axis to one with the same value that lies on the
// axis or within a few samples of it.
GIMG_INLINE double sampling_fold(const sampling_array *array, double at, double size) {
    const gimg_border border = array->border;
    if (border == GIMG_BORDER_CONSTANT || border == GIMG_BORDER_NEAREST)
        return at < -SAMPLING_MAX_TAPS         ? -SAMPLING_MAX_TAPS
               : at > size + SAMPLING_MAX_TAPS ? size + SAMPLING_MAX_TAPS
                                               : at;
    if (size == 1)
        return 0;
    const double repeat = border == GIMG_BORDER_REFLECT;
    const double period = array->wraps_beyond          ? size - 1
                          : border == GIMG_BORDER_WRAP ? size
                                                       : 2 * (size - 1 + repeat);
    const double phase = fabs(at) < period       ? at
                         : fabs(at) < 2 * period ? at - copysign(period, at)
                                                 : sampling_remainder(at, period);
    if (array->wraps_beyond)
        return at < 0 ? phase + period : phase;
    if (border == GIMG_BORDER_WRAP)
        return phase < 0 ? phase + period : phase;
    if (at < 0)
        return phase < -period / 2 ? phase + period : -phase - repeat;
    return phase >= size ? period - phase - repeat : phase;
}

// The taps of one coordinate, made safe to sum with no test. Zero times a NaN or an infinity is
// NaN, so a tap must not simply have the weight zero. A tap with no weight, or in the fill, reads
// the heaviest sample again instead, with a weight too small to matter.
typedef struct {
    int64_t offset[SAMPLING_MAX_TAPS]; // in the units of the axis's stride
    double weight[SAMPLING_MAX_TAPS];
    double inside; // the share of the weight that falls on samples, not on the fill
} sampling_taps;

#define SAMPLING_NEGLIGIBLE 0x1p-100

// Where a sample of the axis lies among those held. Only listed coordinates that were changed
// during the call can ask for one that is not held, and they get place 0, which is safe to read.
GIMG_INLINE int64_t sampling_place(const sampling_axis *axis, int64_t index) {
    index -= axis->first;
    index += index < 0 ? axis->size : index >= axis->size ? -axis->size : 0;
    return index < axis->held ? index : 0;
}

// Takes a padded coordinate. Returns false if the output is the fill.
GIMG_RARELY bool sampling_find_taps(const sampling_array *array, const sampling_axis *axis,
                                    double at, sampling_taps *found) {
    const double size = (double)axis->size;
    if (!(array->wraps_beyond ? fabs(at) < INFINITY : at >= axis->low && at <= axis->high))
        return false;
    if (at < 0 || at > size - 1)
        at = sampling_fold(array, at, size);
    const int taps = axis->taps;
    const double cell = floor(at + sampling_rounding(taps));
    sampling_weights(taps == 1 ? GIMG_NEAREST : array->interpolation,
                     at - cell + sampling_rounding(taps), found->weight);
    const int64_t first = (int64_t)cell - sampling_taps_before(taps);
    int64_t heaviest_offset = 0;
    double heaviest = 0, inside = 1;
    GIMG_ROLL
    for (int tap = 0; tap < taps; tap++) {
        const int64_t index = gimg_fold(first + tap, axis->size, array->border);
        const double weight = found->weight[tap];
        found->offset[tap] = sampling_place(axis, index) * axis->stride;
        if (index == GIMG_OUTSIDE) {
            if (weight != 0 && !array->fill_is_finite)
                return false;
            inside -= weight;
            found->weight[tap] = 0;
        } else if (fabs(weight) > fabs(heaviest)) {
            heaviest = weight;
            heaviest_offset = found->offset[tap];
        }
    }
    GIMG_ROLL
    for (int tap = 0; tap < taps; tap++) {
        if (found->weight[tap] == 0) {
            found->weight[tap] = heaviest * SAMPLING_NEGLIGIBLE;
            found->offset[tap] = heaviest_offset;
        }
    }
    found->inside = inside;
    return heaviest != 0;
}

// gimg_load out of line, as its cases for all dtypes are long.
GIMG_RARELY double sampling_load_any(const void *array, int64_t index, gimg_dtype dtype) {
    return gimg_load(array, index, dtype);
}

// Adds the fill's share to a sum of samples. `part` is 0 for the real part and 1 for the imaginary.
GIMG_INLINE double sampling_add_fill(const sampling_array *array, double sum, double inside,
                                     int part) {
    return inside == 1 ? sum : sum + (1 - inside) * array->fill[part];
}
