// What the algorithms for quantiles share: where a line's items lie, which two ranks a quantile
// needs, and what it makes of them. The table holds the quantiles.
//
// Here a key is in the low bits of its word.
#pragma once

#include "common/divider.h"
#include "common/keys.h"
#include "common/unfused.h"
#include "jobs/quantile.h"

// Some axes of the input, from the innermost. Neighbours that can be are merged.
typedef struct {
    int count; // at least 1
    gimg_divider sizes[GIMG_MAX_AXES];
    int64_t strides[GIMG_MAX_AXES]; // in items
} quantile_axes;

typedef struct {
    int64_t lines, length;
    quantile_axes across, along; // from line to line, and within one
    gimg_dtype dtype, out_dtype;
    gimg_keying keying;
    uint64_t greatest_number; // the keys above this are NaN
    int quantile_count;
    gimg_quantile_method method;
    bool omits_nan;
    // quantile/staged: the lines in a thread block. quantile/passes: the lines and the quantiles
    // that the scratch holds.
    int lines_together, quantiles_together;
} quantile_setup;

GIMG_INLINE int64_t quantile_offset(const quantile_axes *axes, int64_t index) {
    int64_t offset = 0;
    GIMG_ROLL
    for (int axis = 0; axis < axes->count - 1; axis++)
        offset += gimg_split(&index, &axes->sizes[axis]) * axes->strides[axis];
    return offset + index * axes->strides[axes->count - 1];
}

// Whether neighbours in memory belong to different lines, as in a stack of frames.
GIMG_INLINE bool quantile_lines_interleave(const quantile_setup *setup) {
    const int64_t across = setup->across.strides[0], along = setup->along.strides[0];
    return setup->lines > 1 && gimg_max(across, -across) < gimg_max(along, -along);
}

// The ranks of the two items that make a quantile, and how far it lies from the first to the
// second. They are one rank, or two in a row.
typedef struct {
    int64_t lower, upper;
    double share;
} quantile_place;

// For a line that holds so many numbers. NaN sorts last, so the last rank stands for that result.
GIMG_INLINE quantile_place quantile_locate(const quantile_setup *setup, double quantile,
                                           int64_t numbers) {
    quantile_place place = {setup->length - 1, setup->length - 1, 0};
    if (numbers == 0 || (numbers < setup->length && !setup->omits_nan))
        return place;
    const double position = gimg_product((double)(numbers - 1), quantile);
    place.lower = (int64_t)position;
    place.share = position - (double)place.lower;
    place.upper = place.lower + (place.share > 0);
    const bool rounds_up = place.share > 0.5 || (place.share == 0.5 && place.lower % 2);
    if (setup->method == GIMG_QUANTILE_HIGHER ||
        (setup->method == GIMG_QUANTILE_NEAREST && rounds_up))
        place.lower = place.upper;
    else if (setup->method < GIMG_QUANTILE_LINEAR)
        place.upper = place.lower;
    else if (setup->method != GIMG_QUANTILE_LINEAR)
        place.share = 0.5;
    return place;
}

// Rounds as NumPy does. Where its formulas overflow or meet an infinity, a weighted sum is right.
GIMG_INLINE double quantile_between(double low, double high, double share, bool is_mean) {
    const double from_nearer = gimg_add_product(share < 0.5 ? low : high, high - low,
                                                share < 0.5 ? share : share - 1),
                 usual = is_mean ? (low + high) / 2 : from_nearer,
                 weighted = gimg_add_product(low * (1 - share), high, share);
    return low == high ? low : fabs(usual) < INFINITY ? usual : weighted;
}

GIMG_INLINE uint64_t quantile_bits_of(const quantile_setup *setup, uint64_t key) {
    const int size = setup->keying.item_size;
    return gimg_from_key(key << (64 - 8 * size), size, &setup->keying);
}

// Writes one result, from the keys at its place.
GIMG_INLINE void quantile_store(const quantile_setup *setup, void *out, int quantile, int64_t line,
                                uint64_t lower, uint64_t upper, double share) {
    uint64_t bits = quantile_bits_of(setup, lower);
    if (setup->method >= GIMG_QUANTILE_LINEAR) {
        const double value =
            quantile_between(gimg_decode(bits, setup->dtype),
                             gimg_decode(quantile_bits_of(setup, upper), setup->dtype), share,
                             setup->method == GIMG_QUANTILE_MEAN);
        bits = gimg_encode(value, setup->out_dtype);
    }
    gimg_store_bits(out, quantile * setup->lines + line, gimg_item_size(setup->out_dtype), bits);
}
