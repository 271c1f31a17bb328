// What the median's algorithms share. They all select among keys: see common/keys.h.
#pragma once

#include "common/keys.h"
#include "common/tiling.h"

// Which value of a window is wanted, and when it replaces the pixel.
typedef struct {
    gimg_dtype dtype;
    int item_size;
    gimg_keying keying;
    uint64_t fill_key;
    int taps; // in the footprint
    gimg_rank rank;
    uint64_t highest_counted; // greater keys are omitted
    bool omit_nan;
    gimg_replace replace;
    double threshold;              // for floats, rounded to the dtype
    __int128 keep_from, keep_upto; // integers are kept where pixel - median lies within these
} median_rule;

typedef struct {
    median_rule rule;
    gimg_stencil stencil;
    int run_count; // the table lists the footprint's runs
    gimg_tiling tiling;
} median_setup;

// The position of the wanted value among `count` sorted ones.
GIMG_INLINE int median_position(const gimg_rank *rank, int count) {
    int position = rank->is_percentile ? (int)(count * rank->percentile / 100)
                   : rank->index < 0   ? count + rank->index
                                       : rank->index;
    return (int)gimg_max(gimg_min(position, count - 1), 0);
}

// Whether a float pixel passes the threshold, in the arithmetic of its own dtype.
GIMG_INLINE bool median_replaces_float(const median_rule *rule, uint64_t pixel_bits,
                                       uint64_t median_bits, int size) {
    bool apart = rule->replace == GIMG_REPLACE_APART;
    if (size == 8) {
        double pixel = gimg_double_from_bits(pixel_bits),
               median = gimg_double_from_bits(median_bits);
        return apart ? fabs(pixel - median) > rule->threshold : pixel >= median + rule->threshold;
    }
    float threshold = (float)rule->threshold;
    float pixel = size == 4 ? gimg_float_from_bits((uint32_t)pixel_bits)
                            : gimg_float_from_half((uint16_t)pixel_bits);
    float median = size == 4 ? gimg_float_from_bits((uint32_t)median_bits)
                             : gimg_float_from_half((uint16_t)median_bits);
    float sum = apart ? pixel - median : median + threshold;
    if (size == 2)
        sum = gimg_float_from_half(gimg_half_from_float(sum));
    return apart ? fabsf(sum) > threshold : pixel >= sum;
}

// Writes the result for one pixel, given the key selected from its window.
GIMG_INLINE void median_finish(const median_rule *rule, const void *in, void *out, int64_t index,
                               uint64_t key) {
    int size = rule->item_size;
    uint64_t result = gimg_from_key(key, size, &rule->keying);
    if (rule->replace != GIMG_REPLACE_ALL) {
        uint64_t pixel = gimg_load_bits(in, index, size);
        uint64_t pixel_key = gimg_to_key(pixel, size, &rule->keying);
        bool replaces;
        if (gimg_is_integer(rule->dtype)) {
            __int128 rise = (__int128)(pixel_key >> (64 - 8 * size)) - (key >> (64 - 8 * size));
            replaces = rise < rule->keep_from || rise > rule->keep_upto;
        } else {
            bool finite = pixel_key > 0 && pixel_key < rule->keying.infinity;
            replaces =
                (rule->omit_nan && !finite) || median_replaces_float(rule, pixel, result, size);
        }
        result = replaces ? result : pixel;
    }
    gimg_store_bits(out, index, size, result);
}

GIMG_INLINE uint64_t median_key_at(const median_rule *rule, const void *in, int64_t index) {
    return index == GIMG_OUTSIDE ? rule->fill_key
                                 : gimg_to_key(gimg_load_bits(in, index, rule->item_size),
                                               rule->item_size, &rule->keying);
}

GIMG_EXTERN gimg_status median_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_by_bisection(const void *setup, const gimg_buffers *buffers);
