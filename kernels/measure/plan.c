// Plans a measurement: its passes, and the slots and copies of its tallies.
#include "common/plan.h"
#include "measure/tallies.h"

enum { CPU, RUNS };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"measure/cpu", measure_on_cpu},
    [RUNS] = {"measure/runs", GIMG_LAUNCHER(measure_on_gpu)},
    {NULL, NULL},
};

enum {
    MOST_COPIES = 64,
    PIXELS_FOR_A_WORD = 8,      // of the copies, so that they take at most a byte for each pixel
    MOST_GPU_WORDS = 1 << 18,   // of the copies. Atomics on more than this seldom meet anyway
    LEAST_CPU_PIXELS = 1 << 17, // for a copy, which is a thread's share of the work
    LINE_WORDS = 16,            // copies share no cache line
};

static void choose_passes(const gimg_measure_job *job, measure_setup *setup) {
    static const measure_kind kinds[][2] = {
        [GIMG_SUM_OF] = {MEASURE_SUMS, MEASURE_SUMS},
        [GIMG_WHOLE_SUM_OF] = {MEASURE_WHOLE_SUMS, MEASURE_WHOLE_SUMS},
        [GIMG_MEAN_OF] = {MEASURE_SUMS, MEASURE_SUMS},
        [GIMG_VARIANCE_OF] = {MEASURE_SUMS, MEASURE_DEVIATIONS},
        [GIMG_DEVIATION_OF] = {MEASURE_SUMS, MEASURE_DEVIATIONS},
        [GIMG_MEDIAN_OF] = {MEASURE_DIGITS, MEASURE_NEXT_KEY},
        [GIMG_MINIMUM_OF] = {MEASURE_EXTREMES, MEASURE_EXTREMES},
        [GIMG_MAXIMUM_OF] = {MEASURE_EXTREMES, MEASURE_EXTREMES},
        [GIMG_EXTREMA_OF] = {MEASURE_EXTREMES, MEASURE_POSITIONS},
        [GIMG_CENTER_OF_MASS_OF] = {MEASURE_MOMENTS, MEASURE_MOMENTS},
        [GIMG_HISTOGRAM_OF] = {MEASURE_BINS, MEASURE_BINS},
        [GIMG_REGIONS_OF] = {MEASURE_REGIONS, MEASURE_REGIONS},
    };
    const bool is_exact = kinds[job->statistic][1] == MEASURE_SUMS && gimg_is_integer(job->dtype);
    const measure_kind *chosen = kinds[is_exact ? GIMG_WHOLE_SUM_OF : job->statistic];
    const bool has_whole_mean =
        chosen[1] == MEASURE_DEVIATIONS && measure_has_whole_mean(job->dtype);
    setup->first_kind = has_whole_mean ? MEASURE_WHOLE_SUMS : chosen[0];
    setup->last_kind = chosen[1];
    setup->passes = chosen[0] == MEASURE_DIGITS ? 8 * gimg_item_size(job->dtype) / DIGIT_BITS + 1
                    : chosen[0] == chosen[1]    ? 1
                                                : 2;
}

// The CPU's count does not depend on its threads, and so nor does the rounding of its sums.
static int64_t count_copies(int64_t pixels, int64_t words, bool on_cpu) {
    const int64_t most = on_cpu ? pixels / LEAST_CPU_PIXELS : MOST_GPU_WORDS / words;
    return gimg_max(gimg_min(gimg_min(pixels / PIXELS_FOR_A_WORD / words, most), MOST_COPIES), 1);
}

static gimg_status plan_measure(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_measure_job *job = any_job;
    const bool on_cpu = target->device == GIMG_HOST;
    measure_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    plan->algorithm = &algorithms[on_cpu ? CPU : RUNS];
    setup->job = *job;
    setup->job.edges = NULL;
    choose_passes(job, setup);
    setup->keying = gimg_make_keying(job->dtype);
    setup->axes = (int)gimg_max(job->shape.ndim, 1);
    for (int axis = 0; axis < setup->axes; axis++)
        setup->by_size[axis] = gimg_make_divider(
            job->shape.ndim ? gimg_max(job->shape.size[job->shape.ndim - 1 - axis], 1) : 1);

    const measure_kind kind = setup->first_kind; // whose tally is never narrower than the last's
    setup->slots = job->has_index ? 2 * job->groups + 1 : 1;
    setup->pitch = kind == MEASURE_BINS ? FIRST_BIN + job->bins : MEASURE_WIDTH(kind, setup->axes);
    setup->copy_pitch = gimg_round_up(setup->slots * setup->pitch, LINE_WORDS);
    setup->copies = count_copies(gimg_count(&job->shape), setup->copy_pitch, on_cpu);
    setup->key_words = gimg_round_up(setup->slots, LINE_WORDS);
    setup->guide_words =
        setup->passes > 1 ? gimg_round_up(setup->slots * GUIDE_WORDS, LINE_WORDS) : 0;
    plan->scratch_bytes = sizeof(measure_word) * (setup->key_words + setup->guide_words +
                                                  setup->copies * setup->copy_pitch);
    if (kind != MEASURE_BINS)
        return GIMG_OK;
    if (!gimg_new_table(plan, (job->bins + 1) * sizeof *job->edges))
        return GIMG_NO_HOST_MEMORY;
    memcpy(plan->table, job->edges, plan->table_bytes);
    return GIMG_OK;
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_measure_job *job = any_job;
    measure_setup setup;
    choose_passes(job, &setup);
    return setup.passes * (double)gimg_count(&job->shape) + 20 * (double)job->groups;
}

const gimg_operation gimg_measure = {.plan = plan_measure,
                                     .algorithms = algorithms,
                                     .job_bytes = sizeof(gimg_measure_job),
                                     .cpu_nanoseconds = cpu_nanoseconds};
