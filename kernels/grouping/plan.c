// Plans either job of a grouping: the span, or the sort.
#include "common/plan.h"
#include "grouping/grouping.h"

enum { CPU_SPAN, CPU_RADIX, SPAN, RADIX };
static const gimg_algorithm algorithms[] = {
    [CPU_SPAN] = {"grouping/cpu_span", grouping_span_on_cpu},
    [CPU_RADIX] = {"grouping/cpu_radix", grouping_sort_on_cpu},
    [SPAN] = {"grouping/span", GIMG_LAUNCHER(grouping_span_on_gpu)},
    [RADIX] = {"grouping/radix", GIMG_LAUNCHER(grouping_sort_on_gpu)},
    {NULL, NULL},
};

enum { STRETCHES_FOR_A_MULTIPROCESSOR = 32 };

static grouping_pixels describe_pixels(const gimg_grouping_job *job) {
    const gimg_keying keying = gimg_make_keying(job->dtype);
    const uint64_t nearest = gimg_make_item(job->dtype, job->ignored, 0).words[0];
    return (grouping_pixels){.count = gimg_count(&job->shape),
                             .keying = keying,
                             .ignores = gimg_as_result(job->dtype, job->ignored) == job->ignored,
                             .ignored_key = gimg_to_key(nearest, keying.item_size, &keying)};
}

// At least 1.
static int bits_in(uint64_t number) {
    return 64 - __builtin_clzll(number | 1);
}

// Wide digits save passes, until the piles outgrow the cache or are mostly empty.
static int widest_cpu_digit(int64_t kept) {
    enum { NARROWEST = 8, WIDEST = 20, PIXELS_FOR_TWO_PILES = 16 };
    return (int)gimg_min(gimg_max(bits_in(kept / PIXELS_FOR_TWO_PILES), NARROWEST), WIDEST);
}

static void plan_sort(const gimg_grouping_job *job, const gimg_target *target,
                      grouping_setup *setup) {
    const gimg_span *span = job->span;
    const int bits =
        bits_in((span->highest - span->lowest) >> (64 - 8 * gimg_item_size(job->dtype)));
    setup->kept = (int64_t)span->count;
    setup->lowest_key = span->lowest;
    if (target->device == GIMG_HOST) {
        setup->digit_bits = (int)gimg_even_part(bits, widest_cpu_digit(setup->kept));
        setup->most_stretches = 1;
    } else {
        setup->digit_bits = GROUPING_GPU_DIGIT_BITS;
        setup->most_stretches = gimg_min(gimg_ceil_div(setup->pixels.count, GROUPING_LEAST_STRETCH),
                                         STRETCHES_FOR_A_MULTIPROCESSOR * target->multiprocessors);
    }
    setup->passes = (int)gimg_ceil_div(bits, setup->digit_bits);
    setup->ndim = job->shape.ndim;
    for (int axis = 0; axis < setup->ndim; axis++)
        setup->sizes[axis] = gimg_make_divider(job->shape.size[axis]);
}

static gimg_status plan_grouping(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_grouping_job *job = any_job;
    const bool on_cpu = target->device == GIMG_HOST;
    grouping_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    setup->pixels = describe_pixels(job);
    if (!job->span) {
        plan->algorithm = &algorithms[on_cpu ? CPU_SPAN : SPAN];
        return GIMG_OK;
    }
    plan->algorithm = &algorithms[on_cpu ? CPU_RADIX : RADIX];
    plan_sort(job, target, setup);
    plan->scratch_bytes = (setup->most_stretches << setup->digit_bits) * sizeof(int64_t);
    return GIMG_OK;
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_grouping_job *job = any_job;
    const double pixels = (double)gimg_count(&job->shape);
    return job->span ? 2 * pixels + 10 * (double)job->span->count : pixels;
}

const gimg_operation gimg_grouping = {.plan = plan_grouping,
                                      .algorithms = algorithms,
                                      .job_bytes = sizeof(gimg_grouping_job),
                                      .cpu_nanoseconds = cpu_nanoseconds};
