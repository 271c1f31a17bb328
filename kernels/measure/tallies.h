// The words of each kind of tally, and how a run of pixels adds to them.
//
// Zero means "nothing yet" in every word. So a least is kept as the greatest of its complement.
#pragma once

#include "measure/measure.h"

// SUMS has the first two of these. REGIONS has all, and then three words for each axis.
enum { TALLY_COUNT, TALLY_SUM, REGION_LEAST, REGION_GREATEST, REGION_AXES };
enum { AXIS_LEAST, AXIS_GREATEST, AXIS_SUM, AXIS_WORDS };
// WHOLE_SUMS adds up the two halves of each integer apart, so that neither overflows.
enum { WHOLE_LOW = TALLY_SUM, WHOLE_HIGH, WHOLE_WORDS };
enum { DEVIATION_SUM, DEVIATION_SQUARES };
// Keys for EXTREMES, and flat indices for POSITIONS.
enum { OF_MINIMUM, OF_MAXIMUM };
// MOMENTS has the sum of the values, and then one for each axis.
enum { MOMENT_MASS, MOMENT_AXES };
// DIGITS counts the keys that start as the median does, by their next digit. Once the median is the
// greatest of those, it is *settled*: the guide's further digits become all ones, and later passes
// skip it. NEXT_KEY then finds the keys to both sides of the guide.
enum { DIGIT_BITS = 4, DIGIT_WORDS = 1 << DIGIT_BITS };
enum { NEXT_AT_MOST, NEXT_BELOW, NEXT_ABOVE, NEXT_GREATEST, NEXT_WORDS };
// BINS has a count of all pixels, and then one for each bin.
enum { FIRST_BIN = 1 };

// The guide to POSITIONS is the tally of EXTREMES.
enum { GUIDE_COUNT, GUIDE_MEAN, GUIDE_KEY = GUIDE_MEAN, GUIDE_RANK, GUIDE_WORDS };

// Of any kind but BINS.
#define MEASURE_WIDTH(kind, axes)                                                                  \
    ((kind) == MEASURE_WHOLE_SUMS ? (int)WHOLE_WORDS                                               \
     : (kind) == MEASURE_DIGITS   ? (int)DIGIT_WORDS                                               \
     : (kind) == MEASURE_NEXT_KEY ? (int)NEXT_WORDS                                                \
     : (kind) == MEASURE_MOMENTS  ? MOMENT_AXES + (axes)                                           \
     : (kind) == MEASURE_REGIONS  ? REGION_AXES + AXIS_WORDS * (axes)                              \
                                  : 2)

typedef enum { MEASURE_ADD, MEASURE_ADD_DOUBLES, MEASURE_KEEP_GREATEST } measure_rule;

// How the same word of two tallies is merged.
GIMG_INLINE measure_rule measure_rule_of(measure_kind kind, int64_t word) {
    switch (kind) {
    case MEASURE_SUMS:
        return word == TALLY_SUM ? MEASURE_ADD_DOUBLES : MEASURE_ADD;
    case MEASURE_DEVIATIONS:
    case MEASURE_MOMENTS:
        return MEASURE_ADD_DOUBLES;
    case MEASURE_EXTREMES:
    case MEASURE_POSITIONS:
        return MEASURE_KEEP_GREATEST;
    case MEASURE_NEXT_KEY:
        return word == NEXT_AT_MOST ? MEASURE_ADD : MEASURE_KEEP_GREATEST;
    case MEASURE_REGIONS:
        if (word == TALLY_SUM ||
            (word >= REGION_AXES && (word - REGION_AXES) % AXIS_WORDS == AXIS_SUM))
            return MEASURE_ADD_DOUBLES;
        return word == TALLY_COUNT ? MEASURE_ADD : MEASURE_KEEP_GREATEST;
    default:
        return MEASURE_ADD;
    }
}

GIMG_INLINE void measure_add_double(measure_word *word, double value) {
    *word = gimg_bits_of_double(gimg_double_from_bits(*word) + value);
}

GIMG_INLINE void measure_keep_greatest(measure_word *word, measure_word value) {
    *word = value > *word ? value : *word;
}

GIMG_INLINE void measure_merge(measure_rule rule, measure_word *word, measure_word other) {
    if (rule == MEASURE_ADD)
        *word += other;
    else if (rule == MEASURE_ADD_DOUBLES)
        measure_add_double(word, gimg_double_from_bits(other));
    else
        measure_keep_greatest(word, other);
}

// Consecutive pixels with one label. Callers make the first three constants where speed matters.
typedef struct {
    measure_kind kind;
    gimg_dtype dtype;
    int most_axes;
    const measure_state *state;
    const measure_word *guide;
    int64_t start;
    int length;
} measure_run;

GIMG_INLINE double measure_value(measure_run run, int i) {
    return gimg_load(run.state->values, run.start + i, run.dtype);
}

