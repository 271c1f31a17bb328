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
    const PixelBearing<T> &bearing;
    Fixed<T> ray, step;
};

GIMG_RARELY float exact_weight(const projector_work *work, int64_t slice, int angle, int ray,
                               int row, int column) {
    return float(projector_ray_weight(work, slice, angle, ray, row, column));
}

// Sets the weights of a pixel's taps. Returns whether they are *in doubt*: the nearest sample lies
// so near a tie that only double can choose it.
template <gimg_interpolation INTERPOLATION, class T>
DEVICE_INLINE bool weigh_for_backprojection(const Term<T> &term, T (&weight)[SAMPLING_MAX_TAPS]) {
    if constexpr (INTERPOLATION == GIMG_KEYS)
        cubic_weights(term.ray, weight);
    else
        weight[0] = 1;
    return INTERPOLATION == GIMG_NEAREST && term.ray.is_in_doubt();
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
DEVICE_INLINE bool weigh_for_adjoint(const Term<T> &term, T (&weight)[SAMPLING_MAX_TAPS]) {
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
    return is_in_doubt;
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
            const auto term_of = [&](int pixel) {
                const unsigned down = rows_to(pixel), across = columns_to(pixel);
                return Term<T>{bearings[i], ray + cosine * across - sine * down,
                               step + sine * across + cosine * down};
            };
            int doubted = 0;
#pragma unroll
            for (int pixel = 0; pixel < PIXELS; pixel++)
                doubted |= add_term(term_of(pixel), rays[i], sums[pixel]) << pixel;
#pragma unroll 1
            for (; GIMG_UNLIKELY(doubted); doubted &= doubted - 1) {
                const int pixel = __ffs(doubted) - 1;
                add_exactly(work, tile, first + i, pixel, term_of(pixel), rays[i], sums);
            }
        }
    }

  private:
    // Leaves out a term that is in doubt, and returns whether it was.
    template <int SLICES>
    static DEVICE_INLINE bool add_term(const Term<T> &term, const Rays<SLICES> &rays,
                                       T (&sums)[SLICES]) {
        T weight[SAMPLING_MAX_TAPS];
        const bool is_in_doubt = KIND == GIMG_BACKPROJECT
                                     ? weigh_for_backprojection<INTERPOLATION>(term, weight)
                                     : weigh_for_adjoint<INTERPOLATION>(term, weight);
        Bundle<T, SLICES> taps[TAPS];
        rays.get(term.ray.whole(), taps);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            add_tap(is_in_doubt ? 0 : weight[tap], taps[tap], sums);
        return is_in_doubt;
    }

    // A tie lies between two rays.
    template <int PIXELS, int SLICES>
    static DEVICE_INLINE void add_exactly(const projector_work &work, const Tile &tile, int angle,
                                          int pixel, const Term<T> &term, const Rays<SLICES> &rays,
                                          T (&sums)[PIXELS][SLICES]) {
        const int first_tap = term.ray.whole() - (KIND == GIMG_BACKPROJECT);
#pragma unroll 1
        for (int tap = first_tap; tap < first_tap + 2; tap++) {
            const T weight = exact_weight(&work, tile.slice, angle, term.bearing.first_ray + tap,
                                          tile.top + int(own_row<PIXELS>() + rows_to(pixel)),
                                          tile.left + int(own_column() + columns_to(pixel)));
            Bundle<T, SLICES> ray[1];
            rays.get(tap, ray);
#pragma unroll
            for (int each = 0; each < PIXELS; each++)
                if (each == pixel)
                    add_tap(weight, ray[0], sums[each]);
        }
    }
};
