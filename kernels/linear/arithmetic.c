// Chooses what a linear filter sums in: the narrowest type that keeps the promised accuracy.
#include "linear/linear.h"

// Float32 sums are off by about 2^-22 of their range. Up to here, that seldom moves an integer.
static const double FLOAT_ROUNDS_WELL = 0x1p18;
// Weights and fills beyond this, or below its inverse, leave float32 too little range.
static const double FLOAT_SAFE = 0x1p60;
static const double MOST_HEADROOM = 0x1p100; // for each of eight axes, within a double's range

double linear_survey_line(linear_survey *survey, const double *weights, int64_t count) {
    double gain = 0, largest = 0, smallest = INFINITY;
    for (int64_t tap = 0; tap < count; tap++) {
        const double size = fabs(weights[tap]);
        gain += size;
        largest = size > largest ? size : largest;
        smallest = size > 0 && size < smallest ? size : smallest;
        survey->are_whole &= size < 0x1p63 && size == trunc(size);
    }
    // Divided by its headroom, a weight might round to 0, which would turn an infinity into NaN.
    survey->need_double |= smallest < FLT_MIN * linear_headroom_for(gain * GIMG_MAX_AXES);
    survey->gain *= gain;
    return gain / largest;
}

double linear_headroom_for(double gain) {
    const double needed = gain * (1 + 0x1p-10);
    return needed >= 1 && isfinite(needed) ? fmin(ldexp(2, ilogb(needed)), MOST_HEADROOM) : 1;
}

bool linear_is_slope(const void *weights, gimg_dtype dtype, int64_t taps) {
    bool is_slope = weights && taps % 2;
    for (int64_t tap = 0; is_slope && tap <= taps / 2; tap++)
        is_slope = gimg_load(weights, tap, dtype) == -gimg_load(weights, taps - 1 - tap, dtype);
    return is_slope;
}

static bool is_safe_in_float(double value) {
    return value == 0 || !isfinite(value) ||
           (fabs(value) < FLOAT_SAFE && fabs(value) > 1 / FLOAT_SAFE);
}

static linear_precision choose_precision(const gimg_linear_filter *filter,
                                         const linear_survey *survey, gimg_number fill) {
    const gimg_dtype dtype = filter->dtype, out = filter->out_dtype;
    if (gimg_is_complex(out))
        return LINEAR_COMPLEX;
    const bool may_be_float = gimg_fits_float(dtype) && !survey->need_double &&
                              is_safe_in_float(survey->gain) &&
                              is_safe_in_float(survey->headroom) && is_safe_in_float((double)fill);
    if (!gimg_is_integer(dtype))
        return may_be_float && gimg_fits_float(out) ? LINEAR_FLOAT : LINEAR_DOUBLE;

    // No sum exceeds this, even of differences between pixels.
    const double bound =
        (double)((gimg_highest(dtype) - gimg_lowest(dtype) + fabsl(fill)) * survey->gain);
    const bool is_exact = survey->are_whole && fill == truncl(fill);
    if (is_exact && bound > 0x1p53 && bound < 0x1p126 && survey->divisor == 1)
        return LINEAR_WHOLE;
    if (!may_be_float || !(gimg_fits_float(out) || out == GIMG_INT32))
        return LINEAR_DOUBLE;
    if (is_exact)
        return bound <= 0x1p24 ? LINEAR_FLOAT : LINEAR_DOUBLE;
    return bound <= FLOAT_ROUNDS_WELL || !gimg_is_integer(out) ? LINEAR_FLOAT : LINEAR_DOUBLE;
}

linear_arithmetic linear_choose_arithmetic(const gimg_linear_filter *filter,
                                           const linear_survey *survey) {
    const bool reads_fill = gimg_reads_fill(&filter->window, filter->shape.ndim);
    const gimg_number fill = reads_fill ? filter->fill[0] : 0;
    const linear_precision precision = choose_precision(filter, survey, fill);
    const gimg_dtype part = gimg_part_dtype(filter->out_dtype);
    // Narrower items leave room enough.
    const bool fills_range =
        gimg_part_dtype(filter->dtype) == gimg_part_dtype(linear_dtype_of(precision)) ||
        (precision != LINEAR_WHOLE && isfinite(fill) && fabsl(fill) > FLT_MAX);
    return (linear_arithmetic){.precision = precision,
                               .dtype = filter->dtype,
                               .out_dtype = filter->out_dtype,
                               .fill = {(double)fill, reads_fill ? (double)filter->fill[1] : 0},
                               .whole_fill = precision == LINEAR_WHOLE ? (__int128)fill : 0,
                               .divisor = 1,
                               .headroom = fills_range ? survey->headroom : 1,
                               .out_range = gimg_int_range_of(part)};
}

void linear_split_complex(gimg_linear_filter *filter) {
    const int ndim = filter->shape.ndim;
    if (!gimg_is_complex(filter->dtype) || ndim == GIMG_MAX_AXES ||
        (filter->fill[0] != filter->fill[1] && gimg_reads_fill(&filter->window, ndim)))
        return;
    filter->dtype = gimg_part_dtype(filter->dtype);
    filter->out_dtype = gimg_part_dtype(filter->out_dtype);
    filter->shape.size[filter->shape.ndim++] = 2;
    filter->window.extent[ndim] = 1;
    filter->window.before[ndim] = 0;
    filter->window.border[ndim] = GIMG_BORDER_REFLECT;
}

double linear_cpu_nanoseconds(const gimg_linear_filter *filter, double taps) {
    static const double BYTE_MOVED = 0.2, BYTE_SUMMED = 0.012;
    const double size = (double)gimg_max(gimg_item_size(filter->out_dtype), sizeof(float));
    return (double)gimg_count(&filter->shape) * size * (BYTE_MOVED + BYTE_SUMMED * taps);
}
