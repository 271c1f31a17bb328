// Backprojection and the adjoint of projection on a GPU. A thread block computes one tile of one
// slice, or of a *bundle* of slices that have the same center. For a few angles at a time, it
// stages the rays that cross the tile, with the slices interleaved, while it adds the angles
// before. A pixel's position and weights are worked out once for the whole bundle.
#include "projector/gpu/backproject_pixels.cuh"
#include "projector/gpu/backproject_squares.cuh"

namespace {

constexpr int ANGLES = BACKPROJECT_STAGED_ANGLES;

// A lane's pixels, so that its sums fit in registers.
template <int SLICES>
constexpr int PIXELS_OF = SLICES == BACKPROJECT_WIDE_BUNDLE ? SQUARE : 2 * SQUARE;
template <int SLICES>
constexpr int THREADS_OF = (SIDE * SIDE) / PIXELS_OF<SLICES>;

struct Tiles {
    projector_work work;
    gimg_divider by_tiles_across, by_tiles_down;
};

// A Method is ByPixels or BySquares. Its Bearing is what it needs to know of an angle.
template <class T, int SLICES, class Method>
struct Staging {
    typename Method::template Rays<SLICES> rays[2][ANGLES]; // those being added, and the next
    typename Method::Bearing bearings[THREADS_OF<SLICES>];
};

// A warp stages one angle, from a ray that is counted from the sinogram's first. Beyond the last
// slice it repeats that one, and beyond the detector it puts zeros.
template <class T, int SLICES, int LEAST_RAYS>
DEVICE_INLINE void stage_angle(const projector_work &work, const Tile &tile, int angle,
                               unsigned first_ray, StagedRays<T, SLICES, LEAST_RAYS> &staged) {
    using Rays = StagedRays<T, SLICES, LEAST_RAYS>;
    const gimg_projector_job &job = work.setup.job;
    const unsigned lane = threadIdx.x % WARP, rays = unsigned(job.rays);
    const unsigned own_ray = lane / Rays::IN_A_PART, own_slice = lane % Rays::IN_A_PART;
#pragma unroll
    for (int part = 0; part < Rays::PARTS; part++) {
        const int64_t slice =
            gimg_min(tile.slice + part * Rays::IN_A_PART + own_slice, work.setup.slices - 1);
        const int64_t row = (slice * job.angles + angle) * rays;
        const auto ray_at = [&](int step) {
            return first_ray + own_ray + step * Rays::RAYS_IN_A_STEP;
        };
        T *const to = reinterpret_cast<T *>(staged.parts[part]) + lane;
        if (job.dtype == (sizeof(T) == 4 ? GIMG_FLOAT32 : GIMG_FLOAT64)) {
            const T *const from = static_cast<const T *>(work.in) + row + int(ray_at(0));
#pragma unroll
            for (int step = 0; step < Rays::STEPS; step++)
                start_copy(to + step * WARP, from + step * Rays::RAYS_IN_A_STEP,
                           ray_at(step) < rays);
            continue;
        }
        const char *address[Rays::STEPS];
#pragma unroll
        for (int step = 0; step < Rays::STEPS; step++)
            address[step] = static_cast<const char *>(work.in) +
                            (row + min(ray_at(step), rays - 1)) * gimg_item_size(job.dtype);
        T values[Rays::STEPS];
        load_values(job.dtype, address, values);
#pragma unroll
        for (int step = 0; step < Rays::STEPS; step++)
            to[step * WARP] = ray_at(step) < rays ? values[step] : 0;
    }
}

// Moves each sum into its total, and leaves in it what the total had to round away. So the error
// does not grow with the number of angles.
template <class T, int PIXELS, int SLICES>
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

// Adds up to one angle for each thread, which takes its bearing. It ends with a barrier.
template <class Method, class T, int PIXELS, int SLICES>
DEVICE_INLINE void add_batch(const projector_work &work, const Tile &tile, int first, int count,
                             T (&sums)[PIXELS][SLICES], T (&totals)[PIXELS][SLICES]) {
    auto &staging = *shared_memory<Staging<T, SLICES, Method>>();
    staging.bearings[threadIdx.x] =
        Method::take_bearing(work, tile, first + min(int(threadIdx.x), count - 1));
    __syncthreads();
#pragma unroll 1
    for (int next = 0; next < count + ANGLES; next += ANGLES) {
        const int side = next / ANGLES % 2, current = next - ANGLES;
#pragma unroll 1
        for (int i = int(threadIdx.x) / WARP; i < min(ANGLES, count - next);
             i += THREADS_OF<SLICES> / WARP)
            stage_angle(work, tile, first + next + i,
                        staging.bearings[next + i].first_ray - unsigned(work.setup.job.first_ray),
                        staging.rays[side][i]);
        if (current >= 0) {
            Method::add_angles(work, tile, first + current, min(ANGLES, count - current),
                               staging.bearings + current, staging.rays[1 - side], sums);
            if (side == 0 || next >= count)
                carry(sums, totals);
        }
        finish_copies();
        __syncthreads();
    }
}

// The totals go through shared memory. A warp then stores whole rows, and the long code that stores
// one total need not be unrolled.
template <class T, int PIXELS, int SLICES>
DEVICE_INLINE void store_totals(const projector_work &work, const Tile &tile,
                                const T (&totals)[PIXELS][SLICES]) {
    using Totals = T[SLICES][SIDE][SIDE];
    static_assert(sizeof(Totals) <= 2 * ANGLES * sizeof(StagedRays<T, SLICES, SIDE>));
    Totals &staged = *shared_memory<Totals>();
#pragma unroll
    for (int i = 0; i < PIXELS * SLICES; i++)
        staged[i / PIXELS][own_row<PIXELS>() + rows_to(i % PIXELS)]
              [own_column() + columns_to(i % PIXELS)] = totals[i % PIXELS][i / PIXELS];
    __syncwarp();
    const int across = int(threadIdx.x) % WARP, column = tile.left + across;
#pragma unroll 1
    for (int i = 0; i < PIXELS * SLICES; i++) {
        const int64_t slice = tile.slice + i / PIXELS;
        const int down = int(threadIdx.x) / WARP * PIXELS + i % PIXELS, row = tile.top + down;
        if (slice < work.setup.slices && row < work.setup.rows && column < work.setup.columns)
            store_or_redo(work, slice, row, column, staged[i / PIXELS][down][across]);
    }
}

// The threads that a multiprocessor should hold at once set the limit on registers.
template <class T, int SLICES, class Method>
__global__ void __launch_bounds__(THREADS_OF<SLICES>,
                                  (SLICES * sizeof(T) == 4 ? 768 : 512) / THREADS_OF<SLICES>)
    backproject_tiles(ARGUMENTS Tiles tiles) {
    const projector_work &work = tiles.work;
    int index = int(blockIdx.x);
    const int left = gimg_split32(&index, &tiles.by_tiles_across) * SIDE;
    const int top = gimg_split32(&index, &tiles.by_tiles_down) * SIDE;
    const Tile tile = {int64_t(index) * SLICES, top, left};

    T sums[PIXELS_OF<SLICES>][SLICES] = {}, totals[PIXELS_OF<SLICES>][SLICES] = {};
    const int angles = int(work.setup.job.angles);
    for (int first = 0; first < angles; first += THREADS_OF<SLICES>)
        add_batch<Method>(work, tile, first, min(THREADS_OF<SLICES>, angles - first), sums, totals);
    store_totals(work, tile, totals);
}

template <class T, int SLICES, class Method>
gimg_status launch_method(const projector_work &work, gimg_stream stream) {
    const gimg_projector_job &job = work.setup.job;
    const int64_t across = gimg_ceil_div(job.width, SIDE), down = gimg_ceil_div(job.height, SIDE);
    const Grid grid = {gimg_ceil_div(work.setup.slices, SLICES) * down * across, THREADS_OF<SLICES>,
                       sizeof(Staging<T, SLICES, Method>)};
    return launch(backproject_tiles<T, SLICES, Method>, grid, stream,
                  Tiles{work, gimg_make_divider(across), gimg_make_divider(down)});
}

template <class T, int SLICES, gimg_projection KIND>
auto choose_method(gimg_interpolation interpolation) {
    using Linear =
        std::conditional_t<KIND == GIMG_BACKPROJECT, BySquares<T>, ByPixels<T, KIND, GIMG_LINEAR>>;
    return interpolation == GIMG_NEAREST ? launch_method<T, SLICES, ByPixels<T, KIND, GIMG_NEAREST>>
           : interpolation == GIMG_LINEAR ? launch_method<T, SLICES, Linear>
                                          : launch_method<T, SLICES, ByPixels<T, KIND, GIMG_KEYS>>;
}

template <class T, int SLICES>
gimg_status launch_tiles(const projector_work &work, gimg_stream stream) {
    const gimg_projector_job &job = work.setup.job;
    return (job.kind == GIMG_BACKPROJECT
                ? choose_method<T, SLICES, GIMG_BACKPROJECT>
                : choose_method<T, SLICES, GIMG_PROJECT_ADJOINT>)(job.interpolation)(work, stream);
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

gimg_status backproject_wide_bundles_on_gpu(const void *setup, const gimg_buffers *buffers) {
    static_assert(sizeof(Staging<float, BACKPROJECT_WIDE_BUNDLE, BySquares<float>>) ==
                  BACKPROJECT_WIDE_BYTES);
    return launch_method<float, BACKPROJECT_WIDE_BUNDLE, BySquares<float>>(
        projector_make_work(setup, buffers), buffers->stream);
}
