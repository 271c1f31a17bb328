// Chooses the order of a block's axes, and whether to copy a strided input.
//
// Kernels are fastest when the window lies on the last axes and rows are long. Arrays often come
// otherwise: with colours or time last, in Fortran order, or thin. A transposing copy costs no more
// than a plain one, so this plans the job in a few orders, and adds the copies that each needs.
#include "common/items.h"
#include "common/plan.h"
#include "task/block.h"

#include <stdlib.h>

const gimg_algorithm gimg_reordering = {"task/reordering", NULL};

// Nanoseconds, on a large GPU. Only their ratios matter on the CPU, whose plans state no time.
static const double BYTE_COPIED = 0.0007, BYTE_TRANSPOSED = 0.0008;
static const double NARROWEST_ITEM = 1.4; // bytes: a narrower one takes as long to copy
enum { LONG_ROW = 64, SMALL_PATCH = 24 }; // items: enough to fill a tile, and far too few
enum { MOST_ORDERS = 4 };

typedef struct {
    int count;
    gimg_order orders[MOST_ORDERS];
} order_list;

static void add_order(order_list *list, const gimg_order *order, int ndim) {
    bool is_new = false;
    for (int axis = 0; axis < ndim; axis++)
        is_new |= order->from[axis] != axis;
    for (int i = 0; i < list->count; i++)
        is_new &= memcmp(&list->orders[i], order, ndim * sizeof *order->from) != 0;
    if (is_new)
        list->orders[list->count++] = *order;
}

// The input's own order; then with the axes that the window spans last. If rows are still short,
// also with the longest of those as the rows, and for small patches with their count as the rows.
static order_list list_orders(const gimg_task *task, const void *job, const gimg_shape *shape) {
    const int ndim = shape->ndim;
    order_list list = {0};
    gimg_order stored, windowed;
    const bool sums_in_order = task->operation->sums_in_order;
    gimg_find_memory_order(&task->arrays[0].layout, &stored);
    for (int axis = 0; sums_in_order && axis < ndim; axis++)
        stored.from[axis] = axis;
    add_order(&list, &stored, ndim);
    if (ndim < 2 || (task->target.device == GIMG_HOST && task->target.forced != &gimg_reordering))
        return list; // the CPU stages tiles on any axes

    const gimg_reach reach = task->operation->reach(job);
    int placed = 0, longest = -1, unspanned = 0;
    for (int spanned = 0; spanned < 2; spanned++) {
        for (const int *axis = stored.from; axis < stored.from + ndim; axis++) {
            if ((reach.depth[*axis] > 0) != spanned)
                continue;
            if (spanned &&
                (longest < 0 || shape->size[*axis] >= shape->size[windowed.from[longest]]))
                longest = placed;
            windowed.from[placed++] = *axis;
            unspanned += !spanned;
        }
    }
    add_order(&list, &windowed, ndim);
    if (longest >= 0 && shape->size[windowed.from[longest]] < SMALL_PATCH) {
        gimg_order patches;
        for (int axis = 0; axis < ndim; axis++)
            patches.from[axis] = windowed.from[(axis + unspanned) % ndim];
        add_order(&list, &patches, ndim);
    }
    if (longest >= 0 && !sums_in_order && shape->size[windowed.from[ndim - 1]] < LONG_ROW) {
        const int rows = windowed.from[longest];
        memmove(&windowed.from[longest], &windowed.from[longest + 1],
                (ndim - 1 - longest) * sizeof rows);
        windowed.from[ndim - 1] = rows;
        add_order(&list, &windowed, ndim);
    }
    return list;
}

static double bytes_to_copy(const gimg_layout *layout) {
    return (double)gimg_count(&layout->shape) * fmax(gimg_item_size(layout->dtype), NARROWEST_ITEM);
}

