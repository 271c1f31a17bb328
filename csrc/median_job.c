#include "median_job.h"
#include "arguments.h"
#include "call.h"

const char *parse_nan_policy(PyObject *object, gimg_median_job *job) {
    static const choice policies[] = {{"largest", false}, {"omit", true}, {NULL, 0}};
    const choice *policy = policies;
    if (!parse_choice(object, "nan_policy", policies, &policy))
        return NULL;
    job->omit_nan = policy->value;
    return policy->name;
}

static double cpu_nanoseconds(const gimg_median_job *job) {
    double taps = 1;
    for (int axis = 0; axis < job->shape.ndim; axis++)
        taps *= (double)job->window.extent[axis];
    return 30 + 5 * sqrt(taps);
}

PyObject *run_median(gimg_median_job job, const view *in, const view *out, gimg_dtype dtype,
                     PyObject *cuda_options) {
    job.dtype = in->layout.dtype;
    job.shape = in->layout.shape;
    if (!check_cval(job.fill, job.dtype, &job.window, job.shape.ndim))
        return NULL;
    return run_call(&(call){.operation = &gimg_median,
                            .job = &job,
                            .in = in,
                            .out = out,
                            .dtype = dtype,
                            .shape = job.shape,
                            .cpu_nanoseconds = cpu_nanoseconds(&job),
                            .cuda_options = cuda_options,
                            .job_keeps_dtype = true});
}
