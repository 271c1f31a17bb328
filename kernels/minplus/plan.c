// Plans min-plus convolution as flat passes, an add pass, or both, and runs them for each
// iteration.
#include "common/plan.h"
#include "common/reach.h"
#include "common/reorder.h"
#include "minplus/add.h"
#include "minplus/flat.h"

#include <stdlib.h>

// A window of up to this many taps is usually faster as one add pass than as flat passes.
enum { MOST_TAPS_OF_A_SMALL_BOX = 27 };
// The cost in taps above which a small box may be faster as flat passes after all.
static const double CPU_SMALL_BOX_COST = 9, GPU_SMALL_BOX_COST = 30;

typedef struct {
    int64_t iterations;
    int flat_count;
    minplus_flat flat[GIMG_MAX_AXES];
    bool has_add;
    minplus_add add;
    double add_cost; // in taps, if the add pass were the only one
} minplus_setup;

static minplus_add_function *const add_functions[MINPLUS_METHODS] = {
    [MINPLUS_CPU_ADD] = minplus_cpu_add,
    [MINPLUS_ADD_UNSTAGED] = GIMG_LAUNCHER(minplus_add_unstaged),
    [MINPLUS_ADD_COMBS] = GIMG_LAUNCHER(minplus_add_combs),
    [MINPLUS_ADD_ALONG_ROWS] = GIMG_LAUNCHER(minplus_add_along_rows),
    [MINPLUS_ADD_IN_PIECES] = GIMG_LAUNCHER(minplus_add_in_pieces),
    [MINPLUS_ADD_UNROLLED] = GIMG_LAUNCHER(minplus_add_unrolled),
    [MINPLUS_ADD_ITERATED] = GIMG_LAUNCHER(minplus_add_iterated),
};

static minplus_flat_function *const flat_functions[MINPLUS_METHODS] = {
    [MINPLUS_CPU_FLAT_LINE] = minplus_cpu_flat_line,
    [MINPLUS_CPU_FLAT_BOX] = minplus_cpu_flat_box,
    [MINPLUS_CPU_FLAT_CHORDS] = minplus_cpu_flat_chords,
    [MINPLUS_FLAT_COMBS] = GIMG_LAUNCHER(minplus_flat_combs),
    [MINPLUS_FLAT_DOUBLING] = GIMG_LAUNCHER(minplus_flat_doubling),
    [MINPLUS_FLAT_SEPARABLE] = GIMG_LAUNCHER(minplus_flat_separable),
    [MINPLUS_FLAT_MARCHING] = GIMG_LAUNCHER(minplus_flat_marching),
    [MINPLUS_FLAT_CHORDS] = GIMG_LAUNCHER(minplus_flat_chords),
};

// A *cycle* runs each pass once. That is one iteration, or several with add_iterated.
static int64_t count_cycles(const minplus_setup *setup) {
    return (setup->iterations - 1) / gimg_max(setup->add.iterations, 1) + 1;
}

// Passes alternate between the scratch and the output, starting so that the last writes the output.
static gimg_status run_passes(const void *any_setup, const gimg_buffers *buffers) {
    const minplus_setup *setup = any_setup;
    const int passes = setup->flat_count + setup->has_add;
    int64_t cycles = count_cycles(setup);
    minplus_add add = setup->add;
    gimg_buffers next = *buffers;
    next.out[0] = cycles % 2 && passes % 2 ? buffers->out[0] : buffers->scratch;
    for (int64_t left = setup->iterations; cycles > 0; cycles--, left -= add.iterations) {
        GIMG_TRY(gimg_checkpoint());
        add.iterations = (int)(left / cycles);
        for (const minplus_flat *flat = setup->flat; flat < setup->flat + passes; flat++) {
            GIMG_TRY(flat < setup->flat + setup->flat_count
                         ? flat_functions[flat->method](flat, &next)
                         : add_functions[add.method](&add, &next));
            next.in[0] = next.out[0];
            next.out[0] = next.out[0] == buffers->out[0] ? buffers->scratch : buffers->out[0];
        }
    }
    return GIMG_OK;
}