// Both zeros have one key, and all NaNs have the greatest.
GIMG_INLINE measure_word measure_key(measure_run run, int i) {
    const int size = gimg_item_size(run.dtype);
    const uint64_t bits = gimg_load_bits(run.state->values, run.start + i, size);
    const gimg_keying *keying = &run.state->setup.keying;
    const uint64_t key = gimg_to_key(measure_unsign_zero(bits, run.dtype), size, keying);
    return !gimg_is_integer(run.dtype) && key > keying->infinity ? UINT64_MAX : key;
}

GIMG_INLINE void measure_add_sums(measure_run run, measure_word *tally) {
    double sum = 0;
    for (int i = 0; i < run.length; i++)
        sum += measure_value(run, i);
    measure_add_double(&tally[TALLY_SUM], sum);
}

GIMG_INLINE void measure_add_whole_sums(measure_run run, measure_word *tally) {
    const int size = gimg_item_size(run.dtype);
    const bool is_signed = gimg_is_signed(run.dtype);
    measure_word low = 0, high = 0;
    for (int i = 0; i < run.length; i++) {
        const uint64_t bits = gimg_load_bits(run.state->values, run.start + i, size);
        const uint64_t whole = is_signed ? (uint64_t)gimg_sign_extend(bits, size) : bits;
        low += (uint32_t)whole;
        high += is_signed ? (uint64_t)((int64_t)whole >> 32) : whole >> 32;
    }
    tally[WHOLE_LOW] += (uint32_t)low;
    tally[WHOLE_HIGH] += high + (low >> 32);
}

// A double cannot hold these, so their guide is a whole number near the mean.
GIMG_INLINE bool measure_has_whole_mean(gimg_dtype dtype) {
    return dtype == GIMG_INT64 || dtype == GIMG_UINT64;
}

GIMG_INLINE double measure_deviation(measure_run run, int i, measure_word mean) {
    if (!measure_has_whole_mean(run.dtype))
        return measure_value(run, i) - gimg_double_from_bits(mean);
    const uint64_t value = gimg_load_bits(run.state->values, run.start + i, sizeof value);
    const bool is_above = run.dtype == GIMG_INT64 ? (int64_t)value > (int64_t)mean : value > mean;
    return is_above ? (double)(value - mean) : -(double)(mean - value);
}

GIMG_INLINE void measure_add_deviations(measure_run run, measure_word *tally) {
    const measure_word mean = run.guide[GUIDE_MEAN];
    double sum = 0, squares = 0;
    for (int i = 0; i < run.length; i++) {
        const double deviation = measure_deviation(run, i, mean);
        sum += deviation;
        squares += deviation * deviation;
    }
    measure_add_double(&tally[DEVIATION_SUM], sum);
    measure_add_double(&tally[DEVIATION_SQUARES], squares);
}

GIMG_INLINE void measure_add_extremes(measure_run run, measure_word *tally) {
    measure_word least = tally[OF_MINIMUM], greatest = tally[OF_MAXIMUM];
    for (int i = 0; i < run.length; i++) {
        const measure_word key = measure_key(run, i);
        measure_keep_greatest(&least, ~key);
        measure_keep_greatest(&greatest, key);
    }
    tally[OF_MINIMUM] = least;
    tally[OF_MAXIMUM] = greatest;
}

GIMG_INLINE void measure_add_positions(measure_run run, measure_word *tally) {
    const measure_word greatest = run.guide[OF_MAXIMUM];
    const bool has_nan = greatest > run.state->setup.keying.infinity;
    const measure_word least = has_nan ? greatest : ~run.guide[OF_MINIMUM];
    for (int i = 0; i < run.length; i++) {
        const measure_word key = measure_key(run, i);
        if (key == least)
            measure_keep_greatest(&tally[OF_MINIMUM], ~(measure_word)(run.start + i));
        if (key == greatest)
            measure_keep_greatest(&tally[OF_MAXIMUM], ~(measure_word)(run.start + i));
    }
}

GIMG_INLINE int measure_digit_shift(const measure_state *state) {
    return 64 - DIGIT_BITS * (state->pass + 1);
}

GIMG_INLINE bool measure_is_settled(const measure_word *guide) {
    return guide[GUIDE_KEY] & 1;
}

// A GPU cannot index its registers. So there, the counts of a run, which has under 16 pixels, are
// first gathered as the digits of one word.
GIMG_INLINE void measure_add_digits(measure_run run, measure_word *tally) {
    if (measure_is_settled(run.guide))
        return;
    const int shift = measure_digit_shift(run.state);
    const measure_word start = run.guide[GUIDE_KEY];
    measure_word counts = 0;
    for (int i = 0; i < run.length; i++) {
        const measure_word digit = (measure_key(run, i) ^ start) >> shift;
        if (MEASURE_ON_GPU)
            counts += digit < DIGIT_WORDS ? 1ULL << 4 * digit : 0;
        else if (digit < DIGIT_WORDS)
            tally[digit]++;
    }
    if (counts) {
        GIMG_UNROLL
        for (int digit = 0; digit < DIGIT_WORDS; digit++)
            tally[digit] += counts >> 4 * digit & 15;
    }
}

