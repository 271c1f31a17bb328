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

static gimg_status plan_tuned(const linear_dense *dense, const gimg_target *target,
                              gimg_plan *plan) {
    if (dense->arithmetic.precision > LINEAR_DOUBLE)
        return GIMG_OK;
    if (target->device == GIMG_HOST)
        return gimg_takes(target, &linear_algorithms[LINEAR_CPU_DENSE], true)
                   ? linear_plan_cpu_dense(dense, plan)
                   : GIMG_OK;
    return linear_plan_tiles(dense, target, plan);
}

static gimg_status plan_dense(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_dense_job *job = any_job;
    gimg_linear_filter filter = job->filter;
    gimg_separable_job line;
    if (is_line(job, &line)) // as fast in any order of the axes, so the plan states no time
        return gimg_separable.plan(&line, target, plan);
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
    GIMG_TRY(plan_tuned(&dense, target, plan));
    return plan->algorithm ? GIMG_OK : linear_plan_general(&dense, target, plan);
}

static gimg_status plan_strided(const void *job, const int64_t strides[], const gimg_target *target,
                                gimg_plan *plan) {
    gimg_separable_job line;
    return is_line(job, &line) ? gimg_separable.plan_strided(&line, strides, target, plan)
                               : GIMG_OK;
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
