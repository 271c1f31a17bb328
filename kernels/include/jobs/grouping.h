// The coordinates of an array's pixels, grouped by value. It takes two jobs, as the size of the
// result depends on the pixels.
#pragma once

#include "gimg.h"

// The number of pixels that are not ignored, and their least and greatest key.
typedef struct {
    uint64_t count, lowest, highest;
} gimg_span;

// The input is integers, and has an axis. With no `span`, the output is its span, as three uint64.
// Given that, with a count above 0, there are four outputs:
//   - an int64 count of the distinct values;
//   - int64 coordinates, with a row for each axis. Values rise along it, and equals are in C order;
//   - a row of the input's dtype, which starts with the distinct values;
//   - a row of int64, which starts with the column at which each of those begins.
// Each row has the span's count of items.
typedef struct {
    gimg_shape shape;
    gimg_dtype dtype;
    gimg_number ignored; // the value of the pixels to leave out. The dtype need not hold it
    const gimg_span *span;
} gimg_grouping_job;
extern const gimg_operation gimg_grouping;
