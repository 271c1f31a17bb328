// Projection on a GPU. A thread block stages one tile of the image, and at each of several angles
// sums the part of every ray that lies in the tile. A second kernel adds up each ray's partial
// sums. It does so in a fixed order and with no atomics, so a call always gives the same bits.
#include "common/gpu/ptx.cuh"
#include "projector/gpu/projector.cuh"

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP;
// A warp samples a *patch* of the rotated image at a time: a few rows of a few neighbouring rays.
constexpr int PATCH_RAYS = 8, PATCH_ROWS = WARP / PATCH_RAYS;
// For each thread: pixels while it stages a tile, and samples while it sums a ray.
constexpr int LOADS_IN_FLIGHT = 15, SAMPLES_IN_FLIGHT = 3;
// A *wave* is as many warps as the GPU holds at once. To spread the cost of staging, a warp takes
// MOST_TURNS angles in turn if that still leaves ENOUGH_WAVES. If there is less than one wave,
// several warps share an angle.
constexpr int MOST_TURNS = 2, ENOUGH_WAVES = 4;
// Thread blocks that a multiprocessor holds at once, with tiles of float32.
constexpr int RESIDENT = 3;

// The rays of some slices and angles, whose partial sums fit in the scratch together.
struct Batch {
    projector_work work;
    void *partial_sums; // [plane][slice][angle][column]
    int64_t first_slice, first_angle, rays;
    int64_t angles;
    int warps_per_angle, turns;
    gimg_divider by_angle_groups, by_tiles_across, by_tiles_down, by_rays, by_angles;
};

// The range of coordinates on one axis that a tile sums. The first and last tiles also take those
// beyond the image, as far as a tap still reaches it.
struct Extent {
    int tile, tiles;
    int origin; // of the staged pixels
    double low, high;

    DEVICE_INLINE Extent(int tile, int tiles, int side, int size, int reach)
        : tile(tile), tiles(tiles), origin(tile * side - PROJECT_HALO),
          low(tile == 0 ? -reach : tile * side),
          high(tile == tiles - 1 ? size - 1 + reach : (tile + 1) * side) {}
};

// Where the rays of one angle enter and leave an extent. Neighbouring tiles compute their common
// edge with the same arithmetic, so each sample falls to exactly one of them, however that rounds.
struct Crossing {
    double entry, exit, rows_per_pixel;
    int tiles_before;

    DEVICE_INLINE Crossing(const Extent &extent, double slope) {
        const bool rises = slope >= 0;
        entry = rises ? extent.low : extent.high;
        exit = rises ? extent.high : extent.low;
        rows_per_pixel = fabs(slope) > 1e-100 ? 1 / slope : rises ? 1e100 : -1e100;
        tiles_before = rises ? extent.tile : extent.tiles - 1 - extent.tile;
    }
    // Narrows a range of rows to those in which a ray is within the extent. `start` is the ray's
    // coordinate in row 0.
    DEVICE_INLINE void clip(double start, double &first, double &last) const {
        const double enters = (entry - start) * rows_per_pixel;
        const double exits = (exit - start) * rows_per_pixel;
        first = enters > first ? enters : first;
        last = exits < last ? exits : last;
    }
};

template <class T>
DEVICE_INLINE void stage_tile(const projector_work &work, int64_t slice, int top, int left) {
    const gimg_projector_job &job = work.setup.job;
    const int height = int(job.height), width = int(job.width), size = gimg_item_size(job.dtype);
    const int count =
        min(work.setup.tile_height + 2 * PROJECT_HALO, height + PROJECT_HALO - top) * PROJECT_PITCH;
    const char *const image = static_cast<const char *>(work.in) + slice * height * width * size;
    for (int first = int(threadIdx.x); first < count; first += LOADS_IN_FLIGHT * THREADS) {
        const char *address[LOADS_IN_FLIGHT];
        unsigned inside = 0;
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
            const unsigned index = first + i * THREADS;
            const unsigned row = top + index / PROJECT_PITCH, column = left + index % PROJECT_PITCH;
            const bool is_inside = row < unsigned(height) && column < unsigned(width);
            inside |= unsigned(is_inside) << i;
            address[i] =
                is_inside ? image + uint64_t(row) * unsigned(width * size) + column * size : image;
        }
        T values[LOADS_IN_FLIGHT];
        load_values(job.dtype, address, values);
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i * THREADS < count)
                shared_memory<T>()[first + i * THREADS] = inside >> i & 1 ? values[i] : 0;
    }
}

