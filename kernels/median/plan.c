// The median's entry points. They turn a job into the rule that every algorithm follows, and leave
// the choice of algorithm to cpu/plan.c or gpu/plan.c.
#include "common/reach.h"
#include "common/reorder.h"
#include "jobs/morphology.h"
#include "median/median.h"

#define NETWORK(name, ...) gimg_status median_##name(const void *, const gimg_buffers *);
#include "networks.inc"
#undef NETWORK

static const gimg_algorithm algorithms[] = {
    [MEDIAN_CPU_NETWORK] = {"median/cpu_network", median_by_cpu_network},
    [MEDIAN_CPU_PROGRAM] = {"median/cpu_program", median_by_cpu_network},
    [MEDIAN_CPU_SLIDING_BOX] = {"median/cpu_sliding_box", median_by_cpu_sliding},
    [MEDIAN_CPU_SLIDING] = {"median/cpu_sliding", median_by_cpu_sliding},
    [MEDIAN_SORTING] = {"median/sorting", GIMG_LAUNCHER(median_by_sorting)},
    [MEDIAN_SORTED_TILES] = {"median/sorted_tiles", GIMG_LAUNCHER(median_in_tiles)},
    [MEDIAN_COUNTED_TILES] = {"median/counted_tiles", GIMG_LAUNCHER(median_in_tiles)},
    [MEDIAN_SLIDING] = {"median/sliding", GIMG_LAUNCHER(median_by_sliding)},
    [MEDIAN_SLIDING_IN_SCRATCH] = {"median/sliding_in_scratch", GIMG_LAUNCHER(median_by_sliding)},
    [MEDIAN_BRACKETS] = {"median/brackets", GIMG_LAUNCHER(median_by_brackets)},
    [MEDIAN_BISECTION] = {"median/bisection", GIMG_LAUNCHER(median_by_bisection)},
#define NETWORK(name, ...) {"median/" #name, GIMG_LAUNCHER(median_##name)},
#include "networks.inc"
#undef NETWORK
    {NULL, NULL},
};

static void set_threshold(median_rule *rule, gimg_number threshold) {
    if (!gimg_is_integer(rule->dtype)) {
        rule->threshold = gimg_round_to(rule->dtype, threshold);
        return;
    }
    // No difference of two pixels exceeds the dtype's span, so the threshold can be clipped to it.
    __int128 span = (__int128)1 << 8 * rule->item_size;
    threshold = fminl(fmaxl(threshold, -(gimg_number)span), (gimg_number)span);
    bool apart = rule->replace == GIMG_REPLACE_APART;
    rule->keep_upto = apart ? (__int128)floorl(threshold) : (__int128)ceill(threshold) - 1;
    rule->keep_from = apart ? -rule->keep_upto : -span;
}

static median_rule make_rule(const gimg_median_job *job, int window_taps) {
    median_rule rule = {
        .dtype = job->dtype,
        .item_size = gimg_item_size(job->dtype),
        .keying = gimg_make_keying(job->dtype),
        .rank = job->rank,
        .nan_policy = gimg_is_integer(job->dtype) ? GIMG_NAN_LARGEST : job->nan_policy,
        .replace = job->replace,
    };
    gimg_item fill = gimg_make_item(job->dtype, gimg_as_result(job->dtype, job->fill), 0);
    rule.fill_bits = gimg_load_bits(&fill, 0, rule.item_size);
    rule.highest_counted = median_heeds_nan(&rule) ? rule.keying.infinity : UINT64_MAX;
    rule.taps = job->footprint ? 0 : window_taps;
    for (int tap = 0; job->footprint && tap < window_taps; tap++)
        rule.taps += job->footprint[tap] != 0;
    rule.position = median_position(&rule.rank, rule.taps);
    set_threshold(&rule, job->threshold);
    return rule;
}

static median_setup describe(const gimg_median_job *job) {
    median_setup setup = {.stencil = gimg_make_stencil(&job->shape, &job->window)};
    setup.rule = make_rule(job, setup.stencil.taps);
    return setup;
}

// The least or greatest of a window needs no sorting. Morphology finds it, and omits NaN too.
static bool is_an_extreme(const gimg_median_job *job, const median_rule *rule,
                          gimg_morphology_job *extreme) {
    *extreme =
        (gimg_morphology_job){.composition = rule->position == 0 ? GIMG_EROSION : GIMG_MAXIMUM,
                              .dtype = job->dtype,
                              .out_dtype = job->dtype,
                              .shape = job->shape,
                              .window = job->window,
                              .footprint = job->footprint,
                              .fill = job->fill};
    return rule->taps > 2 && (rule->position == 0 || rule->position == rule->taps - 1) &&
           job->replace == GIMG_REPLACE_ALL &&
           (gimg_is_integer(job->dtype) || job->nan_policy == GIMG_NAN_OMIT);
}

static gimg_status plan_median(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_median_job *job = any_job;
    const median_setup setup = describe(job);
    gimg_morphology_job extreme;
    if (!target->forced && is_an_extreme(job, &setup.rule, &extreme))
        return gimg_morphology.plan(&extreme, target, plan);
    return (target->device == GIMG_HOST ? median_plan_on_cpu
                                        : median_plan_on_gpu)(&setup, job->footprint, target, plan);
}

// A small window, or one along one axis, may take less time than a copy would.
static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    enum { SMALL_WINDOW = 9 };
    const gimg_median_job *job = any_job;
    const median_setup setup = describe(job);
    if (job->replace != GIMG_REPLACE_ALL ||
        (setup.stencil.taps > SMALL_WINDOW && gimg_count_spanned(&setup.stencil) > 1))
        return GIMG_OK;
    gimg_morphology_job extreme;
    if (!target->forced && is_an_extreme(job, &setup.rule, &extreme))
        return gimg_morphology.plan_strided(&extreme, strides, target, plan);
    int64_t merged[GIMG_MAX_AXES];
    return gimg_merge_strides(&job->shape, &job->window, strides, merged)
               ? median_plan_strided(&setup, job->footprint, merged, target, plan)
               : GIMG_OK;
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_median_job *job = any_job;
    const median_setup setup = describe(job);
    gimg_morphology_job extreme;
    if (is_an_extreme(job, &setup.rule, &extreme))
        return gimg_morphology.cpu_nanoseconds(&extreme);
    return (double)setup.stencil.pixels * median_cpu_nanoseconds(&setup, job->footprint);
}

static gimg_reach reach(const void *any_job) {
    const gimg_median_job *job = any_job;
    return gimg_reach_of(&job->window, job->shape.ndim, 1);
}

static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_median_job *job = any_job;
    gimg_narrow_filter(&job->shape, reach(job), block, part);
}

static gimg_status reorder(void *any_job, const gimg_order *order, void *owned[]) {
    gimg_median_job *job = any_job;
    GIMG_TRY(gimg_reorder_taps((const void **)&job->footprint, sizeof *job->footprint, &job->window,
                               job->shape.ndim, order, &owned[0]));
    gimg_reorder_filter(&job->shape, &job->window, order);
    return GIMG_OK;
}

const gimg_operation gimg_median = {.plan = plan_median,
                                    .algorithms = algorithms,
                                    .job_bytes = sizeof(gimg_median_job),
                                    .cpu_nanoseconds = cpu_nanoseconds,
                                    .narrow = narrow,
                                    .plan_strided = plan_strided,
                                    .reach = reach,
                                    .reorder = reorder};
