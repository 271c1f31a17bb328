// Runs one block of a task, on either target: copies in what the kernels cannot take as it lies,
// runs the plan, and copies out.
#include "common/gpu/runtime.h"
#include "common/items.h"
#include "task/block.h"
#include "task/transfer.h"

enum { ALIGNMENT = 256 };

// Where things lie in the workspace.
typedef struct {
    bool is_copied[GIMG_MAX_ARRAYS];
    size_t copies[GIMG_MAX_ARRAYS], table, scratch, bytes;
    size_t transit; // for a box that the GPU rearranges on its way over the bus
} workspace_map;

static size_t reserve(workspace_map *map, size_t bytes) {
    const size_t offset = map->bytes;
    map->bytes += gimg_round_up((int64_t)bytes, ALIGNMENT);
    return offset;
}

static bool runs_on_device(const gimg_task *task) {
    return task->target.device != GIMG_HOST;
}

// Whether the kernels can use a box of an array where it lies.
static bool is_at_hand(const gimg_task *task, const gimg_array *array, const gimg_box *box) {
    if (runs_on_device(task) != array->is_on_device || gimg_wraps(box, &array->layout.shape))
        return false;
    const gimg_layout slice = gimg_slice(&array->layout, box);
    return gimg_is_clean(&slice);
}

// A filter writes its halo too, and that must not reach the output.
static bool has_halo(const gimg_block *block) {
    return gimg_count(&block->part.out.shape) != gimg_count(&block->box.shape);
}

// The block itself, within a dense buffer of all that its job writes.
static gimg_layout trim_halo(const gimg_task *task, const gimg_block *block, void *written) {
    const gimg_box *around = &block->part.out;
    gimg_box within = block->box;
    for (int axis = 0; axis < within.shape.ndim; axis++)
        within.start[axis] -= around->start[axis];
    const gimg_layout all = gimg_dense_layout(written, gimg_result_of(task)->dtype, &around->shape);
    return gimg_slice(&all, &within);
}

// A box crosses the bus in the order in which the host holds it, as a GPU transposes far faster.
// The GPU also gathers a trimmed block that is several runs.
static bool needs_transit(const gimg_task *task, const gimg_block *block, int index,
                          gimg_order *order) {
    const gimg_array *array = &task->arrays[index];
    if (!runs_on_device(task) || array->is_on_device)
        return false;
    if (gimg_find_memory_order(&array->layout, order))
        return true;
    gimg_layout trimmed = gimg_dense_layout(NULL, array->layout.dtype, &block->part.out.shape);
    trimmed.shape = block->box.shape;
    return index == task->input_count && !gimg_is_clean(&trimmed);
}

// An output must not overwrite an input that the kernels still read. On the host it spares an input
// that they read a copy of too, as Ctrl-C would leave neither the old data nor the new.
static bool endangers_input(const gimg_task *task, const workspace_map *map,
                            const gimg_array *out) {
    for (int input = 0; input < task->input_count; input++)
        if ((!map->is_copied[input] || !out->is_on_device) &&
            gimg_may_overlap(&task->arrays[input].layout, &out->layout))
            return true;
    return task->writes_outputs_last;
}

static workspace_map map_workspace(const gimg_task *task, const gimg_block *block) {
    workspace_map map = {0};
    const int used = task->operation ? task->array_count : task->input_count;
    for (int index = 0; index < used; index++) {
        const gimg_array *array = &task->arrays[index];
        const gimg_box box = gimg_box_of(task, &block->part, index);
        map.is_copied[index] =
            !(is_at_hand(task, array, &box) || (index == 0 && block->reads_strided)) ||
            (index >= task->input_count && (has_halo(block) || endangers_input(task, &map, array)));
        if (map.is_copied[index])
            map.copies[index] =
                reserve(&map, gimg_count(&box.shape) * gimg_item_size(array->layout.dtype));
    }
    map.table = reserve(&map, runs_on_device(task) ? block->plan.table_bytes : 0);
    map.scratch = reserve(&map, block->plan.scratch_bytes);
    size_t transit_bytes = 0;
    for (int index = 0; index < task->array_count; index++) {
        const gimg_box box =
            index == task->input_count ? block->box : gimg_box_of(task, &block->part, index);
        gimg_order order;
        if (needs_transit(task, block, index, &order))
            transit_bytes =
                gimg_max((int64_t)transit_bytes,
                         gimg_count(&box.shape) * gimg_item_size(task->arrays[index].layout.dtype));
    }
    map.transit = reserve(&map, transit_bytes);
    return map;
}

static gimg_status copy_in(const gimg_task *task, const gimg_block *block, int index, void *copy,
                           void *transit, gimg_stream stream) {
    const gimg_layout *in = &task->arrays[index].layout;
    const gimg_box *box = &block->part.in[index];
    gimg_layout buffer = gimg_dense_layout(copy, in->dtype, &box->shape);
    gimg_order order;
    if (gimg_count(&box->shape) == 0)
        return GIMG_OK;
    if (task->arrays[index].is_on_device)
        return gimg_pack(copy, in, stream);
    if (!needs_transit(task, block, index, &order))
        return gimg_transfer(in, box, &buffer, GIMG_FROM_ARRAY, &task->target, stream);
    const gimg_layout stored = gimg_reorder_layout(*in, &order);
    const gimg_box stored_box = gimg_reorder_box(*box, &order);
    const gimg_layout arrived = gimg_dense_layout(transit, in->dtype, &stored_box.shape);
    GIMG_TRY(gimg_transfer(&stored, &stored_box, &arrived, GIMG_FROM_ARRAY, &task->target, stream));
    buffer = gimg_reorder_layout(buffer, &order);
    return gimg_unpack(&buffer, transit, stream);
}

