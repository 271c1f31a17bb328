// Turns a group's last tally into its results.
#pragma once

#include "measure/tallies.h"

typedef struct {
    const measure_state *state;
    int64_t group;
    const measure_word *tally, *guide; // null if no label equals the group's entry of the index
} measure_group;

GIMG_INLINE measure_word measure_word_of(measure_group of, int64_t word) {
    return of.tally ? of.tally[word] : 0;
}

GIMG_INLINE double measure_double_of(measure_group of, int word) {
    return gimg_double_from_bits(measure_word_of(of, word));
}

GIMG_INLINE void measure_put(measure_group of, int output, int row, gimg_dtype dtype,
                             uint64_t bits) {
    gimg_store_bits(of.state->out[output], row * of.state->setup.job.groups + of.group,
                    gimg_item_size(dtype), bits);
}

GIMG_INLINE void measure_put_double(measure_group of, int output, int row, double value) {
    measure_put(of, output, row, GIMG_FLOAT64, gimg_bits_of_double(value));
}

GIMG_INLINE __int128 measure_whole_sum(measure_word low, measure_word high, gimg_dtype dtype) {
    return (gimg_is_signed(dtype) ? (__int128)(int64_t)high : high) * (1LL << 32) + low;
}

GIMG_INLINE double measure_round(__int128 whole) {
    return (double)(int64_t)(whole >> 48) * 0x1p48 + (double)(int64_t)(whole & ((1LL << 48) - 1));
}

GIMG_INLINE void measure_report_sum(measure_group of) {
    const gimg_measure_job *job = &of.state->setup.job;
    double sum = measure_double_of(of, TALLY_SUM);
    if (of.state->kind == MEASURE_WHOLE_SUMS) {
        const bool is_signed = gimg_is_signed(job->dtype) || job->dtype == GIMG_BOOL;
        const __int128 whole = measure_whole_sum(measure_word_of(of, WHOLE_LOW),
                                                 measure_word_of(of, WHOLE_HIGH), job->dtype);
        if (job->statistic == GIMG_WHOLE_SUM_OF) {
            measure_put(of, 0, 0, GIMG_INT64,
                        gimg_clip(whole, is_signed ? GIMG_INT64 : GIMG_UINT64));
            return;
        }
        sum = measure_round(whole);
    }
    const double count = (double)measure_word_of(of, TALLY_COUNT);
    measure_put_double(of, 0, 0, job->statistic == GIMG_MEAN_OF ? sum / count : sum);
}

// The deviations would add up to zero if the mean were exact. Their sum corrects for its error.
GIMG_INLINE void measure_report_variance(measure_group of) {
    const double count = of.guide ? (double)of.guide[GUIDE_COUNT] : 0;
    const double error = measure_double_of(of, DEVIATION_SUM) / count;
    double variance = measure_double_of(of, DEVIATION_SQUARES) / count;
    variance -= isinf(variance) ? 0 : error * error;
    variance = variance < 0 ? 0 : variance;
    const bool is_root = of.state->setup.job.statistic == GIMG_DEVIATION_OF;
    measure_put_double(of, 0, 0, is_root ? sqrt(variance) : variance);
}

GIMG_INLINE bool measure_has_extremes(const measure_word *extremes) {
    return (extremes[OF_MINIMUM] | extremes[OF_MAXIMUM]) != 0;
}

// The item that is the minimum or the maximum. That of no pixels is 0.
GIMG_INLINE uint64_t measure_extreme(const measure_setup *setup, const measure_word *extremes,
                                     int which) {
    if (!extremes || !measure_has_extremes(extremes))
        return 0;
    if (extremes[OF_MAXIMUM] > setup->keying.infinity)
        return gimg_encode(NAN, setup->job.dtype);
    return gimg_from_key(which == OF_MINIMUM ? ~extremes[OF_MINIMUM] : extremes[OF_MAXIMUM],
                         setup->keying.item_size, &setup->keying);
}

