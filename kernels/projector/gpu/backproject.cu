// Backprojection and the adjoint of projection on a GPU. A thread block computes one tile of one
// slice, or of a *bundle* of slices that have the same center. For a few angles at a time, it
// stages the rays that cross the tile, with the slices interleaved. A pixel's position and weights
// are then worked out once for the whole bundle, and each tap is one load of 16 bytes.
//
// That leaves linear backprojection bound by shared memory, at 8 bytes for each term. The loads
// have no bank conflicts, as neighbouring lanes read the same ray or neighbouring ones.
#include "projector/gpu/projector.cuh"

namespace {

// A lane has PIXELS consecutive pixels of one column.
constexpr int SIDE = BACKPROJECT_TILE_SIDE, PIXELS = 8;
constexpr int WARPS = SIDE / PIXELS, THREADS = WARPS * WARP;
static_assert(SIDE == WARP, "a lane for each column");
// One staging holds ANGLES rows of RAYS rays. That is more than a tile's diagonal and the taps.
constexpr int ANGLES = 16, RAYS = 2 * WARP, ANGLES_FOR_A_WARP = ANGLES / WARPS;
// Thread blocks that a multiprocessor should hold at once. This sets the limit on registers.
constexpr int RESIDENT_BUNDLES = 4, RESIDENT_SLICES = 6;

struct Tiles {
    projector_work work;
    gimg_divider by_tiles_across, by_tiles_down;
};

struct Tile {
    int64_t slice; // the first of a bundle
    int top, left;
};

// One value for each slice.
template <class T, int SLICES>
struct alignas(SLICES * sizeof(T)) Bundle {
    T of[SLICES];
};

// How a tile lies at one angle. The coordinates are those of its first pixel's first tap.
template <class T>
struct alignas(16) Bearing {
    Fixed<T> cosine, sine;
    Fixed<T> ray;  // counted from first_ray
    Fixed<T> step; // only its fraction matters
    T real_cosine, real_sine;
    int first_ray; // of those that are staged
};

template <class T, int SLICES>
struct Staging {
    Bundle<T, SLICES> rays[ANGLES][RAYS];
    Bearing<T> bearings[ANGLES];
};

template <class T, gimg_projection KIND, gimg_interpolation INTERPOLATION>
DEVICE_INLINE Bearing<T> take_bearing(const projector_work &work, const Tile &tile, int angle) {
    constexpr bool PICKS_ONE = KIND == GIMG_BACKPROJECT && INTERPOLATION == GIMG_NEAREST;
    const double offset = PICKS_ONE
                              ? CELL_OFFSET<GIMG_NEAREST>
                              : projector_first_tap_offset(PROJECTOR_TAPS(KIND, INTERPOLATION));
    const projector_rotation to_rays = projector_to_rays(&work, tile.slice, angle);
    const double cosine = to_rays.y.down, sine = to_rays.y.across;
    const double ray = projector_coordinate(to_rays.x, tile.top, tile.left) + offset;
    const double step = projector_coordinate(to_rays.y, tile.top, tile.left) + offset;
    // One more ray is staged than the lowest pixel needs, to allow for rounding.
    const double first_ray = floor(ray + (SIDE - 1) * (fmin(cosine, 0.0) + fmin(-sine, 0.0))) - 1;
    return {Fixed<T>::of(cosine),
            Fixed<T>::of(sine),
            Fixed<T>::of(ray - first_ray),
            Fixed<T>::of(step - floor(step)),
            T(cosine),
            T(sine),
            int(first_ray)};
}

// Stages this warp's share of the angles from `first_angle` on. Beyond the last angle or slice it
// repeats that one, and beyond the detector it puts zeros.
template <class T, int SLICES, gimg_projection KIND, gimg_interpolation INTERPOLATION>
DEVICE_INLINE void stage_angles(const projector_work &work, const Tile &tile, int first_angle,
                                Staging<T, SLICES> &staging) {
    const gimg_projector_job &job = work.setup.job;
    const int lane = int(threadIdx.x) % WARP, mine = int(threadIdx.x) / WARP * ANGLES_FOR_A_WARP;
    const int last_angle = int(job.angles) - 1;
    const unsigned rays = unsigned(job.rays), size = gimg_item_size(job.dtype);
    const Bearing<T> bearing = take_bearing<T, KIND, INTERPOLATION>(
        work, tile, min(first_angle + mine + lane % ANGLES_FOR_A_WARP, last_angle));
    if (lane < ANGLES_FOR_A_WARP)
        staging.bearings[mine + lane] = bearing;

    // A lane loads this many bundles before it stores any, so that their waits overlap.
    constexpr int PARTS = RAYS / WARP, TOGETHER = PARTS * ANGLES_FOR_A_WARP / SLICES;
    const int64_t sinogram_bytes = job.angles * job.rays * size;
    const char *const sinogram = static_cast<const char *>(work.in) + tile.slice * sinogram_bytes;
    const int last_slice = int(gimg_min(work.setup.slices - tile.slice, SLICES)) - 1;
#pragma unroll 1
    for (int done = 0; done < ANGLES_FOR_A_WARP; done += TOGETHER / PARTS) {
        const char *address[TOGETHER * SLICES];
        bool is_inside[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            const int which = done + i / PARTS;
            const unsigned angle = min(first_angle + mine + which, last_angle);
            const unsigned ray = __shfl_sync(ALL_LANES, bearing.first_ray, which) -
                                 int(job.first_ray) + i % PARTS * WARP + lane;
            is_inside[i] = ray < rays;
            const char *const item =
                sinogram + uint64_t(angle) * (rays * size) + min(ray, rays - 1) * size;
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
                address[i * SLICES + slice] = item + min(slice, last_slice) * sinogram_bytes;
        }
        T values[TOGETHER * SLICES];
        load_values(job.dtype, address, values);
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            Bundle<T, SLICES> bundle;
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
                bundle.of[slice] = is_inside[i] ? values[i * SLICES + slice] : 0;
            staging.rays[mine + done + i / PARTS][i % PARTS * WARP + lane] = bundle;
        }
    }
}