// Of a planned block, with the copies of its arrays, as they lie or as if they were dense. A
// transfer over the bus is the same in any order.
static double nanoseconds_of(const gimg_task *task, const gimg_block *block, bool as_if_dense) {
    double total = block->plan.nanoseconds;
    for (int index = block->reads_strided; index < task->array_count; index++) {
        const gimg_array *array = &task->arrays[index];
        const gimg_box box = gimg_box_of(task, &block->part, index);
        gimg_layout part =
            as_if_dense ? gimg_dense_layout(NULL, array->layout.dtype, &box.shape) : array->layout;
        gimg_order unused;
        part.shape = box.shape;
        part = block->is_reordered ? gimg_reorder_layout(part, &block->order) : part;
        const bool crosses_bus = array->is_on_device != (task->target.device != GIMG_HOST);
        if (gimg_find_memory_order(&part, &unused))
            total += GIMG_LAUNCH_NANOSECONDS + BYTE_TRANSPOSED * bytes_to_copy(&part);
        else if (!crosses_bus && !gimg_is_clean(&part))
            total += GIMG_LAUNCH_NANOSECONDS + BYTE_COPIED * bytes_to_copy(&part);
    }
    return total;
}

// Of any filter on a GPU, which at least reads and writes its block.
static double least_nanoseconds(const gimg_task *task, const gimg_block *block) {
    return task->target.device == GIMG_HOST
               ? 0
               : BYTE_COPIED * (double)gimg_count(&block->part.out.shape) *
                     gimg_item_size(task->arrays[0].layout.dtype);
}

// Takes over the trial, whether or not its planning succeeded, and keeps the faster block.
static gimg_status keep_faster(const gimg_task *task, gimg_status status, gimg_block *trial,
                               bool as_if_dense, gimg_block *best) {
    if (status == GIMG_OK &&
        nanoseconds_of(task, trial, as_if_dense) < nanoseconds_of(task, best, as_if_dense)) {
        gimg_free_plan(&best->plan);
        *best = *trial;
    } else {
        gimg_free_plan(&trial->plan);
    }
    return status;
}

static gimg_status plan_reordered(const gimg_task *task, const void *job, gimg_block *block) {
    void *copy = malloc(task->operation->job_bytes), *tables[GIMG_MAX_TABLES] = {0};
    if (!copy)
        return GIMG_NO_HOST_MEMORY;
    memcpy(copy, job, task->operation->job_bytes);
    gimg_status status = task->operation->reorder(copy, &block->order, tables);
    if (status == GIMG_OK)
        status = gimg_plan_job(task, copy, block);
    for (int table = 0; table < GIMG_MAX_TABLES; table++)
        free(tables[table]);
    free(copy);
    return status;
}

gimg_status gimg_plan_in_best_order(const gimg_task *task, const void *job, gimg_block *block) {
    if (!task->operation->reorder || task->keeps_order)
        return gimg_plan_job(task, job, block);
    const order_list list = list_orders(task, job, &block->part.out.shape);
    if (task->target.forced == &gimg_reordering) {
        gimg_task unforced = *task;
        unforced.target.forced = NULL;
        block->is_reordered = list.count > 0;
        block->order = list.orders[gimg_max(list.count - 1, 0)];
        return (block->is_reordered ? plan_reordered : gimg_plan_job)(&unforced, job, block);
    }
    GIMG_TRY(gimg_plan_job(task, job, block));
    // Where the order shows in the rounding, the arrays' own layouts must have no say.
    const bool as_if_dense = task->operation->sums_in_order;
    for (const gimg_order *order = list.orders; order < list.orders + list.count; order++) {
        gimg_block trial = {block->box, block->part, .is_reordered = true, .order = *order};
        // To plan takes microseconds, so it is left out where the copies alone are too slow.
        if (nanoseconds_of(task, &trial, as_if_dense) + least_nanoseconds(task, block) <
            nanoseconds_of(task, block, as_if_dense))
            GIMG_TRY(
                keep_faster(task, plan_reordered(task, job, &trial), &trial, as_if_dense, block));
    }
    return GIMG_OK;
}

gimg_status gimg_weigh_copying(const gimg_task *task, gimg_block *block) {
    if (!task->operation->reorder || task->target.forced ||
        block->plan.nanoseconds < GIMG_LAUNCH_NANOSECONDS + 2 * least_nanoseconds(task, block))
        return GIMG_OK;
    gimg_block trial = {block->box, .part = block->part};
    return keep_faster(task, gimg_plan_in_best_order(task, task->job, &trial), &trial, false,
                       block);
}
