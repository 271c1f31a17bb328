// Computes one output of any linear filter, straight from the array, on the CPU or the GPU.
#pragma once

#include "linear/linear.h"

typedef struct {
    gimg_run run;
    int64_t offset; // of its first tap from the output, where the window meets no border
} linear_run;

// The table has the runs of taps, and then the window's weights.
typedef struct {
    linear_arithmetic arithmetic;
    gimg_stencil stencil;
    int runs;
    bool has_complex_weights;
    int64_t first, count;
} linear_general;

typedef struct {
    double real, imaginary;
    __int128 whole;
} linear_sum;

GIMG_INLINE bool linear_meets_border(const gimg_stencil *stencil, const gimg_position *position) {
    bool meets = false;
    GIMG_UNROLL
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++) {
        const int64_t first = position->at[axis] - stencil->before[axis];
        if (axis >= stencil->first_axis)
            meets |= first < 0 || first + stencil->extent[axis] > stencil->size[axis];
    }
    return meets;
}

GIMG_INLINE __int128 linear_load_whole(const void *array, int64_t index, gimg_dtype dtype) {
    if (dtype == GIMG_COMPLEX128)
        return ((const __int128 *)array)[index];
    return gimg_decode_whole(gimg_load_bits(array, index, gimg_item_size(dtype)), dtype);
}

GIMG_INLINE void linear_add_tap(const linear_general *setup, linear_precision precision,
                                gimg_dtype dtype, const void *in, int64_t index,
                                const double *weight, linear_sum *sum) {
    const linear_arithmetic *arithmetic = &setup->arithmetic;
    const bool is_fill = index == GIMG_OUTSIDE, is_complex = gimg_is_complex(dtype);
    if (precision == LINEAR_WHOLE) {
        sum->whole += (int64_t)weight[0] *
                      (is_fill ? arithmetic->whole_fill : linear_load_whole(in, index, dtype));
        return;
    }
    const gimg_dtype part = gimg_part_dtype(dtype);
    const double real = is_fill ? arithmetic->fill[0] : gimg_load(in, index << is_complex, part);
    sum->real += weight[0] * real;
    if (precision != LINEAR_COMPLEX)
        return;
    if (setup->has_complex_weights)
        sum->imaginary += weight[1] * real;
    if (!is_complex)
        return;
    const double imaginary = is_fill ? arithmetic->fill[1] : gimg_load(in, 2 * index + 1, part);
    sum->imaginary += weight[0] * imaginary;
    if (setup->has_complex_weights)
        sum->real -= weight[1] * imaginary;
}

// The principal root of a^2 + b^2.
GIMG_RARELY linear_sum linear_complex_magnitude(linear_sum a, linear_sum b) {
    const double size =
        fmax(fmax(fabs(a.real), fabs(a.imaginary)), fmax(fabs(b.real), fabs(b.imaginary)));
    const double scale = size > 0 && size < INFINITY ? size : 1;
    const double p = a.real / scale, q = a.imaginary / scale, r = b.real / scale,
                 s = b.imaginary / scale;
    const double real = p * p - q * q + (r * r - s * s), imaginary = 2 * (p * q + r * s);
    const double larger = sqrt((linear_magnitude_double(real, imaginary) + fabs(real)) / 2),
                 smaller = larger == 0 ? 0 : fabs(imaginary) / (2 * larger);
    const linear_sum root = {scale * (real >= 0 ? larger : smaller),
                             scale * copysign(real >= 0 ? smaller : larger, imaginary), 0};
    return root;
}

GIMG_INLINE double linear_finish(const linear_arithmetic *arithmetic, double sum) {
    sum = arithmetic->divisor != 1 ? sum / arithmetic->divisor : sum;
    return arithmetic->headroom > 1 ? linear_restore_double(sum, arithmetic->headroom) : sum;
}

