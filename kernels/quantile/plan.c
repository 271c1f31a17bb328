// Plans quantiles: describes the lines, and chooses an algorithm by their length.
#include "common/plan.h"
#include "jobs/pad.h"
#include "quantile/cpu/cpu.h"
#include "quantile/gpu/gpu.h"

enum { CPU_NETWORK, CPU_PARTITION, CPU_COUNTING, SORTED, STAGED, PASSES };
static const gimg_algorithm algorithms[] = {
    [CPU_NETWORK] = {"quantile/cpu_network", quantile_by_network},
    [CPU_PARTITION] = {"quantile/cpu_partition", quantile_by_partition},
    [CPU_COUNTING] = {"quantile/cpu_counting", quantile_by_counting},
    [SORTED] = {"quantile/sorted", GIMG_LAUNCHER(quantile_sorted_on_gpu)},
    [STAGED] = {"quantile/staged", GIMG_LAUNCHER(quantile_staged_on_gpu)},
    [PASSES] = {"quantile/passes", GIMG_LAUNCHER(quantile_passes_on_gpu)},
    {NULL, NULL},
};

// Lines ---------------------------------------------------------------------------------------

// Lists the reduced axes or the others, and returns the product of their sizes. The strides are
// null for a dense input.
static int64_t list_axes(const gimg_quantile_job *job, const int64_t strides[], bool reduced,
                         quantile_axes *axes) {
    int64_t total = 1, dense = 1, merged = 1;
    for (int axis = job->shape.ndim - 1; axis >= 0; dense *= job->shape.size[axis--]) {
        const int64_t size = job->shape.size[axis], stride = strides ? strides[axis] : dense;
        if ((job->out_axes[axis] == GIMG_REDUCED) != reduced)
            continue;
        total *= size;
        if (size <= 1)
            continue;
        if (axes->count == 0 || stride != axes->strides[axes->count - 1] * merged) {
            axes->strides[axes->count++] = stride;
            merged = 1;
        }
        axes->sizes[axes->count - 1] = gimg_make_divider(merged *= size);
    }
    if (axes->count == 0)
        axes->sizes[axes->count++] = gimg_make_divider(1);
    return total;
}

static quantile_setup describe_lines(const gimg_quantile_job *job, const int64_t strides[]) {
    quantile_setup setup = {.dtype = job->dtype,
                            .out_dtype = job->out_dtype,
                            .keying = gimg_make_keying(job->dtype),
                            .quantile_count = job->quantile_count,
                            .method = job->method,
                            .omits_nan = job->omits_nan};
    setup.greatest_number = setup.keying.infinity >> (64 - 8 * setup.keying.item_size);
    setup.lines = list_axes(job, strides, false, &setup.across);
    setup.length = list_axes(job, strides, true, &setup.along);
    return setup;
}

// The CPU -------------------------------------------------------------------------------------

enum { LONGEST_IN_A_NETWORK = 4096 };

// Counting has a cost for each line, and reads interleaved ones one by one.
static bool is_counted(const quantile_setup *setup) {
    enum { SHORTEST = 1 << 17, SHORTEST_NARROW = 1 << 12, SHORTEST_INTERLEAVED = 1 << 18 };
    const int size = setup->keying.item_size;
    const bool is_scattered = setup->along.strides[0] * size >= QUANTILE_VECTOR_BYTES;
    return setup->length >= (is_scattered ? SHORTEST_INTERLEAVED
                             : size <= 2  ? SHORTEST_NARROW
                                          : SHORTEST);
}

// For each item, without a network.
static double selecting_nanoseconds(const quantile_setup *setup) {
    static const double LINE = 500, STAGED = 1.5;
    return (is_counted(setup) ? QUANTILE_COUNTING_NANOSECONDS : QUANTILE_PARTITION_NANOSECONDS) +
           LINE / (double)setup->length + (quantile_lines_interleave(setup) ? STAGED : 0);
}

static int choose_for_cpu(const quantile_setup *setup, const gimg_target *target) {
    if (setup->length <= LONGEST_IN_A_NETWORK &&
        gimg_takes(target, &algorithms[CPU_NETWORK],
                   quantile_network_nanoseconds(setup) < selecting_nanoseconds(setup)))
        return CPU_NETWORK;
    return gimg_takes(target, &algorithms[CPU_PARTITION], !is_counted(setup)) ? CPU_PARTITION
                                                                              : CPU_COUNTING;
}

