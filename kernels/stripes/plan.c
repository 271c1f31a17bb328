// Plans and narrows stripe removal. The sorted lines go in the output, which is free until the last
// step. So the scratch holds only their medians and the order.
#include "common/chain.h"
#include "common/reach.h"
#include "jobs/median.h"
#include "stripes/stripes.h"

enum { CPU, RUNS, MERGES };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"stripes/cpu", stripes_sort_on_cpu},
    [RUNS] = {"stripes/runs", GIMG_LAUNCHER(stripes_sort_on_gpu)},
    [MERGES] = {"stripes/merges", GIMG_LAUNCHER(stripes_sort_on_gpu)},
    {NULL, NULL},
};
static const gimg_algorithm restore_on_cpu = {"stripes/cpu_restore", stripes_restore_on_cpu},
                            restore_on_gpu = {"stripes/restore",
                                              GIMG_LAUNCHER(stripes_restore_on_gpu)};

enum {
    MOST_TILE_BYTES = 74 << 10, // three fit a large multiprocessor, each with 8 x 2,300 floats
    MOST_TILE_LINES = 32,
    BANKS = 32,
};

static void choose_sorter(stripes_setup *setup, const gimg_target *target) {
#define CAPACITY(threads, items) (threads) * (items),
    static const int capacities[] = {STRIPES_SORTERS(CAPACITY)};
#undef CAPACITY
    const int largest =
        gimg_takes(target, &algorithms[MERGES], false) ? 0 : sizeof capacities / sizeof(int) - 1;
    while (gimg_ceil_div(setup->angles, INT64_C(1) << setup->merges) > capacities[largest])
        setup->merges++;
    setup->run = (int)gimg_ceil_div(setup->angles, INT64_C(1) << setup->merges);
    while (capacities[setup->sorter] < setup->run)
        setup->sorter++;
    setup->by_runs = gimg_make_divider(gimg_ceil_div(setup->angles, setup->run));
}

// The pitch spreads the items that a warp reads, a few from each line, over all banks.
static void choose_tile(stripes_setup *setup, const gimg_target *target) {
    const int per_bank = (int)gimg_max(4 / setup->item_size, 1);
    for (int lines = MOST_TILE_LINES; lines > 0 && !setup->tile_lines; lines /= 2) {
        const int64_t pitch =
            gimg_round_up(setup->angles, BANKS * per_bank) + gimg_max(BANKS / lines, per_bank);
        const int64_t tiles = setup->slices * gimg_ceil_div(setup->width, lines);
        if (lines < 2 * setup->width && tiles <= INT32_MAX &&
            setup->order_size == sizeof(uint16_t) &&
            lines * pitch * setup->item_size <= gimg_min(MOST_TILE_BYTES, target->shared_bytes)) {
            setup->tile_lines = lines;
            setup->pitch = (int)pitch;
        }
    }
}

static gimg_shape shape_of_lines(const gimg_stripes_job *job) {
    gimg_shape shape = job->shape;
    shape.size[shape.ndim - 2] = job->shape.size[shape.ndim - 1];
    shape.size[shape.ndim - 1] = job->shape.size[shape.ndim - 2];
    return shape;
}

static stripes_setup describe(const gimg_stripes_job *job, const int64_t strides[]) {
    const int ndim = job->shape.ndim;
    stripes_setup setup = {.columns = {.dtype = job->dtype, .shape = shape_of_lines(job)},
                           .keying = gimg_make_keying(job->dtype),
                           .width = job->shape.size[ndim - 1],
                           .angles = job->shape.size[ndim - 2],
                           .item_size = gimg_item_size(job->dtype)};
    for (int axis = 0; axis < ndim; axis++)
        setup.columns.strides[axis < ndim - 2 ? axis : 2 * ndim - 3 - axis] =
            strides[gimg_stripes_input_axis(job, axis)] * setup.item_size;
    setup.zero = gimg_to_key(0, setup.item_size, &setup.keying);
    setup.slices = gimg_count(&job->shape) / setup.width / setup.angles;
    setup.order_size = setup.angles <= 1 << 16 ? 2 : setup.angles <= INT64_C(1) << 32 ? 4 : 8;
    setup.by_angles = gimg_make_divider(setup.angles);
    setup.by_width = gimg_make_divider(setup.width);
    return setup;
}

static int64_t order_bytes(const stripes_setup *setup) {
    return gimg_count(&setup->columns.shape) * setup->order_size;
}

