// Computes one output of a resampling, in double and with SciPy's own arithmetic for the
// coordinates. This defines the result. The tiles fall back on it wherever their shortcuts might
// give another.
#pragma once

#include "resample/resample.h"
#include "sampling/coordinates.h"
#include "sampling/taps.h"

// Takes the last remaining axis off an output's flat index. Returns the index on that axis within
// the whole output, which is what the map takes.
GIMG_INLINE double resample_split(const resample_setup *setup, int64_t *flat, int axis) {
    return (double)gimg_split(flat, &setup->by_out_size[axis]) + setup->out_start[axis];
}

// Returns the coordinate on one axis as a function of the index on axis `last` of the output. The
// earlier axes are at position `row`, which counts over all matrices, and later ones are left out.
// Not for GIMG_MAP_COORDINATES.
GIMG_RARELY gimg_scale resample_map_along(const resample_work *work, int axis, int64_t row,
                                          int last) {
    const resample_setup *setup = &work->setup;
    if (resample_is_scaled(setup) && axis == last)
        return resample_scale(work, axis);
    double position[GIMG_MAX_AXES];
    GIMG_ROLL
    for (int column = last - 1; column >= 0; column--)
        position[column] = resample_split(setup, &row, column);
    gimg_scale along = {0, 0, 0};
    if (resample_is_scaled(setup)) {
        const gimg_scale scale = resample_scale(work, axis);
        along.after = gimg_add_product(scale.after, position[axis] + scale.before, scale.factor);
        return along;
    }
    // Sums in SciPy's order, with the offset first. The last column's entry stays in `factor`. What
    // the splits have left of `row` is the matrix's index.
    GIMG_ROLL
    for (int column = -1; column <= last; column++) {
        along.factor =
            resample_matrix_entry(work, row, axis, column < 0 ? setup->out_shape.ndim : column);
        if (column < last)
            along.after =
                gimg_add_product(along.after, column < 0 ? 1 : position[column], along.factor);
    }
    return along;
}

// The same along a *row*: the outputs that differ only in their last index.
GIMG_INLINE gimg_scale resample_map_row(const resample_work *work, int axis, int64_t row) {
    return resample_map_along(work, axis, row, work->setup.out_shape.ndim - 1);
}

GIMG_RARELY void resample_store_any(void *array, int64_t index, gimg_dtype dtype, double value) {
    gimg_store(array, index, dtype, value);
}

// Copies an item of out_dtype, bit for bit.
GIMG_INLINE void resample_copy(const resample_work *work, int64_t output, const void *array,
                               int64_t index) {
    const int size = work->setup.out_item_size;
    if (size == 16) {
        gimg_store_bits(work->out, 2 * output, 8, gimg_load_bits(array, 2 * index, 8));
        gimg_store_bits(work->out, 2 * output + 1, 8, gimg_load_bits(array, 2 * index + 1, 8));
    } else {
        gimg_store_bits(work->out, output, size, gimg_load_bits(array, index, size));
    }
}

// Whether int64 becomes uint64, or the reverse. Such items are copied and then clipped, as a double
// would lose their last digits.
GIMG_INLINE bool resample_changes_sign(const resample_setup *setup) {
    return (setup->sampled.dtype == GIMG_INT64 && setup->out_dtype == GIMG_UINT64) ||
           (setup->sampled.dtype == GIMG_UINT64 && setup->out_dtype == GIMG_INT64);
}

// Clips an item that was copied between int64 and uint64. If its top bit is set, it lay beyond the
// output's range.
GIMG_INLINE void resample_clip_copied(const resample_work *work, int64_t output) {
    int64_t *item = (int64_t *)work->out + output;
    if (resample_changes_sign(&work->setup) && *item < 0)
        *item = work->setup.out_dtype == GIMG_INT64 ? INT64_MAX : 0;
}

GIMG_INLINE bool resample_only_copies(const resample_setup *setup) {
    return setup->sampled.interpolation == GIMG_NEAREST &&
           (setup->sampled.dtype == setup->out_dtype || resample_changes_sign(setup));
}

// Computes and stores any one output. It is seldom called, so its loops stay rolled to keep it
// small.
GIMG_RARELY void resample_exactly(const resample_work *work, int64_t output) {
    const resample_setup *setup = &work->setup;
    sampling_taps found[GIMG_MAX_AXES];
    int64_t row = output, index = 0;
    const double x = resample_split(setup, &row, setup->out_shape.ndim - 1);
    unsigned combinations = 1;
    double inside = 1;
    bool is_fill = false;
    GIMG_ROLL
    for (int axis = 0; axis < setup->sampled.ndim; axis++) {
        const double at = setup->map == GIMG_MAP_COORDINATES
                              ? sampling_load_any(work->operand, axis * setup->outputs + output,
                                                  setup->operand_dtype)
                              : sampling_coordinate(resample_map_row(work, axis, row), x);
        const sampling_axis *along = &setup->sampled.axes[axis];
        is_fill = !sampling_find_taps(&setup->sampled, along, at + along->pad, &found[axis]);
        if (is_fill)
            break;
        combinations *= along->taps;
        inside *= found[axis].inside;
        index += found[axis].offset[0];
    }
    if (is_fill || resample_only_copies(setup)) {
        resample_copy(work, output, is_fill ? &setup->fill_item : work->in, is_fill ? 0 : index);
        if (!is_fill)
            resample_clip_copied(work, output);
        return;
    }
    const int in_parts = 1 + gimg_is_complex(setup->sampled.dtype),
              parts = 1 + gimg_is_complex(setup->out_dtype);
    GIMG_ROLL
    for (int part = 0; part < parts; part++) {
        double sum = 0;
        GIMG_ROLL
        for (unsigned combination = 0; combination < combinations && part < in_parts;
             combination++) {
            double weight = 1;
            unsigned rest = combination;
            index = 0;
            GIMG_ROLL
            for (int axis = 0; axis < setup->sampled.ndim;
                 rest /= setup->sampled.axes[axis++].taps) {
                weight *= found[axis].weight[rest % setup->sampled.axes[axis].taps];
                index += found[axis].offset[rest % setup->sampled.axes[axis].taps];
            }
            sum += weight * sampling_load_any(work->in, index * in_parts + part,
                                              gimg_part_dtype(setup->sampled.dtype));
        }
        resample_store_any(work->out, output * parts + part, gimg_part_dtype(setup->out_dtype),
                           sampling_add_fill(&setup->sampled, sum, inside, part));
    }
}
