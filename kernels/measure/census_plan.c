// Plans a census of labels.
#include "common/plan.h"
#include "measure/census.h"

enum { CPU, HASHING };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"census/cpu", census_on_cpu},
    [HASHING] = {"census/hashing", GIMG_LAUNCHER(census_on_gpu)},
    {NULL, NULL},
};

static gimg_status plan_census(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_census_job *job = any_job;
    const bool on_cpu = target->device == GIMG_HOST;
    census_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    plan->algorithm = &algorithms[on_cpu ? CPU : HASHING];
    setup->labels = measure_describe_labels(&job->shape, job->dtype);
    setup->capacity = job->capacity;
    plan->scratch_bytes = ((on_cpu ? 1 : 2) * job->capacity + 1) * sizeof(measure_word);
    return GIMG_OK;
}

static double cpu_nanoseconds(const void *job) {
    return 0.7 * (double)gimg_count(&((const gimg_census_job *)job)->shape);
}

const gimg_operation gimg_census = {.plan = plan_census,
                                    .algorithms = algorithms,
                                    .job_bytes = sizeof(gimg_census_job),
                                    .cpu_nanoseconds = cpu_nanoseconds};
