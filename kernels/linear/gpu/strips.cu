// linear/strips: a separable filter on two axes, with one read and one write of the array.
//
// A thread block marches down a strip, a group of rows at a time. It stages those rows, filters
// across them into a ring of rows in shared memory, and filters down the ring into the output. A
// thread takes a group of outputs along the axis that is filtered, so the ring also transposes.
#include "linear/gpu/groups.cuh"
#include "linear/gpu/strip_staging.cuh"

namespace {

constexpr int THREADS = LINEAR_TILE_THREADS;
constexpr int PITCH = THREADS + 1; // of the ring, against bank conflicts

struct Arguments : Strips {
    int band;                         // the rows of output for one thread block
    gimg_divider by_strips, by_bands; // of a frame
    const void *earlier;
    void *out;
};

// A row of the staged items.
template <class Real>
struct Across {
    const Real *first;
    int stride;

    DEVICE_INLINE auto run(int start) const {
        return [at = first + start * stride, stride = stride](int i) { return at[i * stride]; };
    }
    DEVICE_INLINE auto group(int start) const { return run(start); }
};

// A column of the ring.
template <class Real>
struct Down {
    const Real *column;
    int oldest, groups;

    DEVICE_INLINE const Real *find(int group) const {
        const int place = oldest + group;
        return column + (place < groups ? place : place - groups) * GROUP * PITCH;
    }
    DEVICE_INLINE auto group(int start) const {
        return [at = find(start / GROUP)](int i) { return at[i * PITCH]; };
    }
    DEVICE_INLINE auto run(int start) const {
        const int skew = start % GROUP;
        return [=, early = find(start / GROUP) + skew * PITCH,
                late = find(start / GROUP + 1) + (skew - GROUP) * PITCH](int i) {
            return (i + skew < GROUP ? early : late)[i * PITCH];
        };
    }
};

template <class Real, bool JOINS>
constexpr int thread_blocks = sizeof(Real) == 8 ? 3
                              : JOINS           ? 5
                                                : 6;

template <class Real, bool JOINS, bool HAS_CHANNELS>
__global__ void __launch_bounds__(THREADS,
                                  fitting_thread_blocks(thread_blocks<Real, JOINS>, THREADS))
    strips(ARGUMENTS Arguments args) {
    const linear_lines &setup = args.setup;
    const linear_view &view = setup.view;
    const linear_strip &strip = args.strip;
    const Real *const weights = inline_weights<Real>(setup.weights);
    const int own = int(threadIdx.x), channels = HAS_CHANNELS ? int(view.channels) : 1,
              terms = JOINS ? setup.terms : 1;
    const int ring_items = strip.ring_groups * GROUP * PITCH;
    Real *const rings = shared_memory<Real>() + GROUP * strip.pitch;

    int frame = int(blockIdx.x);
    const int left = gimg_split32(&frame, &args.by_strips) * strip.pixels;
    const int top = gimg_split32(&frame, &args.by_bands) * args.band;
    const int rows = min(args.band, int(view.rows) - top),
              pixels = min(strip.pixels, int(view.width) - left);
    const Staging<Real> staging(args, frame, left, pixels, channels,
                                reinterpret_cast<int64_t *>(rings + terms * ring_items));

    // Across, a thread has one row, one channel and a group of pixels. One that has no pixels still
    // sums with its warp.
    const int own_row = own % GROUP, own_pixel = own / GROUP / channels * GROUP;
    const bool works_across = own_pixel < pixels, works_down = own < pixels * channels;
    const int own_item = works_across ? own_pixel * channels + own / GROUP % channels : 0;
    const int run_in = (strip.ring_groups - 1) * GROUP;
    const int64_t stride = view.width * channels,
                  first_output = (frame * view.rows + top) * stride + left * channels + own;
    int newest = 0;
#pragma unroll 1
    for (int done = -run_in; done < rows; done += GROUP) {
        staging.stage(int(view.first_row) + top - setup.down.before + done + run_in,
                      rows + setup.down.taps - 1 - (done + run_in));
        __syncthreads();
#pragma unroll 1
        for (int term = 0; term < terms && __any_sync(ALL_LANES, works_across); term++) {
            Real sums[GROUP], *const to = rings + term * ring_items +
                                          (newest * GROUP + own_row) * PITCH + own_item;
            sum_line(sums, Across<Real>{staging.row(own_row) + own_item, channels}, setup.across,
                     term, weights);
#pragma unroll
            for (int i = 0; i < GROUP; i++)
                if (works_across)
                    to[i * channels] = sums[i];
        }
        __syncthreads();
        newest = newest + 1 < strip.ring_groups ? newest + 1 : 0;
        if (done < 0 || !__any_sync(ALL_LANES, works_down))
            continue;

        const Destination outputs = {first_output + done * stride, stride,
                                     works_down ? rows - done : 0};
        Real totals[GROUP];
        if constexpr (JOINS) {
            outputs.recall(setup.arithmetic, args.earlier, totals);
#pragma unroll 1
            for (int term = 0; term < terms; term++) {
                Real sums[GROUP];
                sum_line(sums,
                         Down<Real>{rings + term * ring_items + own, newest, strip.ring_groups},
                         setup.down, term, weights);
                join_term(setup.arithmetic.join, totals, sums,
                          term == 0 && !setup.arithmetic.continues);
            }
        } else {
            sum_line(totals, Down<Real>{rings + own, newest, strip.ring_groups}, setup.down, 0,
                     weights);
        }
        outputs.store(setup.arithmetic, args.out, totals);
    }
}

template <class Real>
auto choose_kernel(const linear_lines &setup) {
    return setup.arithmetic.join != GIMG_NO_JOIN
               ? (setup.view.channels > 1 ? strips<Real, true, true> : strips<Real, true, false>)
           : setup.view.channels > 1 ? strips<Real, false, true>
                                     : strips<Real, false, false>;
}

// Each band filters its halo across once more, so bands are tall, unless the GPU then lacks work.
int choose_band(const Arguments &args, int64_t strips, int multiprocessors) {
    constexpr int LOWEST = 4 * GROUP, ROWS_FOR_A_HALO_ROW = 10, FEW_WAVES = 3;
    constexpr int LEAST_BLOCKS = 3, MOST_BLOCKS = 8, RESERVED_BYTES = 1024; // on a multiprocessor
    const int64_t rows = args.setup.view.rows;
    int64_t band = gimg_max(int64_t(args.setup.down.taps - 1) * ROWS_FOR_A_HALO_ROW, LOWEST);
    while (band > GROUP &&
           strips * gimg_ceil_div(rows, band) < int64_t(LEAST_BLOCKS) * multiprocessors)
        band /= 2;
    // A *wave* is the thread blocks that run at once. With few waves, the last should be full too.
    int64_t bands = gimg_ceil_div(rows, band);
    const int64_t wave = multiprocessors * gimg_min((args.setup.shared_bytes + RESERVED_BYTES) /
                                                        (args.strip.shared_bytes + RESERVED_BYTES),
                                                    MOST_BLOCKS),
                  waves = (strips * bands + wave / 2) / wave;
    if (waves > 0 && waves < FEW_WAVES)
        bands = gimg_max(waves * wave / strips, 1);
    return int(gimg_round_up(gimg_ceil_div(rows, bands), GROUP));
}

} // namespace

