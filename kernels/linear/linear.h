// What the parts of the linear filters share.
//
// dense_plan.c plans a dense filter as one pass. separable_plan.c plans a separable one as a chain
// of passes, each along one or two axes, and lines_plan.c then chooses the algorithm for each.
#pragma once

#include "common/items.h"
#include "common/stencil.h"
#include "jobs/linear.h"

#include <float.h>

// What sums are kept in.
typedef enum {
    LINEAR_FLOAT,
    LINEAR_DOUBLE,
    LINEAR_COMPLEX, // of two doubles
    LINEAR_WHOLE,   // 128-bit integers, which between passes lie in arrays of complex128
} linear_precision;

// A long sum loses digits. So taps are added in *groups*, and then the groups' sums are added.
enum { LINEAR_GROUP = 16 };
// Beyond these counts even that is not enough for float32: of a line's taps, of its gain over its
// largest weight, as equal weights all round the same way, and of a window's taps and planes.
enum {
    LINEAR_FLOAT_LINE = 1 << 10,
    LINEAR_FLOAT_EQUALS = 384,
    LINEAR_FLOAT_WINDOW = 1 << 14,
    LINEAR_FLOAT_PLANES = 25
};

// How a pass reads its items, and how its sums become items again.
typedef struct {
    linear_precision precision;
    gimg_dtype dtype, out_dtype;
    double fill[2];
    __int128 whole_fill;
    gimg_join join;
    bool continues; // the second input has the earlier terms, in the precision's own dtype
    double divisor;
    // If this power of two is above 1, the weights have been divided by it, so that no sum of
    // floats can overflow. The result is multiplied by it again.
    double headroom;
    gimg_int_range out_range;
} linear_arithmetic;

// What the choice of precision needs to know of the weights.
typedef struct {
    bool are_whole, need_double;
    double gain;     // the sum of their magnitudes
    double divisor;  // of the final sum
    double headroom; // that floats would need, or 0
} linear_survey;

// Adds a line of weights, which is filtered after those that the survey has so far. Returns
// its gain over its largest weight.
GIMG_EXTERN double linear_survey_line(linear_survey *survey, const double *weights, int64_t count);
// The least power of two that is safely above a gain, and at least 1.
GIMG_EXTERN double linear_headroom_for(double gain);
// A *slope* is a line of weights that changes sign about its middle tap, as a first derivative
// does.
GIMG_EXTERN bool linear_is_slope(const void *weights, gimg_dtype dtype, int64_t taps);
GIMG_EXTERN linear_arithmetic linear_choose_arithmetic(const gimg_linear_filter *filter,
                                                       const linear_survey *survey);
// Real weights filter the parts of complex items alike. So where it can, this rewrites a filter as
// a real one with a last axis of two more.
GIMG_EXTERN void linear_split_complex(gimg_linear_filter *filter);

// Roughly, for one thread, and for so many taps at each output.
GIMG_EXTERN double linear_cpu_nanoseconds(const gimg_linear_filter *filter, double taps);

GIMG_INLINE gimg_dtype linear_dtype_of(linear_precision precision) {
    return precision == LINEAR_FLOAT    ? GIMG_FLOAT32
           : precision == LINEAR_DOUBLE ? GIMG_FLOAT64
                                        : GIMG_COMPLEX128;
}

GIMG_INLINE int linear_real_size(const linear_arithmetic *arithmetic) {
    return gimg_item_size(linear_dtype_of(arithmetic->precision));
}

// Writes a weight to an array of floats or doubles.
GIMG_INLINE void linear_put(const linear_arithmetic *arithmetic, void *weights, int64_t index,
                            double weight) {
    if (arithmetic->precision == LINEAR_FLOAT)
        ((float *)weights)[index] = (float)weight;
    else
        ((double *)weights)[index] = weight;
}

// A weight that is not zero must stay so, or it would turn an infinity into NaN.
GIMG_INLINE double linear_shrink(double weight, double headroom) {
    const double shrunk = headroom > 1 ? weight / headroom : weight;
    return shrunk == 0 && weight != 0 ? copysign(0x1p-1074, weight) : shrunk;
}

// A sum times the headroom. If only its rounding errors carry that past the largest number, it is
// the largest number.
#define LINEAR_DEFINE_RESTORE(name, Real, absolute, with_sign, LARGEST, ERROR)                     \
    GIMG_INLINE Real name(Real sum, Real headroom) {                                               \
        const Real result = sum * headroom;                                                        \
        const bool is_near = absolute(sum * (headroom * (1 - (ERROR)))) <= (LARGEST);              \
        return (absolute(result) > (LARGEST)) & is_near ? with_sign(LARGEST, sum) : result;        \
    }
LINEAR_DEFINE_RESTORE(linear_restore_float, float, fabsf, copysignf, FLT_MAX, 0x1p-20F)
LINEAR_DEFINE_RESTORE(linear_restore_double, double, fabs, copysign, DBL_MAX, 0x1p-44)

// The root of a^2 + b^2. Very large or small values are scaled by a power of two, lest their
// squares leave the range.
#define LINEAR_DEFINE_MAGNITUDE(name, Real, absolute, root, LARGE, SCALE)                          \
    GIMG_INLINE Real name(Real a, Real b) {                                                        \
        const Real size = absolute(a) + absolute(b);                                               \
        const Real scale = size > (LARGE) ? 1 / (SCALE) : size < 1 / (LARGE) ? (SCALE) : 1;        \
        const Real back = size > (LARGE) ? (SCALE) : size < 1 / (LARGE) ? 1 / (SCALE) : 1;         \
        return back * root(a * scale * (a * scale) + b * scale * (b * scale));                     \
    }
#ifdef __CUDA_ARCH__
#define LINEAR_FLOAT_ROOT approximate_root
#else
#define LINEAR_FLOAT_ROOT sqrtf
#endif
LINEAR_DEFINE_MAGNITUDE(linear_magnitude_float, float, fabsf, LINEAR_FLOAT_ROOT, 0x1p36F, 0x1p90F)
LINEAR_DEFINE_MAGNITUDE(linear_magnitude_double, double, fabs, sqrt, 0x1p400, 0x1p600)

// Places in linear_algorithms.
enum {
    LINEAR_CPU_LINES,
    LINEAR_CPU_DENSE,
    LINEAR_CPU_GENERAL,
    LINEAR_STRIPS,
    LINEAR_WHOLE_ROWS,
    LINEAR_COLUMNS,
    LINEAR_GROUP_SUMS,
    LINEAR_UNROLLED,
    LINEAR_IN_PIECES,
    LINEAR_COMBS,
    LINEAR_GENERAL,
};
extern const gimg_algorithm linear_algorithms[];
