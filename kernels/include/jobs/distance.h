// Distance transforms: how far each pixel is from the nearest *site*, which is a pixel of zero.
#pragma once

#include "gimg.h"

typedef enum { GIMG_EUCLIDEAN, GIMG_TAXICAB, GIMG_CHESSBOARD } gimg_metric;

// Which of several nearest sites the indices name.
typedef enum {
    GIMG_FIRST_IN_FORTRAN_ORDER,
    GIMG_LAST_IN_C_ORDER,
    GIMG_AS_SCANNED, // the one that a scan in C order, and then one in reverse, arrives at
} gimg_ties;

// With indices no side may exceed this, and with a metric that counts steps nor may their sum.
enum { GIMG_LONGEST_PATH = INT32_MAX - 256 };

// The input is bytes. The outputs are the distances, the indices, or both in that order. Distances
// are float64 if Euclidean, and else int32. Indices are int32, with a first axis for the site's
// coordinates. Where no site is reached, a float is infinite and an integer is -1.
typedef struct {
    gimg_shape shape;
    gimg_metric metric;
    double spacing[GIMG_MAX_AXES]; // positive, and 1 unless the metric is Euclidean
    // Optional, with GIMG_AS_SCANNED: 3 x 3 x ... bools. The first half are the steps that the
    // first scan takes in place of the metric's, and the second scan takes their opposites.
    const uint8_t *structure;
    gimg_ties ties;
    bool has_distances, has_indices;
} gimg_distance_job;
extern const gimg_operation gimg_distance;
