// Adds the terms of a backprojection, or of projection's adjoint, pixel by pixel.
#pragma once

#include "projector/gpu/backproject_tile.cuh"

template <class T>
struct alignas(16) PixelBearing {
    Fixed<T> cosine, sine, ray;
    Fixed<T> step; // only its fraction matters
    T real_cosine, real_sine;
    int first_ray;
};

// One pixel at one angle.
template <class T>
struct Term {
    const projector_work &work;
    const PixelBearing<T> &bearing;
    int64_t slice;
    int angle, row, column;
    Fixed<T> ray, step;
};

GIMG_RARELY float exact_weight(const projector_work *work, int64_t slice, int angle, int ray,
                               int row, int column) {
    return float(projector_ray_weight(work, slice, angle, ray, row, column));
}

// For the nearest interpolation near a tie, which must fall as it does in double.
template <class T>
DEVICE_INLINE T weigh_exactly(const Term<T> &term, int tap) {
    return exact_weight(&term.work, term.slice, term.angle,
                        term.bearing.first_ray + term.ray.whole() + tap, term.row, term.column);
}

// Sets the weights of a pixel's taps, and returns the place of the first among the staged rays.
template <gimg_interpolation INTERPOLATION, class T>
DEVICE_INLINE int weigh_for_backprojection(const Term<T> &term, T (&weight)[SAMPLING_MAX_TAPS]) {
    if constexpr (INTERPOLATION == GIMG_KEYS) {
        cubic_weights(term.ray, weight);
    } else {
        weight[0] = 1;
        if (term.ray.is_in_doubt() && weigh_exactly(term, 0) == 0)
            return term.ray.whole() - 1;
    }
    return term.ray.whole();
}

template <gimg_interpolation INTERPOLATION, class T>
DEVICE_INLINE T falloff(T offset) {
    if constexpr (sizeof(T) == 4)
        return projector_float_falloff(INTERPOLATION, fabsf(offset));
    else
        return projector_falloff(INTERPOLATION, fabs(offset));
}

// The same for the adjoint. A ray's weight is the sum of those that its samples give the pixel.
template <gimg_interpolation INTERPOLATION, class T>
DEVICE_INLINE int weigh_for_adjoint(const Term<T> &term, T (&weight)[SAMPLING_MAX_TAPS]) {
    constexpr int TAPS = PROJECTOR_TAPS(GIMG_PROJECT_ADJOINT, INTERPOLATION);
    // The samples of a cubic are too many to unroll.
    [[maybe_unused]] constexpr int STEPS_UNROLLED = INTERPOLATION == GIMG_KEYS ? 1 : TAPS;
    const T cosine = term.bearing.real_cosine, sine = term.bearing.real_sine;
    const T offset = T(projector_first_tap_offset(TAPS));
    const T step_fraction = term.step.fraction(), ray_fraction = term.ray.fraction();
    bool is_in_doubt = false;
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        weight[tap] = 0;
#pragma unroll STEPS_UNROLLED
    for (int step = 0; step < TAPS; step++) {
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            // From the pixel to the sample: along and across the rays, and then in the image.
            const T along = (T(step) + offset) - step_fraction;
            const T across = (T(tap) + offset) - ray_fraction;
            const T y = cosine * along - sine * across, x = sine * along + cosine * across;
            if constexpr (INTERPOLATION == GIMG_NEAREST) {
                const T beyond = fmax(fabs(y), fabs(x)) - T(0.5);
                weight[tap] += T(beyond < 0);
                is_in_doubt |= fabs(beyond) < T(Fixed<T>::DOUBT);
            } else {
                weight[tap] += falloff<INTERPOLATION>(y) * falloff<INTERPOLATION>(x);
            }
        }
    }
    if (is_in_doubt) {
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            weight[tap] = weigh_exactly(term, tap);
    }
    return term.ray.whole();
}

template <class T, gimg_projection KIND, gimg_interpolation INTERPOLATION>
struct ByPixels {
    using Bearing = PixelBearing<T>;
    static constexpr int TAPS = PROJECTOR_TAPS(KIND, INTERPOLATION);
    // A tile's diagonal is under 44 rays. The others are for the taps, and for rounding.
    template <int SLICES>
    using Rays = StagedRays<T, SLICES, 46 + TAPS>;

    static DEVICE_INLINE Bearing take_bearing(const projector_work &work, const Tile &tile,
                                              int angle) {
        const Placement placed =
            place_tile(work, tile, angle,
                       TAPS == 1 ? CELL_OFFSET<GIMG_NEAREST> : projector_first_tap_offset(TAPS));
        return {Fixed<T>::of(placed.cosine),
                Fixed<T>::of(placed.sine),
                Fixed<T>::of(placed.ray),
                Fixed<T>::of(placed.step - floor(placed.step)),
                T(placed.cosine),
                T(placed.sine),
                placed.first_ray};
    }

    template <int SLICES>
    static DEVICE_INLINE void add_term(const Term<T> &term, const Rays<SLICES> &rays,
                                       T (&sums)[SLICES]) {
        T weight[SAMPLING_MAX_TAPS];
        Bundle<T, SLICES> taps[TAPS];
        if constexpr (KIND == GIMG_BACKPROJECT)
            rays.get(weigh_for_backprojection<INTERPOLATION>(term, weight), taps);
        else
            rays.get(weigh_for_adjoint<INTERPOLATION>(term, weight), taps);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            add_tap(weight[tap], taps[tap], sums);
    }

    template <int PIXELS, int SLICES>
    static DEVICE_INLINE void add_angles(const projector_work &work, const Tile &tile, int first,
                                         int count, const Bearing *bearings,
                                         const Rays<SLICES> *rays, T (&sums)[PIXELS][SLICES]) {
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            const Fixed<T> cosine = bearings[i].cosine, sine = bearings[i].sine;
            const Fixed<T> ray = bearings[i].ray + cosine * own_column() - sine * own_row<PIXELS>(),
                           step =
                               bearings[i].step + sine * own_column() + cosine * own_row<PIXELS>();
#pragma unroll
            for (int pixel = 0; pixel < PIXELS; pixel++) {
                const unsigned down = rows_to(pixel), across = columns_to(pixel);
                add_term({work, bearings[i], tile.slice, first + i,
                          tile.top + int(own_row<PIXELS>() + down),
                          tile.left + int(own_column() + across),
                          ray + cosine * across - sine * down,
                          step + sine * across + cosine * down},
                         rays[i], sums[pixel]);
            }
        }
    }
};
