// Removes stripes from sinograms by sorting. One input, and one output of its dtype.
#pragma once

#include "gimg.h"

// Sorts each column over the angles, stably, with NaN last and the two zeros equal. Takes the
// median of `size` neighbouring columns, reflected at the ends and leaving NaN out. Then undoes the
// sort.
typedef struct {
    gimg_dtype dtype; // real
    gimg_shape shape; // of the output: (..., angles, width)
    int angle_axis;   // of the input, whose other axes are in the output's order
    int64_t size;     // from 1 to GIMG_MAX_TAPS
} gimg_stripes_job;
extern const gimg_operation gimg_stripes;

// The axis of the input that is a given axis of the output.
static inline int gimg_stripes_input_axis(const gimg_stripes_job *job, int axis) {
    const int ndim = job->shape.ndim, among_others = axis == ndim - 1 ? axis - 1 : axis;
    return axis == ndim - 2 ? job->angle_axis : among_others + (among_others >= job->angle_axis);
}
