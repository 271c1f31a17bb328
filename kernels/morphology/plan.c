// Plans grey morphology as a chain. It converts the input to a working dtype if need be, runs a
// min-plus step for each erosion or dilation, and ends with an elementwise step that subtracts or
// converts.
#include "common/chain.h"
#include "common/reach.h"
#include "common/reorder.h"
#include "jobs/elementwise.h"
#include "jobs/minplus.h"
#include "morphology/morphology.h"

#include <stdlib.h>

enum { CPU_FIXED_POINT, FIXED_POINT };
static const gimg_algorithm algorithms[] = {
    [CPU_FIXED_POINT] = {"morphology/cpu_fixed_point", morphology_fixed_point_on_cpu},
    [FIXED_POINT] = {"morphology/fixed_point", GIMG_LAUNCHER(morphology_fixed_point_on_gpu)},
    {NULL, NULL},
};

static const gimg_link INPUT = {GIMG_INPUT, .at = 0}, OUTPUT = {GIMG_OUTPUT, .at = 0};

typedef struct {
    const gimg_morphology_job *job;
    gimg_dtype dtype;     // the working dtype
    gimg_number *weights; // room for one filter's weights; null for a flat box
    const gimg_target *target;
    gimg_plan *plan;
    const int64_t *strides; // of the input, or null if it is dense
    bool *declines;         // set if a filter cannot read those
} planner;

// Rounding a weight's half up rounds the sum away from zero, provided that the sum is not negative.
// morphology_working_dtype avoids the other case.
static gimg_number round_half_up(gimg_number number) {
    const gimg_number nearest = rintl(number);
    return nearest + (number - nearest == 0.5);
}

static gimg_minplus_job describe_filter(const planner *p, bool dilates) {
    const gimg_morphology_job *job = p->job;
    const bool is_integer = gimg_is_integer(p->dtype);
    const bool flips = dilates && job->composition != GIMG_MAXIMUM;
    gimg_minplus_job step = {.dtype = p->dtype,
                             .shape = job->shape,
                             .window = job->window,
                             .weights = p->weights,
                             .take_max = dilates,
                             .fill = gimg_as_result(p->dtype, job->fill),
                             .lower = is_integer ? gimg_lowest(p->dtype) : NAN,
                             .upper = is_integer ? gimg_highest(p->dtype) : NAN,
                             .iterations = 1};
    for (int axis = 0; flips && axis < job->shape.ndim; axis++)
        step.window.before[axis] = job->window.extent[axis] - 1 - job->window.before[axis];
    // Reversing the taps in C order flips every axis.
    for (int tap = 0, taps = p->weights ? morphology_taps(job) : 0; tap < taps; tap++) {
        const gimg_number height = morphology_height(job, flips ? taps - 1 - tap : tap);
        const gimg_number weight = dilates ? height : -height;
        p->weights[tap] = is_integer && job->heights ? round_half_up(weight) : weight;
    }
    return step;
}

typedef struct {
    const planner *p;
    bool dilates, reads_input;
} filter;

static gimg_status plan_filter(const void *any_filter, const gimg_target *target, gimg_plan *plan) {
    const filter *own = any_filter;
    const gimg_minplus_job step = describe_filter(own->p, own->dilates);
    if (!own->p->strides || !own->reads_input)
        return gimg_minplus.plan(&step, target, plan);
    GIMG_TRY(gimg_minplus.plan_strided(&step, own->p->strides, target, plan));
    *own->p->declines |= !plan->algorithm;
    return GIMG_OK;
}

static gimg_status add_filter(const planner *p, bool dilates, gimg_link in, gimg_link out) {
    static const gimg_operation filtering = {.plan = plan_filter};
    const filter step = {p, dilates, in.kind == GIMG_INPUT};
    return *p->declines
               ? GIMG_OK
               : gimg_add_step(p->plan, p->target, &filtering, &step, (gimg_links){{in}, {out}});
}

