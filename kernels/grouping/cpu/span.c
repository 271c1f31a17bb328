// grouping/cpu_span: one loop over the pixels.
#include "common/cpu/threads.h"
#include "grouping/grouping.h"

typedef struct {
    grouping_pixels pixels;
    gimg_span *span;
} spanning;

static void widen_span(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const spanning *work = context;
    *work->span = grouping_join_spans(*work->span, grouping_span_of(&work->pixels, begin, end, 1));
}

gimg_status grouping_span_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const spanning work = {grouping_open_pixels(setup, buffers), buffers->out[0]};
    *work.span = grouping_empty_span();
    return gimg_run_loop(&(gimg_loop){widen_span, &work, work.pixels.count, 1, 0}, 1);
}