GIMG_INLINE void linear_store_complex(const linear_arithmetic *arithmetic, const void *earlier,
                                      void *out, int64_t index, linear_sum sum) {
    linear_sum other = {0, 0, 0};
    if (arithmetic->continues) {
        other.real = ((const double *)earlier)[2 * index];
        other.imaginary = ((const double *)earlier)[2 * index + 1];
    }
    if (arithmetic->join == GIMG_JOIN_MAGNITUDE) {
        sum = linear_complex_magnitude(other, sum);
    } else {
        sum.real += other.real;
        sum.imaginary += other.imaginary;
    }
    const gimg_dtype part = gimg_part_dtype(arithmetic->out_dtype);
    gimg_store(out, 2 * index, part, linear_finish(arithmetic, sum.real));
    gimg_store(out, 2 * index + 1, part, linear_finish(arithmetic, sum.imaginary));
}

GIMG_INLINE void linear_store_whole(gimg_dtype dtype, void *out, int64_t index, __int128 sum) {
    if (dtype == GIMG_COMPLEX128)
        ((__int128 *)out)[index] = sum;
    else if (gimg_is_integer(dtype))
        gimg_store_bits(out, index, gimg_item_size(dtype), gimg_clip(sum, dtype));
    else
        gimg_store(out, index, dtype, dtype == GIMG_FLOAT32 ? (float)sum : (double)sum);
}

// The precision and the input's dtype are the setup's. A caller passes constants where it can.
GIMG_INLINE void linear_general_output(const linear_general *setup, const gimg_buffers *buffers,
                                       linear_precision precision, gimg_dtype dtype,
                                       int64_t index) {
    const gimg_stencil *stencil = &setup->stencil;
    const linear_run *runs = (const linear_run *)buffers->table;
    const double *weights = (const double *)(runs + setup->runs);
    const int parts = precision == LINEAR_COMPLEX && setup->has_complex_weights ? 2 : 1;
    const int64_t pixel = setup->first + index;
    const gimg_position position = gimg_locate(stencil, pixel);
    const bool folds = linear_meets_border(stencil, &position);
    linear_sum total = {0, 0, 0};
    GIMG_ROLL
    for (const linear_run *each = runs; each < runs + setup->runs; each++) {
        const gimg_run *run = &each->run;
        const int64_t row = folds ? gimg_source_row(stencil, &position, run) : pixel + each->offset;
        linear_sum sum = {0, 0, 0};
        GIMG_ROLL
        for (int tap = 0; tap < run->length; tap++) {
            const int64_t x = position.at[GIMG_X] + run->offset[GIMG_X] + tap;
            linear_add_tap(setup, precision, dtype, buffers->in[0],
                           folds ? gimg_source_pixel(stencil, row, x) : row + tap,
                           weights + (run->first_tap + tap) * parts, &sum);
        }
        total.real += sum.real;
        total.imaginary += sum.imaginary;
        total.whole += sum.whole;
    }
    const gimg_dtype out_dtype = setup->arithmetic.out_dtype;
    if (precision == LINEAR_WHOLE)
        linear_store_whole(out_dtype, buffers->out[0], index, total.whole);
    else if (precision == LINEAR_COMPLEX)
        linear_store_complex(&setup->arithmetic, buffers->in[1], buffers->out[0], index, total);
    else
        gimg_store(buffers->out[0], index, out_dtype,
                   out_dtype == GIMG_BOOL ? total.real != 0
                                          : linear_finish(&setup->arithmetic, total.real));
}

// Runs BODY(precision, dtype), with constants for the usual inputs.
#define LINEAR_SPECIALISE(arithmetic, BODY)                                                        \
    if ((arithmetic).precision == LINEAR_WHOLE && (arithmetic).dtype == GIMG_INT64)                \
        BODY(LINEAR_WHOLE, GIMG_INT64);                                                            \
    else if ((arithmetic).precision == LINEAR_WHOLE)                                               \
        BODY(LINEAR_WHOLE, (arithmetic).dtype);                                                    \
    else if ((arithmetic).dtype == GIMG_COMPLEX64)                                                 \
        BODY(LINEAR_COMPLEX, GIMG_COMPLEX64);                                                      \
    else if ((arithmetic).precision == LINEAR_COMPLEX)                                             \
        BODY(LINEAR_COMPLEX, (arithmetic).dtype);                                                  \
    else if ((arithmetic).dtype == GIMG_FLOAT32)                                                   \
        BODY(LINEAR_DOUBLE, GIMG_FLOAT32);                                                         \
    else                                                                                           \
        BODY(LINEAR_DOUBLE, (arithmetic).dtype)