// Every term but the input has the working dtype.
static gimg_status add_formula(const planner *p, gimg_formula formula, gimg_dtype dtype,
                               gimg_links links) {
    gimg_elementwise_job step = {formula, .dtype = dtype, .count = gimg_count(&p->job->shape)};
    for (int term = 0; term <= (int)formula; term++)
        step.in_dtypes[term] = links.in[term].kind == GIMG_INPUT ? p->job->dtype : p->dtype;
    return gimg_add_step(p->plan, p->target, &gimg_elementwise, &step, links);
}

static gimg_link add_temporary(const planner *p) {
    return gimg_add_temporary(p->plan, gimg_count(&p->job->shape), p->dtype);
}

// Where the last filter writes: the output if it has the working dtype, or else a temporary.
static gimg_link choose_last(const planner *p) {
    return p->dtype == p->job->out_dtype ? OUTPUT : add_temporary(p);
}

// Where to keep an array that a filter reads while it writes `next`. The output's memory serves, if
// it is large enough and is not `next` itself.
static gimg_link choose_intermediate(const planner *p, gimg_link next) {
    const bool fits = gimg_item_size(p->dtype) <= gimg_item_size(p->job->out_dtype);
    return next.kind != GIMG_OUTPUT && fits ? OUTPUT : add_temporary(p);
}

// Converts the input into `source`, unless that is the input itself.
static gimg_status add_conversion(const planner *p, gimg_link source) {
    return source.kind == GIMG_INPUT
               ? GIMG_OK
               : add_formula(p, GIMG_COPY, p->dtype, (gimg_links){{INPUT}, {source}});
}

// One filter, or two in series. The second may overwrite the converted input.
static gimg_status add_series(const planner *p) {
    const gimg_morphology_job *job = p->job;
    const bool dilates = morphology_dilates_first(job->composition);
    const bool converts = p->dtype != job->dtype;
    const gimg_link last = choose_last(p);
    if (morphology_is_one_filter(job->composition)) {
        const gimg_link source = converts ? choose_intermediate(p, last) : INPUT;
        GIMG_TRY(add_conversion(p, source));
        GIMG_TRY(add_filter(p, dilates, source, last));
    } else {
        const gimg_link source = converts ? last : INPUT, between = choose_intermediate(p, last);
        GIMG_TRY(add_conversion(p, source));
        GIMG_TRY(add_filter(p, dilates, source, between));
        GIMG_TRY(add_filter(p, !dilates, between, last));
    }
    if (job->composition == GIMG_WHITE_TOPHAT)
        return add_formula(p, GIMG_DIFFERENCE, job->out_dtype,
                           (gimg_links){{INPUT, last}, {OUTPUT}});
    if (job->composition == GIMG_BLACK_TOPHAT)
        return add_formula(p, GIMG_DIFFERENCE, job->out_dtype,
                           (gimg_links){{last, INPUT}, {OUTPUT}});
    return last.kind == GIMG_OUTPUT
               ? GIMG_OK
               : add_formula(p, GIMG_COPY, job->out_dtype, (gimg_links){{last}, {OUTPUT}});
}

// The gradient and the Laplacian, which erode and dilate the same input.
static gimg_status add_side_by_side(const planner *p) {
    const gimg_morphology_job *job = p->job;
    const gimg_link dilated = add_temporary(p), eroded = choose_last(p);
    const gimg_link source = p->dtype != job->dtype ? choose_intermediate(p, eroded) : INPUT;
    GIMG_TRY(add_conversion(p, source));
    GIMG_TRY(add_filter(p, false, source, eroded));
    GIMG_TRY(add_filter(p, true, source, dilated));
    return add_formula(p, job->composition == GIMG_GRADIENT ? GIMG_DIFFERENCE : GIMG_LAPLACIAN,
                       job->out_dtype, (gimg_links){{dilated, eroded, INPUT}, {OUTPUT}});
}