GIMG_INLINE void measure_report_extremes(measure_group of) {
    const measure_setup *setup = &of.state->setup;
    const gimg_dtype dtype = setup->job.dtype;
    if (setup->job.statistic != GIMG_EXTREMA_OF) {
        const int which = setup->job.statistic == GIMG_MINIMUM_OF ? OF_MINIMUM : OF_MAXIMUM;
        measure_put(of, 0, 0, dtype, measure_extreme(setup, of.tally, which));
        if (setup->job.tells_presence)
            measure_put(of, 1, 0, GIMG_BOOL, of.tally && measure_has_extremes(of.tally));
        return;
    }
    for (int which = OF_MINIMUM; which <= OF_MAXIMUM; which++) {
        measure_put(of, which, 0, dtype, measure_extreme(setup, of.guide, which));
        measure_put_double(of, 2, which, (double)(int64_t)~measure_word_of(of, which));
    }
}

GIMG_INLINE double measure_midpoint(uint64_t first, uint64_t second, gimg_dtype dtype) {
    if (gimg_is_integer(dtype))
        return measure_round(gimg_decode_whole(first, dtype) + gimg_decode_whole(second, dtype)) /
               2;
    const double a = gimg_decode(first, dtype), b = gimg_decode(second, dtype);
    return isinf(a + b) ? a / 2 + b / 2 : (a + b) / 2;
}

// The guide parts the lower of the two middle keys from any greater one.
GIMG_INLINE void measure_report_median(measure_group of) {
    const gimg_keying *keying = &of.state->setup.keying;
    const gimg_dtype dtype = of.state->setup.job.dtype;
    double median = NAN;
    if (of.guide && of.guide[GUIDE_COUNT] && of.tally[NEXT_GREATEST] <= keying->infinity) {
        const bool has_two = of.tally[NEXT_AT_MOST] <= of.guide[GUIDE_COUNT] / 2;
        const measure_word lower = of.tally[NEXT_BELOW],
                           upper = has_two ? ~of.tally[NEXT_ABOVE] : lower;
        median = measure_midpoint(gimg_from_key(lower, keying->item_size, keying),
                                  gimg_from_key(upper, keying->item_size, keying), dtype);
    }
    const gimg_dtype result = gimg_is_integer(dtype) ? GIMG_FLOAT64 : dtype;
    measure_put(of, 0, 0, result, gimg_encode(median, result));
}

GIMG_INLINE void measure_report_center(measure_group of) {
    const int ndim = of.state->setup.job.shape.ndim;
    for (int axis = 0; axis < ndim; axis++)
        measure_put_double(of, 0, axis,
                           measure_double_of(of, MOMENT_AXES + ndim - 1 - axis) /
                               measure_double_of(of, MOMENT_MASS));
}

GIMG_INLINE void measure_report_bin(measure_group of, int64_t bin) {
    const gimg_measure_job *job = &of.state->setup.job;
    ((measure_word *)of.state->out[0])[of.group * job->bins + bin] =
        measure_word_of(of, FIRST_BIN + bin);
    if (bin == 0 && job->tells_presence)
        measure_put(of, 1, 0, GIMG_BOOL, measure_word_of(of, TALLY_COUNT) > 0);
}

GIMG_INLINE void measure_report_region(measure_group of, uint64_t label) {
    const measure_setup *setup = &of.state->setup;
    const int ndim = setup->job.shape.ndim;
    const measure_word area = measure_word_of(of, TALLY_COUNT);
    measure_put(of, 0, 0, GIMG_INT64, area);
    for (int axis = 0; axis < ndim; axis++) {
        const int words = REGION_AXES + AXIS_WORDS * (ndim - 1 - axis);
        measure_put(of, 0, 1 + axis, GIMG_INT64, ~measure_word_of(of, words + AXIS_LEAST));
        measure_put(of, 0, 1 + ndim + axis, GIMG_INT64,
                    measure_word_of(of, words + AXIS_GREATEST) + 1);
        measure_put_double(of, 1, axis, measure_double_of(of, words + AXIS_SUM) / (double)area);
    }
    measure_put(of, 2, 0, setup->job.label_dtype, label);
    if (!setup->job.has_values)
        return;
    measure_put_double(of, 1, ndim, measure_double_of(of, TALLY_SUM));
    measure_put_double(of, 1, ndim + 1, measure_double_of(of, TALLY_SUM) / (double)area);
    for (int which = OF_MINIMUM; which <= OF_MAXIMUM; which++)
        measure_put(of, 3, which, setup->job.dtype,
                    measure_extreme(setup, of.tally ? of.tally + REGION_LEAST : NULL, which));
}
