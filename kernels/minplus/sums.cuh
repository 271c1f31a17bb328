// The arithmetic of min-plus in registers: a class for each way to hold a dtype's sums.
#pragma once

#include "common/quads.cuh"
#include "minplus/minplus.h"

// One sum to a value. Derived gives the conversions of one item, `widen` and `narrow`.
template <class Derived, class ItemType, class SumType>
struct SingleSums {
    using Item = ItemType;
    using Sum = SumType;
    static constexpr int LANES = 1;

    static DEVICE_INLINE Sum unpack(const minplus_value &value) {
        Sum sum;
        memcpy(&sum, &value, sizeof sum);
        return sum;
    }

    static DEVICE_INLINE Quad<Sum> from_items(const minplus_setup &setup,
                                              const ItemQuad<Item> (&items)[LANES]) {
        Quad<Sum> sums;
#pragma unroll
        for (int i = 0; i < 4; i++)
            sums.at[i] =
                Derived::widen(setup, extract_item<Item>(items[0], i)) * Sum(setup.negate ? -1 : 1);
        return sums;
    }

    static DEVICE_INLINE ItemQuad<Item> to_items(const minplus_setup &setup, const Quad<Sum> &sums,
                                                 int) {
        ItemQuad<Item> items = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
            insert_item(items, i, Derived::narrow(setup, sums.at[i] * Sum(setup.negate ? -1 : 1)));
        return items;
    }

    // Both forms skip a NaN sum. For doubles, min() would spend instructions on NaN in `best` too.
    static DEVICE_INLINE Sum add_min(Sum pixel, Sum weight, Sum best) {
        Sum sum = pixel + weight;
        if constexpr (sizeof(Sum) == 8)
            return sum < best ? sum : best;
        else
            return min(sum, best);
    }

    static DEVICE_INLINE Sum at_least(Sum sum, Sum lower) {
        return max(sum, lower);
    }
};

struct Float16Sums : SingleSums<Float16Sums, uint16_t, float> {
    static DEVICE_INLINE Sum widen(const minplus_setup &, Item item) {
        return gimg_float_from_half(item);
    }
    static DEVICE_INLINE Item narrow(const minplus_setup &, Sum sum) {
        return gimg_half_from_float(sum);
    }
};

struct Float32Sums : SingleSums<Float32Sums, uint32_t, float> {
    static DEVICE_INLINE Sum widen(const minplus_setup &, Item item) {
        return gimg_float_from_bits(item);
    }
    static DEVICE_INLINE Item narrow(const minplus_setup &, Sum sum) {
        return gimg_bits_of_float(sum);
    }
};

struct Float64Sums : SingleSums<Float64Sums, uint64_t, double> {
    static DEVICE_INLINE Sum widen(const minplus_setup &, Item item) {
        return gimg_double_from_bits(item);
    }
    static DEVICE_INLINE Item narrow(const minplus_setup &, Sum sum) {
        return gimg_bits_of_double(sum);
    }
};

struct Integer16Sums : SingleSums<Integer16Sums, uint16_t, int32_t> {
    static DEVICE_INLINE Sum widen(const minplus_setup &setup, Item item) {
        int sign = gimg_is_signed(setup.dtype) ? 0x8000 : 0;
        return (item ^ sign) - sign;
    }
    static DEVICE_INLINE Item narrow(const minplus_setup &, Sum sum) { return Item(sum); }
};

struct Integer32Sums : SingleSums<Integer32Sums, uint32_t, double> {
    static DEVICE_INLINE Sum widen(const minplus_setup &setup, Item item) {
        return gimg_is_signed(setup.dtype) ? Sum(int32_t(item)) : Sum(item);
    }
    static DEVICE_INLINE Item narrow(const minplus_setup &, Sum sum) { return Item(int64_t(sum)); }
};

// Bytes of two tiles, in signed 16-bit lanes.
struct Integer8Sums {
    using Item = uint8_t;
    using Sum = uint32_t;
    static constexpr int LANES = 2;

    static DEVICE_INLINE Sum unpack(const minplus_value &value) { return value.as_int32; }

    // With s the sign bit, a byte b has the value (b ^ s) - s, and its negation is (~b ^ s) + s -
    // 255.
    static DEVICE_INLINE Quad<Sum> from_items(const minplus_setup &setup,
                                              const ItemQuad<Item> (&items)[LANES]) {
        int sign = gimg_is_signed(setup.dtype) ? 0x80 : 0;
        Sum flip = (setup.negate ? sign ^ 0xFF : sign) * 0x10001U;
        Sum offset = uint16_t(setup.negate ? sign - 0xFF : -sign) * 0x10001U;
        Quad<Sum> sums = interleave<Item>(items[0], items[1]);
#pragma unroll
        for (Sum &sum : sums.at)
            sum = __vadd2((sum & 0x00FF00FF) ^ flip, offset);
        return sums;
    }

    static DEVICE_INLINE ItemQuad<Item> to_items(const minplus_setup &setup, Quad<Sum> sums,
                                                 int lane) {
#pragma unroll
        for (Sum &sum : sums.at)
            sum = (sum & 0x00FF00FF) * (setup.negate ? 0xFF : 1); // the low byte of 255 b is -b
        return take_lane<Item>(sums, lane);
    }

    static DEVICE_INLINE Sum add_min(Sum pixel, Sum weight, Sum best) {
        return __vmins2(__vadd2(pixel, weight), best);
    }
    static DEVICE_INLINE Sum at_least(Sum sum, Sum lower) {
        return __vmaxs2(sum, lower);
    }
};

// Calls `work` with the class for a dtype narrower than a 64-bit integer.
template <class Work>
gimg_status with_sums(gimg_dtype dtype, Work work) {
    int size = gimg_item_size(dtype);
    if (gimg_is_integer(dtype))
        return size == 1   ? work(Integer8Sums())
               : size == 2 ? work(Integer16Sums())
                           : work(Integer32Sums());
    return size == 2 ? work(Float16Sums()) : size == 4 ? work(Float32Sums()) : work(Float64Sums());
}