// The nearest pixel to a coordinate that is in doubt.
GIMG_RARELY int exact_nearest(projector_map map, int row, int column) {
    return int(projector_first_tap(projector_coordinate(map, row, column), 1));
}

// A lane's samples of one ray. They lie PATCH_ROWS rows of the rotated image apart, from `row` up
// to `end`.
struct Ray {
    const projector_rotation &rotation;
    int row, end, column;
    int top, left; // of the staged pixels
    double y, x;   // of the first sample, counted from there
};

// Linear interpolation reads two rows, one even and one odd. This loads the even row and then the
// odd, not the upper and then the lower. Each of a warp's loads then touches half as many rows,
// which avoids most bank conflicts. For that, y counts pairs of rows.
template <class T>
DEVICE_INLINE T sum_linear(const Ray &ray) {
    auto y = Fixed<T>::of(ray.y / 2), x = Fixed<T>::of(ray.x);
    const auto dy = Fixed<T>::of(PATCH_ROWS * ray.rotation.y.down / 2);
    const auto dx = Fixed<T>::of(PATCH_ROWS * ray.rotation.x.down);
    T even_sum = 0, toward_odd = 0;
    const auto add_sample = [&] {
        // multiply_add gives these addresses in fewer instructions than the compiler would choose.
        const T *const pair =
            shared_memory<T>() + multiply_add(y.whole(), 2 * PROJECT_PITCH, x.whole());
        const T *const odd = pair + PROJECT_PITCH;
        const T *const even = reinterpret_cast<const T *>(
            reinterpret_cast<const char *>(pair) +
            multiply_add(y.rounding(), 2 * PROJECT_PITCH * sizeof(T), 0));
        const T on_even = even[0] + x.fraction() * (even[1] - even[0]);
        const T on_odd = odd[0] + x.fraction() * (odd[1] - odd[0]);
        even_sum += on_even;
        toward_odd += y.distance_to_whole() * (on_odd - on_even);
        y += dy;
        x += dx;
    };
    // The left-over samples come last, so that until then all lanes stay within one patch.
    int left = ray.end - ray.row;
#pragma unroll 1
    for (; left > (SAMPLES_IN_FLIGHT - 1) * PATCH_ROWS; left -= SAMPLES_IN_FLIGHT * PATCH_ROWS) {
#pragma unroll
        for (int i = 0; i < SAMPLES_IN_FLIGHT; i++)
            add_sample();
    }
#pragma unroll 1
    for (; left > 0; left -= PATCH_ROWS)
        add_sample();
    return even_sum + 2 * toward_odd;
}

template <class T, gimg_interpolation INTERPOLATION>
DEVICE_INLINE T sum_samples(const Ray &ray) {
    auto y = Fixed<T>::of(ray.y + CELL_OFFSET<INTERPOLATION>);
    auto x = Fixed<T>::of(ray.x + CELL_OFFSET<INTERPOLATION>);
    const auto dy = Fixed<T>::of(PATCH_ROWS * ray.rotation.y.down);
    const auto dx = Fixed<T>::of(PATCH_ROWS * ray.rotation.x.down);
    T sum = 0;
#pragma unroll 1
    for (int row = ray.row; row < ray.end; row += PATCH_ROWS, y += dy, x += dx) {
        int cell = y.whole() * PROJECT_PITCH + x.whole();
        if constexpr (INTERPOLATION == GIMG_NEAREST) {
            if (y.is_in_doubt() || x.is_in_doubt())
                cell = (exact_nearest(ray.rotation.y, row, ray.column) - ray.top) * PROJECT_PITCH +
                       exact_nearest(ray.rotation.x, row, ray.column) - ray.left;
            sum += shared_memory<T>()[cell];
        } else {
            T down[SAMPLING_MAX_TAPS], across[SAMPLING_MAX_TAPS], sample = 0;
            cubic_weights(y, down);
            cubic_weights(x, across);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const T *const taps = shared_memory<T>() + cell + (i - 1) * PROJECT_PITCH - 1;
                sample += down[i] * (across[0] * taps[0] + across[1] * taps[1] +
                                     across[2] * taps[2] + across[3] * taps[3]);
            }
            sum += sample;
        }
    }
    return sum;
}

