// Plans a distance transform: orders the axes, sizes the GPU's tiles, and lays out the scratch.
#include "common/plan.h"
#include "distance/distance.h"
#include "distance/scans.h"

enum { CPU, CPU_SCANS, TILES, LEVELS, WAVES };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"distance/cpu", distance_on_cpu},
    [CPU_SCANS] = {"distance/cpu_scans", distance_scan_on_cpu},
    [TILES] = {"distance/tiles", GIMG_LAUNCHER(distance_on_gpu)},
    [LEVELS] = {"distance/levels", GIMG_LAUNCHER(distance_on_gpu)},
    [WAVES] = {"distance/waves", GIMG_LAUNCHER(distance_scan_in_waves)},
    {NULL, NULL},
};

enum {
    LONG_AXIS = 1 << 14,    // a longer one goes first, as counting steps suits any length
    TILE_BYTES = 55 * 1024, // four fit a multiprocessor of an H100
    MOST_TILE_SHIFT = 8,    // a thread block has a thread for each line
    COLUMN_TILE_SHIFT = 3,  // fewer columns would waste most of each access
};

static distance_axis describe_axis(const gimg_distance_job *job, int index) {
    int64_t inner = 1;
    for (int axis = index + 1; axis < job->shape.ndim; axis++)
        inner *= job->shape.size[axis];
    const int64_t length = job->shape.size[index];
    return (distance_axis){index, length, gimg_count(&job->shape) / length,
                           gimg_make_divider(inner), .spacing = job->spacing[index]};
}

// The last pass has the last word on a tie, so indices fix the order. An axis of one pixel needs no
// pass.
static void order_axes(const gimg_distance_job *job, distance_setup *setup) {
    distance_axis axes[GIMG_MAX_AXES] = {
        {.length = 1, .lines = 1, .by_inner = gimg_make_divider(1), .spacing = 1}};
    int count = 0, longest = 0;
    for (int i = 0; i < job->shape.ndim; i++) {
        const int index = setup->is_mirrored ? job->shape.ndim - 1 - i : i;
        if (job->shape.size[index] == 1)
            continue;
        axes[count] = describe_axis(job, index);
        longest = axes[count].length > axes[longest].length ? count : longest;
        count++;
    }
    const int first = !job->has_indices && axes[longest].length > LONG_AXIS ? longest : 0;
    setup->first = axes[first];
    for (int i = 0; i < count; i++)
        if (i != first)
            setup->passes[setup->pass_count++] = axes[i];
}

static distance_kind choose_kind(const gimg_distance_job *job) {
    if (job->metric != GIMG_EUCLIDEAN)
        return job->metric == GIMG_TAXICAB ? DISTANCE_TAXICAB : DISTANCE_CHESSBOARD;
    double greatest = 0;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        if (job->spacing[axis] != 1)
            return DISTANCE_REAL_SQUARES;
        greatest += pow((double)job->shape.size[axis] + DISTANCE_OVERRUN, 2);
    }
    return greatest < DISTANCE_FAR ? DISTANCE_SQUARES : DISTANCE_REAL_SQUARES;
}

// A tile's line has a quad of padding at each end. Odd pitches spread the lines over the banks.
static bool fit_tile(distance_axis *axis, int value_size, const gimg_target *target) {
    const int64_t quads = gimg_ceil_div(axis->length, DISTANCE_QUAD);
    const int64_t quad_pitch = (quads + 2) | 1, choice_pitch = DISTANCE_QUAD * quads + 2;
    const int64_t line_bytes =
        quad_pitch * DISTANCE_QUAD * value_size + choice_pitch * (int64_t)sizeof(uint16_t);
    if (line_bytes > target->shared_bytes || axis->length > UINT16_MAX ||
        gimg_takes(target, &algorithms[LEVELS], false))
        return false;
    const int least_shift = axis->by_inner.divisor > 1 ? COLUMN_TILE_SHIFT : 0;
    int shift = 0;
    while (shift < MOST_TILE_SHIFT && 1 << shift < axis->lines &&
           line_bytes << (shift + 1) <= (shift < least_shift ? target->shared_bytes : TILE_BYTES))
        shift++;
    axis->tile_shift = shift;
    axis->tile_bytes = (int)(line_bytes << shift);
    axis->quad_pitch = (int)quad_pitch;
    axis->choice_pitch = (int)choice_pitch;
    axis->by_quads = gimg_make_divider(quads);
    return true;
}

static int64_t count_bitmap_words(const distance_axis *axis) {
    int64_t words = 0, level = axis->length;
    do
        words += level = gimg_ceil_div(level, DISTANCE_WORD);
    while (level > 1);
    return words * axis->lines;
}

static gimg_status plan_passes(const gimg_distance_job *job, const gimg_target *target,
                               gimg_plan *plan) {
    distance_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    const int64_t count = gimg_count(&job->shape);
    *setup = (distance_setup){
        job->shape,       count,
        choose_kind(job), job->has_distances,
        job->has_indices, .is_mirrored = job->has_indices && job->ties == GIMG_LAST_IN_C_ORDER};
    order_axes(job, setup);
    const int64_t length = setup->first.length;
    setup->step_size = length <= UINT16_MAX ? 2 : length <= UINT32_MAX ? 4 : 8;

    const bool on_gpu = target->device != GIMG_HOST;
    const int passes = setup->pass_count, value_size = setup->kind == DISTANCE_REAL_SQUARES ? 8 : 4;
    bool fits = true;
    for (int number = 0; on_gpu && number < passes; number++)
        fits &= fit_tile(&setup->passes[number], value_size, target);
    plan->algorithm = &algorithms[!on_gpu ? CPU : fits ? TILES : LEVELS];

    gimg_reserve_scratch(plan, count * setup->step_size);
    // The bitmaps are done with before the first pass starts.
    setup->bitmaps = plan->scratch_bytes;
    setup->values[0] =
        gimg_reserve_scratch(plan, passes > 2 && !job->has_distances ? count * value_size : 0);
    setup->values[1] = gimg_reserve_scratch(plan, passes > 1 ? count * value_size : 0);
    setup->choices = gimg_reserve_scratch(plan, count * 4 * (job->has_indices ? passes : !fits));
    const int64_t bitmap_bytes = on_gpu ? 4 * count_bitmap_words(&setup->first) : 0;
    plan->scratch_bytes =
        gimg_max((int64_t)plan->scratch_bytes, (int64_t)setup->bitmaps + bitmap_bytes);
    return GIMG_OK;
}

// On one axis, the scans break ties as the passes do.
static bool needs_scans(const gimg_distance_job *job) {
    return job->structure ||
           (job->has_indices && job->ties == GIMG_AS_SCANNED && job->shape.ndim > 1);
}

static gimg_status plan_distance(const void *job, const gimg_target *target, gimg_plan *plan) {
    if (!needs_scans(job))
        return plan_passes(job, target, plan);
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? CPU_SCANS : WAVES];
    return distance_plan_scans(job, plan);
}

// The scans gain little from a GPU, so they claim to be as quick as a copy.
static double cpu_nanoseconds(const void *any_job) {
    const gimg_distance_job *job = any_job;
    const double for_each_axis = needs_scans(job) ? 0.1 : job->has_indices ? 8 : 2;
    return for_each_axis * job->shape.ndim * (double)gimg_count(&job->shape);
}

const gimg_operation gimg_distance = {.plan = plan_distance,
                                      .algorithms = algorithms,
                                      .job_bytes = sizeof(gimg_distance_job),
                                      .cpu_nanoseconds = cpu_nanoseconds};
