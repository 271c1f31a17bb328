// Lays out a dense window for linear/combs.
#include "common/plan.h"
#include "linear/combs.h"
#include "linear/dense.h"

enum { LONGEST_PART = 2 * LINEAR_GROUP };
static const double DOUBLE_TAP = 1.15; // measured, against one of float32

linear_combs *linear_take_combs(const linear_arithmetic *arithmetic, const gimg_combs *combs,
                                gimg_plan *plan) {
    linear_combs *setup = gimg_new_setup(plan, sizeof *setup);
    if (setup) {
        setup->arithmetic = *arithmetic;
        setup->combs = *combs;
        plan->algorithm = &linear_algorithms[LINEAR_COMBS];
    }
    return setup;
}

double linear_size_dense_combs(const linear_dense *dense, const gimg_linear_filter *filter,
                               const int64_t strides[], gimg_combs *combs) {
    if (!gimg_lay_combs(&filter->shape, &filter->window, strides, combs))
        return INFINITY;
    int used = 0;
    for (int tap = 0; tap < dense->stencil.taps && used <= GIMG_MOST_COMB_TAPS; tap++)
        used += dense->weights[tap] != 0;
    const double work = dense->arithmetic.precision == LINEAR_FLOAT ? 1 : DOUBLE_TAP;
    return used > GIMG_MOST_COMB_TAPS
               ? INFINITY
               : gimg_comb_nanoseconds(combs, gimg_item_size(filter->dtype), used, work);
}

gimg_status linear_plan_dense_combs(const linear_dense *dense, const gimg_combs *combs,
                                    gimg_plan *plan) {
    linear_combs *setup = linear_take_combs(&dense->arithmetic, combs, plan);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    // As in dense_unrolled, a part is a whole square, or a plane of a cube.
    const int taps = dense->stencil.taps, plane = combs->axes[1].extent * combs->axes[2].extent,
              part = (int)gimg_even_part(gimg_count_spanned(&dense->stencil) == 3 ? plane : taps,
                                         LONGEST_PART);
    for (int begin = 0; begin < taps; begin += part) {
        const int first = setup->combs.tap_count;
        for (int tap = begin; tap < gimg_min(begin + part, taps); tap++) {
            if (dense->weights[tap] == 0)
                continue;
            linear_put(&dense->arithmetic, &setup->weights, gimg_list_comb_tap(&setup->combs, tap),
                       linear_dense_weight(dense, tap));
            setup->part_ends[first] = (uint8_t)setup->combs.tap_count;
        }
    }
    return GIMG_OK;
}
