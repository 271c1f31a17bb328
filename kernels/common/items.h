// Reads, writes and converts single items of any dtype. Each function is inlined, so a constant
// dtype or size leaves only one case.
#pragma once

#include "common/portable.h"

#include <math.h>
#include <string.h>

// The values of a dtype that an int holds too.
typedef struct {
    int lowest, highest;
} gimg_int_range;

GIMG_EXTERN gimg_int_range gimg_int_range_of(gimg_dtype dtype);

// Bool counts as an integer.
GIMG_INLINE bool gimg_is_integer(gimg_dtype dtype) {
    return dtype < GIMG_FLOAT16;
}
GIMG_INLINE bool gimg_is_signed(gimg_dtype dtype) {
    return dtype >= GIMG_INT8;
}
GIMG_INLINE bool gimg_is_complex(gimg_dtype dtype) {
    return dtype >= GIMG_COMPLEX64;
}

// The dtype of the real part.
GIMG_INLINE gimg_dtype gimg_part_dtype(gimg_dtype dtype) {
    return dtype == GIMG_COMPLEX64 ? GIMG_FLOAT32 : dtype == GIMG_COMPLEX128 ? GIMG_FLOAT64 : dtype;
}

GIMG_INLINE int gimg_item_size(gimg_dtype dtype) {
    if (dtype == GIMG_BOOL)
        return 1;
    if (gimg_is_integer(dtype))
        return 1 << ((dtype - GIMG_UINT8) & 3);
    return gimg_is_complex(dtype) ? 8 << (dtype - GIMG_COMPLEX64) : 2 << (dtype - GIMG_FLOAT16);
}

// Whether a float32 holds every value of the dtype.
GIMG_INLINE bool gimg_fits_float(gimg_dtype dtype) {
    return gimg_item_size(dtype) <= 2 || dtype == GIMG_FLOAT32;
}

GIMG_INLINE uint64_t gimg_load_bits(const void *array, int64_t index, int size) {
    switch (size) {
    case 1:
        return ((const uint8_t *)array)[index];
    case 2:
        return ((const uint16_t *)array)[index];
    case 4:
        return ((const uint32_t *)array)[index];
    default:
        return ((const uint64_t *)array)[index];
    }
}

GIMG_INLINE void gimg_store_bits(void *array, int64_t index, int size, uint64_t bits) {
    switch (size) {
    case 1:
        ((uint8_t *)array)[index] = (uint8_t)bits;
        break;
    case 2:
        ((uint16_t *)array)[index] = (uint16_t)bits;
        break;
    case 4:
        ((uint32_t *)array)[index] = (uint32_t)bits;
        break;
    default:
        ((uint64_t *)array)[index] = bits;
    }
}

#define GIMG_DEFINE_BIT_CAST(name, From, To)                                                       \
    GIMG_INLINE To name(From from) {                                                               \
        To to;                                                                                     \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }
GIMG_DEFINE_BIT_CAST(gimg_float_from_bits, uint32_t, float)
GIMG_DEFINE_BIT_CAST(gimg_bits_of_float, float, uint32_t)
GIMG_DEFINE_BIT_CAST(gimg_double_from_bits, uint64_t, double)
GIMG_DEFINE_BIT_CAST(gimg_bits_of_double, double, uint64_t)

// float16 has no portable C type. A GPU converts it in one instruction.
#ifdef __CUDA_ARCH__
#include "common/gpu/ptx.cuh"
GIMG_INLINE float gimg_float_from_half(uint16_t half) {
    return convert_half_to_float(half);
}
GIMG_INLINE uint16_t gimg_half_from_double(double value) {
    return convert_double_to_half(value);
}
GIMG_INLINE uint16_t gimg_half_from_float(float value) {
    return convert_float_to_half(value);
}
#else
// These two never branch on a float, which would keep loops from being vectorised.
GIMG_INLINE float gimg_float_from_half(uint16_t half) {
    const uint32_t bits = half;
    const int32_t magnitude = (int32_t)(bits & 0x7FFF), is_subnormal = magnitude < 0x0400;
    const int32_t bias = magnitude >= 0x7C00 ? 224 : 112 + is_subnormal;
    const float value = gimg_float_from_bits((magnitude << 13) + (bias << 23)) -
                        gimg_float_from_bits(-is_subnormal & 113 << 23);
    return gimg_float_from_bits(gimg_bits_of_float(value) | (bits & 0x8000) << 16);
}

