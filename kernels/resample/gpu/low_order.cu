// resample/low_order: nearest and linear interpolation straight from the array, for any matrix and
// any real dtype. low_order_listed.cu has listed coordinates.
//
// An output needs so little arithmetic that its bookkeeping decides the time. So a team of threads
// works out its row's map once, offsets have 32 bits, and sums are in float wherever that holds the
// data.
#include "resample/gpu/low_order_batch.cuh"

namespace {

constexpr int THREADS = 128;
constexpr int SHORT_ROW = 64; // too short to be worth a map of its own
// A *team* of 2^bits threads shares a row. A warp then covers a few outputs of several rows, whose
// samples lie close together at any angle. Without turning, whole warps are best.
constexpr int TURNED_TEAM_BITS = 3, STRAIGHT_TEAM_BITS = 5;
constexpr int FEWEST_TRACKS_WITH_CHANNELS = 3; // an image's two, and the channels

// How a thread goes along a row.
struct Walk {
    int64_t width;
    double first_index; // of the row's first output, within the whole result
    int channels, own_channels;
    unsigned channel_stride;
    // With a short last axis, a row spans the last two. Its maps are then along the first of those,
    // and have the last one's factor in place of a `before`.
    bool spans_two_axes;
};

struct Arguments : Lattice {
    // The second serves if the matrix turns out to leave a last axis of a few channels alone. It
    // has no channels if that cannot be.
    Walk walks[2];
    int64_t row_count;
    int team_bits, band_bits, run;
    gimg_divider by_runs, by_rows; // of a row, and of a matrix
    bool is_matrix_unseen;         // by the host
    // Wide pixels are *spread*: each channel has a thread of its own, so that a team's stores are
    // consecutive. Otherwise a thread goes through the channels, which share their coordinates.
    gimg_divider by_spread, by_step; // the step is the pixels that a team does at a time
};

// The coordinates of an output in a row that spans two axes.
template <int TRACKS>
DEVICE_INLINE void map_two_axes(const resample_setup &setup, const gimg_scale *maps, int index,
                                double (&at)[TRACKS]) {
    const int last = setup.out_shape.ndim - 1;
    const double x = gimg_split32(&index, &setup.by_out_size[last]) + setup.out_start[last],
                 y = index + setup.out_start[last - 1];
#pragma unroll
    for (int track = 0; track < TRACKS; track++)
        at[track] = gimg_add_product(gimg_add_product(maps[track].after, y, maps[track].factor), x,
                                     maps[track].before);
}

DEVICE_INLINE gimg_scale map_row(const Arguments &args, int axis, int64_t row, int64_t matrix) {
    const resample_work &work = args.rows.work;
    const int last = work.setup.out_shape.ndim - 1;
    const bool spans_two_axes = args.walks[0].spans_two_axes;
    gimg_scale along = resample_map_along(&work, axis, row, last - spans_two_axes);
    if (spans_two_axes)
        along.before = resample_matrix_entry(&work, matrix, axis, last);
    return along;
}

// A thread's outputs in a row. They lie a step apart.
struct Share {
    int64_t row, start;
    int count;
    // An output of the team's run, whose inputs this thread sends for at once. Between them, the
    // team then has the whole run on its way from memory.
    int64_t ahead;
    int channel = 0;             // the first
    bool finds_channels = false; // and so takes the second walk
};

// `maps` has the row's map for each track. Only the first VARYING tracks change along the row.
template <class OneCell, int VARYING = OneCell::TRACKS>
DEVICE_INLINE void along_row(const Arguments &args, const gimg_scale *maps, Share share) {
    constexpr int LIVE = OneCell::LIVE, TRACKS = OneCell::TRACKS;
    // Of a batch: as many outputs as the registers hold.
    constexpr int SIZE = TRACKS == 1 ? 4 : (TRACKS == 2 ? 2 : 1) * (LIVE == 0 ? 2 : 1);
    constexpr bool IS_STRAIGHT = VARYING < TRACKS;
    const resample_setup &setup = args.rows.work.setup;
    const Walk &walk = args.walks[share.finds_channels];
    Cell<typename OneCell::Real, 0, 1> fixed; // on the tracks that are not active
    fixed.outside = 0;
    unsigned origin = share.channel * walk.channel_stride;
#pragma unroll 1
    for (int track = TRACKS; track < setup.sampled.ndim; track++) {
        fixed.locate(args, track, {sampling_coordinate(maps[track], 0)});
        origin += fixed.offset(0);
    }
    // At most one track has a `before`, and the others then do not vary.
    double before = 0, factors[TRACKS], afters[TRACKS];
#pragma unroll
    for (int track = 0; track < TRACKS; track++) {
        before += share.finds_channels ? 0 : maps[track].before;
        factors[track] = maps[track].factor;
        afters[track] = maps[track].after;
    }
    const auto map = [&](double x, double(&at)[TRACKS]) {
#pragma unroll
        for (int track = 0; track < TRACKS; track++)
            at[track] = sampling_coordinate({before, factors[track], afters[track]}, x);
    };
    OneCell steady = {}; // on the tracks that do not vary
    steady.outside = fixed.outside;
    if constexpr (VARYING == 1) {
        double at[TRACKS];
        map(double(share.ahead) + walk.first_index, at);
        steady.template locate<VARYING, TRACKS>(args, 0, at);
        OneCell ahead = steady;
        ahead.template locate<0, VARYING>(args, 0, at);
        prefetch_to_l2(sample_at(args, origin + ahead.offset(ahead.CORNERS - 1)));
    }
    double x = double(share.start) + walk.first_index;
    const double step = int(args.by_step.divisor);
    const int stride = int(args.by_step.divisor) * walk.channels;
    int64_t output = (share.row * walk.width + share.start) * walk.channels + share.channel;
#pragma unroll 1
    for (int count = share.count; count > 0; count -= SIZE, output += SIZE * stride) {
        double at[SIZE][TRACKS];
        if (IS_STRAIGHT || !walk.spans_two_axes) {
#pragma unroll
            for (int i = 0; i < SIZE; i++, x += step)
                map(x, at[i]);
        } else {
#pragma unroll
            for (int i = 0; i < SIZE; i++, x += step)
                map_two_axes(setup, maps, int(x), at[i]);
        }
        Batch<OneCell, SIZE> batch;
        batch.count = count;
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            batch.cells[i] = steady;
            batch.cells[i].template locate<0, VARYING>(args, 0, at[i]);
        }
        int channel = 0;
#pragma unroll 1
        do
            batch.finish(args, origin + channel * walk.channel_stride, output + channel, stride);
        while (++channel < walk.own_channels);
    }
}

