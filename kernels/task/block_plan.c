// Plans one block of a task: narrows its job, and adds any changes of dtype around it.
#include "common/chain.h"
#include "common/items.h"
#include "jobs/elementwise.h"
#include "task/block.h"

#include <stdlib.h>
#include <string.h>

gimg_box gimg_box_of(const gimg_task *task, const gimg_part *part, int array) {
    return array < task->input_count    ? part->in[array]
           : array == task->input_count ? part->out
                                        : gimg_whole(&task->arrays[array].layout.shape);
}

bool gimg_overwrites_input(const gimg_task *task) {
    const gimg_array *const outputs = task->arrays + task->input_count;
    bool overlaps = task->writes_outputs_last;
    for (const gimg_array *in = task->arrays; in < outputs; in++)
        for (const gimg_array *out = outputs; out < task->arrays + task->array_count; out++)
            overlaps |= gimg_may_overlap(&in->layout, &out->layout);
    return overlaps;
}

static void take_whole(const gimg_task *task, gimg_part *part) {
    *part = (gimg_part){.out = gimg_whole(&gimg_result_of(task)->shape)};
    for (int input = 0; input < task->input_count; input++)
        part->in[input].shape = task->arrays[input].layout.shape;
}

// Readers of 1-bit images give True as 255, so a bool input is converted even to bool.
static bool is_converted(const gimg_task *task, int array) {
    const gimg_dtype dtype = task->arrays[array].layout.dtype;
    return dtype != task->arrays[array].job_dtype ||
           (dtype == GIMG_BOOL && array < task->input_count);
}

// Plans the job as the main step of a chain that converts its inputs, and then its outputs.
static gimg_status plan_with_conversions(const gimg_task *task, const void *job,
                                         gimg_block *block) {
    gimg_plan *chain = &block->plan;
    gimg_links own = {0}, links[GIMG_MAX_ARRAYS];
    gimg_elementwise_job conversions[GIMG_MAX_ARRAYS] = {0};
    for (int array = 0; array < task->array_count; array++) {
        const gimg_dtype dtype = task->arrays[array].layout.dtype,
                         job_dtype = task->arrays[array].job_dtype;
        const gimg_box box = gimg_box_of(task, &block->part, array);
        const int64_t count = is_converted(task, array) ? gimg_count(&box.shape) : 0;
        const gimg_link temporary = gimg_add_temporary(chain, count, job_dtype);
        if (array < task->input_count) {
            const gimg_link input = {GIMG_INPUT, .at = array};
            conversions[array] = (gimg_elementwise_job){GIMG_COPY, {dtype}, job_dtype, count};
            links[array] = (gimg_links){{input}, {temporary}};
            own.in[input.at] = count ? temporary : input;
        } else {
            const gimg_link output = {GIMG_OUTPUT, .at = array - task->input_count};
            conversions[array] = (gimg_elementwise_job){GIMG_COPY, {job_dtype}, dtype, count};
            links[array] = (gimg_links){{temporary}, {output}};
            own.out[output.at] = count ? temporary : output;
        }
    }
    int main_step = 0;
    for (int array = 0; array < task->array_count; array++) {
        if (array == task->input_count) {
            main_step = chain->step_count;
            GIMG_TRY(gimg_add_step(chain, &task->target, task->operation, job, own));
        }
        if (conversions[array].count > 0)
            GIMG_TRY(gimg_add_step(chain, &task->target, &gimg_elementwise, &conversions[array],
                                   links[array]));
    }
    return gimg_end_chain(chain, &task->target, main_step);
}

static bool converts_any(const gimg_task *task) {
    for (int array = 0; array < task->array_count; array++)
        if (is_converted(task, array))
            return true;
    return false;
}

gimg_status gimg_plan_job(const gimg_task *task, const void *job, gimg_block *block) {
    return converts_any(task) ? plan_with_conversions(task, job, block)
                              : task->operation->plan(job, &task->target, &block->plan);
}

// Offers the operation an input that is cropped, stepped or flipped. A transposed one is better
// copied.
static gimg_status offer_strided(const gimg_task *task, gimg_block *block) {
    const gimg_layout *in = &task->arrays[0].layout;
    gimg_order unused;
    if (!task->operation->plan_strided || task->target.device == GIMG_HOST || gimg_is_clean(in) ||
        !task->arrays[0].is_on_device || !task->arrays[task->input_count].is_on_device ||
        in->swapped || converts_any(task) || gimg_find_memory_order(in, &unused))
        return GIMG_OK;
    const int item_size = gimg_item_size(in->dtype);
    int64_t strides[GIMG_MAX_AXES], misalignment = (int64_t)(uintptr_t)in->data;
    for (int64_t axis = in->shape.ndim - 1, span = item_size; axis >= 0; axis--) {
        // The stride of an axis of one item means nothing, so it gets the simplest.
        const int64_t stride = in->shape.size[axis] > 1 ? in->strides[axis] : span;
        misalignment |= stride;
        strides[axis] = stride / item_size;
        span = stride * in->shape.size[axis];
    }
    if (misalignment % item_size != 0)
        return GIMG_OK;
    GIMG_TRY(task->operation->plan_strided(task->job, strides, &task->target, &block->plan));
    block->reads_strided = block->plan.algorithm != NULL;
    return GIMG_OK;
}

gimg_status gimg_plan_whole(const gimg_task *task, gimg_block *block) {
    take_whole(task, &block->part);
    block->box = block->part.out;
    block->is_reordered = block->reads_strided = false;
    block->plan = (gimg_plan){0};
    if (!task->operation)
        return GIMG_OK;
    GIMG_TRY(offer_strided(task, block));
    return block->reads_strided ? gimg_weigh_copying(task, block)
                                : gimg_plan_in_best_order(task, task->job, block);
}

// Returns a new job.
static void *narrow(const gimg_task *task, const gimg_box *box, bool surveys, gimg_part *part) {
    const gimg_operation *operation = task->operation;
    void *job = malloc(operation->job_bytes);
    if (!job)
        return NULL;
    memcpy(job, task->job, operation->job_bytes);
    if (surveys)
        operation->survey(job, box, &task->arrays[1].layout);
    take_whole(task, part);
    operation->narrow(job, box, part);
    return job;
}

gimg_status gimg_find_part(const gimg_task *task, const gimg_box *box, bool surveys,
                           gimg_part *part) {
    void *job = narrow(task, box, surveys, part);
    const gimg_status status = job ? GIMG_OK : GIMG_NO_HOST_MEMORY;
    free(job);
    return status;
}

gimg_status gimg_plan_block(const gimg_task *task, const gimg_box *box, bool surveys,
                            gimg_block *block) {
    *block = (gimg_block){.box = *box};
    void *job = narrow(task, box, surveys, &block->part);
    const gimg_status status =
        job ? gimg_plan_in_best_order(task, job, block) : GIMG_NO_HOST_MEMORY;
    free(job);
    return status;
}
