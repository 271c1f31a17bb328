// Min-plus on the CPU. A stretch of a row is done a tap at a time, in loops that vectorise.
#include "common/threads.h"
#include "minplus/weighted.h"

enum { STRETCH = 512 };

typedef struct {
    minplus_task task;
    int64_t stretches; // per row
} stretched_task;

// Whether any sum in a float pixel's window is a number.
static bool has_number(const minplus_task *task, int64_t pixel) {
    const minplus_weighted *pass = &task->pass;
    const gimg_dtype sum = pass->sum == MINPLUS_FLOAT ? GIMG_FLOAT32 : GIMG_FLOAT64;
    const gimg_run *runs = (const gimg_run *)(minplus_table(task) + pass->runs_offset);
    const gimg_position position = gimg_locate(&pass->stencil, pixel);
    for (const gimg_run *run = runs; run < runs + pass->steps; run++) {
        const int64_t row = gimg_source_row(&pass->stencil, &position, run);
        for (int tap = 0; tap < run->length; tap++) {
            int64_t index = gimg_source_pixel(&pass->stencil, row,
                                              position.at[GIMG_X] + run->offset[GIMG_X] + tap);
            double value = index == GIMG_OUTSIDE
                               ? gimg_load(&pass->outside, 0, sum)
                               : gimg_load(task->in, index, pass->dtype) * (pass->negate ? -1 : 1);
            if (!isnan(value + gimg_load(minplus_table(task), run->first_tap + tap, sum)))
                return true;
        }
    }
    return false;
}

GIMG_INLINE void store_integer(void *array, int64_t index, gimg_dtype dtype, __int128 value) {
    gimg_store_bits(array, index, gimg_item_size(dtype), (uint64_t)value);
}

// Defines the loop's work for sums of type Sum. LOAD and STORE convert from and to the dtype.
#define DEFINE_WORK(name, Sum, member, HIGHEST, LOAD, STORE)                                       \
    GIMG_INLINE void name##_load(const minplus_task *task, gimg_dtype dtype, int64_t row,          \
                                 int64_t x, int count, Sum *pixels) {                              \
        const minplus_weighted *pass = &task->pass;                                                \
        const Sum sign = pass->negate ? -1 : 1;                                                    \
        int64_t inside_end =                                                                       \
            row == GIMG_OUTSIDE ? 0 : gimg_min(count, pass->stencil.size[GIMG_X] - x);             \
        for (int64_t i = 0; i < count; i++) {                                                      \
            for (; i >= -x && i < inside_end; i++)                                                 \
                pixels[i] = sign * (Sum)LOAD(task->in, row + x + i, dtype);                        \
            int64_t index = gimg_source_pixel(&pass->stencil, row, x + i);                         \
            if (i < count)                                                                         \
                pixels[i] = index == GIMG_OUTSIDE ? pass->outside.member                           \
                                                  : sign * (Sum)LOAD(task->in, index, dtype);      \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    GIMG_INLINE void name(const minplus_task *task, gimg_dtype dtype, int64_t first, int count,    \
                          void *workspace) {                                                       \
        const minplus_weighted *pass = &task->pass;                                                \
        const Sum *weights = (const Sum *)minplus_table(task), lower = pass->lower.member;         \
        const gimg_run *runs = (const gimg_run *)((const char *)weights + pass->runs_offset);      \
        const gimg_position position = gimg_locate(&pass->stencil, first);                         \
        /* A NaN would stick in the fastest form of a minimum, so it is found afterwards. */       \
        const bool keeps_nan = pass->upper.member != pass->upper.member;                           \
        Sum best[STRETCH], *pixels = workspace;                                                    \
        for (int i = 0; i < count; i++)                                                            \
            best[i] = keeps_nan ? (Sum)HIGHEST : pass->upper.member;                               \
        for (const gimg_run *run = runs; run < runs + pass->steps; run++) {                        \
            int64_t row = gimg_source_row(&pass->stencil, &position, run);                         \
            name##_load(task, dtype, row, position.at[GIMG_X] + run->offset[GIMG_X],               \
                        count + run->length - 1, pixels);                                          \
            for (int tap = 0; tap < run->length; tap++)                                            \
                for (int i = 0; i < count; i++) {                                                  \
                    Sum sum = pixels[tap + i] + weights[run->first_tap + tap];                     \
                    best[i] = sum < best[i] ? sum : best[i];                                       \
                }                                                                                  \
        }                                                                                          \
        for (int i = 0; keeps_nan && i < count; i++)                                               \
            if (best[i] == (Sum)HIGHEST && !has_number(task, first + i))                           \
                best[i] = pass->upper.member;                                                      \
        for (int i = 0; i < count; i++) {                                                          \
            Sum clipped = best[i] < lower ? lower : best[i];                                       \
            STORE(task->out, first + i, dtype, pass->negate ? -clipped : clipped);                 \
        }                                                                                          \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
DEFINE_WORK(sum_floats, float, as_float, INFINITY, gimg_load, gimg_store)
DEFINE_WORK(sum_doubles, double, as_double, INFINITY, gimg_load, gimg_store)
DEFINE_WORK(sum_integers, __int128, as_int128, 0, gimg_load_integer, store_integer)
// NOLINTEND(bugprone-macro-parentheses)

static void do_stretches(const void *context, int64_t begin, int64_t end, void *workspace) {
    const minplus_task *task = &((const stretched_task *)context)->task;
    const int64_t stretches = ((const stretched_task *)context)->stretches;
    const gimg_dtype dtype = task->pass.dtype;
    const int64_t width = task->pass.stencil.size[GIMG_X];
    for (int64_t stretch = begin; stretch < end; stretch++) {
        int64_t x = stretch % stretches * STRETCH, first = stretch / stretches * width + x;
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
        else if (task->pass.sum == MINPLUS_FLOAT)
            sum_floats(task, dtype, first, count, workspace);
        else if (task->pass.sum == MINPLUS_DOUBLE)
            sum_doubles(task, dtype, first, count, workspace);
        else
            sum_integers(task, dtype, first, count, workspace);
    }
}

gimg_status minplus_on_cpu(const minplus_weighted *pass, const gimg_buffers *buffers) {
    const gimg_stencil *stencil = &pass->stencil;
    const int64_t width = stencil->size[GIMG_X];
    stretched_task task = {minplus_make_task(pass, buffers), gimg_ceil_div(width, STRETCH)};
    gimg_loop loop = {do_stretches, &task, stencil->pixels / width * task.stretches,
                      (double)gimg_min(width, STRETCH) * (1 + 0.2 * stencil->taps),
                      (STRETCH + stencil->extent[GIMG_X]) * sizeof(minplus_value)};
    return gimg_run_loop(&loop, buffers->threads);
}
