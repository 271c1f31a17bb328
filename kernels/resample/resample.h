// Resampling in double, with SciPy's own arithmetic. This defines the result: the CPU and the
// general kernel use it throughout, and tuned kernels wherever their shortcuts are in doubt.
#pragma once

#include "common/border.h"
#include "common/divider.h"
#include "common/items.h"
#include "resample/weights.h"

typedef struct {
    gimg_dtype dtype, out_dtype;
    gimg_shape shape, out_shape;
    gimg_divider by_out_size[GIMG_MAX_AXES];
    int64_t outputs; // over all matrices
    int taps;        // on one axis
    gimg_border border;
    double fill[2];
    gimg_item fill_item; // in out_dtype

    // One matrix from the host travels here. More are in the table, and the device's in the
    // operand.
    bool matrix_is_inline;
    gimg_dtype matrix_dtype;
    double matrix[GIMG_MAX_AXES * (GIMG_MAX_AXES + 1)];

    gimg_divider by_tiles_down, by_tiles_across;
    int64_t tiles;
    float tile_fill, tile_lowest, tile_highest; // the last two: of an integer out_dtype
} resample_setup;

typedef struct {
    resample_setup setup;
    const void *in;
    void *out;
    const void *matrices;
} resample_task;

static inline resample_task resample_make_task(const void *setup, const gimg_buffers *buffers) {
    resample_task task = {*(const resample_setup *)setup, buffers->in, buffers->out,
                          buffers->table ? buffers->table : buffers->operand};
    return task;
}

GIMG_INLINE double resample_matrix_entry(const resample_task *task, int ndim, int64_t matrix,
                                         int row, int column) {
    if (task->setup.matrix_is_inline)
        return task->setup.matrix[row * (ndim + 1) + column];
    return gimg_load(task->matrices, (matrix * (ndim + 1) + row) * (ndim + 1) + column,
                     task->setup.matrix_dtype);
}

// Rounds twice, as SciPy does: a fused multiply-add would break ties differently.
GIMG_INLINE double resample_add_product(double sum, double a, double b) {
#ifdef __CUDA_ARCH__
    return __dadd_rn(sum, __dmul_rn(a, b));
#else
    return sum + a * b; // host code is compiled with -ffp-contract=off
#endif
}

// Brings a finite coordinate to within a few samples of an axis.
GIMG_RARELY double resample_fold(double at, double size, gimg_border border) {
    if (border == GIMG_BORDER_CONSTANT)
        return fmin(fmax(at, -1.0 * RESAMPLE_MAX_TAPS), size + RESAMPLE_MAX_TAPS);
    if (border == GIMG_BORDER_NEAREST)
        return fmin(fmax(at, 0.0), size - 1);
    if (size == 1)
        return 0;
    if (border == GIMG_BORDER_WRAP) {
        double phase = fmod(at, size);
        return phase < 0 ? phase + size : phase;
    }
    double repeat = border == GIMG_BORDER_REFLECT, period = 2 * (size - 1 + repeat);
    double phase = at == -period ? at : fmod(at, period);
    if (at < 0)
        return phase < -period / 2 ? phase + period : -phase - repeat;
    return phase >= size ? period - phase - repeat : phase;
}

// The samples that one coordinate reads on its axis, and their weights.
typedef struct {
    int64_t index[RESAMPLE_MAX_TAPS]; // or GIMG_OUTSIDE
    double weight[RESAMPLE_MAX_TAPS];
} resample_taps;

GIMG_INLINE resample_taps resample_find_taps(double at, int64_t size, gimg_border border,
                                             int taps) {
    if (!(at >= 0 && at <= (double)(size - 1))) {
        bool finite = fabs(at) < INFINITY;
        border = finite ? border : GIMG_BORDER_CONSTANT;
        at = resample_fold(finite ? at : -INFINITY, (double)size, border);
    }
    double first = floor(taps % 2 ? at + 0.5 : at), fraction = at - first;
    resample_taps found;
    found.weight[0] = taps == 1 ? 1 : 1 - fraction;
    found.weight[1] = fraction;
    GIMG_UNROLL
    for (int tap = 0; tap < taps; tap++)
        found.index[tap] = gimg_fold((int64_t)first + tap, size, border);
    return found;
}

