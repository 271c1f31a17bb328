// Means, minima and maxima of lines, as a few *folds*. A fold cuts a span of consecutive items into
// rows, and reduces each column to one item. Rows hold whole steps along the line, so neighbours
// read neighbouring items on whichever axis the line lies. The CPU and the GPU share this code.
#pragma once

#include "common/divider.h"
#include "common/items.h"
#include "jobs/margins.h"

enum { FOLD_MOST_ROWS = 64 };

// From (spans, stride) to (spans, columns). Only `items` of each span are read, so its last row may
// be short.
typedef struct {
    gimg_margin_rule rule;
    gimg_dtype dtype, out_dtype; // for a mean both are real; otherwise they are the same
    int64_t spans, stride, items;
    gimg_divider by_columns;
    double divisor; // of a sum
} margin_fold;

// Whether `a` replaces `b` as the extreme. NaN beats every number.
GIMG_INLINE bool fold_beats(uint64_t a, uint64_t b, gimg_dtype dtype, bool is_maximum) {
    const uint64_t high = is_maximum ? a : b, low = is_maximum ? b : a;
    const int size = gimg_item_size(dtype);
    if (gimg_is_integer(dtype))
        return gimg_is_signed(dtype) ? gimg_sign_extend(high, size) > gimg_sign_extend(low, size)
                                     : high > low;
    const double value = gimg_decode(a, dtype);
    return (value != value) | (gimg_decode(high, dtype) > gimg_decode(low, dtype));
}

// Complex numbers sort by their real parts first. Returns the index of a column's extreme.
GIMG_INLINE int64_t fold_find_complex(const margin_fold *fold, const void *in, int64_t first,
                                      int64_t end) {
    const gimg_dtype part = gimg_part_dtype(fold->dtype);
    const double sign = fold->rule == GIMG_MARGIN_MAXIMUM ? 1 : -1;
    double best_real = -INFINITY, best_imaginary = -INFINITY;
    int64_t best = first;
    for (int64_t at = first; at < end; at += fold->by_columns.divisor) {
        const double real = sign * gimg_load(in, 2 * at, part),
                     imaginary = sign * gimg_load(in, 2 * at + 1, part);
        if (real != real || imaginary != imaginary)
            return at;
        if (real > best_real || (real == best_real && imaginary > best_imaginary)) {
            best = at;
            best_real = real;
            best_imaginary = imaginary;
        }
    }
    return best;
}

GIMG_INLINE void fold_complex_column(const margin_fold *fold, const void *in, void *out,
                                     int64_t span, int64_t column) {
    const int size = gimg_item_size(fold->dtype) / 2;
    const int64_t start = span * fold->stride,
                  best = fold_find_complex(fold, in, start + column, start + fold->items);
    for (int part = 0; part < 2; part++)
        gimg_store_bits(out, 2 * (span * fold->by_columns.divisor + column) + part, size,
                        gimg_load_bits(in, 2 * best + part, size));
}

GIMG_INLINE void fold_store_sum(const margin_fold *fold, void *out, int64_t index, double sum) {
    const double mean = sum / fold->divisor;
    gimg_store_bits(
        out, index, gimg_item_size(fold->out_dtype),
        fold->out_dtype == GIMG_BOOL
            ? mean != 0
            : gimg_encode(gimg_is_integer(fold->out_dtype) ? rint(mean) : mean, fold->out_dtype));
}

GIMG_EXTERN gimg_status margins_fold_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status margins_fold_on_gpu(const void *setup, const gimg_buffers *buffers);
