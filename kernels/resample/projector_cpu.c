// The projectors on the CPU. Neighbouring sums advance together, as they read the same cache lines.
#include "common/threads.h"
#include "resample/projector.h"

enum { RUN = 64 };

GIMG_INLINE void sum_run(const projector_task *task, gimg_interpolation interpolation,
                         gimg_dtype dtype, int64_t run) {
    const projector_setup *setup = &task->setup;
    const int64_t runs = gimg_ceil_div(setup->job.width, RUN), first = run % runs * RUN;
    const int64_t row = run / runs % setup->rows, slice = run / runs / setup->rows;
    const int64_t count = gimg_min(RUN, setup->job.width - first);
    double sums[RUN] = {0};
    for (int64_t term = 0; term < setup->terms; term++)
        for (int64_t i = 0; i < count; i++)
            sums[i] += projector_term(task, interpolation, dtype, slice, row, first + i, term);
    for (int64_t i = 0; i < count; i++)
        projector_store(task, slice, row, first + i, sums[i]);
}

static void sum_runs(const void *context, int64_t begin, int64_t end, void *workspace) {
    (void)workspace;
    const projector_task *task = context;
    const gimg_interpolation interpolation = task->setup.job.interpolation;
    const gimg_dtype dtype = task->setup.job.dtype;
    // The common cases are named, so that their loops unroll.
    for (int64_t run = begin; run < end; run++) {
        if (interpolation == GIMG_NEAREST)
            sum_run(task, GIMG_NEAREST, dtype, run);
        else if (interpolation == GIMG_KEYS)
            sum_run(task, GIMG_KEYS, dtype, run);
        else if (dtype == GIMG_FLOAT32)
            sum_run(task, GIMG_LINEAR, GIMG_FLOAT32, run);
        else
            sum_run(task, GIMG_LINEAR, dtype, run);
    }
}

gimg_status projector_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const projector_task task = projector_make_task(setup, buffers);
    const gimg_projector_job *job = &task.setup.job;
    gimg_loop loop = {sum_runs, &task,
                      job->slices * task.setup.rows * gimg_ceil_div(job->width, RUN),
                      10.0 * (double)(gimg_min(RUN, job->width) * (task.setup.terms + 1)), 0};
    return gimg_run_loop(&loop, buffers->threads);
}
