// Lists a window's taps as runs, for the general algorithms.
#include "common/plan.h"
#include "linear/dense.h"
#include "linear/general.h"

#include <stdlib.h>

static bool is_used(const linear_dense *dense, int tap) {
    const double *weight = dense->weights + (tap << dense->has_complex_weights);
    return dense->counts_zeros || weight[0] != 0 || weight[dense->has_complex_weights] != 0;
}

double linear_general_nanoseconds(const linear_dense *dense) {
    static const double OUTPUT = 0.025, RUN = 0.008, TAP = 0.001;
    double each = OUTPUT;
    for (int tap = 0; tap < dense->stencil.taps; tap++) {
        const bool starts_run =
            tap % dense->stencil.extent[GIMG_X] == 0 || !is_used(dense, tap - 1);
        each += is_used(dense, tap) * (TAP + starts_run * RUN);
    }
    return each * (double)dense->count;
}

static gimg_status fill_table(const linear_dense *dense, const uint8_t *used, linear_general *setup,
                              gimg_plan *plan) {
    const gimg_stencil *stencil = &dense->stencil;
    const int weights = stencil->taps << dense->has_complex_weights;
    setup->runs = gimg_find_runs(stencil, used, NULL);
    gimg_run *found = malloc((setup->runs + 1) * sizeof *found);
    linear_run *runs =
        found ? gimg_new_table(plan, setup->runs * sizeof *runs + weights * sizeof(double)) : NULL;
    if (runs) {
        gimg_find_runs(stencil, used, found);
        for (int i = 0; i < weights; i++)
            ((double *)(runs + setup->runs))[i] = linear_dense_weight(dense, i);
    }
    for (int run = 0; runs && run < setup->runs; run++) {
        runs[run].run = found[run];
        for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++)
            runs[run].offset = runs[run].offset * stencil->size[axis] + found[run].offset[axis];
    }
    free(found);
    return runs ? GIMG_OK : GIMG_NO_HOST_MEMORY;
}

gimg_status linear_plan_general(const linear_dense *dense, const gimg_target *target,
                                gimg_plan *plan) {
    linear_general *setup = gimg_new_setup(plan, sizeof *setup);
    uint8_t *used = setup ? malloc(dense->stencil.taps) : NULL;
    if (!used)
        return GIMG_NO_HOST_MEMORY;
    *setup = (linear_general){dense->arithmetic,          dense->stencil, 0,
                              dense->has_complex_weights, dense->first,   dense->count};
    for (int tap = 0; tap < dense->stencil.taps; tap++)
        used[tap] = is_used(dense, tap);
    const gimg_status status = fill_table(dense, used, setup, plan);
    free(used);
    plan->algorithm =
        &linear_algorithms[target->device == GIMG_HOST ? LINEAR_CPU_GENERAL : LINEAR_GENERAL];
    plan->nanoseconds = linear_general_nanoseconds(dense);
    return status;
}