// Lets the hardware round: after adding 2^13 times the value's own power of two, the low bits of
// the sum are the float16's rounded mantissa.
GIMG_INLINE uint16_t gimg_half_from_float(float value) {
    const uint32_t bits = gimg_bits_of_float(value);
    const int32_t magnitude = (int32_t)(bits & INT32_MAX),
                  capped = magnitude < 143 << 23 ? magnitude : 143 << 23;
    const int32_t power = capped >> 23 > 113 ? capped >> 23 : 113, scale = (power + 13) << 23;
    const uint32_t units =
        gimg_bits_of_float(gimg_float_from_bits(capped) + gimg_float_from_bits(scale)) - scale;
    return (uint16_t)((bits >> 16 & 0x8000) | (((power - 113) << 10) + units) |
                      (magnitude > 255 << 23) << 9);
}

GIMG_INLINE uint16_t gimg_half_from_double(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (!(magnitude < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7E00 : 0x7C00));
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    return (uint16_t)(sign | (((exponent + 14) << 10) + lrint(ldexp(magnitude, 10 - exponent))));
}
#endif

GIMG_INLINE int64_t gimg_sign_extend(uint64_t bits, int size) {
    return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

// The value of an item of an integer dtype.
GIMG_INLINE __int128 gimg_decode_whole(uint64_t bits, gimg_dtype dtype) {
    return gimg_is_signed(dtype) ? (__int128)gimg_sign_extend(bits, gimg_item_size(dtype)) : bits;
}

// The value of an item of a real dtype.
GIMG_INLINE double gimg_decode(uint64_t bits, gimg_dtype dtype) {
    if (dtype == GIMG_FLOAT32)
        return gimg_float_from_bits((uint32_t)bits);
    if (dtype == GIMG_FLOAT64)
        return gimg_double_from_bits(bits);
    if (dtype == GIMG_FLOAT16)
        return gimg_float_from_half((uint16_t)bits);
    return gimg_is_signed(dtype) ? (double)gimg_sign_extend(bits, gimg_item_size(dtype))
                                 : (double)bits;
}

// The item of a real dtype that is nearest to a value, rounded as gimg_make_item does.
GIMG_INLINE uint64_t gimg_encode(double value, gimg_dtype dtype) {
    if (dtype == GIMG_FLOAT32)
        return gimg_bits_of_float((float)value);
    if (dtype == GIMG_FLOAT64)
        return gimg_bits_of_double(value);
    if (dtype == GIMG_FLOAT16)
        return gimg_half_from_double(value);
    if (value != value)
        return 0;
    bool is_signed = gimg_is_signed(dtype);
    uint64_t highest =
        dtype == GIMG_BOOL ? 1 : UINT64_MAX >> (64 - 8 * gimg_item_size(dtype) + is_signed);
    int64_t lowest = is_signed ? -(int64_t)highest - 1 : 0;
    double whole = round(value);
    if (whole >= (double)highest)
        return highest;
    if (whole <= (double)lowest)
        return (uint64_t)lowest;
    return is_signed ? (uint64_t)(int64_t)whole : (uint64_t)whole;
}

GIMG_INLINE double gimg_load(const void *array, int64_t index, gimg_dtype dtype) {
    return gimg_decode(gimg_load_bits(array, index, gimg_item_size(dtype)), dtype);
}

GIMG_INLINE void gimg_store(void *array, int64_t index, gimg_dtype dtype, double value) {
    gimg_store_bits(array, index, gimg_item_size(dtype), gimg_encode(value, dtype));
}

// Clips a whole number to an integer dtype. For bool, the result is whether it is not zero.
#define GIMG_DEFINE_CLIP(name, Whole)                                                              \
    GIMG_INLINE uint64_t name(Whole value, gimg_dtype dtype) {                                     \
        const Whole highest =                                                                      \
            (Whole)(((uint64_t)2 << (8 * gimg_item_size(dtype) - 1 - gimg_is_signed(dtype))) - 1); \
        const Whole lowest = gimg_is_signed(dtype) ? -highest - 1 : 0;                             \
        const Whole capped = value < highest ? value : highest;                                    \
        return dtype == GIMG_BOOL ? value != 0 : (uint64_t)(capped > lowest ? capped : lowest);    \
    }
GIMG_DEFINE_CLIP(gimg_clip_short, int32_t) // to at most 16 bits
GIMG_DEFINE_CLIP(gimg_clip, __int128)

// Rounds and clips a number as storing it in a result of a real dtype would.
GIMG_EXTERN gimg_number gimg_as_result(gimg_dtype dtype, gimg_number number);
// The value of a float dtype that is nearest to a number.
GIMG_EXTERN double gimg_round_to(gimg_dtype dtype, gimg_number number);
