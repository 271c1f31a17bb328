// Resampling in double, with SciPy's own arithmetic for the coordinates. This defines the result:
// the faster algorithms call resample_exactly() wherever their shortcuts are in doubt.
#pragma once

#include "resample/resample.h"

// Rounds twice, as SciPy does: a fused multiply-add would break ties differently.
GIMG_INLINE double resample_add_product(double sum, double a, double b) {
#ifdef __CUDA_ARCH__
    return __dadd_rn(sum, __dmul_rn(a, b));
#else
    return sum + a * b; // host code is compiled with -ffp-contract=off
#endif
}

// A row is the outputs that differ in their last index only. Along it, a coordinate is this
// function of that index. Not for GIMG_MAP_COORDINATES.
GIMG_RARELY gimg_scale resample_map_row(const resample_task *task, int axis, int64_t row) {
    const resample_setup *setup = &task->setup;
    const int last = setup->out_shape.ndim - 1;
    if (resample_is_scaled(setup) && axis == last)
        return resample_scale(task, axis);
    double position[GIMG_MAX_AXES];
    GIMG_ROLL
    for (int column = last - 1; column >= 0; column--)
        position[column] = (double)gimg_split(&row, &setup->by_out_size[column]);
    gimg_scale along = {0, 0, 0};
    if (resample_is_scaled(setup)) {
        const gimg_scale scale = resample_scale(task, axis);
        along.after =
            resample_add_product(scale.after, position[axis] + scale.before, scale.factor);
        return along;
    }
    // The offset comes first, and the last column is left to the caller.
    GIMG_ROLL
    for (int column = -1; column <= last; column++) {
        along.factor = resample_matrix_entry(task, row, axis, column < 0 ? last + 1 : column);
        if (column < last)
            along.after =
                resample_add_product(along.after, column < 0 ? 1 : position[column], along.factor);
    }
    return along;
}

GIMG_INLINE double resample_coordinate(gimg_scale along, double index) {
    return resample_add_product(along.after, index + along.before, along.factor);
}

// Brings a coordinate beyond an axis to within a few samples of it. NaN stands for the fill.
GIMG_RARELY double resample_fold(const resample_setup *setup, double at, double size) {
    const gimg_border border = setup->border;
    if (!(fabs(at) < INFINITY))
        return NAN;
    if (border == GIMG_BORDER_CONSTANT || border == GIMG_BORDER_NEAREST)
        return fmin(fmax(at, -1.0 * RESAMPLE_MAX_TAPS), size + RESAMPLE_MAX_TAPS);
    if (size == 1)
        return 0;
    const double repeat = border == GIMG_BORDER_REFLECT;
    const double period = setup->wraps_beyond          ? size - 1
                          : border == GIMG_BORDER_WRAP ? size
                                                       : 2 * (size - 1 + repeat);
    const double phase = fabs(at) < period ? at : fmod(at, period);
    if (setup->wraps_beyond)
        return at < 0 ? phase + period : phase;
    if (border == GIMG_BORDER_WRAP)
        return phase < 0 ? phase + period : phase;
    if (at < 0)
        return phase < -period / 2 ? phase + period : -phase - repeat;
    return phase >= size ? period - phase - repeat : phase;
}

// Finds the first tap of a coordinate, not yet folded, and the fraction that weighs the taps.
// False if the output is the fill.
GIMG_INLINE bool resample_locate(const resample_setup *setup, const resample_axis *axis, double at,
                                 int taps, int64_t *first, double *fraction) {
    const double size = (double)axis->size;
    at += axis->pad;
    if (!(at >= 0 && at <= size - 1)) {
        if (!(at >= axis->low && at <= axis->high) && !setup->wraps_beyond)
            return false;
        at = resample_fold(setup, at, size);
        if (at != at)
            return false;
    }
    // Not floor(), which is a library call on a plain x86-64.
    const double rounded = taps % 2 ? at + resample_rounding(taps) : at;
    int64_t cell = (int64_t)rounded;
    if (rounded < 0)
        cell -= (double)cell > rounded;
    *first = cell - resample_taps_before(taps);
    *fraction = at - (double)cell + resample_rounding(taps);
    return true;
}