GIMG_INLINE void measure_add_next_key(measure_run run, measure_word *tally) {
    const measure_word median = run.guide[GUIDE_KEY];
    measure_word at_most = 0, below = tally[NEXT_BELOW], above = tally[NEXT_ABOVE],
                 greatest = tally[NEXT_GREATEST];
    for (int i = 0; i < run.length; i++) {
        const measure_word key = measure_key(run, i);
        at_most += key <= median;
        measure_keep_greatest(&below, key & -(measure_word)(key <= median));
        measure_keep_greatest(&above, ~key & -(measure_word)(key > median));
        measure_keep_greatest(&greatest, key);
    }
    tally[NEXT_AT_MOST] += at_most;
    tally[NEXT_BELOW] = below;
    tally[NEXT_ABOVE] = above;
    tally[NEXT_GREATEST] = greatest;
}

// For MOMENTS and REGIONS, whose axes are in the order of `by_size`. It takes a row at a time.
GIMG_INLINE void measure_add_coordinates(measure_run run, measure_word *tally) {
    const measure_setup *setup = &run.state->setup;
    for (const int64_t end = run.start + run.length; run.start < end; run.start += run.length) {
        int64_t rest = run.start;
        const int64_t column = gimg_split(&rest, &setup->by_size[0]);
        run.length = (int)gimg_min(end - run.start, setup->by_size[0].divisor - column);
        double mass = run.length, moment = mass * (mass - 1) / 2; // about the run's start
        if (run.kind == MEASURE_MOMENTS) {
            mass = moment = 0;
            for (int i = 0; i < run.length; i++) {
                const double value = measure_value(run, i);
                mass += value;
                moment += value * i;
            }
            measure_add_double(&tally[MOMENT_MASS], mass);
        }
        GIMG_UNROLL
        for (int axis = 0; axis < run.most_axes; axis++) {
            if (axis >= setup->axes)
                break;
            const int64_t at = axis == 0 ? column : gimg_split(&rest, &setup->by_size[axis]);
            const double sum = mass * (double)at + (axis == 0 ? moment : 0);
            if (run.kind == MEASURE_MOMENTS) {
                measure_add_double(&tally[MOMENT_AXES + axis], sum);
                continue;
            }
            measure_word *words = tally + REGION_AXES + AXIS_WORDS * axis;
            measure_keep_greatest(&words[AXIS_LEAST], ~(measure_word)at);
            measure_keep_greatest(&words[AXIS_GREATEST], at + (axis == 0 ? run.length - 1 : 0));
            measure_add_double(&words[AXIS_SUM], sum);
        }
    }
}

// The last bin whose first edge is at most the value, which lies within the edges.
GIMG_INLINE int64_t measure_bin_of(double value, const double *edges, int64_t bins, double scale) {
    const double guess = (value - edges[0]) * scale;
    int64_t bin = guess < (double)bins ? (int64_t)guess : bins - 1;
    while (value < edges[bin])
        bin--;
    while (bin + 1 < bins && value >= edges[bin + 1])
        bin++;
    return bin;
}

GIMG_INLINE void measure_count_up(measure_word *word, measure_word count) {
#if MEASURE_ON_GPU
    atomicAdd(word, count);
#else
    *word += count;
#endif
}

// These are too many for registers, so on a GPU this tally is the one that threads share.
GIMG_INLINE void measure_add_bins(measure_run run, measure_word *tally) {
    const double *edges = run.state->edges;
    const int64_t bins = run.state->setup.job.bins;
    const double first = edges[0], last = edges[bins], scale = (double)bins / (last - first);
    measure_count_up(&tally[TALLY_COUNT], run.length);
    for (int i = 0; i < run.length; i++) {
        const double value = measure_value(run, i);
        if (value >= first && value <= last)
            measure_count_up(&tally[FIRST_BIN + measure_bin_of(value, edges, bins, scale)], 1);
    }
}

// For any kind but BINS.
GIMG_INLINE void measure_add_run(measure_run run, measure_word *tally) {
    const measure_kind kind = run.kind;
    const bool is_region_with_values = kind == MEASURE_REGIONS && run.state->values;
    if (kind == MEASURE_SUMS || kind == MEASURE_WHOLE_SUMS || kind == MEASURE_REGIONS)
        tally[TALLY_COUNT] += run.length;
    if (kind == MEASURE_SUMS || is_region_with_values)
        measure_add_sums(run, tally);
    if (kind == MEASURE_EXTREMES || is_region_with_values)
        measure_add_extremes(run, kind == MEASURE_REGIONS ? tally + REGION_LEAST : tally);
    if (kind == MEASURE_MOMENTS || kind == MEASURE_REGIONS)
        measure_add_coordinates(run, tally);
    else if (kind == MEASURE_WHOLE_SUMS)
        measure_add_whole_sums(run, tally);
    else if (kind == MEASURE_DEVIATIONS)
        measure_add_deviations(run, tally);
    else if (kind == MEASURE_POSITIONS)
        measure_add_positions(run, tally);
    else if (kind == MEASURE_DIGITS)
        measure_add_digits(run, tally);
    else if (kind == MEASURE_NEXT_KEY)
        measure_add_next_key(run, tally);
}