gimg_status linear_in_strips(const void *any_setup, const gimg_buffers *buffers) {
    Arguments args;
    const linear_lines &setup = args.setup = *static_cast<const linear_lines *>(any_setup);
    const linear_extents extents = LINEAR_EXTENTS(&setup, true);
    args.strip = linear_shape_strip(&extents);
    args.by_strips = gimg_make_divider(gimg_ceil_div(setup.view.width, args.strip.pixels));
    const int64_t strip_count = setup.view.frames * args.by_strips.divisor;
    args.band = choose_band(args, strip_count, buffers->multiprocessors);
    args.by_bands = gimg_make_divider(gimg_ceil_div(setup.view.rows, args.band));
    args.item_size = gimg_item_size(setup.arithmetic.dtype);
    args.has_dense_rows = setup.strides.pixel == setup.view.channels &&
                          (setup.view.channels == 1 || setup.strides.channel == 1);
    args.in = static_cast<const char *>(buffers->in[0]);
    args.earlier = buffers->in[1];
    args.out = buffers->out[0];
    return launch(setup.arithmetic.precision == LINEAR_FLOAT ? choose_kernel<float>(setup)
                                                             : choose_kernel<double>(setup),
                  {strip_count * args.by_bands.divisor, THREADS, size_t(args.strip.shared_bytes)},
                  buffers->stream, args);
}
