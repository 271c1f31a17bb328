// Chooses the order of a block's axes.
//
// Kernels are fastest when the window lies on the last axes and rows are long. Arrays often come
// otherwise: with colours or time last, in Fortran order, or thin. A transposing copy costs no more
// than a plain one, so this plans the job in a few orders, and adds the copies that each needs.
#include "common/items.h"
#include "task/block.h"

#include <stdlib.h>

const gimg_algorithm gimg_reordering = {"task/reordering", NULL};

// Nanoseconds, on a large GPU. Only their ratios matter on the CPU, whose plans state no time.
static const double BYTE_COPIED = 0.0007, BYTE_TRANSPOSED = 0.0008, LAUNCH = 3000;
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

// Of a planned block, with the copies of its arrays. A transfer over the bus is the same in any
// order. Where the order shows in the rounding, the arrays' own layouts must have no say.
static double nanoseconds_of(const gimg_task *task, const gimg_block *block) {
    double total = block->plan.nanoseconds;
    for (int index = 0; index < task->array_count; index++) {
        const gimg_array *array = &task->arrays[index];
        const gimg_box box = gimg_box_of(task, &block->part, index);
        gimg_layout part = array->layout;
        gimg_order unused;
        part.shape = box.shape;
        if (task->operation->sums_in_order)
            part = gimg_dense_layout(NULL, part.dtype, &box.shape);
        part = block->is_reordered ? gimg_reorder_layout(part, &block->order) : part;
        const bool crosses_bus = array->is_on_device != (task->target.device != GIMG_HOST);
        if (gimg_find_memory_order(&part, &unused))
            total += LAUNCH + BYTE_TRANSPOSED * (double)gimg_layout_bytes(&part);
        else if (!crosses_bus && !gimg_is_clean(&part))
            total += LAUNCH + BYTE_COPIED * (double)gimg_layout_bytes(&part);
    }
    return total;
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

static gimg_status try_order(const gimg_task *task, const void *job, const gimg_order *order,
                             double *least, gimg_block *best) {
    gimg_block trial = {best->box, best->part, .is_reordered = true, .order = *order};
    const gimg_status status = plan_reordered(task, job, &trial);
    const double nanoseconds = status == GIMG_OK ? nanoseconds_of(task, &trial) : INFINITY;
    if (nanoseconds < *least) {
        *least = nanoseconds;
        gimg_free_plan(&best->plan);
        *best = trial;
    } else {
        gimg_free_plan(&trial.plan);
    }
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
    double least = list.count > 0 ? nanoseconds_of(task, block) : 0;
    for (int i = 0; i < list.count && least > LAUNCH; i++)
        GIMG_TRY(try_order(task, job, &list.orders[i], &least, block));
    return GIMG_OK;
}