// Sums the rays that cross a tile at one angle, PATCH_RAYS at a time. The warps that share the
// angle take these in turn, and this one is number `part`.
template <class T, gimg_interpolation INTERPOLATION>
DEVICE_INLINE void project_tile(const Batch &batch, const Extent &down, const Extent &across,
                                const projector_rotation &rotation, int part, T *sums) {
    const gimg_projector_job &job = batch.work.setup.job;
    const projector_map &y = rotation.y, &x = rotation.x;
    const Crossing vertical(down, y.down), horizontal(across, x.down);
    // Choose the plane. This count rises with each tile that a ray enters, so no two tiles write
    // the same partial sum.
    sums += (vertical.tiles_before + horizontal.tiles_before) * batch.rays;
    // Find the rays that meet the tile, by mapping it back. A rotation's inverse is its transpose.
    const double middle = ((down.low + down.high) / 2 - y.origin) * y.across +
                          ((across.low + across.high) / 2 - x.origin) * x.across;
    const double radius =
        ((down.high - down.low) * fabs(y.across) + (across.high - across.low) * fabs(x.across)) /
            2 +
        1e-3;
    const int end = min(int(floor(middle + radius)) + 1, int(job.rays));
    const int lane = int(threadIdx.x) % WARP;

    for (int patch = max(int(ceil(middle - radius)), 0) + part * PATCH_RAYS; patch < end;
         patch += batch.warps_per_angle * PATCH_RAYS) {
        const int column = patch + lane % PATCH_RAYS;
        const double y0 = fma(double(column), y.across, y.origin),
                     x0 = fma(double(column), x.across, x.origin);
        double first = -INFINITY, last = INFINITY;
        vertical.clip(y0, first, last);
        horizontal.clip(x0, first, last);
        const bool crosses = column < end && first < last && ceil(first) < last;
        T sum = 0;
        if (crosses) {
            const int row = int(ceil(first)) + lane / PATCH_RAYS;
            const Ray ray = {rotation,
                             row,
                             int(ceil(last)),
                             column,
                             down.origin,
                             across.origin,
                             y0 + row * y.down - down.origin,
                             x0 + row * x.down - across.origin};
            if constexpr (INTERPOLATION == GIMG_LINEAR)
                sum = sum_linear<T>(ray);
            else
                sum = sum_samples<T, INTERPOLATION>(ray);
        }
#pragma unroll
        for (int other = PATCH_RAYS; other < WARP; other *= 2)
            sum += __shfl_sync(ALL_LANES, sum, lane ^ other);
        if (crosses && lane < PATCH_RAYS)
            sums[column] = sum;
    }
}

template <class T, gimg_interpolation INTERPOLATION>
__global__ void __launch_bounds__(THREADS, sizeof(T) == 4 ? RESIDENT : 2)
    project_tiles(ARGUMENTS Batch batch) {
    const projector_setup &setup = batch.work.setup;
    constexpr int REACH = INTERPOLATION == GIMG_KEYS ? 2 : 1;
    int slice = int(blockIdx.x);
    const int group = gimg_split32(&slice, &batch.by_angle_groups);
    const Extent across(gimg_split32(&slice, &batch.by_tiles_across), int(setup.tiles_across),
                        PROJECT_TILE_WIDTH, int(setup.job.width), REACH);
    const Extent down(gimg_split32(&slice, &batch.by_tiles_down), int(setup.tiles_down),
                      setup.tile_height, int(setup.job.height), REACH);
    stage_tile<T>(batch.work, batch.first_slice + slice, down.origin, across.origin);
    __syncthreads();

#pragma unroll 1
    for (int turn = 0; turn < batch.turns; turn++) {
        const int warp = (group * batch.turns + turn) * WARPS + int(threadIdx.x) / WARP;
        const int angle = warp / batch.warps_per_angle;
        if (angle >= batch.angles)
            return;
        const projector_rotation rotation =
            projector_to_image(&batch.work, batch.first_slice + slice, batch.first_angle + angle);
        T *const sums =
            static_cast<T *>(batch.partial_sums) + (slice * batch.angles + angle) * setup.job.rays;
        project_tile<T, INTERPOLATION>(batch, down, across, rotation, warp % batch.warps_per_angle,
                                       sums);
    }
}

