// Folds on the CPU. A thread takes a run of columns down the rows, with a loop for each dtype.
#include "common/cpu/threads.h"
#include "margins/fold.h"

enum { BATCH = 1024 }; // columns in one item of the parallel loop
static const double ITEM_NANOSECONDS = 0.4;

typedef struct {
    const margin_fold *fold;
    const gimg_buffers *buffers;
} fold_args;

// Some neighbouring columns of one span.
typedef struct {
    const void *in; // their first row
    void *out;
    int64_t count, pitch;
    int64_t items; // from `in` to the span's end
} columns;

GIMG_INLINE void add_rows(columns run, double *restrict sums, gimg_dtype dtype) {
    for (int64_t row = 0; row < run.items; row += run.pitch)
        for (int64_t i = 0, present = gimg_min(run.count, run.items - row); i < present; i++)
            sums[i] += gimg_load(run.in, row + i, dtype);
}

GIMG_INLINE void pick_in_rows(columns run, gimg_dtype dtype, bool is_maximum) {
    const int size = gimg_item_size(dtype);
    for (int64_t row = run.pitch; row < run.items; row += run.pitch) {
        const int64_t present = gimg_min(run.count, run.items - row);
#pragma GCC ivdep
        for (int64_t i = 0; i < present; i++) {
            const uint64_t item = gimg_load_bits(run.in, row + i, size),
                           best = gimg_load_bits(run.out, i, size);
            gimg_store_bits(run.out, i, size,
                            fold_beats(item, best, dtype, is_maximum) ? item : best);
        }
    }
}

static void fold_reals(const margin_fold *fold, columns run, double *sums) {
    const bool is_mean = fold->rule == GIMG_MARGIN_MEAN;
    if (is_mean)
        memset(sums, 0, run.count * sizeof *sums);
    else
        memcpy(run.out, run.in, run.count * gimg_item_size(fold->dtype));
#define FOLD(dtype)                                                                                \
    case dtype:                                                                                    \
        is_mean                             ? add_rows(run, sums, dtype)                           \
        : fold->rule == GIMG_MARGIN_MAXIMUM ? pick_in_rows(run, dtype, true)                       \
                                            : pick_in_rows(run, dtype, false);                     \
        break
    switch (fold->dtype) {
    default: // bool
        FOLD(GIMG_UINT8);
        FOLD(GIMG_UINT16);
        FOLD(GIMG_UINT32);
        FOLD(GIMG_UINT64);
        FOLD(GIMG_INT8);
        FOLD(GIMG_INT16);
        FOLD(GIMG_INT32);
        FOLD(GIMG_INT64);
        FOLD(GIMG_FLOAT16);
        FOLD(GIMG_FLOAT32);
        FOLD(GIMG_FLOAT64);
    }
#undef FOLD
    for (int64_t i = 0; is_mean && i < run.count; i++)
        fold_store_sum(fold, run.out, i, sums[i]);
}

static void fold_batches(const void *context, int64_t begin, int64_t end, void *sums) {
    const margin_fold *fold = ((const fold_args *)context)->fold;
    const gimg_buffers *buffers = ((const fold_args *)context)->buffers;
    const int64_t pitch = fold->by_columns.divisor;
    end = gimg_min(end * BATCH, fold->spans * pitch);
    for (int64_t first = begin * BATCH, count; first < end; first += count) {
        int64_t span = first;
        const int64_t column = gimg_split(&span, &fold->by_columns);
        count = gimg_min(gimg_min(end - first, pitch - column), BATCH);
        if (gimg_is_complex(fold->dtype))
            for (int64_t i = 0; i < count; i++)
                fold_complex_column(fold, buffers->in[0], buffers->out[0], span, column + i);
        else
            fold_reals(fold,
                       (columns){(const char *)buffers->in[0] +
                                     (span * fold->stride + column) * gimg_item_size(fold->dtype),
                                 (char *)buffers->out[0] + first * gimg_item_size(fold->out_dtype),
                                 count, pitch, fold->items - column},
                       sums);
    }
}

gimg_status margins_fold_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const margin_fold *fold = setup;
    const int64_t pitch = fold->by_columns.divisor, rows = gimg_ceil_div(fold->items, pitch);
    const fold_args args = {fold, buffers};
    const gimg_loop loop = {fold_batches, &args, gimg_ceil_div(fold->spans * pitch, BATCH),
                            ITEM_NANOSECONDS * BATCH * (double)(rows + 1), BATCH * sizeof(double)};
    return gimg_run_loop(&loop, buffers->threads);
}
