// Plans a separable filter in boxes, for the rare arrays whose passes cannot keep to one array of
// scratch: those whose first axis is too short to cut into sections.
//
// The boxes are cut from a longer axis, and so are not runs of the array. Each is copied out with
// its halo, filtered, trimmed, and copied into the output.
#include "common/chain.h"
#include "gimg_runtime.h"
#include "jobs/pad.h"
#include "linear/separable.h"

// Copies dense rows to ones that are `pitch` items apart.
typedef struct {
    gimg_dtype dtype;
    int64_t rows, width, pitch;
} spreading;

static gimg_status spread_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const spreading *job = setup;
    const int size = gimg_item_size(job->dtype);
    for (int64_t row = 0; row < job->rows; row++)
        memcpy((char *)buffers->out[0] + row * job->pitch * size,
               (const char *)buffers->in[0] + row * job->width * size, job->width * size);
    return GIMG_OK;
}

static gimg_status spread_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const spreading *job = setup;
    const int size = gimg_item_size(job->dtype);
    const gimg_layout rows = {buffers->out[0],
                              job->dtype,
                              {2, {job->rows, job->width}},
                              .strides = {job->pitch * size, size}};
    return gimg_unpack(&rows, buffers->in[0], buffers->stream);
}

static gimg_status plan_spreading(const void *job, const gimg_target *target, gimg_plan *plan) {
    static const gimg_algorithm ON_CPU = {"linear/cpu_spreading", spread_on_cpu},
                                ON_GPU = {"linear/spreading", spread_on_gpu};
    if (!gimg_new_setup(plan, sizeof(spreading)))
        return GIMG_NO_HOST_MEMORY;
    memcpy(plan->setup, job, sizeof(spreading));
    plan->algorithm = target->device == GIMG_HOST ? &ON_CPU : &ON_GPU;
    return GIMG_OK;
}

typedef struct {
    const gimg_separable_job *job;
    const gimg_operation *in_passes;
    const gimg_target *target;
    int axis;
    int64_t halo;
    gimg_link cropped, filtered;
} boxing;

static gimg_status add_box(const boxing *boxes, int64_t start, int64_t side, gimg_plan *plan) {
    static const gimg_operation SPREADING = {.plan = plan_spreading};
    const gimg_linear_filter *whole = &boxes->job->filter;
    const int axis = boxes->axis;
    gimg_box box = {.shape = whole->shape};
    box.start[axis] = start;
    box.shape.size[axis] = side;
    gimg_separable_job job = *boxes->job;
    gimg_part part;
    gimg_separable.narrow(&job, &box, &part);

    gimg_pad_job crop = {whole->dtype, whole->shape, part.out.shape, .border = GIMG_BORDER_WRAP},
                 trim = {whole->out_dtype, part.out.shape, box.shape, .border = GIMG_BORDER_WRAP};
    crop.before[axis] = -part.out.start[axis];
    trim.before[axis] = part.out.start[axis] - start;
    int64_t inner = 1;
    for (int later = axis + 1; later < whole->shape.ndim; later++)
        inner *= whole->shape.size[later];
    const spreading spread = {whole->out_dtype, gimg_count(&box.shape) / (side * inner),
                              side * inner, whole->shape.size[axis] * inner};
    const gimg_link input = {.kind = GIMG_INPUT},
                    output = {GIMG_OUTPUT, 0, start * inner * gimg_item_size(whole->out_dtype)};
    const gimg_target *target = boxes->target;
    const gimg_link cropped = boxes->cropped, filtered = boxes->filtered;
    GIMG_TRY(gimg_add_step(plan, target, &gimg_pad, &crop, (gimg_links){{input}, {cropped}}));
    GIMG_TRY(
        gimg_add_step(plan, target, boxes->in_passes, &job, (gimg_links){{cropped}, {filtered}}));
    GIMG_TRY(gimg_add_step(plan, target, &gimg_pad, &trim, (gimg_links){{filtered}, {cropped}}));
    return gimg_add_step(plan, target, &SPREADING, &spread, (gimg_links){{cropped}, {output}});
}

static gimg_status add_boxes(boxing *boxes, int64_t side, gimg_plan *plan) {
    enum { FILTERING_STEP = 1 };
    const gimg_linear_filter *whole = &boxes->job->filter;
    const int64_t size = whole->shape.size[boxes->axis],
                  items = gimg_count(&whole->shape) / size * gimg_min(side + 2 * boxes->halo, size);
    const bool widens = gimg_item_size(whole->out_dtype) > gimg_item_size(whole->dtype);
    boxes->cropped = gimg_add_temporary(plan, items, widens ? whole->out_dtype : whole->dtype);
    boxes->filtered = gimg_add_temporary(plan, items, whole->out_dtype);
    for (int64_t start = 0; start < size; start += side)
        GIMG_TRY(add_box(boxes, start, gimg_min(side, size - start), plan));
    return gimg_end_chain(plan, boxes->target, FILTERING_STEP);
}

gimg_status linear_replan_in_boxes(const gimg_separable_job *job, const gimg_operation *in_passes,
                                   size_t most_scratch, const gimg_target *target,
                                   gimg_plan *plan) {
    const int64_t *sizes = job->filter.shape.size;
    const gimg_reach reach = gimg_separable.reach(job);
    int axis = 0;
    for (int other = 1; other < job->filter.shape.ndim; other++)
        if (sizes[other] / (reach.depth[other] + 1) > sizes[axis] / (reach.depth[axis] + 1))
            axis = other;
    boxing boxes = {job, in_passes, target, axis, .halo = reach.depth[axis]};
    // Boxes that were nearly all halo would multiply the work.
    for (int64_t side = sizes[axis] / 4;
         2 * side > boxes.halo && plan->scratch_bytes > most_scratch; side /= 2) {
        gimg_plan trial = {0};
        const gimg_status status = add_boxes(&boxes, side, &trial);
        const bool is_better = status == GIMG_OK && trial.scratch_bytes < plan->scratch_bytes;
        gimg_free_plan(is_better ? plan : &trial);
        if (is_better)
            *plan = trial;
        GIMG_TRY(status);
    }
    return GIMG_OK;
}
