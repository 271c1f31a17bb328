// resample/low_order at listed coordinates.
//
// An output waits twice: for its coordinates, and then for its samples. So a thread loads the
// coordinates of its next batch before it starts on one.
#include "resample/gpu/low_order_batch.cuh"

namespace {

constexpr int THREADS = 128;

struct Arguments : Lattice {
    const void *lists[RESAMPLE_LOW_ORDER_TRACKS];
    int run; // the outputs of one thread block
};

// The coordinates of a batch. They are kept as bits, so that nothing waits for their loads until
// they are taken.
template <int SIZE, int TRACKS>
struct Listed {
    uint64_t bits[SIZE][TRACKS] = {};

    template <class Item>
    DEVICE_INLINE void load_as(const Arguments &args, int64_t first, int count) {
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            const int64_t output = first + (i == 0 || i < count ? i * THREADS : 0);
#pragma unroll
            for (int track = 0; track < TRACKS; track++)
                bits[i][track] = static_cast<const Item *>(args.lists[track])[output];
        }
    }

    DEVICE_INLINE void load(const Arguments &args, int64_t first, int count) {
        if (args.rows.work.setup.operand_dtype == GIMG_FLOAT32)
            load_as<uint32_t>(args, first, count);
        else
            load_as<uint64_t>(args, first, count);
    }

    DEVICE_INLINE void take(const Arguments &args, double (&at)[SIZE][TRACKS]) const {
        const bool is_float = args.rows.work.setup.operand_dtype == GIMG_FLOAT32;
#pragma unroll
        for (int i = 0; i < SIZE * TRACKS; i++) {
            const uint64_t own = bits[i / TRACKS][i % TRACKS];
            at[i / TRACKS][i % TRACKS] =
                is_float ? gimg_float_from_bits(uint32_t(own)) : gimg_double_from_bits(own);
        }
    }
};

// A larger batch and more thread blocks both add loads in flight, and both cost registers. The
// balance is measured.
template <class Real, int LIVE, int TRACKS>
constexpr int BATCH = TRACKS == 1 || (LIVE == 0 && TRACKS < 4) ? 4
                      : LIVE < 4                               ? 2
                                                               : 1;
template <class Real, int LIVE, int TRACKS>
constexpr int THREAD_BLOCKS = LIVE == 3 && sizeof(Real) == 8   ? 5
                              : TRACKS > 2                     ? 6
                              : LIVE == 2 && sizeof(Real) == 4 ? 10
                                                               : 8;

template <class Real, int LIVE, int TRACKS>
__global__ void __launch_bounds__(THREADS,
                                  fitting_thread_blocks(THREAD_BLOCKS<Real, LIVE, TRACKS>, THREADS))
    at_listed(ARGUMENTS Arguments args) {
    constexpr int SIZE = BATCH<Real, LIVE, TRACKS>;
    const int64_t start = int64_t(blockIdx.x) * args.run;
    const int length = int(gimg_min(args.rows.work.setup.outputs - start, args.run));
    int64_t output = start + threadIdx.x;
    int count = (length - int(threadIdx.x) + THREADS - 1) / THREADS;
    if (count <= 0)
        return;
    Listed<SIZE, TRACKS> listed;
    listed.load(args, output, count);
#pragma unroll 1
    for (; count > 0; count -= SIZE, output += SIZE * THREADS) {
        double at[SIZE][TRACKS];
        listed.take(args, at);
        if (count > SIZE)
            listed.load(args, output + SIZE * THREADS, count - SIZE);
        Batch<Cell<Real, LIVE, TRACKS>, SIZE> batch = {{}, count};
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            batch.cells[i].locate(args, 0, at[i]);
        batch.finish(args, 0, output, THREADS);
    }
}

using Kernel = void (*)(Arguments);

template <class Real, bool IS_LINEAR>
Kernel choose_kernel(int tracks) {
    static_assert(RESAMPLE_LOW_ORDER_TRACKS == 4);
    const Kernel kernels[] = {at_listed<Real, IS_LINEAR, 1>, at_listed<Real, 2 * IS_LINEAR, 2>,
                              at_listed<Real, 3 * IS_LINEAR, 3>, at_listed<Real, 4 * IS_LINEAR, 4>};
    return kernels[tracks - 1];
}

} // namespace

gimg_status resample_launch_listed(const resample_rows *rows, const gimg_buffers *buffers) {
    const resample_setup &setup = rows->work.setup;
    Arguments args;
    lay_lattice(*rows, args);
    for (int track = 0; track < setup.sampled.ndim; track++)
        args.lists[track] =
            static_cast<const char *>(rows->work.operand) +
            rows->tracks[track].index * setup.outputs * gimg_item_size(setup.operand_dtype);
    args.run = THREADS * outputs_for_a_thread(setup.outputs, buffers->multiprocessors);
    const auto choose = rows->tracks[0].axis.taps == 1 ? choose_kernel<double, false>
                        : sums_in_float(setup)         ? choose_kernel<float, true>
                                                       : choose_kernel<double, true>;
    return launch(choose(setup.sampled.ndim), {gimg_ceil_div(setup.outputs, args.run), THREADS, 0},
                  buffers->stream, args);
}