struct Packets {
    uint4 *data;
    int64_t count;
};

// A ray may cross fewer tiles than there are planes, so the partial sums start as zero.
__global__ void clear(ARGUMENTS Packets packets) {
    if (item_index() < packets.count)
        packets.data[item_index()] = {};
}

template <class T>
DEVICE_INLINE double add_planes(const Batch &batch, int64_t ray) {
    double sum = 0;
#pragma unroll 8
    for (int plane = 0; plane < batch.work.setup.planes; plane++)
        sum += static_cast<const T *>(batch.partial_sums)[plane * batch.rays + ray];
    return sum;
}

__global__ void finish_rays(ARGUMENTS Batch batch) {
    const projector_setup &setup = batch.work.setup;
    int64_t slice = item_index();
    if (slice >= batch.rays)
        return;
    const double sum =
        setup.in_double ? add_planes<double>(batch, slice) : add_planes<float>(batch, slice);
    const int64_t column = gimg_split(&slice, &batch.by_rays);
    const int64_t angle = gimg_split(&slice, &batch.by_angles);
    store_or_redo(batch.work, batch.first_slice + slice, batch.first_angle + angle, column, sum);
}

template <class T>
gimg_status launch_tiles(Batch batch, int64_t slices, const gimg_buffers *buffers) {
    const projector_setup &setup = batch.work.setup;
    const Packets packets = {static_cast<uint4 *>(batch.partial_sums),
                             gimg_ceil_div(setup.planes * batch.rays * sizeof(T), sizeof(uint4))};
    GIMG_TRY(launch(clear, item_grid(packets.count), buffers->stream, packets));
    const int64_t tiles = slices * setup.tiles_down * setup.tiles_across;
    const int64_t warps = tiles * batch.angles;
    const int64_t wave = RESIDENT * WARPS * buffers->multiprocessors;
    const int64_t sharing = gimg_max(WARPS / batch.angles, wave / warps);
    batch.warps_per_angle = int(gimg_max(1, gimg_min(sharing, WARPS)));
    batch.turns = warps >= MOST_TURNS * ENOUGH_WAVES * wave ? MOST_TURNS : 1;
    const int64_t groups = gimg_ceil_div(batch.angles * batch.warps_per_angle, batch.turns * WARPS);
    batch.by_angle_groups = gimg_make_divider(groups);
    batch.by_tiles_across = gimg_make_divider(setup.tiles_across);
    batch.by_tiles_down = gimg_make_divider(setup.tiles_down);
    auto *kernel = setup.job.interpolation == GIMG_NEAREST  ? project_tiles<T, GIMG_NEAREST>
                   : setup.job.interpolation == GIMG_LINEAR ? project_tiles<T, GIMG_LINEAR>
                                                            : project_tiles<T, GIMG_KEYS>;
    return launch(kernel, {tiles * groups, THREADS, project_tile_bytes(&setup)}, buffers->stream,
                  batch);
}

} // namespace

gimg_status project_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
    Batch batch = {};
    batch.work = projector_make_work(any_setup, buffers);
    batch.partial_sums = buffers->scratch;
    const projector_setup &setup = batch.work.setup;
    const gimg_projector_job &job = setup.job;
    batch.by_rays = gimg_make_divider(job.rays);
    for (; batch.first_slice < setup.slices; batch.first_slice += setup.batch_slices) {
        const int64_t slices = gimg_min(setup.batch_slices, setup.slices - batch.first_slice);
        for (batch.first_angle = 0; batch.first_angle < job.angles;
             batch.first_angle += setup.batch_angles) {
            batch.angles = gimg_min(setup.batch_angles, job.angles - batch.first_angle);
            batch.by_angles = gimg_make_divider(batch.angles);
            batch.rays = slices * batch.angles * job.rays;
            GIMG_TRY(setup.in_double ? launch_tiles<double>(batch, slices, buffers)
                                     : launch_tiles<float>(batch, slices, buffers));
            GIMG_TRY(launch(finish_rays, item_grid(batch.rays), buffers->stream, batch));
        }
    }
    return GIMG_OK;
}
