// Loads several items of any real dtype as floats or doubles. Choosing the dtype once for all of
// them lets their loads be in flight together.
#pragma once

#include "common/gpu/launch.cuh"
#include "common/gpu/ptx.cuh"
#include "common/items.h"

template <class Item, class T, int COUNT, class Convert>
DEVICE_INLINE void load_items(const char *const (&address)[COUNT], T (&values)[COUNT],
                              Convert convert) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = T(convert(*reinterpret_cast<const Item *>(address[i])));
}

template <class T, int COUNT>
DEVICE_INLINE void load_values(gimg_dtype dtype, const char *const (&address)[COUNT],
                               T (&values)[COUNT]) {
    const auto keep = [](auto item) { return item; };
    // Extends the sign of an 8- or 16-bit item: flip the sign bit, then subtract it.
    const int sign = gimg_is_signed(dtype) ? (dtype == GIMG_INT8 ? 0x80 : 0x8000) : 0;
    const auto extend = [=](int item) { return (item ^ sign) - sign; };
    if (dtype == GIMG_FLOAT32)
        load_items<float>(address, values, keep);
    else if (dtype == GIMG_FLOAT64)
        load_items<double>(address, values, keep);
    else if (dtype == GIMG_UINT16 || dtype == GIMG_INT16)
        load_items<uint16_t>(address, values, extend);
    else if (dtype == GIMG_FLOAT16)
        load_items<uint16_t>(address, values,
                             [](uint16_t half) { return gimg_float_from_half(half); });
    else if (dtype == GIMG_INT32)
        load_items<int32_t>(address, values, keep);
    else if (dtype == GIMG_UINT32)
        load_items<uint32_t>(address, values, keep);
    else if (dtype == GIMG_INT64)
        load_items<int64_t>(address, values, keep);
    else if (dtype == GIMG_UINT64)
        load_items<uint64_t>(address, values, keep);
    else
        load_items<uint8_t>(address, values, extend);
}

// Rounds half away from zero, and clips to the range. Adding exactly a half would also
// round up the float just below a half.
DEVICE_INLINE int round_to_integer(float value, gimg_int_range range) {
    return min(max(truncate_to_int(value + copysignf(0.49999997F, value)), range.lowest),
               range.highest);
}

DEVICE_INLINE int round_to_integer(double value, gimg_int_range range) {
    const int whole = truncate_to_int(value + copysign(0.49999999999999994, value));
    return value == value ? min(max(whole, range.lowest), range.highest) : 0;
}

// The same for the commonest integers, in fewer instructions.
DEVICE_INLINE uint16_t round_to_uint16(float value) {
    return truncate_to_uint16(value + 0.49999997F);
}

// For the bits of an 8- or 16-bit integer. It puts them in the low digits of the float 2^23, and
// subtracts that, which is four times faster than the instruction that converts.
template <class Item>
DEVICE_INLINE float float_of_integer(Item item, gimg_dtype dtype) {
    const uint32_t zero = 0x4B000000 | uint32_t(gimg_is_signed(dtype)) << (8 * sizeof(Item) - 1);
    return gimg_float_from_bits(item ^ zero) - gimg_float_from_bits(zero);
}