// Of the coordinates that a matrix gives along a row.
DEVICE_INLINE bool has_whole_numbers(const gimg_scale &map) {
    return map.before == rint(map.before) && map.factor == rint(map.factor) &&
           map.after == rint(map.after);
}

DEVICE_INLINE bool is_one_whole_number(const gimg_scale &map) {
    return map.before == 0 && map.factor == 0 && map.after == rint(map.after);
}

// Whether, in a row that spans two axes, the last gives the first track's coordinate and no other.
template <int TRACKS>
DEVICE_INLINE bool keeps_channels(const gimg_scale *maps) {
    bool keeps = maps[0].before == 1 && maps[0].factor == 0 && maps[0].after == 0;
#pragma unroll
    for (int track = 1; track < TRACKS; track++)
        keeps &= maps[track].before == 0;
    return keeps;
}

// On a multiprocessor. A thread needs more registers for many corners, or for a batch of outputs.
template <class Real, int LIVE, int TRACKS>
constexpr int thread_blocks = sizeof(Real) << LIVE >= 64 ? 7 : 8;

template <class Real, int LIVE, int TRACKS, int VARYING = TRACKS>
__global__ void __launch_bounds__(THREADS,
                                  fitting_thread_blocks(thread_blocks<Real, LIVE, TRACKS>, THREADS))
    low_order(ARGUMENTS Arguments args) {
    const resample_work &work = args.rows.work;
    const int ndim = work.setup.sampled.ndim, team = 1 << args.team_bits;
    // Teams are numbered down a band of rows, then along its runs, then by bands.
    const int own_team = int(threadIdx.x) >> args.team_bits, member = int(threadIdx.x) & (team - 1);
    const int64_t number = int64_t(blockIdx.x) * (THREADS >> args.team_bits) + own_team;
    int64_t band = number >> args.band_bits;
    const int64_t start = gimg_split(&band, &args.by_runs) * args.run;
    const int64_t row = (band << args.band_bits) + (number & ((1 << args.band_bits) - 1));
    int64_t matrix = row;
    if (!work.setup.matrix_is_inline)
        gimg_split(&matrix, &args.by_rows);
    // Tiles may have done some of the matrices.
    const bool has_row =
        row < args.row_count && (!work.layouts || work.layouts[matrix].box_size == 0);
    gimg_scale *const maps = shared_memory<gimg_scale>() + own_team * ndim;
#pragma unroll 1
    for (int track = member; has_row && track < ndim; track += team)
        maps[track] = map_row(args, args.rows.tracks[track].index, row, matrix);
    __syncwarp();
    const int length = int(gimg_min(args.walks[0].width - start, args.run));
    if (!has_row)
        return;
    Share share = {row, start + member, (length - member + team - 1) >> args.team_bits,
                   start + (member * length >> args.team_bits)};
    if (args.by_spread.divisor > 1) {
        const int step = int(args.by_step.divisor);
        int pixel = member;
        share.channel = gimg_split32(&pixel, &args.by_spread);
        share.start = start + pixel;
        share.count = pixel < step ? length - pixel + step - 1 : 0;
        gimg_split32(&share.count, &args.by_step);
    }
    // The host cannot see that a matrix on the GPU leaves the frames or the channels alone.
    constexpr bool ALL_ALIKE = VARYING == TRACKS && (LIVE == 0 || LIVE == TRACKS);
    if (TRACKS >= FEWEST_TRACKS_WITH_CHANNELS && ALL_ALIKE && args.walks[1].channels > 0 &&
        keeps_channels<TRACKS>(maps)) {
        int first = int(start), end = int(start) + length; // these become pixels
        const gimg_divider &by_channels = work.setup.by_out_size[work.setup.out_shape.ndim - 1];
        gimg_split32(&first, &by_channels);
        gimg_split32(&end, &by_channels);
        share.start = first + member;
        share.count = (end - first - member + team - 1) >> args.team_bits;
        share.finds_channels = true;
    }
    if constexpr (LIVE > 2 && VARYING == LIVE) {
        if (args.is_matrix_unseen && !share.finds_channels && is_one_whole_number(maps[LIVE - 1]))
            return along_row<Cell<Real, LIVE - 1, LIVE - 1>>(args, maps, share);
        if (args.is_matrix_unseen && has_whole_numbers(maps[0]))
            return along_row<Cell<Real, LIVE - 1, LIVE, 1>>(args, maps, share);
    }
    along_row<Cell<Real, LIVE, TRACKS>, VARYING>(args, maps, share);
}

