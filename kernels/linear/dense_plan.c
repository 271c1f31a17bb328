// Plans a filter with a weight for each tap.
#include "common/plan.h"
#include "common/reach.h"
#include "common/reorder.h"
#include "linear/dense.h"

static int64_t count_taps(const gimg_dense_job *job) {
    return (int64_t)gimg_count_taps(&job->filter.window, job->filter.shape.ndim);
}

static int64_t count_used_taps(const gimg_dense_job *job) {
    int64_t used = 0;
    for (int64_t tap = 0, taps = count_taps(job); tap < taps; tap++)
        used += job->counts_zeros || job->has_complex_weights || job->weights[tap] != 0;
    return used;
}

// Whether the window is one line with no tap left out. It is then described as a separable filter.
static bool is_line(const gimg_dense_job *job, gimg_separable_job *line) {
    const int64_t taps = count_taps(job);
    int axis = job->filter.shape.ndim - 1;
    while (axis >= 0 && job->filter.window.extent[axis] != taps)
        axis--;
    if (axis < 0 || job->has_complex_weights || count_used_taps(job) < taps)
        return false;
    *line = (gimg_separable_job){job->filter, .axis_count = 1, .axes = {axis}};
    line->weights[axis] = job->weights;
    return true;
}

// Combs add the taps of a *small* window in the same order as dense_unrolled does. So if no other
// kernel takes such a window, combs may read a strided array even where tiles would take its copy.
static bool is_small(const gimg_stencil *stencil) {
    const int spanned = gimg_count_spanned(stencil), longest = spanned < 3 ? 5 : 3;
    bool fits = spanned <= 3;
    for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++)
        fits &= stencil->extent[axis] <= longest;
    return fits;
}

static gimg_status plan_on_gpu(const linear_dense *dense, const gimg_linear_filter *filter,
                               const gimg_target *target, gimg_plan *plan) {
    const gimg_stencil *stencil = &dense->stencil;
    gimg_combs combs;
    const double combing = linear_size_dense_combs(dense, filter, NULL, &combs),
                 rival = combing < INFINITY ? combing : linear_general_nanoseconds(dense);
    const bool keeps_order = combing < INFINITY && is_small(stencil) && !target->forced;
    // A cube would sum each row of a square apart.
    if (!keeps_order || gimg_count_spanned(stencil) == 3 || gimg_count_planes(stencil) == 1)
        GIMG_TRY(linear_plan_unrolled(dense, target, rival, plan));
    if (!keeps_order && !plan->algorithm)
        GIMG_TRY(linear_plan_pieces(dense, target, rival, plan));
    if (plan->algorithm || combing == INFINITY ||
        !gimg_takes(target, &linear_algorithms[LINEAR_COMBS], true))
        return GIMG_OK;
    plan->nanoseconds = combing;
    return linear_plan_dense_combs(dense, &combs, plan);
}

static gimg_status plan_in_place(const linear_dense *dense, const gimg_linear_filter *filter,
                                 const int64_t strides[], const gimg_target *target,
                                 gimg_plan *plan) {
    gimg_combs combs;
    const double combing = linear_size_dense_combs(dense, filter, strides, &combs);
    if (combing == INFINITY || !gimg_takes(target, &linear_algorithms[LINEAR_COMBS], true))
        return GIMG_OK;
    plan->nanoseconds = combing;
    return linear_plan_dense_combs(dense, &combs, plan);
}

// The strides are null for a dense input.
static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    const gimg_dense_job *job = any_job;
    gimg_linear_filter filter = job->filter;
    gimg_separable_job line;
    if (is_line(job, &line)) // as fast in any order of the axes, so the plan states no time
        return gimg_separable.plan_strided(&line, strides, target, plan);
    if (strides && gimg_is_complex(filter.dtype))
        return GIMG_OK;
    if (!job->has_complex_weights)
        linear_split_complex(&filter);
    const int64_t taps = count_taps(job);
    const gimg_stencil stencil = gimg_make_stencil(&filter.shape, &filter.window);
    const int planes = gimg_count_planes(&stencil);
    linear_survey survey = {
        true, .need_double = taps > LINEAR_FLOAT_WINDOW || planes > LINEAR_FLOAT_PLANES, .gain = 1,
        .divisor = 1};
    linear_survey_line(&survey, job->weights, taps << job->has_complex_weights);
    survey.headroom = linear_headroom_for(survey.gain);
    const linear_arithmetic arithmetic = linear_choose_arithmetic(&filter, &survey);
    const linear_dense dense = {arithmetic,
                                stencil,
                                job->weights,
                                job->has_complex_weights,
                                job->counts_zeros,
                                .count = gimg_count(&filter.shape),
                                .headroom = arithmetic.headroom};
    const bool is_real = arithmetic.precision <= LINEAR_DOUBLE;
    if (strides)
        return is_real && is_small(&stencil) ? plan_in_place(&dense, &filter, strides, target, plan)
                                             : GIMG_OK;
    if (is_real && target->device != GIMG_HOST)
        GIMG_TRY(plan_on_gpu(&dense, &filter, target, plan));
    else if (is_real && gimg_takes(target, &linear_algorithms[LINEAR_CPU_DENSE], true))
        GIMG_TRY(linear_plan_cpu_dense(&dense, plan));
    return plan->algorithm ? GIMG_OK : linear_plan_general(&dense, target, plan);
}

static gimg_status plan_dense(const void *job, const gimg_target *target, gimg_plan *plan) {
    return plan_strided(job, NULL, target, plan);
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_dense_job *job = any_job;
    return linear_cpu_nanoseconds(&job->filter, (double)count_used_taps(job));
}

static gimg_reach reach(const void *any_job) {
    const gimg_dense_job *job = any_job;
    return gimg_reach_of(&job->filter.window, job->filter.shape.ndim, 1);
}

static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_dense_job *job = any_job;
    gimg_narrow_filter(&job->filter.shape, reach(job), block, part);
}

static gimg_status reorder(void *any_job, const gimg_order *order, void *owned[]) {
    gimg_dense_job *job = any_job;
    GIMG_TRY(gimg_reorder_taps((const void **)&job->weights,
                               sizeof *job->weights << job->has_complex_weights,
                               &job->filter.window, job->filter.shape.ndim, order, &owned[0]));
    gimg_reorder_filter(&job->filter.shape, &job->filter.window, order);
    return GIMG_OK;
}

const gimg_operation gimg_dense = {.plan = plan_dense,
                                   .algorithms = linear_algorithms,
                                   .job_bytes = sizeof(gimg_dense_job),
                                   .cpu_nanoseconds = cpu_nanoseconds,
                                   .narrow = narrow,
                                   .plan_strided = plan_strided,
                                   .reach = reach,
                                   .reorder = reorder,
                                   .sums_in_order = true};
