// What the kernels of both projectors share: fixed-point coordinates, and the slow, exact path for
// sums that are not finite.
#pragma once

#include "common/gpu/values.cuh"
#include "projector/projector.h"

#include <type_traits>

// A coordinate within a tile or patch, in fixed point, so that moving along a line adds no
// rounding. For float it has 32 bits after the point, and its whole part and its fraction are a
// register each.
template <class T>
struct Fixed {
    static constexpr int BITS = sizeof(T) == 4 ? 32 : 54;
    static constexpr int64_t ONE = int64_t(1) << BITS;
    // More than all the rounding in a coordinate. CELL_OFFSET adds it for the nearest sample, so a
    // coordinate within DOUBT of a tie has a fraction below 2 DOUBT, and one comparison finds it.
    static constexpr double DOUBT = 0x1p-20;
    int64_t raw;

    DEVICE_INLINE static Fixed of(double value) { return {llrint(value * double(ONE))}; }
    DEVICE_INLINE void operator+=(Fixed slope) { raw += slope.raw; }
    DEVICE_INLINE Fixed operator+(Fixed other) const { return {raw + other.raw}; }
    DEVICE_INLINE Fixed operator-(Fixed other) const { return {raw - other.raw}; }
    DEVICE_INLINE Fixed operator*(unsigned times) const { return {raw * int64_t(times)}; }
    DEVICE_INLINE int whole() const { return int(raw >> BITS); }
    DEVICE_INLINE auto fraction_bits() const {
        if constexpr (BITS == 32)
            return uint32_t(raw);
        else
            return uint64_t(raw) << (64 - BITS);
    }
    DEVICE_INLINE T fraction() const { return T(fraction_bits()) * UNIT; }
    // 1 if the fraction is at least a half, or else 0.
    DEVICE_INLINE uint32_t rounding() const {
        return uint32_t(fraction_bits() >> (8 * sizeof(T) - 1));
    }
    DEVICE_INLINE T distance_to_whole() const {
        using Signed = std::make_signed_t<decltype(fraction_bits())>;
        return fabs(T(Signed(fraction_bits()))) * UNIT;
    }
    DEVICE_INLINE bool is_in_doubt() const {
        return fraction_bits() < decltype(fraction_bits())(2 * DOUBT / UNIT);
    }

  private:
    static constexpr T UNIT = sizeof(T) == 4 ? 0x1p-32 : 0x1p-64; // of fraction_bits
};

// Adding this to a coordinate makes its whole part the cell.
template <gimg_interpolation INTERPOLATION>
constexpr double CELL_OFFSET = INTERPOLATION == GIMG_NEAREST ? 0.5 + Fixed<float>::DOUBT : 0;

template <class T>
DEVICE_INLINE void cubic_weights(Fixed<T> at, T (&weight)[SAMPLING_MAX_TAPS]) {
    if constexpr (sizeof(T) == 4)
        sampling_float_weights(GIMG_KEYS, at.fraction(), weight);
    else
        sampling_weights(GIMG_KEYS, at.fraction(), weight);
}

// Stores a sum, but first computes it again if it is not finite. The kernels may overflow where a
// double would not, and they let a tap of weight zero spread a NaN.
DEVICE_INLINE void store_or_redo(const projector_work &work, int64_t slice, int64_t row,
                                 int64_t column, double sum) {
    projector_store(&work, slice, row, column,
                    fabs(sum) < INFINITY ? sum : projector_sum(&work, slice, row, column));
}
