// Min-plus on the CPU. A stretch of a row is done a tap at a time, in loops that vectorise.
#include "common/threads.h"
#include "minplus/minplus.h"

enum { STRETCH = 512 };

typedef struct {
    const minplus_setup *setup;
    const gimg_buffers *buffers;
    int64_t stretches; // per row
} minplus_task;

GIMG_INLINE void store_integer(void *array, int64_t index, gimg_dtype dtype, __int128 value) {
    gimg_store_bits(array, index, gimg_item_size(dtype), (uint64_t)value);
}

// Defines the loop's work for sums of type Sum. LOAD and STORE convert from and to the dtype.
#define DEFINE_WORK(name, Sum, member, LOAD, STORE)                                                \
    GIMG_INLINE void name##_load(const minplus_task *task, gimg_dtype dtype, int64_t row,          \
                                 int64_t x, int count, Sum *pixels) {                              \
        const minplus_setup *setup = task->setup;                                                  \
        const Sum sign = setup->negate ? -1 : 1;                                                   \
        int64_t inside_end = gimg_min(count, setup->stencil.size[GIMG_X] - x);                     \
        for (int64_t i = 0; i < count; i++) {                                                      \
            for (; i >= -x && i < inside_end; i++)                                                 \
                pixels[i] = sign * (Sum)LOAD(task->buffers->in, row + x + i, dtype);               \
            int64_t index = gimg_source_pixel(&setup->stencil, row, x + i);                        \
            if (i < count)                                                                         \
                pixels[i] = index == GIMG_OUTSIDE                                                  \
                                ? setup->infinity.member                                           \
                                : sign * (Sum)LOAD(task->buffers->in, index, dtype);               \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    GIMG_INLINE void name(const minplus_task *task, gimg_dtype dtype, int64_t first, int count,    \
                          void *workspace) {                                                       \
        const minplus_setup *setup = task->setup;                                                  \
        const Sum *weights = task->buffers->table, lower = setup->lower.member;                    \
        const gimg_run *runs = (const gimg_run *)((const char *)weights + setup->runs_offset);     \
        const gimg_position position = gimg_locate(&setup->stencil, first);                        \
        Sum best[STRETCH], *pixels = workspace;                                                    \
        for (int i = 0; i < count; i++)                                                            \
            best[i] = setup->upper.member;                                                         \
        for (const gimg_run *run = runs; run < runs + setup->run_count; run++) {                   \
            int64_t row = gimg_source_row(&setup->stencil, &position, run);                        \
            if (row == GIMG_OUTSIDE)                                                               \
                continue;                                                                          \
            name##_load(task, dtype, row, position.at[GIMG_X] + run->offset[GIMG_X],               \
                        count + run->length - 1, pixels);                                          \
            for (int tap = 0; tap < run->length; tap++)                                            \
                for (int i = 0; i < count; i++) {                                                  \
                    Sum sum = pixels[tap + i] + weights[run->first_tap + tap];                     \
                    best[i] = sum < best[i] ? sum : best[i];                                       \
                }                                                                                  \
        }                                                                                          \
        for (int i = 0; i < count; i++) {                                                          \
            Sum clipped = best[i] < lower ? lower : best[i];                                       \
            STORE(task->buffers->out, first + i, dtype, setup->negate ? -clipped : clipped);       \
        }                                                                                          \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
DEFINE_WORK(sum_floats, float, as_float, gimg_load, gimg_store)
DEFINE_WORK(sum_doubles, double, as_double, gimg_load, gimg_store)
DEFINE_WORK(sum_integers, __int128, as_int128, gimg_load_integer, store_integer)
// NOLINTEND(bugprone-macro-parentheses)

static void do_stretches(const void *context, int64_t begin, int64_t end, void *workspace) {
    const minplus_task *task = context;
    const gimg_dtype dtype = task->setup->dtype;
    const int64_t width = task->setup->stencil.size[GIMG_X];
    for (int64_t stretch = begin; stretch < end; stretch++) {
        int64_t x = stretch % task->stretches * STRETCH,
                first = stretch / task->stretches * width + x;
        int count = (int)gimg_min(STRETCH, width - x);
        // The common dtypes are named, so that their conversions vectorise too.
        if (dtype == GIMG_FLOAT32)
            sum_floats(task, GIMG_FLOAT32, first, count, workspace);
        else if (dtype == GIMG_UINT8)
            sum_floats(task, GIMG_UINT8, first, count, workspace);
        else if (dtype == GIMG_UINT16)
            sum_floats(task, GIMG_UINT16, first, count, workspace);
        else if (dtype == GIMG_FLOAT64)
            sum_doubles(task, GIMG_FLOAT64, first, count, workspace);
        else if (task->setup->sum == MINPLUS_FLOAT)
            sum_floats(task, dtype, first, count, workspace);
        else if (task->setup->sum == MINPLUS_DOUBLE)
            sum_doubles(task, dtype, first, count, workspace);
        else
            sum_integers(task, dtype, first, count, workspace);
    }
}

static gimg_status one_pass(const minplus_setup *setup, const gimg_buffers *buffers) {
    const gimg_stencil *stencil = &setup->stencil;
    const int64_t width = stencil->size[GIMG_X];
    minplus_task task = {setup, buffers, gimg_ceil_div(width, STRETCH)};
    gimg_loop loop = {do_stretches, &task, stencil->pixels / width * task.stretches,
                      (double)gimg_min(width, STRETCH) * (1 + 0.2 * stencil->taps),
                      (STRETCH + stencil->extent[GIMG_X]) * sizeof(minplus_value)};
    return gimg_run_loop(&loop, buffers->threads);
}

gimg_status minplus_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const minplus_setup *setup = any_setup;
    return minplus_repeat(one_pass, setup->iterations, setup, buffers);
}
