// The general resampling kernel, for any map, dtype and number of axes. It works in double, and
// reads straight from the array.
//
// A *team* of a few threads takes a run of one row, and its members take the outputs in turn. A
// warp thus covers a few outputs of several rows at a time, whose samples lie close together at any
// angle.
#include "common/gpu/launch.cuh"
#include "resample/gpu/general_sums.h"

namespace {

constexpr int THREADS = 128;
// For one thread. The more it has, the less the work that it does once for its row matters.
constexpr int MOST_OUTPUTS = 32;
// To fill the GPU: twice the most that any multiprocessor holds at once.
constexpr int64_t THREADS_FOR_A_MULTIPROCESSOR = 4096;

// A team of 2^3 threads stores a whole 32-byte sector of floats. It is that large only if each
// member then has a few outputs of the row.
constexpr int USUAL_TEAM_BITS = 3, FEWEST_ROW_OUTPUTS = 4;

struct Arguments {
    resample_rows rows;
    int64_t row_count, width;
    int team_bits, run;   // a team has 2^team_bits threads, and a run of this many outputs
    gimg_divider by_runs; // of a row
    gimg_divider by_rows; // of a matrix
};

template <int TRACKS, int TAPS>
__global__ void __launch_bounds__(THREADS) general_kernel(ARGUMENTS Arguments arguments) {
    const int team = 1 << arguments.team_bits;
    int row_group = int(blockIdx.x);
    const int64_t start = int64_t(gimg_split32(&row_group, &arguments.by_runs)) * arguments.run;
    const int64_t row = (int64_t(row_group) * THREADS + threadIdx.x) >> arguments.team_bits;
    const int member = int(threadIdx.x) & (team - 1);
    const int left = int(gimg_min(arguments.width - start, arguments.run)) - member;
    if (row >= arguments.row_count || left <= 0)
        return;
    // Skip the matrices that the tiles have done.
    if (const resample_layout *layouts = arguments.rows.work.layouts) {
        int64_t matrix = row;
        gimg_split(&matrix, &arguments.by_rows);
        if (layouts[matrix].box_size > 0)
            return;
    }
    constexpr int ROOM = TRACKS < RESAMPLE_MANY_TRACKS ? TRACKS : int(GIMG_MAX_AXES);
    sampling_taps found[ROOM] = {};
    gimg_scale along[ROOM] = {};
    resample_along_row(&arguments.rows, TRACKS, TAPS, found, along, row, start + member,
                       (left + team - 1) >> arguments.team_bits, team);
}

template <int TAPS>
auto kernel_for(int tracks) {
    return tracks == 1   ? general_kernel<1, TAPS>
           : tracks == 2 ? general_kernel<2, TAPS>
           : tracks == 3 ? general_kernel<3, TAPS>
                         : general_kernel<RESAMPLE_MANY_TRACKS, TAPS>;
}

} // namespace

gimg_status resample_launch_general(const resample_work *work, const gimg_buffers *buffers) {
    Arguments arguments;
    arguments.rows.work = *work;
    resample_prepare_rows(&arguments.rows);
    if (work->setup.is_low_order)
        return (work->setup.map == GIMG_MAP_COORDINATES
                    ? resample_launch_listed
                    : resample_launch_low_order)(&arguments.rows, buffers);
    const resample_setup &setup = arguments.rows.work.setup;
    const int64_t width = arguments.width = setup.out_shape.size[setup.out_shape.ndim - 1];
    const int64_t row_count = arguments.row_count = setup.outputs / width;
    arguments.by_rows = gimg_make_divider(gimg_count(&setup.out_shape) / width);
    const int64_t enough_threads = THREADS_FOR_A_MULTIPROCESSOR * buffers->multiprocessors;
    const int64_t even_share = gimg_ceil_div(setup.outputs, enough_threads);
    const int outputs = int(gimg_min(gimg_round_up(even_share, FEWEST_ROW_OUTPUTS), MOST_OUTPUTS));
    // Teams grow beyond the usual size if there are too few rows to fill a thread block.
    int bits = 0;
    while ((1 << bits) < THREADS &&
           (row_count < (THREADS >> bits) ||
            (bits < USUAL_TEAM_BITS && FEWEST_ROW_OUTPUTS * (2 << bits) <= width)))
        bits++;
    arguments.team_bits = bits;
    arguments.run = outputs << bits;
    const int64_t runs = gimg_ceil_div(width, arguments.run);
    arguments.by_runs = gimg_make_divider(runs);
    constexpr decltype(&kernel_for<1>) choosers[] = {kernel_for<1>, kernel_for<2>, kernel_for<3>,
                                                     kernel_for<4>, kernel_for<5>, kernel_for<6>};
    return launch(choosers[arguments.rows.tracks[0].axis.taps - 1](arguments.rows.active),
                  {runs * gimg_ceil_div(row_count, THREADS >> bits), THREADS, 0}, buffers->stream,
                  arguments);
}

gimg_status resample_general(const void *setup, const gimg_buffers *buffers) {
    const resample_work work = resample_make_work(setup, buffers);
    return resample_launch_general(&work, buffers);
}