// The weighted sum of one part, real or imaginary, over all combinations of the axes' taps.
GIMG_INLINE double resample_sum(const resample_task *task, const resample_taps *axes, int ndim,
                                int taps, gimg_dtype dtype, int part) {
    const int combinations = taps == 1 ? 1 : 1 << ndim;
    double sum = 0;
    GIMG_UNROLL
    for (int combination = 0; combination < combinations; combination++) {
        double weight = 1;
        int64_t index = 0;
        bool outside = false;
        GIMG_UNROLL
        for (int axis = 0; axis < ndim; axis++) {
            int tap = combination >> axis & 1;
            weight *= axes[axis].weight[tap];
            index = index * task->setup.shape.size[axis] + axes[axis].index[tap];
            outside |= axes[axis].index[tap] == GIMG_OUTSIDE;
        }
        // A tap of weight zero must not spread a NaN. Real samples have no imaginary part.
        if (weight != 0 && (outside || part == 0 || gimg_is_complex(dtype)))
            sum += weight *
                   (outside ? task->setup.fill[part]
                            : gimg_load(task->in, gimg_is_complex(dtype) ? 2 * index + part : index,
                                        gimg_part_dtype(dtype)));
    }
    return sum;
}

// Copies the one tap of the nearest sample, bit for bit.
GIMG_INLINE void resample_copy(const resample_task *task, const resample_taps *axes, int ndim,
                               gimg_dtype dtype, int64_t output) {
    int64_t index = 0;
    bool outside = false;
    GIMG_UNROLL
    for (int axis = 0; axis < ndim; axis++) {
        index = index * task->setup.shape.size[axis] + axes[axis].index[0];
        outside |= axes[axis].index[0] == GIMG_OUTSIDE;
    }
    const int parts = 1 + gimg_is_complex(dtype), size = gimg_item_size(gimg_part_dtype(dtype));
    for (int part = 0; part < parts; part++)
        gimg_store_bits(task->out, parts * output + part, size,
                        outside ? gimg_load_bits(&task->setup.fill_item, part, size)
                                : gimg_load_bits(task->in, parts * index + part, size));
}

// Computes and stores one output item. Callers pass as constants whatever they know of the setup.
GIMG_INLINE void resample_item(const resample_task *task, int ndim, int taps, gimg_dtype dtype,
                               gimg_dtype out_dtype, int64_t output) {
    const resample_setup *setup = &task->setup;
    double position[GIMG_MAX_AXES];
    int64_t matrix = output;
    GIMG_UNROLL
    for (int axis = ndim - 1; axis >= 0; axis--)
        position[axis] = (double)gimg_split(&matrix, &setup->by_out_size[axis]);
    resample_taps axes[GIMG_MAX_AXES];
    GIMG_UNROLL
    for (int axis = 0; axis < ndim; axis++) {
        double at = resample_matrix_entry(task, ndim, matrix, axis, ndim);
        GIMG_UNROLL
        for (int column = 0; column < ndim; column++)
            at = resample_add_product(at, position[column],
                                      resample_matrix_entry(task, ndim, matrix, axis, column));
        axes[axis] = resample_find_taps(at, setup->shape.size[axis], setup->border, taps);
    }
    if (taps == 1 && dtype == out_dtype) {
        resample_copy(task, axes, ndim, dtype, output);
        return;
    }
    const int parts = 1 + gimg_is_complex(out_dtype);
    for (int part = 0; part < parts; part++)
        gimg_store(task->out, parts * output + part, gimg_part_dtype(out_dtype),
                   resample_sum(task, axes, ndim, taps, dtype, part));
}

enum { RESAMPLE_TILE_HEIGHT = 64, RESAMPLE_TILE_WIDTH = 64 };

GIMG_EXTERN gimg_status resample_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status resample_by_item(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status resample_in_tiles(const void *setup, const gimg_buffers *buffers);
