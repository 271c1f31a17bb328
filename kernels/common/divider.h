// Division by a value known at planning time, as a multiplication: GPUs have no integer divider.
#pragma once

#include "common/portable.h"

typedef struct {
    int64_t divisor;
    uint64_t reciprocal;   // 2^(63 + shift) / divisor, rounded up
    uint32_t reciprocal32; // 2^(31 + shift) / divisor, rounded up
    int shift;
} gimg_divider;

static inline gimg_divider gimg_make_divider(int64_t divisor) {
    gimg_divider by = {divisor, 0, 0, divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0};
    by.reciprocal = (uint64_t)((((__uint128_t)1 << (63 + by.shift)) + divisor - 1) / divisor);
    by.reciprocal32 = (uint32_t)(((by.reciprocal - 1) >> 32) + 1);
    return by;
}

// Divides a value that is not negative in place, and returns the remainder.
GIMG_INLINE int64_t gimg_split(int64_t *value, const gimg_divider *by) {
    int64_t whole = *value;
#ifdef __CUDA_ARCH__
    uint64_t high = __umul64hi(2 * (uint64_t)whole, by->reciprocal);
#else
    uint64_t high = (uint64_t)((__uint128_t)(2 * (uint64_t)whole) * by->reciprocal >> 64);
#endif
    *value = (int64_t)(high >> by->shift);
    return whole - *value * by->divisor;
}

// The same for a value and a divisor below 2^31.
GIMG_INLINE int gimg_split32(int *value, const gimg_divider *by) {
    int whole = *value;
    uint32_t high = (uint32_t)((uint64_t)(2 * (uint32_t)whole) * by->reciprocal32 >> 32);
    *value = (int)(high >> by->shift);
    return whole - *value * (int)by->divisor;
}
