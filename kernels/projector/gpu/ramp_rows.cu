// ramp/rows: a direct sum. A warp computes a stretch of one row, and the warps of a thread block
// take the same stretch of neighbouring rows, so that they share the responses. They stage a
// stretch of jumps at a time. A lane then does GROUP * GROUP multiply-adds for each 2 GROUP values
// that it loads.
#include "projector/gpu/ramp_jumps.cuh"

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP;
// A lane's outputs. A group of floats is an odd number of packets, so the loads of neighbouring
// groups have no bank conflicts.
constexpr int GROUP = 12, STRETCH = GROUP * WARP;
// Thread blocks that a multiprocessor should hold at once, for floats.
constexpr int RESIDENT = 3;

struct Stretches {
    ramp_work work;
    gimg_divider by_stretches, by_angles;
};

template <class T>
struct alignas(16) Group {
    T of[GROUP];
};

template <class T>
struct Staging {
    Group<T> responses[2 * WARP], jumps[WARPS][WARP];
};

template <class T>
DEVICE_INLINE void stage_responses(const ramp_work &work, int first, Staging<T> &staging) {
    const int count = int(work.setup.response_count);
    T *const responses = reinterpret_cast<T *>(staging.responses);
    for (int i = int(threadIdx.x); i < 2 * STRETCH; i += THREADS)
        responses[i] = first + i < count ? T(work.responses[first + i]) : 0;
}

template <class T>
DEVICE_INLINE void stage_jumps(const ramp_work &work, int64_t row, int64_t slice, int first,
                               Group<T> *groups) {
    const int lane = int(threadIdx.x) % WARP, last = int(work.setup.rays) - first - lane;
    T jumps[GROUP];
    load_jumps(work, row, slice, last, -WARP, jumps);
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        reinterpret_cast<T *>(groups)[i * WARP + lane] = jumps[i];
}

// Summing each stretch by itself keeps the rounding small.
template <class T>
DEVICE_INLINE void add_stretch(const Group<T> *jumps, const Group<T> *responses, int groups,
                               T (&totals)[GROUP]) {
    T sums[GROUP] = {};
    Group<T> low = responses[0];
#pragma unroll 2
    for (int group = 0; group < groups; group++) {
        const Group<T> high = responses[group + 1], jump = jumps[group];
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
#pragma unroll
            for (int out = 0; out < GROUP; out++)
                sums[out] += jump.of[i] * (out + i < GROUP ? low : high).of[(out + i) % GROUP];
        }
        low = high;
    }
#pragma unroll
    for (int out = 0; out < GROUP; out++)
        totals[out] += sums[out];
}

template <class T>
__global__ void __launch_bounds__(THREADS, sizeof(T) == 4 ? RESIDENT : 1)
    filter_stretches(ARGUMENTS Stretches stretches) {
    const ramp_work &work = stretches.work;
    const int lane = int(threadIdx.x) % WARP, warp = int(threadIdx.x) / WARP;
    int index = int(blockIdx.x);
    const int left = gimg_split32(&index, &stretches.by_stretches) * STRETCH;
    const int64_t own_row = int64_t(index) * WARPS + warp;
    const int64_t row = gimg_min(own_row, work.setup.rows - 1);
    int64_t slice = row;
    const int64_t angle = gimg_split(&slice, &stretches.by_angles);
    auto &staging = *shared_memory<Staging<T>>();

    T totals[GROUP] = {};
    const int jumps = int(work.setup.rays) + 1;
    for (int first = 0; first < jumps; first += STRETCH) {
        stage_responses(work, left + first, staging);
        stage_jumps(work, row, slice, first, staging.jumps[warp]);
        __syncthreads();
        add_stretch(staging.jumps[warp], staging.responses + lane,
                    min(WARP, (jumps - first + GROUP - 1) / GROUP), totals);
        __syncthreads();
    }
    const T weight = T(work.weights[angle]);
    T *const out = static_cast<T *>(work.out) + row * work.setup.columns;
#pragma unroll
    for (int i = 0; i < GROUP; i++) {
        const int column = left + lane * GROUP + i;
        if (own_row == row && column < work.setup.columns)
            out[column] = weight * totals[i];
    }
}

template <class T>
gimg_status launch_stretches(const ramp_work &work, gimg_stream stream) {
    const int64_t across = gimg_ceil_div(work.setup.columns, STRETCH);
    const Stretches stretches = {work, gimg_make_divider(across),
                                 gimg_make_divider(work.setup.angles)};
    const Grid grid = {gimg_ceil_div(work.setup.rows, WARPS) * across, THREADS, sizeof(Staging<T>)};
    return launch(filter_stretches<T>, grid, stream, stretches);
}

} // namespace

gimg_status ramp_by_rows(const void *setup, const gimg_buffers *buffers) {
    const ramp_work work = ramp_make_work(setup, buffers);
    return work.setup.out_dtype == GIMG_FLOAT64 ? launch_stretches<double>(work, buffers->stream)
                                                : launch_stretches<float>(work, buffers->stream);
}
