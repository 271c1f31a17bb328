// The prefilter's passes on a GPU, and its kernels for axes that are longer than a run.
//
// The first pass reads the input, and filters one or two axes: threads march down columns, and a
// thread block filters the rows that they produce in shared memory. Each further axis takes a pass
// in place, with a thread for each line.
#include "common/gpu/values.cuh"
#include "prefilter/gpu/recursions.cuh"

namespace {

// A tile has a run from each thread. An odd pitch avoids bank conflicts both along and across the
// runs.
constexpr int TILE_PITCH = RUN + 1;
constexpr int LINE_THREADS = 128; // in a thread block that only marches
// The first pass cuts columns into bands. Each band needs run-ins of its own, so bands are as tall
// as they can be, up to this, while there are still enough threads to fill the GPU.
constexpr int TALLEST_BAND = 8 * RUN;
constexpr int64_t THREADS_FOR_A_MULTIPROCESSOR = 62 * WARP; // a large one holds 64 warps

// The whole thread block calls this. The threads' runs become the columns of a tile. Its rows are
// filtered, a run to a thread, and each thread takes its column back. Columns in the halo come back
// unfiltered.
template <class T>
DEVICE_INLINE void filter_across(const Pass<T> &pass, Run<T> &mine) {
    const prefilter_setup &setup = pass.setup;
    T *const column = shared_memory<T>() + threadIdx.x * TILE_PITCH;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        column[i] = mine[i];
    __syncthreads();

    const int stride = int(setup.by_row_stride.divisor), pitch = stride * TILE_PITCH;
    int run = int(threadIdx.x) / RUN;
    const int channel = gimg_split32(&run, &setup.by_row_stride);
    T *const row = shared_memory<T>() + threadIdx.x % RUN +
                   (setup.halo + run * RUN * stride + channel) * TILE_PITCH;
    const auto load = [=](int64_t at, Run<T> &x) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            x[i] = row[(int(at) + i) * pitch];
    };
    const bool has_run = int(threadIdx.x) < setup.span;
    if (has_run)
        march(pass, true, 0, RUN, load, [&](int64_t, Run<T> &y) { memcpy(mine, y, sizeof y); });
    __syncthreads();
    if (has_run) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            row[i * pitch] = mine[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RUN; i++)
        mine[i] = column[i];
}

// Reads one line of the input, extended by its padding and then by the boundary.
template <class T>
struct Line {
    const Pass<T> &pass;
    const prefilter_axis &axis;
    const char *start;     // in the input
    int64_t stride;        // in bytes
    bool is_fill, is_zero; // the whole line lies outside the input
    T fill;

    // `flat` is the line's first position in the coefficients.
    DEVICE_INLINE Line(const Pass<T> &pass, const prefilter_axis &axis, int64_t flat)
        : pass(pass), axis(axis), fill(pass.fill[pass.setup.is_complex & flat]) {
        const int64_t source = pass.in_place
                                   ? flat
                                   : prefilter_flat_source(&pass.setup, pass.setup.ndim,
                                                           flat + axis.padding * axis.stride);
        const int item_size = gimg_item_size(pass.setup.dtype);
        start = static_cast<const char *>(pass.in) + gimg_max(source, 0) * item_size;
        stride = source < 0 ? 0 : axis.in_stride * item_size;
        is_fill = source == PREFILTER_FILL;
        is_zero = source == PREFILTER_ZERO;
    }

    DEVICE_INLINE bool is_stored(int64_t first, int64_t last) const {
        return first >= axis.padding && last < axis.padding + axis.in_size;
    }

    DEVICE_INLINE int64_t locate(int64_t position) const {
        return prefilter_source(&pass.setup, &axis, gimg_fold(position, axis.size, axis.boundary));
    }

    // Loads the samples at `first`, `first + spacing` and so on. If any is not stored in the input,
    // `located(i)` must give the source of sample i.
    template <class Locate>
    DEVICE_INLINE void load(int64_t first, int spacing, Run<T> &x, Locate located) const {
        const char *address[RUN];
        unsigned filled = is_fill ? ~0U : 0;
        if (is_stored(first, first + (RUN - 1) * spacing)) {
#pragma unroll
            for (int i = 0; i < RUN; i++)
                address[i] =
                    i ? address[i - 1] + spacing * stride : start + (first - axis.padding) * stride;
        } else {
#pragma unroll
            for (int i = 0; i < RUN; i++) {
                const int64_t position = located(i);
                filled |= unsigned(position < 0) << i;
                address[i] = start + gimg_max(position, 0) * stride;
            }
        }
        load_values(pass.setup.dtype, address, x);
        if (filled || is_zero) {
#pragma unroll
            for (int i = 0; i < RUN; i++)
                x[i] = filled >> i & 1 ? fill : is_zero ? 0 : x[i];
        }
    }
};

