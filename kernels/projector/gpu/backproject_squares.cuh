// Adds the terms of a linear backprojection, a square at a time. Pixel by pixel, shared memory
// would bound it, at two loads for each. The pixels of a square share four.
#pragma once

#include "projector/gpu/backproject_tile.cuh"

// A ray's change from pixel to pixel, plus one. It drops two bits of a Fixed. For float it is then
// one unsigned word, and a product takes one instruction.
template <class T>
struct RaisedSlope {
    std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t> quarter;

    static DEVICE_INLINE RaisedSlope of(double slope) {
        return {decltype(quarter)(Fixed<T>::of((slope + 1) / 4).raw)};
    }
    DEVICE_INLINE Fixed<T> operator*(unsigned pixels) const {
        return {int64_t(uint64_t(quarter) * (4 * pixels))};
    }
};

template <class T>
struct BySquares {
    // A tile's diagonal is under 44 rays. The others are for the taps, and for rounding.
    template <int SLICES>
    using Rays = StagedRays<T, SLICES, 48>;

    struct alignas(16) Bearing {
        Fixed<T> ray; // the lowest of the tile's first square
        RaisedSlope<T> per_column, per_row;
        T beside, below; // how much higher the pixels next to the lowest lie, less one ray
        int lowest;      // that pixel's number in a square
        int first_ray;
    };

    static DEVICE_INLINE Bearing take_bearing(const projector_work &work, const Tile &tile,
                                              int angle) {
        const Placement placed = place_tile(work, tile, angle, 0);
        return {Fixed<T>::of(placed.ray + placed.descent()),
                RaisedSlope<T>::of(placed.cosine),
                RaisedSlope<T>::of(-placed.sine),
                T(fabs(placed.cosine) - 1),
                T(fabs(placed.sine) - 1),
                2 * (placed.sine > 0) + (placed.cosine < 0),
                placed.first_ray};
    }

    template <int PIXELS, int SLICES>
    static DEVICE_INLINE void add_angles(const projector_work &, const Tile &, int, int count,
                                         const Bearing *bearings, const Rays<SLICES> *rays,
                                         T (&sums)[PIXELS][SLICES]) {
        // An angle is prepared during the one before, so that its loads can start at once.
        Prepared<PIXELS> next = prepare<PIXELS>(bearings[0]);
        for (int i = 0; i < count;) {
            // Registers cannot be indexed, so each choice of the lowest pixel has its own loop.
#pragma unroll
            for (int lowest = 0; lowest < SQUARE; lowest++) {
#pragma unroll 1
                for (; i < count && next.lowest == lowest; i++) {
                    const Prepared<PIXELS> angle = next;
                    next = prepare<PIXELS>(bearings[(i + 1) & (BACKPROJECT_STAGED_ANGLES - 1)]);
                    add_angle(lowest, angle, rays[i], sums);
                }
            }
        }
    }

  private:
    template <int PIXELS>
    struct Prepared {
        int first_tap[PIXELS / SQUARE]; // of each square
        T fraction[PIXELS / SQUARE], beside, below;
        int lowest;
    };

    template <int PIXELS>
    static DEVICE_INLINE Prepared<PIXELS> prepare(const Bearing &bearing) {
        Prepared<PIXELS> angle = {{}, {}, bearing.beside, bearing.below, bearing.lowest};
#pragma unroll
        for (int square = 0; square < PIXELS / SQUARE; square++) {
            const unsigned across = own_column(),
                           down = own_row<PIXELS>() + rows_to(square * SQUARE);
            const Fixed<T> ray = bearing.ray + bearing.per_column * across + bearing.per_row * down;
            angle.first_tap[square] = ray.whole() - int(across + down);
            angle.fraction[square] = ray.fraction();
        }
        return angle;
    }

    // Interpolates at an offset of -1 to 1 from the second of three taps.
    template <int SLICES>
    static DEVICE_INLINE void add_between(T offset, const Bundle<T, SLICES> *taps,
                                          T (&sums)[SLICES]) {
        const T above = fmax(offset, T(0));
        add_tap(above - offset, taps[0], sums);
        add_tap(1 - fabs(offset), taps[1], sums);
        add_tap(above, taps[2], sums);
    }

    // The pixels next to the lowest lie up to one ray higher, and the opposite one from 1 to 1.42.
    template <int PIXELS, int SLICES>
    static DEVICE_INLINE void add_angle(int lowest, const Prepared<PIXELS> &angle,
                                        const Rays<SLICES> &rays, T (&sums)[PIXELS][SLICES]) {
#pragma unroll
        for (int square = 0; square < PIXELS / SQUARE; square++) {
            Bundle<T, SLICES> taps[4];
            rays.get(angle.first_tap[square], taps);
            const T fraction = angle.fraction[square];
            const int pixel = square * SQUARE + lowest;
            add_tap(1 - fraction, taps[0], sums[pixel]);
            add_tap(fraction, taps[1], sums[pixel]);
            add_between(fraction + angle.beside, taps, sums[pixel ^ 1]);
            add_between(fraction + angle.below, taps, sums[pixel ^ 2]);
            add_between(fraction + angle.beside + angle.below, taps + 1, sums[pixel ^ 3]);
        }
    }
};
