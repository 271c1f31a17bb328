#include "common/plan.h"
#include "resample/resample.h"

enum { CPU, ITEMS, TILES };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"resample/cpu", resample_on_cpu},
    [ITEMS] = {"resample/items", GIMG_LAUNCHER(resample_by_item)},
    [TILES] = {"resample/tiles", GIMG_LAUNCHER(resample_in_tiles)},
    {NULL, NULL},
};

// Tiles are this much faster than single items, for each output that they have room for.
enum { TOLERABLE_WASTE = 8 };

static bool plan_tiles(resample_setup *setup, int64_t matrix_count) {
    if (setup->shape.ndim != 2 || !gimg_fits_float(setup->dtype) ||
        !gimg_fits_float(setup->out_dtype))
        return false;
    const int64_t *in = setup->shape.size, *out = setup->out_shape.size;
    if (gimg_max(gimg_max(in[0], in[1]), gimg_max(out[0], out[1])) > INT32_MAX / 2)
        return false;
    int64_t down = gimg_ceil_div(out[0], RESAMPLE_TILE_HEIGHT),
            across = gimg_ceil_div(out[1], RESAMPLE_TILE_WIDTH);
    setup->by_tiles_down = gimg_make_divider(down);
    setup->by_tiles_across = gimg_make_divider(across);
    setup->tiles = matrix_count * down * across;
    // A fill that is copied, never blended, must not be rounded twice.
    setup->tile_fill = (float)(setup->taps == 1 ? gimg_load(&setup->fill_item, 0, setup->out_dtype)
                                                : setup->fill[0]);
    setup->tile_lowest = (float)gimg_lowest(setup->out_dtype);
    setup->tile_highest = (float)gimg_highest(setup->out_dtype);
    return setup->tiles <= INT32_MAX && setup->tiles * RESAMPLE_TILE_HEIGHT * RESAMPLE_TILE_WIDTH <=
                                            TOLERABLE_WASTE * setup->outputs;
}

static gimg_status plan_resample(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_resample_job *job = any_job;
    resample_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    const int ndim = job->shape.ndim;
    *setup = (resample_setup){
        .dtype = job->dtype,
        .out_dtype = job->out_dtype,
        .shape = job->shape,
        .out_shape = job->out_shape,
        .outputs = job->matrix_count * gimg_count(&job->out_shape),
        .taps = job->interpolation == GIMG_NEAREST ? 1 : 2,
        .border = job->border,
        .fill = {(double)job->fill[0], (double)job->fill[1]},
        .fill_item = gimg_make_item(job->out_dtype, job->fill[0], job->fill[1]),
        .matrix_is_inline = job->matrices && job->matrix_count == 1,
        .matrix_dtype = job->matrices ? GIMG_FLOAT64 : job->operand_dtype,
    };
    for (int axis = 0; axis < ndim; axis++)
        setup->by_out_size[axis] = gimg_make_divider(job->out_shape.size[axis]);
    if (job->matrices && setup->matrix_is_inline) {
        memcpy(setup->matrix, job->matrices, sizeof(double) * ndim * (ndim + 1));
    } else if (job->matrices) {
        if (!gimg_new_table(plan, sizeof(double) * job->matrix_count * (ndim + 1) * (ndim + 1)))
            return GIMG_NO_HOST_MEMORY;
        memcpy(plan->table, job->matrices, plan->table_bytes);
    }
    plan->algorithm = &algorithms[target->device == GIMG_HOST            ? CPU
                                  : plan_tiles(setup, job->matrix_count) ? TILES
                                                                         : ITEMS];
    return GIMG_OK;
}

const gimg_operation gimg_resample = {plan_resample, algorithms};
