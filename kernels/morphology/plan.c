// Composes grey morphology of other operations, whose tables and scratch lie within its own.
#include "common/plan.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 4, SCRATCH_ALIGNMENT = 256, TABLE_ALIGNMENT = 16 };

// The spare arrays have the input's dtype, and lie in the scratch.
typedef enum { INPUT, OUTPUT, SPARE, SECOND_SPARE, ARRAYS } array_id;

typedef struct {
    const gimg_plan *plan; // null for a conversion
    array_id in, operand, out;
    size_t table_offset;
} morphology_step;

typedef struct {
    int step_count;
    morphology_step steps[MOST_STEPS];
    gimg_conversion conversion; // but for its buffers
    bool on_host;
    size_t spare_offsets[ARRAYS]; // the steps' own scratch comes first
} morphology_setup;

static gimg_status run_steps(const void *any_setup, const gimg_buffers *buffers) {
    const morphology_setup *setup = any_setup;
    void *arrays[ARRAYS] = {[INPUT] = (void *)buffers->in, [OUTPUT] = buffers->out};
    for (array_id spare = SPARE; spare < ARRAYS; spare++)
        arrays[spare] = (char *)buffers->scratch + setup->spare_offsets[spare];
    for (const morphology_step *step = setup->steps; step < setup->steps + setup->step_count;
         step++) {
        if (!step->plan) {
            gimg_conversion conversion = setup->conversion;
            conversion.from = arrays[step->in];
            conversion.to = arrays[step->out];
            GIMG_TRY(setup->on_host ? gimg_convert_on_cpu(&conversion, buffers->threads)
                                    : gimg_convert(&conversion, buffers->stream));
            continue;
        }
        gimg_buffers own = *buffers;
        own.in = arrays[step->in];
        own.operand = arrays[step->operand];
        own.out = arrays[step->out];
        own.table =
            step->plan->table_bytes ? (const char *)buffers->table + step->table_offset : NULL;
        GIMG_TRY(step->plan->algorithm->run(step->plan->setup, &own));
    }
    return GIMG_OK;
}

enum { CPU, ONE_DTYPE, TWO_DTYPES };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"morphology/cpu", run_steps},
    [ONE_DTYPE] = {"morphology/one_dtype", run_steps},
    [TWO_DTYPES] = {"morphology/two_dtypes", run_steps},
    {NULL, NULL},
};

typedef struct {
    const gimg_morphology_job *job;
    const gimg_target *target;
    gimg_plan *plan;
    morphology_setup *setup;
} planner;

static gimg_status add_step(const planner *p, const gimg_operation *operation, const void *job,
                            morphology_step step) {
    gimg_plan *plan = &p->plan->steps[p->plan->step_count++];
    step.plan = plan;
    p->setup->steps[p->setup->step_count++] = step;
    return operation->plan(job, p->target, plan);
}

// A filter cannot write another dtype, so it reaches such an output through the spare array.
static gimg_status add_filter(const planner *p, const gimg_minplus_job *filter, array_id in,
                              array_id out, gimg_dtype out_dtype) {
    const bool converts = out_dtype != filter->dtype;
    GIMG_TRY(add_step(p, &gimg_minplus, filter,
                      (morphology_step){.in = in, .out = converts ? SPARE : out}));
    if (converts)
        p->setup->steps[p->setup->step_count++] = (morphology_step){.in = SPARE, .out = out};
    return GIMG_OK;
}

// Into the output, which is one of the terms.
static gimg_status add_subtraction(const planner *p, array_id first, array_id second) {
    const gimg_dtype source = p->job->erosion.dtype, result = p->job->dtype;
    const gimg_subtract_job job = {.in_dtype = first == OUTPUT ? result : source,
                                   .operand_dtype = second == OUTPUT ? result : source,
                                   .dtype = result,
                                   .is_laplace = p->job->composition == GIMG_LAPLACE,
                                   .count = p->setup->conversion.count};
    return add_step(p, &gimg_subtract, &job,
                    (morphology_step){.in = first, .operand = second, .out = OUTPUT});
}

static gimg_status add_in_series(const planner *p, const gimg_minplus_job *first,
                                 const gimg_minplus_job *second) {
    const gimg_dtype source = first->dtype, result = p->job->dtype;
    const array_id between = result == source                                     ? SPARE
                             : gimg_dtype_size(result) >= gimg_dtype_size(source) ? OUTPUT
                                                                                  : SECOND_SPARE;
    GIMG_TRY(add_filter(p, first, INPUT, between, source));
    return add_filter(p, second, between, OUTPUT, result);
}

