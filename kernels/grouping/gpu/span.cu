// grouping/span: threads stride over the pixels, and each thread block joins its span to the whole.
#include "common/gpu/launch.cuh"
#include "grouping/grouping.h"

#include <cub/block/block_reduce.cuh>

namespace {

using SpanReduce = cub::BlockReduce<gimg_span, ITEM_THREADS>;
constexpr int BLOCKS_FOR_A_MULTIPROCESSOR = 8;

struct Spanning {
    grouping_pixels pixels;
    gimg_span *span;
    int64_t threads;
};

DEVICE_INLINE unsigned long long *for_atomics(uint64_t *word) {
    return reinterpret_cast<unsigned long long *>(word);
}

__global__ void clear_span(ARGUMENTS Spanning work) {
    *work.span = grouping_empty_span();
}

__global__ void __launch_bounds__(ITEM_THREADS) widen_span(ARGUMENTS Spanning work) {
    const gimg_span own =
        grouping_span_of(&work.pixels, item_index(), work.pixels.count, work.threads);
    const gimg_span joined =
        SpanReduce(*shared_memory<SpanReduce::TempStorage>())
            .Reduce(own, [](gimg_span a, gimg_span b) { return grouping_join_spans(a, b); });
    if (threadIdx.x == 0) {
        atomicAdd(for_atomics(&work.span->count), joined.count);
        atomicMin(for_atomics(&work.span->lowest), joined.lowest);
        atomicMax(for_atomics(&work.span->highest), joined.highest);
    }
}

} // namespace

gimg_status grouping_span_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const grouping_pixels pixels = grouping_open_pixels(setup, buffers);
    const int64_t blocks = gimg_min(pixels.count / GROUPING_LEAST_STRETCH + 1,
                                    BLOCKS_FOR_A_MULTIPROCESSOR * buffers->multiprocessors);
    const Spanning work = {pixels, static_cast<gimg_span *>(buffers->out[0]),
                           blocks * ITEM_THREADS};
    GIMG_TRY(launch(clear_span, {1, 1, 0}, buffers->stream, work));
    return launch(widen_span, {blocks, ITEM_THREADS, sizeof(SpanReduce::TempStorage)},
                  buffers->stream, work);
}
