// Resampling on the CPU, item by item.
#include "common/threads.h"
#include "resample/resample.h"

GIMG_INLINE void do_items(const resample_task *task, int ndim, int taps, int64_t begin,
                          int64_t end) {
    const gimg_dtype dtype = task->setup.dtype, out_dtype = task->setup.out_dtype;
    for (int64_t output = begin; output < end; output++) {
        if (dtype == GIMG_FLOAT32 && out_dtype == GIMG_FLOAT32)
            resample_item(task, ndim, taps, GIMG_FLOAT32, GIMG_FLOAT32, output);
        else
            resample_item(task, ndim, taps, dtype, out_dtype, output);
    }
}

static void do_batch(const void *context, int64_t begin, int64_t end, void *workspace) {
    (void)workspace;
    const resample_task *task = context;
    const int ndim = task->setup.shape.ndim, taps = task->setup.taps;
    // The common cases are named, so that their loops unroll.
    if (ndim == 2 && taps == 1)
        do_items(task, 2, 1, begin, end);
    else if (ndim == 2 && taps == 2)
        do_items(task, 2, 2, begin, end);
    else if (ndim == 3 && taps == 2)
        do_items(task, 3, 2, begin, end);
    else
        do_items(task, ndim, taps, begin, end);
}

gimg_status resample_on_cpu(const void *setup, const gimg_buffers *buffers) {
    resample_task task = resample_make_task(setup, buffers);
    gimg_loop loop = {do_batch, &task, task.setup.outputs,
                      5 + 3 * pow(task.setup.taps, task.setup.shape.ndim), 0};
    return gimg_run_loop(&loop, buffers->threads);
}