// A plan reports the method of its first pass as its algorithm.
static const gimg_algorithm algorithms[MINPLUS_METHODS + 1] = {
    [MINPLUS_CPU_ADD] = {"minplus/cpu_add", run_passes},
    [MINPLUS_ADD_UNSTAGED] = {"minplus/add_unstaged", run_passes},
    [MINPLUS_ADD_COMBS] = {"minplus/add_combs", run_passes},
    [MINPLUS_ADD_ALONG_ROWS] = {"minplus/add_along_rows", run_passes},
    [MINPLUS_ADD_IN_PIECES] = {"minplus/add_in_pieces", run_passes},
    [MINPLUS_ADD_UNROLLED] = {"minplus/add_unrolled", run_passes},
    [MINPLUS_ADD_ITERATED] = {"minplus/add_iterated", run_passes},
    [MINPLUS_CPU_FLAT_LINE] = {"minplus/cpu_flat_line", run_passes},
    [MINPLUS_CPU_FLAT_BOX] = {"minplus/cpu_flat_box", run_passes},
    [MINPLUS_CPU_FLAT_CHORDS] = {"minplus/cpu_flat_chords", run_passes},
    [MINPLUS_FLAT_COMBS] = {"minplus/flat_combs", run_passes},
    [MINPLUS_FLAT_DOUBLING] = {"minplus/flat_doubling", run_passes},
    [MINPLUS_FLAT_SEPARABLE] = {"minplus/flat_separable", run_passes},
    [MINPLUS_FLAT_MARCHING] = {"minplus/flat_marching", run_passes},
    [MINPLUS_FLAT_CHORDS] = {"minplus/flat_chords", run_passes},
};

// Copies the weights, negated for a maximum and rounded to the dtype. Infinity leaves a tap out.
static gimg_number *read_weights(const gimg_minplus_job *job, int taps) {
    gimg_number *weights = calloc(taps, sizeof *weights);
    if (!weights || !job->weights)
        return weights;
    // A weight as large as an integer dtype's span takes every pixel to a limit.
    const gimg_number span = gimg_highest(job->dtype) - gimg_lowest(job->dtype);
    for (int tap = 0; tap < taps; tap++) {
        gimg_number weight = job->take_max ? -job->weights[tap] : job->weights[tap];
        weights[tap] = !(weight < span)               ? INFINITY
                       : !gimg_is_integer(job->dtype) ? gimg_round_to(job->dtype, weight)
                       : weight < -span               ? -span
                                                      : weight;
    }
    return weights;
}

// The *height* of a flat window: the weight shared by all taps that are not left out. NaN if they
// differ. Clears `is_box` if a tap is left out.
static gimg_number find_height(const gimg_number *weights, int taps, bool *is_box) {
    gimg_number height = NAN;
    for (int tap = 0; tap < taps; tap++) {
        if (weights[tap] == INFINITY)
            *is_box = false;
        else if (isnan(height))
            height = weights[tap];
        else if (weights[tap] != height)
            return NAN;
    }
    return height;
}

// Whether a border may leave an integer window with no tap. A flat pass has no value to mark that
// with, so a negative height would then be added to the dtype's limit.
static bool may_be_empty(const gimg_minplus_job *job) {
    int64_t own_tap = 0;
    for (int axis = 0; axis < job->shape.ndim; axis++)
        own_tap = own_tap * job->window.extent[axis] + job->window.before[axis];
    return gimg_is_integer(job->dtype) && minplus_skips_taps(job) &&
           job->weights[own_tap] == INFINITY;
}

