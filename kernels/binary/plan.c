// Plans binary morphology.
#include "common/plan.h"
#include "binary/passes.h"
#include "common/items.h"
#include "common/reach.h"
#include "common/reorder.h"

#include <stdlib.h>

enum { CPU, FEW_CHORDS, ANY_CHORDS };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"binary/cpu", binary_on_cpu},
    [FEW_CHORDS] = {"binary/few_chords", GIMG_LAUNCHER(binary_with_few_chords)},
    [ANY_CHORDS] = {"binary/any_chords", GIMG_LAUNCHER(binary_with_any_chords)},
    {NULL, NULL},
};

// Nanoseconds. The ends are the packing and the unpacking.
typedef struct {
    double byte_at_an_end, word_at_the_ends, pass, chord_in_a_word, chord_in_a_row;
} costs;
static const costs ON_GPU = {0.00035, 0.005, 3000, 0.0006, 0}, ON_CPU = {0.15, 2, 0, 0.3, 8};

static double nanoseconds_of(const gimg_binary_job *job, const binary_setup *setup,
                             const costs *each) {
    const double words = (double)setup->rows.words;
    const double rows = words / (double)setup->rows.pitch.divisor;
    double total = words * each->word_at_the_ends + each->byte_at_an_end *
                                                        (double)gimg_count(&job->shape) *
                                                        (gimg_item_size(job->dtype) + 1);
    for (const binary_pass *pass = setup->passes; pass < setup->passes + setup->pass_count; pass++)
        total += (double)pass->repeats *
                 (each->pass + (pass->chord_count + 2) *
                                   (words * each->chord_in_a_word + rows * each->chord_in_a_row));
    return total;
}

static bool has_few_chords(const binary_setup *setup, const gimg_chords *chords) {
    bool has_few = setup->rows.words <= INT32_MAX / 2;
    for (int pass = 0; pass < setup->pass_count; pass++)
        has_few &= setup->passes[pass].chord_count <= BINARY_FEW_CHORDS;
    for (int i = 0; i < chords->count; i++)
        for (int axis = BINARY_FEW_AXES; axis < GIMG_OUTER_AXES; axis++)
            has_few &= chords->at[i].step[axis] == 0;
    return has_few;
}

static gimg_status fill_plan(const binary_setup *listed, const gimg_chords *chords,
                             const gimg_target *target, gimg_plan *plan) {
    const size_t chord_bytes = chords->count * sizeof *chords->at;
    binary_setup *setup = gimg_new_setup(plan, sizeof *setup + chord_bytes);
    const bool is_few =
        has_few_chords(listed, chords) && gimg_takes(target, &algorithms[FEW_CHORDS], true);
    const int chosen = target->device == GIMG_HOST ? CPU : is_few ? FEW_CHORDS : ANY_CHORDS;
    if (!setup || (chosen == ANY_CHORDS && !gimg_new_table(plan, chord_bytes)))
        return GIMG_NO_HOST_MEMORY;
    *setup = *listed;
    if (chord_bytes > 0)
        memcpy(chosen == ANY_CHORDS ? plan->table : setup + 1, chords->at, chord_bytes);
    plan->algorithm = &algorithms[chosen];
    plan->scratch_bytes = (2 + setup->has_mask) * setup->rows.words * sizeof(gimg_word);
    return GIMG_OK;
}

static gimg_status plan_binary(const void *job, const gimg_target *target, gimg_plan *plan) {
    const bool on_host = target->device == GIMG_HOST;
    binary_setup setup;
    gimg_chords chords = {0};
    gimg_status status = binary_list_passes(job, on_host ? 1 : BINARY_PATCH, &setup, &chords);
    if (status == GIMG_OK)
        status = fill_plan(&setup, &chords, target, plan);
    plan->nanoseconds = on_host ? 0 : nanoseconds_of(job, &setup, &ON_GPU);
    free(chords.at);
    return status;
}

static double cpu_nanoseconds(const void *job) {
    binary_setup setup;
    gimg_chords chords = {0};
    // If this runs out of memory, the estimate is that of the passes so far.
    (void)binary_list_passes(job, 1, &setup, &chords);
    free(chords.at);
    return nanoseconds_of(job, &setup, &ON_CPU);
}

// That of all iterations, as the job does not offer them in rounds.
static gimg_reach reach(const void *any_job) {
    const gimg_binary_job *job = any_job;
    const int64_t times = gimg_min(job->iterations, INT64_MAX / 2) << binary_has_two_halves(job);
    gimg_reach widest = {0};
    for (int i = 0; i < binary_count_windows(job); i++) {
        const gimg_reach own = gimg_reach_of(&job->windows[i], job->shape.ndim, times);
        for (int axis = 0; axis < job->shape.ndim; axis++)
            widest.depth[axis] = gimg_max(widest.depth[axis], own.depth[axis]);
    }
    return widest;
}

static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_binary_job *job = any_job;
    gimg_narrow_filter(&job->shape, reach(job), block, part);
    part->in[1] = part->in[0];
}

static gimg_status reorder(void *any_job, const gimg_order *order, void *owned[]) {
    gimg_binary_job *job = any_job;
    const gimg_shape shape = job->shape;
    for (int i = 0; i < binary_count_windows(job); i++) {
        GIMG_TRY(gimg_reorder_taps((const void **)&job->structures[i], 1, &job->windows[i],
                                   shape.ndim, order, &owned[i]));
        job->shape = shape;
        gimg_reorder_filter(&job->shape, &job->windows[i], order);
    }
    return GIMG_OK;
}

const gimg_operation gimg_binary = {.plan = plan_binary,
                                    .algorithms = algorithms,
                                    .job_bytes = sizeof(gimg_binary_job),
                                    .cpu_nanoseconds = cpu_nanoseconds,
                                    .narrow = narrow,
                                    .reach = reach,
                                    .reorder = reorder};
