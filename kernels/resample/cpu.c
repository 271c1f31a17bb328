// Resampling on the CPU, row by row.
#include "common/threads.h"
#include "resample/rows.h"

GIMG_INLINE void do_outputs(const resample_rows *rows, int slots, int taps, int64_t begin,
                            int64_t end) {
    const resample_setup *setup = &rows->task.setup;
    const gimg_divider *by_width = &setup->by_out_size[setup->out_shape.ndim - 1];
    resample_taps found[GIMG_MAX_AXES] = {0};
    gimg_scale along[GIMG_MAX_AXES] = {0};
    for (int64_t count; begin < end; begin += count) {
        int64_t row = begin;
        const int64_t x = gimg_split(&row, by_width);
        count = gimg_min(gimg_min(by_width->divisor - x, end - begin), RESAMPLE_LONGEST_RUN);
        resample_along_row(rows, slots, taps, found, along, row, x, (int)count, 1);
    }
}

#define DEFINE_BATCH(taps)                                                                         \
    static void batch_of_##taps(const void *context, int64_t begin, int64_t end, void *unused) {   \
        (void)unused;                                                                              \
        const resample_rows rows = *(const resample_rows *)context; /* no store can alias it */    \
        if (rows.count == 1)                                                                       \
            do_outputs(&rows, 1, taps, begin, end);                                                \
        else if (rows.count == 2)                                                                  \
            do_outputs(&rows, 2, taps, begin, end);                                                \
        else if (rows.count == 3)                                                                  \
            do_outputs(&rows, 3, taps, begin, end);                                                \
        else                                                                                       \
            do_outputs(&rows, RESAMPLE_MANY_SLOTS, taps, begin, end);                              \
    }
DEFINE_BATCH(1)
DEFINE_BATCH(2)
DEFINE_BATCH(3)
DEFINE_BATCH(4)
DEFINE_BATCH(5)
DEFINE_BATCH(6)

gimg_status resample_on_cpu(const void *setup, const gimg_buffers *buffers) {
    resample_rows rows;
    GIMG_TRY(resample_prepare(setup, buffers, &rows.task));
    resample_prepare_rows(&rows);
    const int taps = rows.slots[0].axis.taps;
    void (*const batches[])(const void *, int64_t, int64_t, void *) = {
        batch_of_1, batch_of_2, batch_of_3, batch_of_4, batch_of_5, batch_of_6};
    gimg_loop loop = {batches[taps - 1], &rows, rows.task.setup.outputs,
                      4 * rows.count + rows.channels * (double)rows.planes * taps * taps, 0};
    return gimg_run_loop(&loop, buffers->threads);
}