// Plans the add pass of one tap that follows the flat passes.
static gimg_status plan_height(gimg_minplus_job job, gimg_number height, const gimg_target *target,
                               minplus_setup *setup, gimg_plan *plan) {
    job.weights = &height;
    job.iterations = 1;
    for (int axis = 0; axis < job.shape.ndim; axis++) {
        job.window.extent[axis] = 1;
        job.window.before[axis] = 0;
    }
    minplus_choose_add(&job, target, &setup->add);
    return minplus_list_weights(&job, &setup->add, plan);
}

// Returns the flat passes for a small box, or 0 if an add pass of this cost is faster.
static int plan_small_box(const gimg_minplus_job *job, double cost, const gimg_target *target,
                          minplus_setup *setup) {
    if (target->device == GIMG_HOST)
        return cost > CPU_SMALL_BOX_COST && minplus_plan_box(job, target, setup->flat) == 1;
    if (cost <= GPU_SMALL_BOX_COST || setup->add.method == MINPLUS_ADD_ITERATED)
        return 0;
    const int count = minplus_plan_box(job, target, setup->flat);
    double flat_cost = (count - 1) * GIMG_LAUNCH_NANOSECONDS / MINPLUS_TAP_NANOSECONDS /
                       (double)gimg_count(&job->shape);
    for (int pass = 0; pass < count; pass++)
        flat_cost += setup->flat[pass].cost;
    return flat_cost < cost ? count : 0;
}

static bool forces_flat(const gimg_target *target) {
    return minplus_is_any_forced(target, MINPLUS_CPU_FLAT_LINE, MINPLUS_FLAT_CHORDS);
}

static bool forces_chords(const gimg_target *target) {
    return minplus_is_forced(target, MINPLUS_CPU_FLAT_CHORDS) ||
           minplus_is_forced(target, MINPLUS_FLAT_CHORDS);
}

// Whether a flat window is large enough for flat passes.
static bool takes_flat(const gimg_target *target, double taps) {
    if (taps <= GIMG_MAX_TAPS &&
        minplus_is_any_forced(target, MINPLUS_CPU_ADD, MINPLUS_ADD_ITERATED))
        return false;
    return taps > (forces_flat(target) ? 1 : MOST_TAPS_OF_A_SMALL_BOX);
}

static gimg_status plan_passes(const gimg_minplus_job *job, int taps, const gimg_target *target,
                               minplus_setup *setup, gimg_plan *plan) {
    const double cost = setup->add_cost = minplus_choose_add(job, target, &setup->add);
    bool is_box = true;
    const gimg_number height = find_height(job->weights, taps, &is_box);
    if (takes_flat(target, taps) && !isnan(height) && !(height < 0 && may_be_empty(job))) {
        gimg_minplus_job flat = *job;
        if (height != 0)
            flat.lower = flat.upper = NAN;
        is_box &= !forces_chords(target);
        if (!is_box)
            GIMG_TRY(minplus_plan_chords(&flat, target, forces_chords(target) ? INFINITY : cost,
                                         setup->flat, plan));
        setup->flat_count =
            is_box ? minplus_plan_box(&flat, target, setup->flat) : setup->flat->entry_count > 0;
    } else if (is_box && height == 0 && !target->forced) {
        setup->flat_count = plan_small_box(job, cost, target, setup);
    }
    setup->has_add = setup->flat_count == 0 || height != 0;
    if (setup->flat_count == 0)
        return minplus_list_weights(job, &setup->add, plan);
    return height == 0 ? GIMG_OK : plan_height(*job, height, target, setup, plan);
}

// For each pixel, on a GPU.
static double nanoseconds_of(const minplus_setup *setup, int item_size) {
    const double TAP = MINPLUS_TAP_NANOSECONDS, BYTE_OF_A_PASS = 7e-4;
    const double pass = BYTE_OF_A_PASS * item_size;
    double total =
        setup->flat_count == 0 ? fmax(pass, TAP * setup->add_cost) : setup->has_add * pass;
    for (const minplus_flat *flat = setup->flat; flat < setup->flat + setup->flat_count; flat++)
        total += fmax(pass, TAP * flat->cost);
    return total * (double)setup->iterations;
}