static gimg_status add_steps(const planner *p) {
    const gimg_morphology_job *job = p->job;
    if (morphology_is_one_filter(job->composition) && p->dtype == job->dtype &&
        p->dtype == job->out_dtype)
        return plan_filter(&(filter){p, job->composition != GIMG_EROSION, true}, p->target,
                           p->plan);
    GIMG_TRY(job->composition >= GIMG_GRADIENT ? add_side_by_side(p) : add_series(p));
    return gimg_end_chain(p->plan, p->target, p->dtype != job->dtype);
}

static bool takes_fixed_point(const planner *p, const gimg_algorithm *algorithm) {
    const bool is_legal = gimg_is_integer(p->job->dtype) && p->job->heights;
    return p->dtype == MORPHOLOGY_FIXED_POINT || (is_legal && p->target->forced == algorithm);
}

// Only filters read strides. Conversions and formulas take dense arrays.
static bool only_filters_read_input(const planner *p) {
    const gimg_composition composition = p->job->composition;
    return p->dtype == p->job->dtype && composition != GIMG_WHITE_TOPHAT &&
           composition != GIMG_BLACK_TOPHAT && composition != GIMG_LAPLACE;
}

static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    const gimg_morphology_job *job = any_job;
    bool declines = false;
    planner p = {job, morphology_working_dtype(job), NULL, target, plan, strides, &declines};
    const gimg_algorithm *fixed_point =
        &algorithms[target->device == GIMG_HOST ? CPU_FIXED_POINT : FIXED_POINT];
    const bool is_fixed_point = takes_fixed_point(&p, fixed_point);
    if (strides && (is_fixed_point || !only_filters_read_input(&p)))
        return GIMG_OK;
    if (is_fixed_point) {
        plan->algorithm = fixed_point;
        return morphology_plan_fixed_point(job, plan);
    }

    if ((job->footprint || job->heights) &&
        !(p.weights = malloc(morphology_taps(job) * sizeof *p.weights)))
        return GIMG_NO_HOST_MEMORY;
    const gimg_status status = add_steps(&p);
    free(p.weights);
    if (declines) {
        gimg_free_plan(plan);
        *plan = (gimg_plan){0};
    }
    return status;
}

static gimg_status plan_morphology(const void *job, const gimg_target *target, gimg_plan *plan) {
    return plan_strided(job, NULL, target, plan);
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_morphology_job *job = any_job;
    planner p = {job, .dtype = morphology_working_dtype(job)};
    if (p.dtype == MORPHOLOGY_FIXED_POINT)
        p.dtype = GIMG_FLOAT64;
    // If this allocation fails, the estimate is that of a flat box.
    if (job->footprint || job->heights)
        p.weights = malloc(morphology_taps(job) * sizeof *p.weights);
    const gimg_minplus_job step = describe_filter(&p, false);
    const double each = gimg_minplus.cpu_nanoseconds(&step);
    free(p.weights);
    return morphology_is_one_filter(job->composition) ? each : 2 * each;
}

static gimg_reach reach(const void *any_job) {
    const gimg_morphology_job *job = any_job;
    return gimg_reach_of(&job->window, job->shape.ndim,
                         morphology_is_in_series(job->composition) ? 2 : 1);
}

static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_morphology_job *job = any_job;
    gimg_narrow_filter(&job->shape, reach(job), block, part);
}

static gimg_status reorder(void *any_job, const gimg_order *order, void *owned[]) {
    gimg_morphology_job *job = any_job;
    GIMG_TRY(gimg_reorder_taps((const void **)&job->footprint, sizeof *job->footprint, &job->window,
                               job->shape.ndim, order, &owned[0]));
    GIMG_TRY(gimg_reorder_taps((const void **)&job->heights, sizeof *job->heights, &job->window,
                               job->shape.ndim, order, &owned[1]));
    gimg_reorder_filter(&job->shape, &job->window, order);
    return GIMG_OK;
}

const gimg_operation gimg_morphology = {.plan = plan_morphology,
                                        .algorithms = algorithms,
                                        .job_bytes = sizeof(gimg_morphology_job),
                                        .cpu_nanoseconds = cpu_nanoseconds,
                                        .narrow = narrow,
                                        .plan_strided = plan_strided,
                                        .reach = reach,
                                        .reorder = reorder};
