// Plans and narrows the projectors. The table holds the angles, and then the centers. Projection in
// tiles also needs scratch for its partial sums, and goes in batches of rays to keep that small.
#include "common/plan.h"
#include "projector/projector.h"

enum {
    CPU_FORWARD,
    CPU_BACKWARD,
    CPU_BUNDLES,
    GENERAL,
    TILES,
    BACKWARD_SLICES,
    BACKWARD_BUNDLES,
    WIDE_BUNDLES
};
static const gimg_algorithm algorithms[] = {
    [CPU_FORWARD] = {"projector/cpu_forward", project_on_cpu},
    [CPU_BACKWARD] = {"projector/cpu_backward", backproject_on_cpu},
    [CPU_BUNDLES] = {"projector/cpu_bundles", backproject_bundles_on_cpu},
    [GENERAL] = {"projector/general", GIMG_LAUNCHER(projector_general_on_gpu)},
    [TILES] = {"projector/tiles", GIMG_LAUNCHER(project_on_gpu)},
    [BACKWARD_SLICES] = {"projector/backward_slices", GIMG_LAUNCHER(backproject_slices_on_gpu)},
    [BACKWARD_BUNDLES] = {"projector/backward_bundles", GIMG_LAUNCHER(backproject_bundles_on_gpu)},
    [WIDE_BUNDLES] = {"projector/wide_bundles", GIMG_LAUNCHER(backproject_wide_bundles_on_gpu)},
    {NULL, NULL},
};

enum {
    SHORTEST_TILED_RAY = 8,       // on shorter rays, staging costs more than it saves
    LONGEST_TILED_SIDE = 1 << 24, // of the image
    TALLEST_TILE = 128,
    LEAST_CPU_BUNDLE = 3,          // slices, which take about as long alone as a whole bundle
    MOST_TILE_BYTES = 80 << 10,    // holds the tallest tile in float32, and half of it in float64
    MOST_SCRATCH_BYTES = 64 << 20, // for the partial sums of one batch
};
// The time that a slice takes alone, and in a full wide bundle, over that in a full bundle. Both
// are measured for linear backprojection.
static const double LONE_SLICE_COST = 2.2, WIDE_SLICE_COST = 0.95;

// Returns false if the image does not suit tiles, or if one angle's partial sums would not fit in
// the scratch.
static bool plan_tiles(projector_setup *setup, const gimg_target *target, gimg_plan *plan) {
    const gimg_projector_job *job = &setup->job;
    if (!gimg_takes(target, &algorithms[TILES], job->height >= SHORTEST_TILED_RAY) ||
        gimg_min(job->height, job->width) == 0 ||
        gimg_max(job->height, job->width) > LONGEST_TILED_SIDE)
        return false;
    setup->tile_height = (int)gimg_min(TALLEST_TILE, job->height);
    while ((int64_t)project_tile_bytes(setup) > gimg_min(MOST_TILE_BYTES, target->shared_bytes))
        setup->tile_height = (setup->tile_height + 1) / 2;
    setup->tiles_down = gimg_ceil_div(job->height, setup->tile_height);
    setup->tiles_across = gimg_ceil_div(job->width, PROJECT_TILE_WIDTH);
    // A ray crosses at most this many tiles.
    const int64_t planes = setup->tiles_down + setup->tiles_across - 1;
    const int64_t row_bytes = planes * job->rays * (4 << setup->in_double);
    const int64_t rows = MOST_SCRATCH_BYTES / row_bytes;
    if (rows == 0)
        return false;
    setup->planes = (int)planes;
    setup->batch_angles = gimg_even_part(job->angles, rows);
    setup->batch_slices = gimg_min(rows / setup->batch_angles, setup->slices);
    plan->scratch_bytes = gimg_round_up(setup->batch_slices * setup->batch_angles * row_bytes, 16);
    return true;
}

static int64_t backward_tiles_in_a_slice(const projector_setup *setup) {
    return gimg_ceil_div(setup->rows, BACKPROJECT_TILE_SIDE) *
           gimg_ceil_div(setup->columns, BACKPROJECT_TILE_SIDE);
}

// Bundles pay unless many of their slices would be missing, or they would leave the GPU idle.
static bool bundles_pay(const projector_setup *setup, const gimg_target *target) {
    const int64_t full = projector_bundle_slices(&setup->job, target);
    const int64_t bundles = gimg_ceil_div(setup->slices, full);
    // The adjoint spends nearly all its time on weights, which a bundle shares.
    const double lone_cost =
        setup->job.kind == GIMG_PROJECT_ADJOINT ? (double)full : LONE_SLICE_COST;
    return (double)(bundles * full) < (double)setup->slices * lone_cost &&
           bundles * backward_tiles_in_a_slice(setup) >= target->multiprocessors;
}

