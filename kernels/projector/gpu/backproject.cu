// Backprojection and the adjoint of projection on a GPU. A thread block computes one tile of one
// slice, or of a *bundle* of slices that have the same center. For a few angles at a time, it
// stages the rays that cross the tile, with the slices interleaved. A pixel's position and weights
// are then worked out once for the whole bundle.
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
    StagedRays<T, SLICES> rays[ANGLES];
    typename Method::Bearing bearings[ANGLES];
};

// Stages this warp's share of the angles from `first_angle` on. Beyond the last angle or slice it
// repeats that one, and beyond the detector it puts zeros.
template <class T, int SLICES, class Method>
DEVICE_INLINE void stage_angles(const projector_work &work, const Tile &tile, int first_angle,
                                Staging<T, SLICES, Method> &staging) {
    constexpr int ANGLES_FOR_A_WARP = ANGLES * WARP / THREADS_OF<SLICES>;
    const gimg_projector_job &job = work.setup.job;
    const int lane = int(threadIdx.x) % WARP, mine = int(threadIdx.x) / WARP * ANGLES_FOR_A_WARP;
    const int last_angle = int(job.angles) - 1;
    const unsigned rays = unsigned(job.rays), size = gimg_item_size(job.dtype);
    const auto bearing = Method::take_bearing(
        work, tile, min(first_angle + mine + lane % ANGLES_FOR_A_WARP, last_angle));
    if (lane < ANGLES_FOR_A_WARP)
        staging.bearings[mine + lane] = bearing;

    // A lane loads this many bundles before it stores any, so that their waits overlap.
    constexpr int PARTS = RAYS / WARP, TOGETHER = SLICES < 4 ? 4 * PARTS / SLICES : PARTS;
    const int64_t sinogram_bytes = job.angles * job.rays * size;
    const char *const sinogram = static_cast<const char *>(work.in) + tile.slice * sinogram_bytes;
    const int last_slice = int(gimg_min(work.setup.slices - tile.slice, SLICES)) - 1;
#pragma unroll 1
    for (int done = 0; done < ANGLES_FOR_A_WARP && first_angle + mine + done <= last_angle;
         done += TOGETHER / PARTS) {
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
        for (int i = 0; i < TOGETHER; i++)
            staging.rays[mine + done + i / PARTS].set(i % PARTS * WARP + lane, values + i * SLICES,
                                                      is_inside[i]);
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

// The totals go through shared memory. A warp then stores whole rows, and the long code that stores
// one total need not be unrolled.
template <class T, int PIXELS, int SLICES>
DEVICE_INLINE void store_totals(const projector_work &work, const Tile &tile,
                                const T (&totals)[PIXELS][SLICES]) {
    using Totals = T[SLICES][SIDE][SIDE];
    static_assert(sizeof(Totals) <= ANGLES * sizeof(StagedRays<T, SLICES>));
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
    auto &staging = *shared_memory<Staging<T, SLICES, Method>>();

    T sums[PIXELS_OF<SLICES>][SLICES] = {}, totals[PIXELS_OF<SLICES>][SLICES] = {};
    const int angles = int(work.setup.job.angles);
    for (int first = 0; first < angles; first += ANGLES) {
        stage_angles(work, tile, first, staging);
        __syncthreads();
        Method::add_angles(work, tile, first, min(ANGLES, angles - first), staging.bearings,
                           staging.rays, sums);
        carry(sums, totals);
        __syncthreads();
    }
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
