// The CPU's vector loops for linear filters. They work on *values*, which are floats or doubles.
// Counts and offsets are in values.
#pragma once

#include "common/cpu/isa.h"
#include "linear/linear.h"

// `sum` works in whole batches, so it may read and write up to this far past `count`.
enum { LINEAR_BATCH_BYTES = 512 };

typedef struct {
    int count;
    const int64_t *offsets; // none is negative
    const void *weights;
    bool is_slope; // whose sums are then never added to others
} linear_taps;

typedef struct {
    int size; // of a value
    void (*load)(void *values, const void *items, gimg_dtype dtype, int64_t count);
    void (*fill)(void *values, double value, int64_t count);
    // Sets `sums`, or adds to them. With at most a group of taps, it may work in place.
    void (*sum)(void *sums, const void *values, linear_taps taps, int64_t count, bool adds);
    // Sets whole rows of sums, a batch at a time from top to bottom. If the taps lie down a
    // column, what they read then stays in the L1 cache.
    void (*sum_down)(void *sums, const void *values, linear_taps taps, int64_t rows, int64_t pitch);
    // Null `earlier` values are zeros.
    void (*join)(void *sums, const void *earlier, gimg_join join, int64_t count);
    void (*divide)(void *sums, double divisor, int64_t count);
    // It may change the sums.
    void (*store)(void *items, void *sums, const linear_arithmetic *arithmetic, int64_t count);
} linear_loops;

GIMG_SIMD_DECLARE(const linear_loops *, linear_loops_for, (linear_precision precision));