static gimg_status plan_minplus(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    gimg_minplus_job job = *(const gimg_minplus_job *)any_job;
    minplus_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    setup->iterations = job.iterations;
    const double taps = gimg_count_taps(&job.window, job.shape.ndim);
    if (!job.weights && takes_flat(target, taps) &&
        (taps > GIMG_MAX_TAPS || !forces_chords(target))) {
        setup->flat_count = minplus_plan_box(&job, target, setup->flat);
    } else {
        gimg_number *weights = read_weights(&job, (int)taps);
        job.weights = weights;
        gimg_status status =
            weights ? plan_passes(&job, (int)taps, target, setup, plan) : GIMG_NO_HOST_MEMORY;
        free(weights);
        GIMG_TRY(status);
    }
    plan->algorithm = &algorithms[setup->flat_count ? setup->flat->method : setup->add.method];
    plan->nanoseconds =
        (double)gimg_count(&job.shape) * nanoseconds_of(setup, gimg_item_size(job.dtype));
    if (count_cycles(setup) > 1 || setup->flat_count + setup->has_add > 1)
        plan->scratch_bytes = gimg_count(&job.shape) * gimg_item_size(job.dtype);
    return GIMG_OK;
}

static gimg_status plan_combs(const gimg_minplus_job *job, const int64_t strides[],
                              gimg_plan *plan) {
    minplus_add add;
    const double cost = minplus_choose_strided_add(job, strides, &add);
    if (cost == INFINITY)
        return GIMG_OK;
    minplus_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    setup->iterations = 1;
    setup->has_add = true;
    setup->add = add;
    plan->algorithm = &algorithms[add.method];
    plan->nanoseconds = cost * MINPLUS_TAP_NANOSECONDS * (double)gimg_count(&job->shape);
    return minplus_list_weights(job, &setup->add, plan);
}

// A small window may take less time than a copy would.
static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    gimg_minplus_job job = *(const gimg_minplus_job *)any_job;
    const double taps = gimg_count_taps(&job.window, job.shape.ndim);
    if (!gimg_takes(target, &algorithms[MINPLUS_ADD_COMBS], true) || job.iterations > 1 ||
        taps > GIMG_MOST_COMB_TAPS)
        return GIMG_OK;
    gimg_number *weights = read_weights(&job, (int)taps);
    job.weights = weights;
    const gimg_status status = weights ? plan_combs(&job, strides, plan) : GIMG_NO_HOST_MEMORY;
    free(weights);
    return status;
}

static gimg_reach reach(const void *any_job) {
    const gimg_minplus_job *job = any_job;
    return gimg_reach_of(&job->window, job->shape.ndim, 1);
}

static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_minplus_job *job = any_job;
    gimg_narrow_filter(&job->shape, gimg_reach_of(&job->window, job->shape.ndim, job->iterations),
                       block, part);
}

static int64_t *iterations(void *job) {
    return &((gimg_minplus_job *)job)->iterations;
}

static gimg_status reorder(void *any_job, const gimg_order *order, void *owned[]) {
    gimg_minplus_job *job = any_job;
    GIMG_TRY(gimg_reorder_taps((const void **)&job->weights, sizeof *job->weights, &job->window,
                               job->shape.ndim, order, &owned[0]));
    gimg_reorder_filter(&job->shape, &job->window, order);
    return GIMG_OK;
}

const gimg_operation gimg_minplus = {.plan = plan_minplus,
                                     .algorithms = algorithms,
                                     .job_bytes = sizeof(gimg_minplus_job),
                                     .cpu_nanoseconds = minplus_cpu_nanoseconds,
                                     .narrow = narrow,
                                     .plan_strided = plan_strided,
                                     .reach = reach,
                                     .reorder = reorder,
                                     .iterations = iterations};
