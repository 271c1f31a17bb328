// Padding with values that are computed, as np.pad computes them. One input and one output, of one
// dtype. The axes are padded in turn, so a corner is made from the margins of the earlier axes.
#pragma once

#include "jobs/pad.h"

typedef enum {
    GIMG_MARGIN_RAMP, // from the edge to an end value; integers are rounded down
    GIMG_MARGIN_ODD,  // twice the edge minus the reflection; integers wrap
    // Statistics of the items nearest to the edge. NaN spreads, and integers round half to even.
    GIMG_MARGIN_MEAN,
    GIMG_MARGIN_MEDIAN, // of real numbers
    GIMG_MARGIN_MINIMUM,
    GIMG_MARGIN_MAXIMUM,
} gimg_margin_rule;

// Each pair is for the margins before and after an axis.
typedef struct {
    gimg_pad_job pad; // no crop, gather or fill. Its border is that of an odd reflection
    gimg_margin_rule rule;
    // The items in a statistic, up to the axis's size. 0 gives NaN, in a mean or median of floats.
    int64_t lengths[GIMG_MAX_AXES][2];
    double ends[GIMG_MAX_AXES][2][2]; // of ramps, as real and imaginary parts
    gimg_dtype ramp_dtype;            // the real float in which they are computed
} gimg_margins_job;
extern const gimg_operation gimg_margins;