// One pixel at one angle.
template <class T>
struct Term {
    const projector_work &work;
    const Bearing<T> &bearing;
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
    } else if constexpr (INTERPOLATION == GIMG_LINEAR) {
        weight[1] = term.ray.fraction();
        weight[0] = 1 - weight[1];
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

template <class T, int SLICES, gimg_projection KIND, gimg_interpolation INTERPOLATION>
DEVICE_INLINE void add_angle(const projector_work &work, const Tile &tile, int angle,
                             const Bearing<T> &bearing, const Bundle<T, SLICES> *rays,
                             T (&sums)[PIXELS][SLICES]) {
    const unsigned down = threadIdx.x / WARP * PIXELS, across = threadIdx.x % WARP;
    const Fixed<T> cosine = bearing.cosine, sine = bearing.sine;
    Term<T> term = {work,
                    bearing,
                    tile.slice,
                    angle,
                    tile.top + int(down),
                    tile.left + int(across),
                    bearing.ray + cosine * across - sine * down,
                    bearing.step + sine * across + cosine * down};
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        T weight[SAMPLING_MAX_TAPS];
        int first;
        if constexpr (KIND == GIMG_BACKPROJECT)
            first = weigh_for_backprojection<INTERPOLATION>(term, weight);
        else
            first = weigh_for_adjoint<INTERPOLATION>(term, weight);
#pragma unroll
        for (int tap = 0; tap < PROJECTOR_TAPS(KIND, INTERPOLATION); tap++) {
            const Bundle<T, SLICES> ray = rays[first + tap];
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
                sums[pixel][slice] += weight[tap] * ray.of[slice];
        }
        term.row++;
        term.ray = term.ray - sine;
        term.step += cosine;
    }
}

// Moves each sum into its total, and leaves in it what the total had to round away. So the error
// does not grow with the number of angles.
template <class T, int SLICES>
DEVICE_INLINE void carry(T (&sums)[PIXELS][SLICES], T (&totals)[PIXELS][SLICES]) {
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; pixel++) {
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            const T total = totals[pixel][slice] + sums[pixel][slice];
            sums[pixel][slice] -= total - totals[pixel][slice];
            totals[pixel][slice] = total;
        }
    }
}

