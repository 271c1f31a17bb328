// A *strip* is some consecutive positions in the margin of one axis, whole on all other axes. A
// step writes one strip, in place. The CPU and the GPU share this code.
//
// The padded array is seen as (outer, length, inner), and a *line* runs along its middle axis. The
// two parts of a complex number count as neighbouring lines.
#pragma once

#include "common/divider.h"
#include "common/items.h"
#include "common/unfused.h"
#include "jobs/margins.h"

// STRIP_REPEAT copies the step's input, which has an item for each line.
typedef enum { STRIP_REPEAT, STRIP_RAMP, STRIP_ODD } strip_kind;

typedef struct {
    strip_kind kind;
    gimg_dtype dtype; // real
    int64_t outer, length;
    gimg_divider by_inner, by_width;
    int64_t first, edge; // positions: the strip's first, and the known one beside the strip
    int64_t mirror;      // position p is |mirror - p| from a ramp's end, or reflects mirror - p

    // The rest is for ramps.
    gimg_dtype ramp_dtype;
    bool is_complex;
    double end[2];
    int later_axes; // their margins are yet to be written. The last axis comes first here
    struct {
        int64_t before, size, padded;
    } later[GIMG_MAX_AXES];
} margin_strip;

// A ramp is np.linspace's, operation for operation. A double has so many more digits than a float
// that rounding its result again gives the float's own.
GIMG_INLINE double strip_round(double value, gimg_dtype dtype) {
    return gimg_decode(gimg_encode(value, dtype), dtype);
}

GIMG_INLINE double strip_multiply(double a, double b, gimg_dtype dtype) {
    return strip_round(gimg_product(a, b), dtype);
}

// NumPy divides a complex number by multiplying it with the reciprocal.
GIMG_INLINE double strip_divide_by_width(const margin_strip *strip, double value,
                                         gimg_dtype dtype) {
    const double width = strip_round((double)strip->by_width.divisor, dtype);
    return strip->is_complex ? strip_multiply(value, strip_round(1 / width, dtype), dtype)
                             : strip_round(value / width, dtype);
}

GIMG_INLINE int64_t strip_index(const margin_strip *strip, int64_t outer, int64_t position,
                                int64_t inner) {
    return (outer * strip->length + position) * strip->by_inner.divisor + inner;
}

typedef struct {
    double end, rise, slope;
} strip_ramp;

GIMG_INLINE strip_ramp strip_find_ramp(const margin_strip *strip, const void *padded, int64_t outer,
                                       int64_t inner, gimg_dtype dtype, gimg_dtype ramp_dtype) {
    const double edge = gimg_load(padded, strip_index(strip, outer, strip->edge, inner), dtype);
    strip_ramp ramp = {strip->end[inner & strip->is_complex], 0, 0};
    ramp.rise = strip_round(edge - ramp.end, ramp_dtype);
    ramp.slope = strip_divide_by_width(strip, ramp.rise, ramp_dtype);
    return ramp;
}

// If any ramp of a strip is level, np.linspace rounds them all in another way. Lines in the margins
// of later axes do not count.
GIMG_INLINE bool strip_is_level(const margin_strip *strip, const void *padded, int64_t line) {
    int64_t inner = gimg_split(&line, &strip->by_inner);
    for (int part = 0; part <= strip->is_complex; part++)
        if (strip_find_ramp(strip, padded, line, inner ^ part, strip->dtype, strip->ramp_dtype)
                .slope != 0)
            return false;
    inner >>= strip->is_complex;
    for (int axis = 0; axis < strip->later_axes; inner /= strip->later[axis++].padded) {
        const int64_t index = inner % strip->later[axis].padded - strip->later[axis].before;
        if (index < 0 || index >= strip->later[axis].size)
            return false;
    }
    return true;
}

GIMG_INLINE uint64_t strip_on_ramp(const margin_strip *strip, strip_ramp ramp, int64_t position,
                                   bool has_level, gimg_dtype dtype, gimg_dtype ramp_dtype) {
    const double steps = strip_round(fabs((double)(strip->mirror - position)), ramp_dtype);
    const double risen = has_level ? strip_multiply(strip_divide_by_width(strip, steps, ramp_dtype),
                                                    ramp.rise, ramp_dtype)
                                   : strip_multiply(steps, ramp.slope, ramp_dtype);
    const double value = strip_round(risen + ramp.end, ramp_dtype);
    if (dtype == GIMG_BOOL || !gimg_is_integer(dtype))
        return dtype == GIMG_BOOL ? value != 0 : gimg_encode(value, dtype);
    if (gimg_item_size(dtype) == 8) // whose limits a double may pass
        return gimg_encode(floor(value), dtype);
    const int64_t whole = (int64_t)value;
    return whole - ((double)whole > value);
}

GIMG_INLINE uint64_t strip_reflect(uint64_t edge, uint64_t image, gimg_dtype dtype) {
    if (gimg_is_integer(dtype))
        return dtype == GIMG_BOOL ? 2 * edge != image : 2 * edge - image;
    return gimg_encode(
        strip_multiply(2, gimg_decode(edge, dtype), dtype) - gimg_decode(image, dtype), dtype);
}

// The item at a position of a line. The kind and the dtypes are the strip's, and may be constants.
GIMG_INLINE uint64_t strip_item(const margin_strip *strip, const void *repeated, const void *padded,
                                int64_t outer, int64_t position, int64_t inner, bool has_level,
                                strip_kind kind, gimg_dtype dtype, gimg_dtype ramp_dtype) {
    const int size = gimg_item_size(dtype);
    if (kind == STRIP_REPEAT)
        return gimg_load_bits(repeated, outer * strip->by_inner.divisor + inner, size);
    if (kind == STRIP_RAMP)
        return strip_on_ramp(strip, strip_find_ramp(strip, padded, outer, inner, dtype, ramp_dtype),
                             position, has_level, dtype, ramp_dtype);
    return strip_reflect(
        gimg_load_bits(padded, strip_index(strip, outer, strip->edge, inner), size),
        gimg_load_bits(padded, strip_index(strip, outer, strip->mirror - position, inner), size),
        dtype);
}

// Writes the strip's item with an index, unless that is past its end.
GIMG_INLINE void strip_write(const margin_strip *strip, const void *repeated, void *padded,
                             int64_t index, bool has_level) {
    int64_t outer = index;
    const int64_t inner = gimg_split(&outer, &strip->by_inner),
                  position = strip->first + gimg_split(&outer, &strip->by_width);
    if (outer < strip->outer)
        gimg_store_bits(padded, strip_index(strip, outer, position, inner),
                        gimg_item_size(strip->dtype),
                        strip_item(strip, repeated, padded, outer, position, inner, has_level,
                                   strip->kind, strip->dtype, strip->ramp_dtype));
}

// On a GPU, a ramp takes an int of scratch.
GIMG_EXTERN gimg_status margins_write_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status margins_write_on_gpu(const void *setup, const gimg_buffers *buffers);