using Kernel = void (*)(Arguments);

template <class Real>
Kernel linear_kernel(int live, int tracks, bool only_first_varies) {
    static_assert(RESAMPLE_LOW_ORDER_TRACKS == 4);
    const Kernel all_live[] = {low_order<Real, 1, 1>, low_order<Real, 2, 2>, low_order<Real, 3, 3>,
                               low_order<Real, 4, 4>};
    const Kernel one_more[] = {low_order<Real, 1, 2>, low_order<Real, 2, 3>, low_order<Real, 3, 4>};
    const Kernel straight[] = {low_order<Real, 2, 2, 1>, low_order<Real, 3, 3, 1>,
                               low_order<Real, 4, 4, 1>};
    if (only_first_varies && live == tracks && live > 1)
        return straight[live - 2];
    return live == tracks ? all_live[live - 1] : one_more[live - 1];
}

Kernel choose_kernel(const resample_rows &rows) {
    const resample_setup &setup = rows.work.setup;
    const Kernel nearest[] = {low_order<double, 0, 1>, low_order<double, 0, 2>,
                              low_order<double, 0, 3>, low_order<double, 0, 4>};
    if (rows.tracks[0].axis.taps == 1)
        return nearest[rows.active - 1];
    const int live = rows.active - (rows.tracks[rows.active - 1].axis.taps == 1);
    bool only_first_varies = true;
    for (int track = 1; track < rows.active; track++)
        only_first_varies &= !rows.tracks[track].varies;
    return (sums_in_float(setup) ? linear_kernel<float> : linear_kernel<double>)(live, rows.active,
                                                                                 only_first_varies);
}

// Whether a row of outputs reads along the array's own rows, or is likely to.
bool runs_straight(const Arguments &args) {
    const resample_rows &rows = args.rows;
    const resample_setup &setup = rows.work.setup;
    // A few items to a pixel are most often channels. A warp then stores whole cache lines of them.
    constexpr int MOST_LIKELY_CHANNELS = 8, LONG_ROW = 2048;
    if (args.walks[0].spans_two_axes && args.walks[1].channels == 0)
        return setup.out_shape.size[setup.out_shape.ndim - 1] <= MOST_LIKELY_CHANNELS &&
               args.walks[0].width >= LONG_ROW;
    bool is_straight = true;
    for (int track = 0; track < setup.sampled.ndim; track++)
        is_straight &=
            !rows.tracks[track].varies || rows.tracks[track].index == setup.sampled.ndim - 1;
    return is_straight;
}

