// The side of a block is halved again and again, along the axis that adds the least traffic. One
// sample block stands for all until the end, when each is planned to find the largest.
#include "common/items.h"
#include "task/cut.h"
#include "task/workers.h"

#include <stdlib.h>

// Cutting further is cheap while it adds no more traffic than this factor, and free within the
// second.
static const double CHEAP_WASTE = 1.25, FREE_WASTE = 1.05;
enum { SMALL_WORKSPACE = 1 << 20 }; // not worth a look at what the output needs
// Fixed costs, in bytes that take as long to move.
static const double RUN_COST = 256, BLOCK_COST = 1 << 16;

typedef struct {
    const gimg_task *task;
    const gimg_shape *shape;       // of the result
    int64_t sample[GIMG_MAX_AXES]; // a point in the sample block
    bool surveys, is_scattered;
    int slices_together;
} cutter;

typedef struct {
    gimg_shape side;
    double traffic; // of all blocks, in bytes
} grid;

// A box is contiguous up to the densest axis on which it is shorter than its array.
static double traffic_of(const gimg_layout *array, const gimg_box *box) {
    int64_t broken_at = INT64_MAX;
    for (int axis = 0; axis < box->shape.ndim; axis++)
        if (box->shape.size[axis] < array->shape.size[axis])
            broken_at = gimg_min(broken_at, labs(array->strides[axis]));
    double runs = 1;
    for (int axis = 0; axis < box->shape.ndim; axis++)
        runs *= labs(array->strides[axis]) > broken_at ? (double)box->shape.size[axis] : 1;
    return (double)gimg_count(&box->shape) * gimg_item_size(array->dtype) + (runs - 1) * RUN_COST;
}

// It has the full side, even where the grid's own block is a shorter last one.
static gimg_box sample_box(const cutter *cutting, const gimg_shape *side) {
    gimg_box box = gimg_whole(side);
    for (int axis = 0; axis < side->ndim; axis++)
        box.start[axis] = gimg_min(cutting->sample[axis] / side->size[axis] * side->size[axis],
                                   cutting->shape->size[axis] - side->size[axis]);
    return box;
}

static double traffic_of_part(const gimg_task *task, const gimg_part *part) {
    double traffic = 0;
    for (int array = 0; array < task->array_count; array++) {
        const gimg_box box = gimg_box_of(task, part, array);
        traffic += traffic_of(&task->arrays[array].layout, &box);
    }
    return traffic;
}

static gimg_status find_traffic(const cutter *cutting, grid *blocks) {
    const gimg_box box = sample_box(cutting, &blocks->side);
    gimg_part part = {0};
    GIMG_TRY(gimg_find_part(cutting->task, &box, cutting->surveys, &part));
    blocks->traffic = traffic_of_part(cutting->task, &part) * (double)gimg_count(cutting->shape) /
                      (double)gimg_count(&blocks->side);
    return GIMG_OK;
}

// Halving a stack of scattered items spares no input until each is alone. So this goes there at
// once, if that adds less traffic than `best` does, for each halving that it stands for.
static gimg_status try_single_items(const cutter *cutting, const grid *coarse, grid *best) {
    grid single = *coarse;
    single.side.size[0] = 1;
    GIMG_TRY(find_traffic(cutting, &single));
    const double halvings = log2((double)coarse->side.size[0]);
    if (single.traffic < coarse->traffic * pow(best->traffic / coarse->traffic, halvings))
        *best = single;
    return GIMG_OK;
}

// The best grid with one side halved. Its traffic is infinite if no side can be. Only a grid that
// does not fit parts the slices that belong together.
static gimg_status refine(const cutter *cutting, const grid *coarse, bool fits, grid *best) {
    *best = (grid){coarse->side, INFINITY};
    for (int axis = 0; axis < coarse->side.ndim; axis++) {
        const int64_t side = coarse->side.size[axis];
        const int grain = axis == coarse->side.ndim - 3 && (fits || side > cutting->slices_together)
                              ? cutting->slices_together
                              : 1;
        if (side <= grain)
            continue;
        grid fine = *coarse;
        fine.side.size[axis] = gimg_round_up(gimg_ceil_div(side, 2), grain);
        GIMG_TRY(find_traffic(cutting, &fine));
        if (fine.traffic < best->traffic)
            *best = fine;
    }
    const bool is_stuck = !fits && best->traffic > CHEAP_WASTE * coarse->traffic;
    return is_stuck && cutting->is_scattered && coarse->side.size[0] > 2
               ? try_single_items(cutting, coarse, best)
               : GIMG_OK;
}