// The first and the last step take the setup as their job.
static gimg_status plan_sort(const void *described, const gimg_target *target, gimg_plan *plan) {
    stripes_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup = *(const stripes_setup *)described;
    if (target->device != GIMG_HOST)
        choose_sorter(setup, target);
    if (setup->merges > 0)
        gimg_reserve_scratch(plan, order_bytes(setup));
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? CPU
                                  : setup->merges             ? MERGES
                                                              : RUNS];
    return GIMG_OK;
}

static gimg_status plan_restore(const void *described, const gimg_target *target, gimg_plan *plan) {
    stripes_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup = *(const stripes_setup *)described;
    choose_tile(setup, target);
    plan->algorithm = target->device == GIMG_HOST ? &restore_on_cpu : &restore_on_gpu;
    return GIMG_OK;
}

static gimg_median_job median_of_lines(const gimg_stripes_job *job) {
    gimg_median_job median = {.dtype = job->dtype,
                              .shape = shape_of_lines(job),
                              .rank = {.is_percentile = true, .percentile = 50},
                              .nan_policy = GIMG_NAN_OMIT};
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        median.window.extent[axis] = axis == job->shape.ndim - 2 ? job->size : 1;
        median.window.before[axis] = median.window.extent[axis] / 2;
        median.window.border[axis] = GIMG_BORDER_REFLECT;
    }
    return median;
}

static gimg_status plan_strided(const void *job, const int64_t strides[], const gimg_target *target,
                                gimg_plan *plan) {
    static const gimg_operation sort = {.plan = plan_sort}, restore = {.plan = plan_restore};
    const stripes_setup setup = describe(job, strides);
    const gimg_median_job median = median_of_lines(job);
    const gimg_link in = {GIMG_INPUT, .at = 0}, out = {GIMG_OUTPUT, .at = 0};
    const gimg_link medians = gimg_add_temporary(plan, gimg_count(&median.shape), median.dtype);
    const gimg_link order = gimg_add_temporary(plan, order_bytes(&setup), GIMG_UINT8);
    GIMG_TRY(gimg_add_step(plan, target, &sort, &setup, (gimg_links){{in}, {out, order, medians}}));
    GIMG_TRY(gimg_add_step(plan, target, &gimg_median, &median, (gimg_links){{out}, {medians}}));
    GIMG_TRY(gimg_add_step(plan, target, &restore, &setup, (gimg_links){{medians, order}, {out}}));
    return gimg_end_chain(plan, target, 0);
}

static gimg_status plan_stripes(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_stripes_job *job = any_job;
    int64_t sizes[GIMG_MAX_AXES] = {0}, strides[GIMG_MAX_AXES] = {0};
    for (int axis = 0; axis < job->shape.ndim; axis++)
        sizes[gimg_stripes_input_axis(job, axis)] = job->shape.size[axis];
    for (int64_t axis = job->shape.ndim - 1, stride = 1; axis >= 0; stride *= sizes[axis--])
        strides[axis] = stride;
    return plan_strided(job, strides, target, plan);
}

// A block needs all angles of its own slices, and half a window more columns to each side.
static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_stripes_job *job = any_job;
    const int ndim = job->shape.ndim;
    gimg_reach reach = {0};
    reach.depth[ndim - 2] = job->shape.size[ndim - 2];
    reach.depth[ndim - 1] = job->size / 2;
    gimg_narrow_filter(&job->shape, reach, block, part);
    for (int axis = 0; axis < ndim; axis++) {
        const int in_axis = gimg_stripes_input_axis(job, axis);
        part->in[0].start[in_axis] = part->out.start[axis];
        part->in[0].shape.size[in_axis] = part->out.shape.size[axis];
    }
}

static double cpu_nanoseconds(const void *job) {
    const gimg_median_job median = median_of_lines(job);
    return gimg_median.cpu_nanoseconds(&median) +
           (double)gimg_count(&median.shape) *
               (STRIPES_SORT_NANOSECONDS + STRIPES_RESTORE_NANOSECONDS);
}

const gimg_operation gimg_stripes = {.plan = plan_stripes,
                                     .algorithms = algorithms,
                                     .job_bytes = sizeof(gimg_stripes_job),
                                     .cpu_nanoseconds = cpu_nanoseconds,
                                     .narrow = narrow,
                                     .reads_whole_axes = true,
                                     .plan_strided = plan_strided};
