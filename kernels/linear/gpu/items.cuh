// Converts between items and sums. A kernel chooses its dtype once for many items, so that their
// loads are in flight together and the conversions have no branches.
#pragma once

#include "common/gpu/values.cuh"
#include "linear/linear.h"

#include <type_traits>

// Calls work(Item(), decode), where `decode` turns an Item into a Real.
template <class Real, class Work>
DEVICE_INLINE void with_decoder(gimg_dtype dtype, Work work) {
    constexpr bool IS_DOUBLE = sizeof(Real) == 8;
    const auto narrow = [=](auto item) { return Real(float_of_integer(item, dtype)); };
    if (dtype == GIMG_FLOAT32) {
        work(uint32_t(), [](uint32_t bits) { return Real(gimg_float_from_bits(bits)); });
    } else if (dtype == GIMG_FLOAT16) {
        work(uint16_t(), [](uint16_t bits) { return Real(gimg_float_from_half(bits)); });
    } else if (gimg_item_size(dtype) == 2) {
        work(uint16_t(), narrow);
    } else if (!IS_DOUBLE || gimg_item_size(dtype) == 1) {
        work(uint8_t(), narrow);
    } else if constexpr (IS_DOUBLE) {
        if (dtype == GIMG_FLOAT64)
            work(uint64_t(), [](uint64_t bits) { return gimg_double_from_bits(bits); });
        else if (gimg_item_size(dtype) == 4)
            work(uint32_t(), [=](uint32_t bits) {
                return double(dtype == GIMG_INT32 ? int64_t(int(bits)) : bits);
            });
        else
            work(uint64_t(), [=](uint64_t bits) {
                return dtype == GIMG_INT64 ? double(int64_t(bits)) : double(bits);
            });
    }
}

static __device__ __attribute__((noinline)) uint64_t encode_rare(double value, gimg_dtype dtype) {
    return gimg_encode(value, dtype);
}

// Calls work(Item(), encode), where `encode` turns a Real into the bits of an Item.
template <class Real, class Work>
DEVICE_INLINE void with_encoder(const linear_arithmetic &arithmetic, Work work) {
    constexpr bool IS_DOUBLE = sizeof(Real) == 8;
    const gimg_dtype dtype = arithmetic.out_dtype;
    const gimg_int_range range = arithmetic.out_range;
    const auto integer = [=](Real value) { return round_to_integer(value, range); };
    const auto rare = [=](Real value) { return encode_rare(value, dtype); };
    if (dtype == GIMG_FLOAT32) {
        work(uint32_t(), [](Real value) { return gimg_bits_of_float(float(value)); });
    } else if (dtype == GIMG_FLOAT16) {
        work(uint16_t(), [](Real value) {
            return IS_DOUBLE ? gimg_half_from_double(value) : gimg_half_from_float(float(value));
        });
    } else if (!IS_DOUBLE && dtype == GIMG_UINT16) {
        work(uint16_t(), [](Real value) { return round_to_uint16(float(value)); });
    } else if (gimg_item_size(dtype) == 2) {
        work(uint16_t(), integer);
    } else if (gimg_item_size(dtype) == 1) {
        work(uint8_t(),
             [=](Real value) { return dtype == GIMG_BOOL ? value != 0 : integer(value); });
    } else if (!IS_DOUBLE || dtype == GIMG_INT32) {
        work(uint32_t(), integer);
    } else if constexpr (IS_DOUBLE) {
        if (dtype == GIMG_FLOAT64)
            work(uint64_t(), [](double value) { return gimg_bits_of_double(value); });
        else if (dtype == GIMG_UINT32)
            work(uint32_t(), rare);
        else
            work(uint64_t(), rare);
    }
}

template <class Real>
DEVICE_INLINE Real multiply_add_reals(Real a, Real b, Real c) {
    if constexpr (sizeof(Real) == 4)
        return fmaf(a, b, c);
    else
        return fma(a, b, c);
}

// Correctly rounded, as a division is, unless the quotient is not finite. It is then NaN.
template <class Real>
DEVICE_INLINE Real divide(Real value, Real divisor, Real reciprocal) {
    const Real rough = value * reciprocal;
    return multiply_add_reals(multiply_add_reals(-rough, divisor, value), reciprocal, rough);
}

// Multiplies each pair of values, as that is the cheapest test. Large values fail it too.
template <class Real, int COUNT>
DEVICE_INLINE bool are_surely_finite(const Real (&values)[COUNT], Real factor) {
    Real probe = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i += 2)
        probe = multiply_add_reals(values[i] * factor, values[i + 1] * factor, probe);
    return fabs(probe) < INFINITY;
}

template <class Real, int COUNT>
DEVICE_INLINE void divide_sums(Real (&sums)[COUNT], Real divisor) {
    const Real reciprocal = 1 / divisor;
    if (are_surely_finite(sums, Real(1))) {
#pragma unroll
        for (Real &sum : sums)
            sum = divide(sum, divisor, reciprocal);
    } else {
#pragma unroll
        for (Real &sum : sums)
            sum = fabs(sum) < INFINITY ? divide(sum, divisor, reciprocal) : sum;
    }
}

// Applies the divisor and the headroom.
template <class Real, int COUNT>
DEVICE_INLINE void finish_sums(const linear_arithmetic &arithmetic, Real (&sums)[COUNT]) {
    if (arithmetic.divisor != 1)
        divide_sums(sums, Real(arithmetic.divisor));
    if (arithmetic.headroom > 1) {
        const Real headroom = Real(arithmetic.headroom);
        if (are_surely_finite(sums, headroom)) {
#pragma unroll
            for (Real &sum : sums)
                sum *= headroom;
        } else {
#pragma unroll
            for (Real &sum : sums)
                if constexpr (sizeof(Real) == 4)
                    sum = linear_restore_float(sum, headroom);
                else
                    sum = linear_restore_double(sum, headroom);
        }
    }
}

// Weights that start at a multiple of 8 bytes, so that one instruction can read two floats.
template <class Real>
struct PairedWeights {
    const Real *first;

    DEVICE_INLINE Real operator()(int tap) const {
        if constexpr (sizeof(Real) == 4)
            return gimg_float_from_bits(
                uint32_t(reinterpret_cast<const uint64_t *>(first)[tap / 2] >> tap % 2 * 32));
        else
            return first[tap];
    }
};

template <class Real, class Weights>
DEVICE_INLINE const Real *inline_weights(const Weights &weights) {
    if constexpr (sizeof(Real) == 4)
        return weights.floats;
    else
        return weights.doubles;
}