static double cpu_nanoseconds(const void *job) {
    static const double RESULT = 2;
    const quantile_setup setup = describe_lines(job, NULL);
    const double item =
        setup.length > 0 ? fmin(quantile_network_nanoseconds(&setup), selecting_nanoseconds(&setup))
                         : 0;
    return (double)setup.lines * ((double)setup.length * item + RESULT * setup.quantile_count);
}

// The GPU -------------------------------------------------------------------------------------

enum {
    // A thread block's shared memory: what leaves room for several more, and for one more.
    LITTLE_SHARED = 44 << 10,
    MUCH_SHARED = 110 << 10,
    MOST_LINES_STAGED = 32,
    MOST_SCRATCH = 32 << 20,
};

// Interleaved lines are read best many at a time, so they may take more of the memory.
static int count_staged_lines(const quantile_setup *setup, const gimg_target *target) {
    const bool interleave = quantile_lines_interleave(setup);
    int lines = interleave ? MOST_LINES_STAGED : QUANTILE_WARPS;
    while (lines > QUANTILE_WARPS && quantile_staged_bytes(setup, lines) > LITTLE_SHARED)
        lines /= 2;
    const int64_t limit = gimg_min(interleave ? MUCH_SHARED : LITTLE_SHARED, target->shared_bytes);
    return setup->lines > 1 && quantile_staged_bytes(setup, lines) <= limit ? lines : 1;
}

static void plan_passes(quantile_setup *setup, gimg_plan *plan) {
    const int size = setup->keying.item_size;
    const int64_t room = gimg_min(setup->lines * setup->length * size, MOST_SCRATCH);
    int quantiles = (int)gimg_min(setup->quantile_count, QUANTILE_MOST_TOGETHER);
    while (quantiles > 1 && quantile_search_bytes(size, quantiles) > room)
        quantiles--;
    const int64_t bytes = quantile_search_bytes(size, quantiles);
    setup->quantiles_together = quantiles;
    setup->lines_together = (int)gimg_even_part(setup->lines, gimg_max(room / bytes, 1));
    plan->scratch_bytes = setup->lines_together * bytes;
}

static int plan_for_gpu(quantile_setup *setup, const gimg_target *target, gimg_plan *plan) {
    if (setup->length <= quantile_longest_sorted(setup->keying.item_size) &&
        gimg_takes(target, &algorithms[SORTED], true))
        return SORTED;
    setup->lines_together = count_staged_lines(setup, target);
    const int64_t bytes = quantile_staged_bytes(setup, setup->lines_together);
    if (bytes <= target->shared_bytes &&
        gimg_takes(target, &algorithms[STAGED], bytes <= MUCH_SHARED))
        return STAGED;
    plan_passes(setup, plan);
    return PASSES;
}

// The operation -------------------------------------------------------------------------------

// Pads the empty input with NaN.
static gimg_status plan_empty_lines(const quantile_setup *setup, const gimg_target *target,
                                    gimg_plan *plan) {
    const gimg_item nan = gimg_make_item(setup->out_dtype, NAN, 0);
    const gimg_pad_job job = {setup->out_dtype,
                              {1, {0}},
                              {1, {setup->quantile_count * setup->lines}},
                              .fill = {{nan, nan}}};
    return gimg_pad.plan(&job, target, plan);
}

static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    const gimg_quantile_job *job = any_job;
    const quantile_setup lines = describe_lines(job, strides);
    if (lines.length == 0)
        return plan_empty_lines(&lines, target, plan);
    quantile_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup || !gimg_new_table(plan, job->quantile_count * sizeof *job->quantiles))
        return GIMG_NO_HOST_MEMORY;
    *setup = lines;
    memcpy(plan->table, job->quantiles, plan->table_bytes);
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? choose_for_cpu(setup, target)
                                                              : plan_for_gpu(setup, target, plan)];
    return GIMG_OK;
}

static gimg_status plan_quantiles(const void *job, const gimg_target *target, gimg_plan *plan) {
    return plan_strided(job, NULL, target, plan);
}

// A block reads its lines whole, and finds all of their quantiles.
static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_quantile_job *job = any_job;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        const int out = job->out_axes[axis];
        if (out == GIMG_REDUCED)
            continue;
        part->in->start[axis] = part->out.start[out] = block->start[out];
        job->shape.size[axis] = part->in->shape.size[axis] = part->out.shape.size[out] =
            block->shape.size[out];
    }
}

const gimg_operation gimg_quantile = {.plan = plan_quantiles,
                                      .algorithms = algorithms,
                                      .job_bytes = sizeof(gimg_quantile_job),
                                      .cpu_nanoseconds = cpu_nanoseconds,
                                      .narrow = narrow,
                                      .reads_whole_axes = true,
                                      .plan_strided = plan_strided};
