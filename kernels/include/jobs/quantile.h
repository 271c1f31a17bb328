// Quantiles along whole axes. A *line* is the items that differ only on those axes.
#pragma once

#include "gimg.h"

// What to make of the two items between which a quantile falls. All but the last are NumPy's.
typedef enum {
    GIMG_QUANTILE_LOWER,
    GIMG_QUANTILE_HIGHER,
    GIMG_QUANTILE_NEAREST,
    GIMG_QUANTILE_LINEAR,
    GIMG_QUANTILE_MIDPOINT,
    GIMG_QUANTILE_MEAN, // the midpoint, rounded as in NumPy's median
} gimg_quantile_method;

// Such a method's result has the input's dtype. That of the others is a float.
static inline bool gimg_picks_an_item(gimg_quantile_method method) {
    return method < GIMG_QUANTILE_LINEAR;
}

enum { GIMG_REDUCED = -1 };

// The output holds the first quantile of each line, in C order, then the second, and so on. A line
// with no number gives NaN. If lines are empty, the output is of floats.
typedef struct {
    gimg_shape shape;
    gimg_dtype dtype, out_dtype; // real
    int out_axes[GIMG_MAX_AXES]; // where each axis is in the output, or GIMG_REDUCED
    int quantile_count;
    const double *quantiles; // from 0 to 1
    gimg_quantile_method method;
    bool omits_nan; // or else a line that holds one gives NaN
} gimg_quantile_job;
extern const gimg_operation gimg_quantile;