// The totals go through shared memory, so that the long code that stores one need not be unrolled.
template <class T, int SLICES>
DEVICE_INLINE void store_totals(const projector_work &work, const Tile &tile,
                                const T (&totals)[PIXELS][SLICES]) {
    static_assert(THREADS * sizeof totals <= sizeof(Staging<T, SLICES>));
    T *const mine = shared_memory<T>() + threadIdx.x;
#pragma unroll
    for (int i = 0; i < PIXELS * SLICES; i++)
        mine[i * THREADS] = totals[i % PIXELS][i / PIXELS];
    const int column = tile.left + int(threadIdx.x) % WARP;
#pragma unroll 1
    for (int i = 0; i < PIXELS * SLICES; i++) {
        const int64_t slice = tile.slice + i / PIXELS;
        const int row = tile.top + int(threadIdx.x) / WARP * PIXELS + i % PIXELS;
        if (slice < work.setup.slices && row < work.setup.rows && column < work.setup.columns)
            store_or_redo(work, slice, row, column, mine[i * THREADS]);
    }
}

template <class T, int SLICES, gimg_projection KIND, gimg_interpolation INTERPOLATION>
__global__ void __launch_bounds__(THREADS,
                                  SLICES * sizeof(T) == 4 ? RESIDENT_SLICES : RESIDENT_BUNDLES)
    backproject_tiles(ARGUMENTS Tiles tiles) {
    const projector_work &work = tiles.work;
    int index = int(blockIdx.x);
    const int left = gimg_split32(&index, &tiles.by_tiles_across) * SIDE;
    const int top = gimg_split32(&index, &tiles.by_tiles_down) * SIDE;
    const Tile tile = {int64_t(index) * SLICES, top, left};
    auto &staging = *shared_memory<Staging<T, SLICES>>();

    T sums[PIXELS][SLICES] = {}, totals[PIXELS][SLICES] = {};
    const int angles = int(work.setup.job.angles);
    for (int first = 0; first < angles; first += ANGLES) {
        stage_angles<T, SLICES, KIND, INTERPOLATION>(work, tile, first, staging);
        __syncthreads();
        const int count = min(ANGLES, angles - first);
#pragma unroll 1
        for (int i = 0; i < count; i++)
            add_angle<T, SLICES, KIND, INTERPOLATION>(work, tile, first + i, staging.bearings[i],
                                                      staging.rays[i], sums);
        carry(sums, totals);
        __syncthreads();
    }
    store_totals(work, tile, totals);
}

template <class T, int SLICES, gimg_projection KIND>
auto choose_kernel(gimg_interpolation interpolation) {
    return interpolation == GIMG_NEAREST  ? backproject_tiles<T, SLICES, KIND, GIMG_NEAREST>
           : interpolation == GIMG_LINEAR ? backproject_tiles<T, SLICES, KIND, GIMG_LINEAR>
                                          : backproject_tiles<T, SLICES, KIND, GIMG_KEYS>;
}

template <class T, int SLICES>
gimg_status launch_tiles(const projector_work &work, gimg_stream stream) {
    const gimg_projector_job &job = work.setup.job;
    const int64_t across = gimg_ceil_div(job.width, SIDE), down = gimg_ceil_div(job.height, SIDE);
    const Tiles tiles = {work, gimg_make_divider(across), gimg_make_divider(down)};
    auto *kernel = job.kind == GIMG_BACKPROJECT
                       ? choose_kernel<T, SLICES, GIMG_BACKPROJECT>(job.interpolation)
                       : choose_kernel<T, SLICES, GIMG_PROJECT_ADJOINT>(job.interpolation);
    const Grid grid = {gimg_ceil_div(work.setup.slices, SLICES) * down * across, THREADS,
                       sizeof(Staging<T, SLICES>)};
    return launch(kernel, grid, stream, tiles);
}

template <class T>
constexpr int FULL_BUNDLE = BACKPROJECT_BUNDLE_BYTES / sizeof(T);

} // namespace

gimg_status backproject_slices_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const projector_work work = projector_make_work(setup, buffers);
    return work.setup.in_double ? launch_tiles<double, 1>(work, buffers->stream)
                                : launch_tiles<float, 1>(work, buffers->stream);
}

gimg_status backproject_bundles_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const projector_work work = projector_make_work(setup, buffers);
    return work.setup.in_double ? launch_tiles<double, FULL_BUNDLE<double>>(work, buffers->stream)
                                : launch_tiles<float, FULL_BUNDLE<float>>(work, buffers->stream);
}