// A wide pixel's scattered stores cost more than sharing its coordinates saves. A nearest pixel
// has fewer of those to work out.
bool is_pixel_wide(const resample_rows &rows, int channels) {
    constexpr int NARROW_IF_COPIED = 8, NARROW_IF_INTERPOLATED = 16; // bytes, at most
    return channels * rows.work.setup.out_item_size >
           (rows.tracks[0].axis.taps == 1 ? NARROW_IF_COPIED : NARROW_IF_INTERPOLATED);
}

void plan_walks(Arguments &args) {
    const resample_rows &rows = args.rows;
    const resample_setup &setup = rows.work.setup;
    const int last = setup.out_shape.ndim - 1;
    const int64_t *const sizes = setup.out_shape.size;
    args.walks[0] = {sizes[last],   setup.out_start[last],         rows.channels,
                     rows.channels, unsigned(rows.channel_stride), false};
    args.walks[1] = {};
    if (!args.is_matrix_unseen || last == 0 || sizes[last] > SHORT_ROW ||
        sizes[last] * sizes[last - 1] >= INT32_MAX / 2)
        return;
    args.walks[0] = {sizes[last] * sizes[last - 1], 0, 1, 1, 0, true};
    const int channels = int(sizes[last]);
    const sampling_axis &axis = rows.tracks[0].axis;
    if (rows.active >= FEWEST_TRACKS_WITH_CHANNELS && !is_pixel_wide(rows, channels) &&
        channels <= axis.held && axis.first == 0 && setup.out_start[last] == 0)
        args.walks[1] = {sizes[last - 1], setup.out_start[last - 1], channels,
                         channels,        args.steps[0].stride,      false};
}

// Shares the outputs out among teams, and returns the number of those.
int64_t form_teams(Arguments &args, int multiprocessors) {
    const resample_setup &setup = args.rows.work.setup;
    const int64_t width = args.walks[0].width;
    args.row_count = setup.outputs / width;
    args.by_rows = gimg_make_divider(gimg_max(gimg_count(&setup.out_shape) / width, 1));
    const int most_bits = runs_straight(args) ? STRAIGHT_TEAM_BITS : TURNED_TEAM_BITS;
    const int lanes_for_a_pixel =
        is_pixel_wide(args.rows, args.rows.channels) ? args.rows.channels : 1;
    args.team_bits = 0;
    while (args.team_bits < STRAIGHT_TEAM_BITS &&
           (args.row_count < WARP >> args.team_bits ||
            (args.team_bits < most_bits && 8 << args.team_bits <= width * lanes_for_a_pixel)))
        args.team_bits++;
    const int spread = args.team_bits == STRAIGHT_TEAM_BITS ? lanes_for_a_pixel : 1,
              step = (1 << args.team_bits) / spread;
    // A map takes longer to set up if its matrix must be loaded.
    const int64_t outputs = outputs_for_a_thread(setup.outputs * spread, multiprocessors,
                                                 USUAL_OUTPUTS << args.is_matrix_unseen);
    args.walks[0].own_channels /= spread;
    args.by_spread = gimg_make_divider(spread);
    args.by_step = gimg_make_divider(step);
    args.run = int(gimg_round_up(gimg_even_part(width, outputs * step), step));
    args.by_runs = gimg_make_divider(gimg_ceil_div(width, args.run));
    args.band_bits = 0;
    while (2 << args.band_bits <= gimg_min(THREADS >> args.team_bits, args.row_count))
        args.band_bits++;
    return gimg_round_up(args.row_count, 1 << args.band_bits) * args.by_runs.divisor;
}

} // namespace

gimg_status resample_launch_low_order(const resample_rows *rows, const gimg_buffers *buffers) {
    const resample_setup &setup = rows->work.setup;
    Arguments args;
    lay_lattice(*rows, args);
    args.is_matrix_unseen = !setup.matrix_is_inline && setup.map <= GIMG_MAP_LINEAR_PART;
    plan_walks(args);
    const int64_t teams = form_teams(args, buffers->multiprocessors);
    const int together = THREADS >> args.team_bits;
    return launch(choose_kernel(*rows),
                  {gimg_ceil_div(teams, together), THREADS,
                   together * setup.sampled.ndim * sizeof(gimg_scale)},
                  buffers->stream, args);
}
