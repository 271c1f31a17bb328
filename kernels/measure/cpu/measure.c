// measure/cpu: each copy of the tallies takes a fixed share of the pixels, in order.
#include "common/cpu/threads.h"
#include "measure/cpu/runs.h"
#include "measure/steps.h"

enum {
    LONGEST_RUN = 4096, // a run is summed by itself, so this also slows the growth of errors
    PIXELS_PER_CHECKPOINT = 1 << 18
};

GIMG_INLINE void tally_pixels(measure_kind kind, gimg_dtype dtype, const measure_state *state,
                              int64_t start, int64_t stop, measure_word *tallies) {
    const measure_labels labels = state->labels;
    const int64_t slot_of_zero = measure_slot_of(state, 0);
    for (int64_t end; start < stop; start = end) {
        end = measure_end_of_run(&labels, start, gimg_min(start + LONGEST_RUN, stop));
        const uint64_t label = measure_label_at(&labels, start);
        const int64_t slot = label ? measure_slot_of(state, label) : slot_of_zero;
        if (slot < 0)
            continue;
        const measure_word *guide = state->guides + (state->setup.passes > 1) * slot * GUIDE_WORDS;
        const measure_run run = {kind,  dtype, GIMG_MAX_AXES,     state,
                                 guide, start, (int)(end - start)};
        if (kind == MEASURE_BINS)
            measure_add_bins(run, tallies + slot * state->setup.pitch);
        else
            measure_add_run(run, tallies + slot * state->setup.pitch);
    }
}

// The commonest dtypes get loops of their own.
#define DEFINE_TALLY(kind)                                                                         \
    static void tally_##kind(const measure_state *state, int64_t start, int64_t stop,              \
                             measure_word *tallies) {                                              \
        const gimg_dtype dtype = state->setup.job.dtype;                                           \
        if (dtype == GIMG_FLOAT32 && kind != MEASURE_WHOLE_SUMS)                                   \
            tally_pixels(kind, GIMG_FLOAT32, state, start, stop, tallies);                         \
        else if (dtype == GIMG_FLOAT64 && kind != MEASURE_WHOLE_SUMS)                              \
            tally_pixels(kind, GIMG_FLOAT64, state, start, stop, tallies);                         \
        else if (dtype == GIMG_UINT16)                                                             \
            tally_pixels(kind, GIMG_UINT16, state, start, stop, tallies);                          \
        else if (dtype == GIMG_UINT8 || dtype == GIMG_BOOL)                                        \
            tally_pixels(kind, GIMG_UINT8, state, start, stop, tallies);                           \
        else                                                                                       \
            tally_pixels(kind, dtype, state, start, stop, tallies);                                \
    }
MEASURE_KINDS(DEFINE_TALLY)

#define NAME_TALLY(kind) tally_##kind,
static void (*const tally_of_kind[])(const measure_state *, int64_t, int64_t,
                                     measure_word *) = {MEASURE_KINDS(NAME_TALLY)};

static void tally_copies(const void *any_state, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const measure_state *state = any_state;
    const int64_t share = gimg_ceil_div(state->labels.count, state->setup.copies);
    for (int64_t copy = begin; copy < end; copy++) {
        const int64_t stop = gimg_min((copy + 1) * share, state->labels.count);
        for (int64_t start = copy * share; start < stop && gimg_checkpoint() == GIMG_OK;
             start += PIXELS_PER_CHECKPOINT)
            tally_of_kind[state->kind](state, start, gimg_min(start + PIXELS_PER_CHECKPOINT, stop),
                                       state->tallies + copy * state->setup.copy_pitch);
    }
}

static gimg_status run_pass(const measure_state *state, const gimg_buffers *buffers) {
    const gimg_loop loop = {tally_copies, state, state->setup.copies,
                            (double)state->labels.count / (double)state->setup.copies, 0};
    return gimg_run_loop(&loop, buffers->threads);
}

typedef struct {
    const measure_state *state;
    measure_step step;
} step_work;

static void do_items(const void *any_work, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const step_work work = *(const step_work *)any_work;
    if (work.step == MEASURE_CLEAR)
        memset(work.state->table.keys + begin, 0, (end - begin) * sizeof(measure_word));
    else
        for (int64_t item = begin; item < end; item++)
            measure_do_step(work.state, work.step, item);
}

static gimg_status run_step(const measure_state *state, measure_step step, int64_t items,
                            const gimg_buffers *buffers) {
    const step_work work = {state, step};
    const gimg_loop loop = {do_items, &work, items, step == MEASURE_CLEAR ? 1 : 10, 0};
    return gimg_run_loop(&loop, buffers->threads);
}

gimg_status measure_on_cpu(const void *setup, const gimg_buffers *buffers) {
    return measure_in_passes(setup, buffers, (measure_workers){run_step, run_pass});
}