static gimg_status adopt(const cutter *cutting, const gimg_shape *side, gimg_cut *cut) {
    const gimg_box box = sample_box(cutting, side);
    cut->side = *side;
    cut->blocks = gimg_count_boxes(cutting->shape, side);
    gimg_free_plan(&cut->sample.plan);
    GIMG_TRY(gimg_plan_block(cutting->task, &box, cutting->surveys, &cut->sample));
    cut->workspace_bytes = gimg_workspace_bytes(cutting->task, &cut->sample);
    return GIMG_OK;
}

typedef struct {
    const cutter *cutting;
    const gimg_shape *side;
    struct {
        size_t bytes;
        int64_t index;
    } largest[GIMG_MAX_WORKERS];
} census;

static gimg_status measure_block(void *context, int64_t index, int worker, gimg_stream stream) {
    (void)stream;
    census *found = context;
    const cutter *cutting = found->cutting;
    const gimg_box box = gimg_nth_box(cutting->shape, found->side, index);
    gimg_block block;
    const gimg_status status = gimg_plan_block(cutting->task, &box, cutting->surveys, &block);
    const size_t bytes = status == GIMG_OK ? gimg_workspace_bytes(cutting->task, &block) : 0;
    if (bytes > found->largest[worker].bytes) {
        found->largest[worker].bytes = bytes;
        found->largest[worker].index = index;
    }
    gimg_free_plan(&block.plan);
    return status;
}

// Makes the block that needs most memory the sample.
static gimg_status find_largest(cutter *cutting, gimg_cut *cut) {
    census found = {.cutting = cutting, .side = &cut->side};
    // Most plans take a microsecond, but a large window's takes long.
    const bool is_slow = cut->blocks > 4096 || cut->sample.plan.table_bytes > 4096 || cut->surveys;
    const gimg_target host = {.device = GIMG_HOST,
                              .threads = is_slow ? cutting->task->target.threads : 1};
    GIMG_TRY(
        gimg_run_workers(&(gimg_worker_loop){measure_block, &found, cut->blocks}, &host, NULL));
    int worst = 0;
    for (int worker = 1; worker < GIMG_MAX_WORKERS; worker++)
        worst = found.largest[worker].bytes > found.largest[worst].bytes ? worker : worst;
    const gimg_box box = gimg_nth_box(cutting->shape, &cut->side, found.largest[worst].index);
    memcpy(cutting->sample, box.start, sizeof box.start);
    cut->workspace_bytes = found.largest[worst].bytes;
    return GIMG_OK;
}

// On the CPU, cuts bound the temporaries. On a GPU, the blocks in flight hide one another's
// transfers: the workers do best with a few each, of a size that repays some calls to the driver.
static size_t wanted_workspace(const gimg_task *task, size_t whole, size_t limit) {
    enum { ON_HOST = 256 << 20, LEAST = 3 << 20, MOST = 12 << 20, BLOCKS = 24 };
    if (task->target.device == GIMG_HOST)
        return ON_HOST;
    const size_t wanted = gimg_min(gimg_max((int64_t)whole / BLOCKS, LEAST), MOST);
    // Under a tight limit, some should still fit at once.
    return limit / 6 < wanted ? limit / 6 : wanted;
}

// Quick work on the CPU mostly waits for its temporaries, unless they stay in the cores' caches.
// Blocks of whole lines have no halo, so they cost no more work and change no result.
static size_t cached_workspace(const gimg_task *task, size_t whole) {
    enum { OF_A_CORE = 2 << 20 };
    static const double QUICK = 0.5; // nanoseconds for each byte of the workspace
    const bool is_quick = task->target.device == GIMG_HOST && whole > OF_A_CORE &&
                          task->operation->reads_whole_axes &&
                          task->operation->cpu_nanoseconds(task->job) < QUICK * (double)whole;
    return is_quick ? (size_t)OF_A_CORE * task->target.threads : SIZE_MAX;
}

