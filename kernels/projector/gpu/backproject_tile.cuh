// The tile of a backprojection: how its pixels are shared among lanes, and how it lies at an angle.
#pragma once

#include "projector/gpu/projector.cuh"

// A lane has PIXELS pixels: one *square* of 2 x 2, or two that lie four rows apart. They are
// numbered row by row, and a warp's fill whole rows. Loads have no bank conflicts: eight
// neighbouring lanes have 4 x 2 squares, whose taps lie within eight rays.
constexpr int SIDE = BACKPROJECT_TILE_SIDE, SQUARE = 4;
static_assert(SIDE == WARP);

// Where a lane's first pixel lies in the tile, and how far another lies from it.
template <int PIXELS>
DEVICE_INLINE unsigned own_row() {
    return threadIdx.x / WARP * PIXELS + (threadIdx.x & 4) / 2;
}
DEVICE_INLINE unsigned own_column() {
    return threadIdx.x % WARP / 8 * 8 + threadIdx.x % 4 * 2;
}
DEVICE_INLINE unsigned rows_to(int pixel) {
    return pixel / SQUARE * 4 + pixel / 2 % 2;
}
DEVICE_INLINE unsigned columns_to(int pixel) {
    return pixel % 2;
}

struct Tile {
    int64_t slice; // the first of a bundle
    int top, left;
};

// One value for each slice.
template <class T, int SLICES>
struct alignas(SLICES * sizeof(T)) Bundle {
    T of[SLICES];
};

// The bundles of one angle. They lie in parts of up to 16 bytes, which is what one load takes.
template <class T, int SLICES, int LEAST_RAYS>
struct StagedRays {
    static constexpr int PARTS = (SLICES * sizeof(T) + 15) / 16, IN_A_PART = SLICES / PARTS;
    // A warp stages a part in steps, with one value for each lane.
    static constexpr int RAYS_IN_A_STEP = WARP / IN_A_PART;
    static constexpr int STEPS = (LEAST_RAYS + RAYS_IN_A_STEP - 1) / RAYS_IN_A_STEP;

    Bundle<T, IN_A_PART> parts[PARTS][STEPS * RAYS_IN_A_STEP];

    template <int COUNT>
    DEVICE_INLINE void get(int first, Bundle<T, SLICES> (&bundles)[COUNT]) const {
#pragma unroll
        for (int each = 0; each < COUNT * PARTS; each++) {
            const int ray = each / PARTS, part = each % PARTS;
            const Bundle<T, IN_A_PART> loaded = (parts[part] + first)[ray];
#pragma unroll
            for (int i = 0; i < IN_A_PART; i++)
                bundles[ray].of[part * IN_A_PART + i] = loaded.of[i];
        }
    }
};

template <class T, int SLICES>
DEVICE_INLINE void add_tap(T weight, const Bundle<T, SLICES> &ray, T (&sums)[SLICES]) {
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++)
        sums[slice] = fma(weight, ray.of[slice], sums[slice]);
}

// How a tile lies at one angle.
struct Placement {
    double cosine, sine;
    double ray, step; // of the first pixel's first tap. The ray is counted from first_ray
    int first_ray;    // of those that are staged

    // The lowest ray of a square, less that of its first pixel.
    DEVICE_INLINE double descent() const { return fmin(cosine, 0.0) + fmin(-sine, 0.0); }
};

// `offset` leads from a pixel to its first tap.
DEVICE_INLINE Placement place_tile(const projector_work &work, const Tile &tile, int angle,
                                   double offset) {
    const projector_rotation to_rays = projector_to_rays(&work, tile.slice, angle);
    Placement placed = {to_rays.y.down, to_rays.y.across,
                        projector_coordinate(to_rays.x, tile.top, tile.left) + offset,
                        projector_coordinate(to_rays.y, tile.top, tile.left) + offset, 0};
    // One more ray is staged than the lowest pixel needs, to allow for rounding.
    const double first_ray = floor(placed.ray + (SIDE - 1) * placed.descent()) - 1;
    placed.ray -= first_ray;
    placed.first_ray = int(first_ray);
    return placed;
}