// A thread marches down one band of a column. In strips, a thread block's columns are neighbours
// along the row axis, with a halo on each side, and it filters across them after each run.
template <class T>
__global__ void __launch_bounds__(PREFILTER_MOST_THREADS, 8 / sizeof(T))
    filter_columns(ARGUMENTS Pass<T> pass) {
    const prefilter_setup &setup = pass.setup;
    const prefilter_axis &axis = pass.column;
    const bool in_strips = !pass.in_place && setup.method == PREFILTER_STRIPS;
    int64_t outer = blockIdx.x, column;
    const int64_t across = gimg_split(&outer, &pass.by_tiles_across);
    const int64_t band = gimg_split(&outer, &pass.by_bands);
    bool stores;
    if (in_strips) {
        const prefilter_axis &row = setup.axes[setup.row_axis];
        int64_t position = across * setup.span + threadIdx.x;
        stores = threadIdx.x - setup.halo < unsigned(setup.span) &&
                 position - setup.halo < row.size * row.stride;
        const int64_t channel = gimg_split(&position, &setup.by_row_stride);
        position = gimg_fold(position - setup.reach, row.size, row.boundary);
        column = (outer * row.size + position) * row.stride + channel;
    } else {
        column = across * blockDim.x + threadIdx.x;
        stores = column < pass.lines;
        column = stores ? column : 0;
    }
    const int64_t inner = gimg_split(&column, &pass.by_stride);
    const int64_t flat = column * axis.size * axis.stride + inner;
    const Line<T> line(pass, axis, flat);

    const auto load = [&](int64_t at, Run<T> &x) {
        // All columns of a warp need the same positions, so each lane locates one and shares it.
        const int64_t mine =
            line.is_stored(at, at + RUN - 1) ? 0 : line.locate(at + threadIdx.x % RUN);
        line.load(at, 1, x, [=](int i) { return __shfl_sync(ALL_LANES, mine, i); });
    };
    // Bands and runs are counted back from the column's end, so only the first run can overhang it.
    const int64_t last = axis.size - band * pass.band_height;
    const int64_t first = last - gimg_min(pass.band_height, gimg_round_up(last, RUN));
    march(pass, axis.filtered, first, last, load, [&](int64_t at, Run<T> &y) {
        // The next run was read as a run-in. The lanes of a warp send for the rows after that.
        if (const int64_t ahead = at + 2 * RUN + threadIdx.x % RUN;
            ahead < last + RUN && line.is_stored(ahead, ahead))
            prefetch_to_l2(line.start + (ahead - axis.padding) * line.stride);
        if (in_strips)
            filter_across(pass, y);
        if (!stores)
            return;
        const int overhang = int(gimg_max(-at, 0));
        T *out = pass.out + flat + (at + RUN) * axis.stride;
#pragma unroll
        for (int i = RUN - 1; i >= 0 && i >= overhang; i--)
            *(out -= axis.stride) = y[i];
    });
}

GIMG_RARELY int64_t locate_on_row(const prefilter_setup *setup, int64_t position) {
    const prefilter_axis *row = &setup->axes[setup->row_axis];
    return prefilter_source(setup, row, gimg_fold(position, row->size, row->boundary));
}

// For rows with no columns to march down. A tile's rows are consecutive segments of one row of the
// array, each with its halos.
template <class T>
__global__ void __launch_bounds__(PREFILTER_MOST_THREADS, 8 / sizeof(T))
    filter_segments(ARGUMENTS Pass<T> pass) {
    const prefilter_setup &setup = pass.setup;
    const prefilter_axis &row = setup.axes[setup.row_axis];
    const int64_t length = row.size * row.stride;
    int64_t outer = blockIdx.x;
    const int64_t start = gimg_split(&outer, &pass.by_tiles_across) * RUN * setup.span;
    int64_t position = start + threadIdx.x;
    const int64_t channel = gimg_split(&position, &setup.by_row_stride);
    position -= setup.reach;
    const int spacing = setup.span / int(row.stride);

    Run<T> x;
    Line<T>(pass, row, outer * length + channel).load(position, spacing, x, [&](int i) {
        return locate_on_row(&setup, position + i * spacing);
    });
    filter_across(pass, x);
    if (threadIdx.x - setup.halo >= unsigned(setup.span))
        return;
    int64_t index = start + threadIdx.x - setup.halo;
#pragma unroll
    for (int i = 0; i < RUN; i++, index += setup.span)
        if (index < length)
            pass.out[outer * length + index] = x[i];
}

