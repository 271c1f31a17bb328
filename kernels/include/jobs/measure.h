// Statistics of the pixels that share a label, and a census of the labels that are present.
#pragma once

#include "gimg.h"

// Each is followed by its outputs, whose last axis has an item for each group unless stated.
typedef enum {
    GIMG_SUM_OF,       // float64
    GIMG_WHOLE_SUM_OF, // of integers: uint64 if they are unsigned, else int64. It is clipped
    GIMG_MEAN_OF,      // float64, as are the next two
    GIMG_VARIANCE_OF,
    GIMG_DEVIATION_OF,
    GIMG_MEDIAN_OF,  // float64 for integers, else the values' dtype
    GIMG_MINIMUM_OF, // the values' dtype; then, if `tells_presence`, bools
    GIMG_MAXIMUM_OF,
    // Minima and maxima; then two rows of float64 with the flat index of the first of each, or -1
    GIMG_EXTREMA_OF,
    GIMG_CENTER_OF_MASS_OF, // float64, with a row for each axis
    GIMG_HISTOGRAM_OF,      // int64, with a row of bins for each group; then bools for presence
    // Rows of int64: the area, the box's start on each axis, and its stop on each axis. Rows of
    // float64: the centroid on each axis and, with values, their sum and mean. The labels. With
    // values, a row of minima and one of maxima.
    GIMG_REGIONS_OF,
} gimg_statistic;

// The inputs are those of the values, the labels and the index that the job has, in that order. All
// are real. With an index, a *group* is the pixels whose label equals an entry of it. Otherwise
// there is one group: the pixels with a positive label, or with no labels, all of them.
//
// A NaN makes each statistic of its group's values NaN, and is their first extreme.
typedef struct {
    gimg_statistic statistic;
    gimg_shape shape;
    bool has_values, has_labels, has_index;
    gimg_dtype dtype, label_dtype, index_dtype;
    int64_t groups; // the index may have more entries, which are not read
    bool tells_presence;
    int64_t bins;
    const double *edges; // one more than the bins, which never decrease. The last bin has both
} gimg_measure_job;
extern const gimg_operation gimg_measure;

// The input is integer labels. The outputs are an int64 count of the distinct positive ones, and
// `capacity` items that start with those labels in order. The count may be -1 if they fill more
// than about half of that, but never if it exceeds the number of pixels.
typedef struct {
    gimg_shape shape;
    gimg_dtype dtype;
    int64_t capacity;
} gimg_census_job;
extern const gimg_operation gimg_census;
