// Changes the dtype of a result as SciPy's filters do, which is by a C cast.
#pragma once

#include "common/items.h"

// C leaves the cast undefined for NaN and beyond 64 bits, where CPUs and GPUs disagree. Those give
// 0.
GIMG_INLINE uint64_t gimg_truncate(double value) {
    if (value >= 0)
        return value < 0x1p64 ? (uint64_t)value : 0;
    return value >= -0x1p63 ? (uint64_t)(int64_t)value : 0;
}

GIMG_INLINE uint64_t gimg_cast(uint64_t bits, gimg_dtype from, gimg_dtype to) {
    if (from == GIMG_BOOL)
        bits = bits != 0;
    int64_t extended = gimg_sign_extend(bits, gimg_item_size(from));
    // By way of a double, a 64-bit integer would be rounded twice.
    if (gimg_is_integer(from) && to == GIMG_FLOAT32)
        return gimg_bits_of_float(gimg_is_signed(from) ? (float)extended : (float)bits);
    if (!gimg_is_integer(to))
        return gimg_encode(gimg_decode(bits, from), to);
    uint64_t whole = !gimg_is_integer(from) ? gimg_truncate(gimg_decode(bits, from))
                     : gimg_is_signed(from) ? (uint64_t)extended
                                            : bits;
    return to == GIMG_BOOL ? (uint8_t)whole != 0 : whole;
}

GIMG_INLINE void gimg_convert_item(const gimg_conversion *conversion, int64_t index) {
    gimg_dtype from = conversion->from_dtype, to = conversion->to_dtype;
    uint64_t bits = gimg_load_bits(conversion->from, index, gimg_item_size(from));
    gimg_store_bits(conversion->to, index, gimg_item_size(to), gimg_cast(bits, from, to));
}