static gimg_status copy_out(const gimg_task *task, const gimg_block *block, int index,
                            void *written, void *transit, gimg_stream stream) {
    gimg_layout out = task->arrays[index].layout;
    if (gimg_count(&out.shape) == 0)
        return GIMG_OK;
    if (task->arrays[index].is_on_device)
        return gimg_is_clean(&out) ? gimg_copy(out.data, written, gimg_layout_bytes(&out), stream)
                                   : gimg_unpack(&out, written, stream);
    const bool is_first = index == task->input_count;
    gimg_box box = is_first ? block->box : gimg_whole(&out.shape);
    gimg_layout result = is_first ? trim_halo(task, block, written)
                                  : gimg_dense_layout(written, out.dtype, &out.shape);
    gimg_order order;
    if (needs_transit(task, block, index, &order)) {
        out = gimg_reorder_layout(out, &order);
        box = gimg_reorder_box(box, &order);
        result = gimg_reorder_layout(result, &order);
        GIMG_TRY(gimg_pack(transit, &result, stream));
        result = gimg_dense_layout(transit, out.dtype, &result.shape);
    }
    return gimg_overwrites_input(task)
               ? gimg_deliver(&out, &box, &result, &task->target, stream)
               : gimg_transfer(&out, &box, &result, GIMG_TO_ARRAY, &task->target, stream);
}

static gimg_status compute(const gimg_task *task, const gimg_plan *plan, const workspace_map *map,
                           char *workspace, void *const clean[], gimg_stream stream) {
    gimg_buffers buffers = {.table = plan->table,
                            .scratch = plan->scratch_bytes ? workspace + map->scratch : NULL,
                            .stream = stream,
                            .threads = task->target.threads,
                            .multiprocessors = task->target.multiprocessors};
    for (int index = 0; index < task->input_count; index++)
        buffers.in[index] = clean[index];
    for (int index = task->input_count; index < task->array_count; index++)
        buffers.out[index - task->input_count] = clean[index];
    if (runs_on_device(task)) {
        void *table = plan->table_bytes ? workspace + map->table : NULL;
        GIMG_TRY(gimg_send(table, plan->table, plan->table_bytes, stream));
        buffers.table = table;
    }
    return gimg_run_plan(plan, &buffers);
}

static gimg_status run_block(const gimg_task *task, const gimg_block *block, char *workspace,
                             gimg_stream stream) {
    // With no workspace nothing is copied, and a small call is spared finding that out again.
    const workspace_map map = workspace ? map_workspace(task, block) : (workspace_map){0};
    void *clean[GIMG_MAX_ARRAYS] = {0}, *transit = workspace ? workspace + map.transit : NULL;
    for (int index = 0; index < task->array_count; index++) {
        const gimg_box box = gimg_box_of(task, &block->part, index);
        if (!map.is_copied[index])
            clean[index] = gimg_slice(&task->arrays[index].layout, &box).data;
        else
            clean[index] = workspace + map.copies[index];
        if (map.is_copied[index] && index < task->input_count)
            GIMG_TRY(copy_in(task, block, index, clean[index], transit, stream));
    }
    if (!task->operation)
        return copy_out(task, block, 1, clean[0], transit, stream);
    GIMG_TRY(compute(task, &block->plan, &map, workspace, clean, stream));
    for (int index = task->input_count; index < task->array_count; index++)
        if (map.is_copied[index])
            GIMG_TRY(copy_out(task, block, index, clean[index], transit, stream));
    return GIMG_OK;
}

// A task and a block as the plan sees them. The block still shares its plan.
typedef struct {
    gimg_task task;
    gimg_block block;
} reordered;

static reordered reorder(const gimg_task *task, const gimg_block *block) {
    reordered seen = {*task, *block};
    for (int index = 0; index < task->array_count; index++)
        seen.task.arrays[index].layout =
            gimg_reorder_layout(task->arrays[index].layout, &block->order);
    for (int input = 0; input < task->input_count; input++)
        seen.block.part.in[input] = gimg_reorder_box(block->part.in[input], &block->order);
    seen.block.part.out = gimg_reorder_box(block->part.out, &block->order);
    seen.block.box = gimg_reorder_box(block->box, &block->order);
    return seen;
}

size_t gimg_workspace_bytes(const gimg_task *task, const gimg_block *block) {
    if (!block->is_reordered)
        return map_workspace(task, block).bytes;
    const reordered seen = reorder(task, block);
    return map_workspace(&seen.task, &seen.block).bytes;
}

gimg_status gimg_run_block(const gimg_task *task, const gimg_block *block, void *workspace,
                           gimg_stream stream) {
    reordered seen;
    if (block->is_reordered) {
        seen = reorder(task, block);
        task = &seen.task;
        block = &seen.block;
    }
    gimg_begin_range(task->operation ? block->plan.algorithm->name : "copy");
    const gimg_status status = run_block(task, block, workspace, stream);
    gimg_end_range();
    return status;
}
