#include "common/plan.h"
#include "median/median.h"

#define NETWORK(name, ...) gimg_status median_##name(const void *, const gimg_buffers *);
#include "networks.inc"
#undef NETWORK

enum { CPU, BISECTION, FIRST_NETWORK };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"median/cpu", median_on_cpu},
    [BISECTION] = {"median/bisection", GIMG_LAUNCHER(median_by_bisection)},
#define NETWORK(name, ...) {"median/" #name, GIMG_LAUNCHER(median_##name)},
#include "networks.inc"
#undef NETWORK
    {NULL, NULL},
};

static const struct {
    int window[3];
    int tile_depth, tile_height;
    int widest_item;
} networks[] = {
#define NETWORK(name, z, y, x, ...) {{z, y, x}, __VA_ARGS__},
#include "networks.inc"
#undef NETWORK
};

static void set_threshold(median_rule *rule, gimg_number threshold) {
    if (!gimg_is_integer(rule->dtype)) {
        rule->threshold = gimg_round_to(rule->dtype, threshold);
        return;
    }
    // No difference exceeds the span, so nothing is lost by keeping the bounds near it.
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
        .omit_nan = job->omit_nan && !gimg_is_integer(job->dtype),
        .replace = job->replace,
    };
    gimg_item fill =
        gimg_make_item(job->dtype, gimg_is_integer(job->dtype) ? truncl(job->fill) : job->fill, 0);
    rule.fill_key = median_key_at(&rule, &fill, 0);
    rule.highest_counted = rule.omit_nan ? rule.keying.infinity : UINT64_MAX;
    for (int tap = 0; tap < window_taps; tap++)
        rule.taps += !job->footprint || job->footprint[tap];
    set_threshold(&rule, job->threshold);
    return rule;
}

static const gimg_algorithm *choose_network(median_setup *setup) {
    const median_rule *rule = &setup->rule;
    const gimg_stencil *stencil = &setup->stencil;
    if (rule->omit_nan || rule->taps != stencil->taps ||
        median_position(&rule->rank, rule->taps) != rule->taps / 2)
        return NULL;
    for (size_t i = 0; i < sizeof networks / sizeof *networks; i++) {
        const int *window = networks[i].window;
        if (memcmp(window, &stencil->extent[GIMG_Z], sizeof networks[i].window) == 0 &&
            window[0] * window[1] * window[2] == stencil->taps &&
            rule->item_size <= networks[i].widest_item &&
            gimg_make_tiling(stencil, networks[i].tile_depth, networks[i].tile_height,
                             &setup->tiling))
            return &algorithms[FIRST_NETWORK + i];
    }
    return NULL;
}

static gimg_status plan_median(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_median_job *job = any_job;
    median_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    setup->stencil = gimg_make_stencil(&job->shape, &job->window);
    setup->rule = make_rule(job, setup->stencil.taps);
    if (target->device != GIMG_HOST && (plan->algorithm = choose_network(setup)))
        return GIMG_OK;

    plan->algorithm = &algorithms[target->device == GIMG_HOST ? CPU : BISECTION];
    setup->run_count = gimg_find_runs(&setup->stencil, job->footprint, NULL);
    if (!gimg_new_table(plan, setup->run_count * sizeof(gimg_run)))
        return GIMG_NO_HOST_MEMORY;
    gimg_find_runs(&setup->stencil, job->footprint, plan->table);
    return GIMG_OK;
}

const gimg_operation gimg_median = {plan_median, algorithms};