template <class T>
gimg_status launch_columns(Pass<T> pass, int axis, const gimg_buffers *buffers) {
    const prefilter_setup &setup = pass.setup;
    prefilter_axis &column = pass.column = setup.axes[axis];
    pass.lines = setup.count / column.size;
    pass.by_stride = gimg_make_divider(column.stride);
    Grid grid = {0, int(gimg_min(LINE_THREADS, gimg_round_up(pass.lines, WARP))), 0};
    int64_t across = gimg_ceil_div(pass.lines, grid.threads), planes = 1;
    pass.band_height = gimg_round_up(column.size, RUN);
    if (pass.in_place) {
        column.in_size = column.size;
        column.in_stride = column.stride;
        column.padding = 0;
    } else {
        if (setup.method == PREFILTER_STRIPS) {
            const prefilter_axis &row = setup.axes[setup.row_axis];
            grid = {0, setup.threads, setup.threads * TILE_PITCH * sizeof(T)};
            across = gimg_ceil_div(row.size * row.stride, setup.span);
            planes = pass.lines / (row.size * row.stride);
        }
        const int64_t enough_threads = THREADS_FOR_A_MULTIPROCESSOR * buffers->multiprocessors;
        const int64_t rows = planes * across * grid.threads * column.size / enough_threads;
        pass.band_height = gimg_min(gimg_round_up(rows + 1, RUN), TALLEST_BAND);
    }
    const int64_t bands = gimg_ceil_div(column.size, pass.band_height);
    pass.by_tiles_across = gimg_make_divider(across);
    pass.by_bands = gimg_make_divider(bands);
    grid.blocks = planes * bands * across;
    return launch(filter_columns<T>, grid, buffers->stream, pass);
}

template <class T>
gimg_status launch_segments(Pass<T> pass, gimg_stream stream) {
    const prefilter_setup &setup = pass.setup;
    const int64_t length = setup.axes[setup.row_axis].size * setup.axes[setup.row_axis].stride;
    const int64_t across = gimg_ceil_div(length, RUN * setup.span);
    pass.by_tiles_across = gimg_make_divider(across);
    const Grid grid = {setup.count / length * across, setup.threads,
                       setup.threads * TILE_PITCH * sizeof(T)};
    return launch(filter_segments<T>, grid, stream, pass);
}

template <class T>
gimg_status launch_passes(const prefilter_setup &setup, const gimg_buffers *buffers) {
    const void *const in = buffers->in[0];
    T *const out = static_cast<T *>(buffers->out[0]);
    gimg_stream stream = buffers->stream;
    Pass<T> pass = {};
    pass.setup = setup;
    pass.in = in;
    pass.out = out;
    for (int i = 0; i < 2; i++) {
        pass.pole[i] = T(setup.pole[i]);
        pass.residue[i] = T(setup.residue[i]);
        pass.settled[i] = T(1 / (1 - setup.pole[i]));
        pass.fill[i] = T(setup.fill[i]);
    }
    GIMG_TRY(setup.method == PREFILTER_SHORT ? prefilter_copy(&setup, in, out, stream)
             : setup.method == PREFILTER_SEGMENTS
                 ? launch_segments(pass, stream)
                 : launch_columns(pass, setup.column_axis, buffers));
    pass.in = out;
    pass.setup.dtype = setup.out_dtype;
    pass.in_place = true;
    for (int turn = 0; turn < setup.filtered_count; turn++)
        if (const int axis = setup.filtered_axes[turn];
            axis != setup.column_axis && axis != setup.row_axis)
            GIMG_TRY(setup.axes[axis].size > RUN ? launch_columns(pass, axis, buffers)
                                                 : prefilter_short_axis(&setup, axis, out, stream));
    return GIMG_OK;
}

} // namespace

gimg_status prefilter_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
    const auto &setup = *static_cast<const prefilter_setup *>(any_setup);
    return setup.out_dtype == GIMG_FLOAT32 ? launch_passes<float>(setup, buffers)
                                           : launch_passes<double>(setup, buffers);
}
