#include "common/plan.h"
#include "minplus/minplus.h"

#include <stdlib.h>

enum { CPU, PIXELS, TILES };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"minplus/cpu", minplus_on_cpu},
    [PIXELS] = {"minplus/pixels", GIMG_LAUNCHER(minplus_by_pixel)},
    [TILES] = {"minplus/tiles", GIMG_LAUNCHER(minplus_in_tiles)},
    {NULL, NULL},
};

static size_t sum_size(minplus_sum sum) {
    return sum == MINPLUS_INT128 ? 16 : sum == MINPLUS_DOUBLE ? 8 : 4;
}

static minplus_value make_value(minplus_sum sum, gimg_number number) {
    minplus_value value = {.as_int128 = 0};
    switch (sum) {
    case MINPLUS_PAIRS:
        value.as_int32 = (int32_t)((uint16_t)(int)fminl(number, 1 << 12) * 0x10001U);
        break;
    case MINPLUS_INT32:
        value.as_int32 = (int32_t)fminl(number, 1 << 20);
        break;
    case MINPLUS_FLOAT:
        value.as_float = (float)number;
        break;
    case MINPLUS_DOUBLE:
        value.as_double = (double)number;
        break;
    case MINPLUS_INT128:
        value.as_int128 = (__int128)fminl(number, 0x1p70L);
    }
    return value;
}

// A weight as it enters a minimum. Infinity leaves the tap out.
static gimg_number weight_of(const gimg_minplus_job *job, int tap) {
    gimg_number weight = job->take_max ? -job->weights[tap] : job->weights[tap];
    if (!gimg_is_integer(job->dtype))
        return isnan(weight) ? INFINITY : gimg_round_to(job->dtype, weight);
    // A weight as large as the dtype's span takes every pixel to a limit.
    gimg_number span = gimg_highest(job->dtype) - gimg_lowest(job->dtype);
    return weight >= span ? INFINITY : fmaxl(weight, -span);
}

static void put_weight(const minplus_setup *setup, void *weights, size_t index,
                       gimg_number weight) {
    minplus_value value = make_value(setup->sum, weight);
    memcpy((char *)weights + index * sum_size(setup->sum), &value, sum_size(setup->sum));
}

static void choose_sum(minplus_setup *setup, const gimg_minplus_job *job, minplus_sum sum) {
    setup->sum = sum;
    gimg_number lower = job->take_max ? -job->upper : job->lower;
    gimg_number upper = job->take_max ? -job->lower : job->upper;
    bool is_integer = gimg_is_integer(job->dtype);
    setup->lower = make_value(sum, is_integer ? lower : gimg_round_to(job->dtype, lower));
    setup->upper = make_value(sum, is_integer ? upper : gimg_round_to(job->dtype, upper));
    setup->infinity = make_value(sum, INFINITY);
}

static gimg_status plan_general(const gimg_minplus_job *job, minplus_setup *setup, bool on_host,
                                gimg_plan *plan) {
    bool long_integers = gimg_is_integer(job->dtype) && gimg_item_size(job->dtype) == 8;
    choose_sum(setup, job,
               long_integers                            ? MINPLUS_INT128
               : on_host && gimg_fits_float(job->dtype) ? MINPLUS_FLOAT
                                                        : MINPLUS_DOUBLE);
    plan->algorithm = &algorithms[on_host ? CPU : PIXELS];
    const int taps = setup->stencil.taps;
    uint8_t *counts = malloc(taps);
    if (!counts)
        return GIMG_NO_HOST_MEMORY;
    for (int tap = 0; tap < taps; tap++)
        counts[tap] = weight_of(job, tap) < INFINITY;
    setup->run_count = gimg_find_runs(&setup->stencil, counts, NULL);
    setup->runs_offset = taps * sum_size(setup->sum);
    char *table = gimg_new_table(plan, setup->runs_offset + setup->run_count * sizeof(gimg_run));
    if (table) {
        for (int tap = 0; tap < taps; tap++)
            put_weight(setup, table, tap, weight_of(job, tap));
        gimg_find_runs(&setup->stencil, counts, (gimg_run *)(table + setup->runs_offset));
    }
    free(counts);
    return table ? GIMG_OK : GIMG_NO_HOST_MEMORY;
}

// The size of the fewest equal parts of `whole` that are no larger than `limit`.
static int even_part(int whole, int limit) {
    return (int)gimg_ceil_div(whole, gimg_ceil_div(whole, limit));
}

static gimg_status plan_tiles(const gimg_minplus_job *job, minplus_setup *setup, gimg_plan *plan) {
    int size = gimg_item_size(job->dtype);
    choose_sum(setup, job,
               !gimg_fits_float(job->dtype)   ? MINPLUS_DOUBLE
               : !gimg_is_integer(job->dtype) ? MINPLUS_FLOAT
               : size == 1                    ? MINPLUS_PAIRS
                                              : MINPLUS_INT32);
    plan->algorithm = &algorithms[TILES];
    const int height = setup->stencil.extent[GIMG_Y], width = setup->stencil.extent[GIMG_X];
    const int quads = (int)gimg_ceil_div(width, 4), rows = setup->stencil.taps / width;
    setup->piece_height = even_part(height, MINPLUS_PIECE_SIDE);
    setup->piece_quads = even_part(quads, MINPLUS_PIECE_SIDE / 4);
    size_t bytes = (size_t)rows * quads * 4 * sum_size(setup->sum);
    void *weights =
        bytes <= sizeof setup->inline_weights ? setup->inline_weights : gimg_new_table(plan, bytes);
    if (!weights)
        return GIMG_NO_HOST_MEMORY;
    for (int tap = 0; tap < setup->stencil.taps; tap++) {
        size_t plane = tap / width / height, y = tap / width % height, x = tap % width;
        put_weight(setup, weights, ((plane * quads + x / 4) * height + y) * 4 + x % 4,
                   weight_of(job, tap));
    }
    return GIMG_OK;
}

static gimg_status plan_minplus(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_minplus_job *job = any_job;
    minplus_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    setup->dtype = job->dtype;
    setup->stencil = gimg_make_stencil(&job->shape, &job->window);
    setup->negate = job->take_max;
    setup->iterations = job->iterations;
    if (job->iterations > 1)
        plan->scratch_bytes = setup->stencil.pixels * gimg_item_size(job->dtype);

    bool long_integers = gimg_is_integer(job->dtype) && gimg_item_size(job->dtype) == 8;
    if (target->device != GIMG_HOST && !long_integers &&
        gimg_make_tiling(&setup->stencil, 1, MINPLUS_TILE_HEIGHT, &setup->tiling))
        return plan_tiles(job, setup, plan);
    return plan_general(job, setup, target->device == GIMG_HOST, plan);
}

gimg_status minplus_repeat(minplus_pass *pass, int64_t passes, const minplus_setup *setup,
                           const gimg_buffers *buffers) {
    gimg_buffers step = *buffers;
    for (int64_t left = passes; left > 0; left--) {
        step.out = left % 2 ? buffers->out : buffers->scratch;
        GIMG_TRY(pass(setup, &step));
        step.in = step.out;
    }
    return GIMG_OK;
}

const gimg_operation gimg_minplus = {plan_minplus, algorithms};