static gimg_status add_side_by_side(const planner *p) {
    const gimg_morphology_job *job = p->job;
    GIMG_TRY(add_filter(p, &job->erosion, INPUT, OUTPUT, job->dtype));
    return add_filter(p, &job->dilation, INPUT, SPARE, job->dilation.dtype);
}

static gimg_status add_steps(const planner *p) {
    const gimg_minplus_job *erosion = &p->job->erosion, *dilation = &p->job->dilation;
    switch (p->job->composition) {
    case GIMG_OPENING:
        return add_in_series(p, erosion, dilation);
    case GIMG_CLOSING:
        return add_in_series(p, dilation, erosion);
    case GIMG_WHITE_TOPHAT:
        GIMG_TRY(add_in_series(p, erosion, dilation));
        return add_subtraction(p, INPUT, OUTPUT);
    case GIMG_BLACK_TOPHAT:
        GIMG_TRY(add_in_series(p, dilation, erosion));
        return add_subtraction(p, OUTPUT, INPUT);
    case GIMG_GRADIENT:
        GIMG_TRY(add_side_by_side(p));
        return add_subtraction(p, SPARE, OUTPUT);
    default:
        GIMG_TRY(add_side_by_side(p));
        return add_subtraction(p, SPARE, INPUT);
    }
}

static size_t round_up(size_t bytes, size_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

static gimg_status join_tables(morphology_setup *setup, gimg_plan *plan) {
    morphology_step *const end = setup->steps + setup->step_count;
    size_t bytes = 0;
    for (morphology_step *step = setup->steps; step < end; step++) {
        step->table_offset = bytes;
        bytes += step->plan ? round_up(step->plan->table_bytes, TABLE_ALIGNMENT) : 0;
    }
    char *table = gimg_new_table(plan, bytes);
    for (const morphology_step *step = setup->steps; table && step < end; step++)
        if (step->plan && step->plan->table_bytes)
            memcpy(table + step->table_offset, step->plan->table, step->plan->table_bytes);
    return table ? GIMG_OK : GIMG_NO_HOST_MEMORY;
}

static void lay_out_scratch(morphology_setup *setup, gimg_plan *plan) {
    for (int step = 0; step < plan->step_count; step++)
        if (plan->steps[step].scratch_bytes > plan->scratch_bytes)
            plan->scratch_bytes = plan->steps[step].scratch_bytes;
    const array_id last = setup->steps[0].out == SECOND_SPARE ? SECOND_SPARE : SPARE;
    for (array_id spare = SPARE; spare <= last; spare++) {
        setup->spare_offsets[spare] = round_up(plan->scratch_bytes, SCRATCH_ALIGNMENT);
        plan->scratch_bytes =
            setup->spare_offsets[spare] +
            setup->conversion.count * gimg_dtype_size(setup->conversion.from_dtype);
    }
}

static gimg_status plan_morphology(const void *any_job, const gimg_target *target,
                                   gimg_plan *plan) {
    const gimg_morphology_job *job = any_job;
    morphology_setup *setup = gimg_new_setup(plan, sizeof *setup);
    plan->steps = calloc(MOST_STEPS, sizeof *plan->steps);
    if (!setup || !plan->steps)
        return GIMG_NO_HOST_MEMORY;
    setup->on_host = target->device == GIMG_HOST;
    setup->conversion = (gimg_conversion){.to_dtype = job->dtype,
                                          .from_dtype = job->erosion.dtype,
                                          .count = gimg_count(&job->erosion.shape)};
    plan->algorithm = &algorithms[setup->on_host                     ? CPU
                                  : job->dtype == job->erosion.dtype ? ONE_DTYPE
                                                                     : TWO_DTYPES];
    GIMG_TRY(add_steps(&(planner){job, target, plan, setup}));
    lay_out_scratch(setup, plan);
    return join_tables(setup, plan);
}

static void narrow_morphology(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_morphology_job *job = any_job;
    // On each axis, the window that is further off centre reaches further.
    gimg_window window = job->erosion.window;
    for (int axis = 0; axis < block->shape.ndim; axis++) {
        const int64_t other = job->dilation.window.before[axis], last = window.extent[axis] - 1;
        if (gimg_max(other, last - other) >
            gimg_max(window.before[axis], last - window.before[axis]))
            window.before[axis] = other;
    }
    const bool side_by_side = job->composition == GIMG_GRADIENT || job->composition == GIMG_LAPLACE;
    gimg_narrow_filter(&job->erosion.shape, &window, side_by_side ? 1 : 2, block, part);
    job->dilation.shape = job->erosion.shape;
}

const gimg_operation gimg_morphology = {.plan = plan_morphology,
                                        .algorithms = algorithms,
                                        .narrow = narrow_morphology,
                                        .job_bytes = sizeof(gimg_morphology_job)};