// Copies an item of out_dtype, bit for bit.
GIMG_INLINE void resample_copy(const resample_task *task, int64_t output, const void *item) {
    const gimg_dtype dtype = task->setup.out_dtype;
    const int size = gimg_item_size(dtype);
    if (dtype == GIMG_COMPLEX128) {
        gimg_store_bits(task->out, 2 * output, 8, gimg_load_bits(item, 0, 8));
        gimg_store_bits(task->out, 2 * output + 1, 8, gimg_load_bits(item, 1, 8));
    } else {
        gimg_store_bits(task->out, output, size, gimg_load_bits(item, 0, size));
    }
}

GIMG_INLINE bool resample_only_copies(const resample_setup *setup) {
    return setup->interpolation == GIMG_NEAREST && setup->dtype == setup->out_dtype;
}

// Computes and stores any one output. Its loops stay rolled, as it is part of many kernels.
GIMG_RARELY void resample_exactly(const resample_task *task, int64_t output) {
    const resample_setup *setup = &task->setup;
    int64_t first[GIMG_MAX_AXES], row = output;
    double weights[GIMG_MAX_AXES][RESAMPLE_MAX_TAPS];
    const double x = (double)gimg_split(&row, &setup->by_out_size[setup->out_shape.ndim - 1]);
    unsigned combinations = 1;
    const void *copied = NULL;
    GIMG_ROLL
    for (int axis = 0; axis < setup->ndim && !copied; axis++) {
        const int taps = setup->axes[axis].taps;
        double fraction = 0, at = setup->map == GIMG_MAP_COORDINATES
                                      ? gimg_load(task->operand, axis * setup->outputs + output,
                                                  setup->operand_dtype)
                                      : resample_coordinate(resample_map_row(task, axis, row), x);
        if (!resample_locate(setup, &setup->axes[axis], at, taps, &first[axis], &fraction))
            copied = &setup->fill_item;
        resample_weights(taps == 1 ? GIMG_NEAREST : setup->interpolation, fraction, weights[axis]);
        combinations *= taps;
    }

    const int in_parts = 1 + gimg_is_complex(setup->dtype);
    const bool fill_is_finite = fabs(setup->fill[0]) < INFINITY && fabs(setup->fill[1]) < INFINITY;
    double sum[2] = {0, 0};
    GIMG_ROLL
    for (unsigned combination = 0; combination < combinations && !copied; combination++) {
        double weight = 1;
        int64_t index = 0;
        bool outside = false;
        unsigned rest = combination;
        GIMG_ROLL
        for (int axis = setup->ndim - 1; axis >= 0; axis--) {
            const resample_axis *along = &setup->axes[axis];
            const unsigned tap = rest % along->taps;
            const int64_t folded = gimg_fold(first[axis] + tap, along->size, setup->border);
            rest /= along->taps;
            weight *= weights[axis][tap];
            index += folded * along->stride;
            outside |= folded == GIMG_OUTSIDE;
        }
        if (weight == 0) // it must not spread a NaN
            continue;
        if (outside && (combinations == 1 || !fill_is_finite))
            copied = &setup->fill_item;
        else if (resample_only_copies(setup))
            copied = (const char *)task->in + index * gimg_item_size(setup->dtype);
        GIMG_ROLL
        for (int part = 0; part < (outside ? 2 : in_parts); part++)
            sum[part] += weight * (outside ? setup->fill[part]
                                           : gimg_load(task->in, index * in_parts + part,
                                                       gimg_part_dtype(setup->dtype)));
    }

    const int parts = 1 + gimg_is_complex(setup->out_dtype);
    if (copied)
        resample_copy(task, output, copied);
    GIMG_ROLL
    for (int part = 0; part < parts && !copied; part++)
        gimg_store(task->out, output * parts + part, gimg_part_dtype(setup->out_dtype), sum[part]);
}