static bool takes_wide_bundles(const projector_setup *setup, const gimg_target *target) {
    const int64_t bundles = gimg_ceil_div(setup->slices, BACKPROJECT_WIDE_BUNDLE);
    const bool pays =
        (double)(bundles * BACKPROJECT_WIDE_BUNDLE) * WIDE_SLICE_COST <
            (double)gimg_round_up(setup->slices, projector_bundle_slices(&setup->job, target)) &&
        bundles * backward_tiles_in_a_slice(setup) >= 2 * target->multiprocessors;
    return setup->job.kind == GIMG_BACKPROJECT && setup->job.interpolation == GIMG_LINEAR &&
           !setup->in_double && BACKPROJECT_WIDE_BYTES <= target->shared_bytes &&
           gimg_takes(target, &algorithms[WIDE_BUNDLES], pays);
}

static int choose_algorithm(projector_setup *setup, const gimg_target *target, gimg_plan *plan) {
    const gimg_projector_job *job = &setup->job;
    if (target->device == GIMG_HOST && job->kind == GIMG_PROJECT)
        return CPU_FORWARD;
    if (target->device == GIMG_HOST)
        return job->kind != GIMG_COVERAGE && setup->has_one_center &&
                       gimg_takes(target, &algorithms[CPU_BUNDLES],
                                  setup->slices >= LEAST_CPU_BUNDLE)
                   ? CPU_BUNDLES
                   : CPU_BACKWARD;
    if (job->kind == GIMG_PROJECT)
        return plan_tiles(setup, target, plan) ? TILES : GENERAL;
    if (job->kind == GIMG_COVERAGE || job->rays == 0 ||
        setup->slices * backward_tiles_in_a_slice(setup) > INT32_MAX ||
        gimg_takes(target, &algorithms[GENERAL], false))
        return GENERAL;
    if (setup->has_one_center && takes_wide_bundles(setup, target))
        return WIDE_BUNDLES;
    return setup->has_one_center &&
                   gimg_takes(target, &algorithms[BACKWARD_BUNDLES], bundles_pay(setup, target))
               ? BACKWARD_BUNDLES
               : BACKWARD_SLICES;
}

static bool has_one_center(const gimg_projector_job *job) {
    gimg_projector_job varying = *job; // without the axes on which the center is repeated
    for (int axis = 0; axis < job->stack.ndim; axis++)
        if (job->center_strides[axis] == 0)
            varying.stack.size[axis] = 1;
    for (int64_t slice = gimg_count(&varying.stack) - 1; slice > 0; slice--)
        if (projector_center_of(&varying, slice) != job->centers[0])
            return false;
    return true;
}

static gimg_status plan_projector(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_projector_job *job = any_job;
    projector_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup = (projector_setup){
        .job = *job,
        .slices = gimg_count(&job->stack),
        .rows = job->kind == GIMG_PROJECT ? job->angles : job->height,
        .columns = job->kind == GIMG_PROJECT ? job->rays : job->width,
        .has_one_center = has_one_center(job),
        .in_double = projector_needs_double(job),
    };
    setup->job.theta = NULL;
    setup->job.centers = NULL;
    plan->algorithm = &algorithms[choose_algorithm(setup, target, plan)];

    const int64_t count = setup->has_one_center ? 1 : setup->slices;
    gimg_angle *theta = gimg_new_table(plan, job->angles * sizeof *theta + count * sizeof(double));
    if (!theta)
        return GIMG_NO_HOST_MEMORY;
    memcpy(theta, job->theta, job->angles * sizeof *theta);
    double *centers = (double *)(theta + job->angles);
    for (int64_t slice = 0; slice < count; slice++)
        centers[slice] = projector_center_of(job, slice);
    return GIMG_OK;
}

static void take_axis(gimg_box *box, const gimg_box *block, int axis) {
    box->start[axis] = block->start[axis];
    box->shape.size[axis] = block->shape.size[axis];
}

// A job can be narrowed to some slices, and a projection also to some angles. Cutting any other
// axis would not shrink the input, so those stay whole.
void projector_narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_projector_job *job = any_job;
    const int rows = block->shape.ndim - 2;
    for (int axis = 0; axis < rows; axis++) {
        job->stack.size[axis] = block->shape.size[axis];
        job->centers += block->start[axis] * job->center_strides[axis];
        take_axis(&part->in[0], block, axis);
        take_axis(&part->out, block, axis);
    }
    if (job->kind == GIMG_PROJECT) {
        job->theta += block->start[rows];
        job->angles = block->shape.size[rows];
        take_axis(&part->out, block, rows);
    }
    if (part->in[1].shape.ndim > 0)
        part->in[1] = part->out;
}

int projector_slices_together(const void *any_job, const gimg_target *target) {
    const gimg_projector_job *job = any_job;
    if (job->kind == GIMG_PROJECT || job->kind == GIMG_COVERAGE || !has_one_center(job))
        return 1;
    return projector_bundle_slices(job, target);
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_projector_job *job = any_job;
    return (double)gimg_count(&job->stack) * (double)job->height * (double)job->width *
           (double)job->angles * projector_term_nanoseconds(job);
}

const gimg_operation gimg_projector = {.plan = plan_projector,
                                       .algorithms = algorithms,
                                       .job_bytes = sizeof(gimg_projector_job),
                                       .cpu_nanoseconds = cpu_nanoseconds,
                                       .narrow = projector_narrow,
                                       .reads_whole_axes = true,
                                       .slices_together = projector_slices_together};
