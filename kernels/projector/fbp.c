// Plans a filtered backprojection as a chain. It filters a batch of slices into a temporary, and
// backprojects that, one batch after another.
#include "common/chain.h"
#include "projector/ramp.h"

#include <stdlib.h>

// For the temporary, unless one bundle of slices needs more.
enum { MOST_FILTERED_BYTES = 256 << 20 };

// The filtered rows cover the columns that some pixel reads. Those may lie beyond the detector,
// where the filter has tails that cancel the other angles' smears. They are followed for two more
// widths, which holds the corners of a half acquisition's image.
static projector_range find_columns(const gimg_projector_job *job, const double *centers,
                                    int64_t slices) {
    double lowest = INFINITY, highest = -INFINITY, least_center = INFINITY, most_center = -INFINITY;
    for (int64_t slice = 0; slice < slices; slice++) {
        least_center = fmin(least_center, centers[slice]);
        most_center = fmax(most_center, centers[slice]);
    }
    for (const gimg_angle *angle = job->theta; angle < job->theta + job->angles; angle++) {
        const projector_map map =
            projector_turn(angle->cosine, angle->sine, job->pivot[0], job->pivot[1], 0).x;
        const double down = map.down * (double)(job->height - 1);
        const double across = map.across * (double)(job->width - 1);
        lowest = fmin(lowest, map.origin + fmin(down, 0) + fmin(across, 0));
        highest = fmax(highest, map.origin + fmax(down, 0) + fmax(across, 0));
    }
    enum { REACH = 3 }; // beyond any tap
    const int64_t first = (int64_t)floor(least_center + lowest) - REACH;
    const int64_t last = (int64_t)ceil(most_center + highest) + REACH;
    const int64_t least = -2 * job->rays, most = 3 * job->rays - 1;
    return (projector_range){gimg_max(least, gimg_min(first, most)),
                             gimg_max(least, gimg_min(last, most)) + 1};
}

static int64_t slices_in_a_batch(const ramp_job *ramp, int64_t slices, const gimg_target *target) {
    const gimg_projector_job *job = &ramp->fbp.backprojection;
    const int size = gimg_item_size(ramp_dtype(job));
    const bool may_be_wide = target->device != GIMG_HOST && size == 4;
    const int64_t bundle =
        may_be_wide ? BACKPROJECT_WIDE_BUNDLE : projector_bundle_slices(job, target);
    const int64_t fitting = MOST_FILTERED_BYTES / (bundle * job->angles * ramp->columns * size);
    return gimg_min(slices,
                    bundle * gimg_even_part(gimg_ceil_div(slices, bundle), gimg_max(fitting, 1)));
}

static gimg_status add_batches(const gimg_fbp_job *job, const double *centers, int64_t slices,
                               const gimg_target *target, gimg_plan *plan) {
    const projector_range columns = find_columns(&job->backprojection, centers, slices);
    ramp_job ramp = {*job, columns.first, columns.end - columns.first};
    gimg_projector_job *const batch = &ramp.fbp.backprojection;
    const int64_t most = slices_in_a_batch(&ramp, slices, target);
    const gimg_link filtered =
        gimg_add_temporary(plan, most * batch->angles * ramp.columns, ramp_dtype(batch));
    const int64_t in_bytes = batch->angles * batch->rays * gimg_item_size(batch->dtype);
    const int64_t out_bytes = batch->height * batch->width * gimg_item_size(batch->out_dtype);
    for (int64_t first = 0; first < slices; first += most) {
        batch->stack = (gimg_shape){1, {gimg_min(most, slices - first)}};
        batch->centers = centers + first;
        batch->center_strides[0] = 1;
        gimg_projector_job back = *batch;
        back.dtype = ramp_dtype(batch);
        back.first_ray = ramp.first_column;
        back.rays = ramp.columns;
        const gimg_link in = {GIMG_INPUT, .skipped = first * in_bytes};
        const gimg_link out = {GIMG_OUTPUT, .skipped = first * out_bytes};
        GIMG_TRY(
            gimg_add_step(plan, target, &projector_ramp, &ramp, (gimg_links){{in}, {filtered}}));
        GIMG_TRY(
            gimg_add_step(plan, target, &gimg_projector, &back, (gimg_links){{filtered}, {out}}));
    }
    return gimg_end_chain(plan, target, 1);
}

static gimg_status plan_fbp(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_fbp_job *job = any_job;
    const gimg_projector_job *back = &job->backprojection;
    if (back->angles == 0 || back->rays == 0)
        return gimg_projector.plan(back, target, plan);
    const int64_t slices = gimg_count(&back->stack);
    double *centers = calloc(slices, sizeof *centers);
    if (!centers)
        return GIMG_NO_HOST_MEMORY;
    for (int64_t slice = 0; slice < slices; slice++)
        centers[slice] = projector_center_of(back, slice);
    const gimg_status status = add_batches(job, centers, slices, target, plan);
    free(centers);
    return status;
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_projector_job *job = &((const gimg_fbp_job *)any_job)->backprojection;
    const double rows = (double)gimg_count(&job->stack) * (double)job->angles;
    const double columns = hypot((double)job->height, (double)job->width);
    return gimg_projector.cpu_nanoseconds(job) +
           rows * columns * (double)job->rays * RAMP_TERM_NANOSECONDS;
}

// It runs only the algorithms of its steps.
static const gimg_algorithm no_algorithms[] = {{NULL, NULL}};

const gimg_operation gimg_fbp = {.plan = plan_fbp,
                                 .algorithms = no_algorithms,
                                 .job_bytes = sizeof(gimg_fbp_job),
                                 .cpu_nanoseconds = cpu_nanoseconds,
                                 .narrow = projector_narrow,
                                 .reads_whole_axes = true,
                                 .slices_together = projector_slices_together};