// A survey is a pass over the second input on the CPU. It is worth that if it may spare far more
// of the first, or if the task does not fit without it.
static bool should_survey(const gimg_task *task, bool fits) {
    return task->operation->survey && task->input_count > 1 &&
           (!fits || gimg_layout_bytes(&task->arrays[0].layout) >
                         4 * gimg_layout_bytes(&task->arrays[1].layout));
}

// A small output may need little of a large input: one box of it, or a box for each of a few
// scattered items. Halving finds neither, as the first is no cut and the second pays only at last.
static gimg_status take_little_input(const cutter *cutting, grid *current, gimg_cut *cut) {
    grid narrowed = {*cutting->shape, 0}, items = narrowed;
    for (int axis = 0; axis < items.side.ndim; axis++)
        items.side.size[axis] = 1;
    const double cost_of_items = (double)gimg_count(cutting->shape) * BLOCK_COST;
    GIMG_TRY(find_traffic(cutting, &narrowed));
    if (2 * cost_of_items < narrowed.traffic) {
        GIMG_TRY(find_traffic(cutting, &items));
        narrowed = 2 * (items.traffic + cost_of_items) < narrowed.traffic ? items : narrowed;
    }
    if (2 * narrowed.traffic > current->traffic && gimg_count(cutting->shape) > 1)
        return GIMG_OK;
    *current = narrowed;
    return adopt(cutting, &current->side, cut);
}

gimg_status gimg_choose_cut(const gimg_task *task, size_t limit, int steps, gimg_cut *cut) {
    const gimg_shape *shape = &gimg_result_of(task)->shape;
    *cut = (gimg_cut){.side = *shape, .blocks = 1};
    GIMG_TRY(gimg_plan_whole(task, &cut->sample));
    cut->workspace_bytes = gimg_workspace_bytes(task, &cut->sample);
    const bool fits = cut->workspace_bytes <= limit;
    if (!task->operation->narrow)
        return fits ? GIMG_OK : GIMG_OVER_LIMIT;
    const bool is_large = !fits || cut->workspace_bytes > SMALL_WORKSPACE;
    cut->surveys = is_large && should_survey(task, fits);
    cutter cutting = {task, shape, .surveys = cut->surveys, .slices_together = 1};
    if (task->operation->slices_together)
        cutting.slices_together = task->operation->slices_together(task->job, &task->target);
    cutting.is_scattered =
        task->operation->is_scattered && task->operation->is_scattered(task->job);
    for (int axis = 0; axis < shape->ndim; axis++)
        cutting.sample[axis] = shape->size[axis] / 2;

    const size_t wanted = wanted_workspace(task, cut->workspace_bytes, limit),
                 cached = cached_workspace(task, cut->workspace_bytes);
    grid current = {*shape, traffic_of_part(task, &cut->sample.part)}, next;
    if (is_large)
        GIMG_TRY(take_little_input(&cutting, &current, cut));
    const double whole = current.traffic;
    for (double needed = whole;; current = next) {
        const double waste = cut->workspace_bytes > wanted || cut->blocks < steps ? CHEAP_WASTE
                             : cut->workspace_bytes > cached                      ? FREE_WASTE
                                                                                  : 0;
        if (waste == 0 && cut->workspace_bytes <= limit && cut->blocks == 1)
            return GIMG_OK;
        GIMG_TRY(gimg_checkpoint());
        GIMG_TRY(refine(&cutting, &current, cut->workspace_bytes <= limit, &next));
        if (cut->workspace_bytes <= limit && next.traffic > waste * needed) {
            GIMG_TRY(cut->blocks > 1 ? find_largest(&cutting, cut) : GIMG_OK);
            if (cut->workspace_bytes <= limit)
                return GIMG_OK;
            GIMG_TRY(refine(&cutting, &current, cut->workspace_bytes <= limit, &next));
        }
        if (cut->workspace_bytes > limit) {
            // Past this, the call would all but never end.
            if (next.traffic + 2 * (double)cut->blocks * BLOCK_COST > 100 * whole + 1e10)
                return GIMG_OVER_LIMIT;
            needed = next.traffic;
        }
        GIMG_TRY(adopt(&cutting, &next.side, cut));
    }
}
