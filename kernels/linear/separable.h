// A separable filter's lines, made ready for planning.
#pragma once

#include "linear/lines.h"

// Starts zeroed but for the job, and is freed whether or not it was prepared.
typedef struct {
    gimg_separable_job job; // its axes are sorted, unless `keeps_order`
    linear_arithmetic arithmetic;
    // Weights that do not sum to 1 change the pixels but not the fill. The order of the passes then
    // shows in the result, unless the fill is zero.
    bool keeps_order;
    bool has_one_border;               // for all terms
    double box_weights[GIMG_MAX_AXES]; // for the axes of a mean, and otherwise 0
    // A mean of integers is divided once, at the end, so that it is exact. Others are divided on
    // each axis.
    double divisor, divisors[GIMG_MAX_AXES];
    double headrooms[GIMG_MAX_AXES];  // each axis's share of the arithmetic's, or 0
    double *folded[GIMG_MAX_AXES][2]; // weights and derivatives that replace the job's own
} linear_separable;

gimg_status linear_prepare_lines(linear_separable *lines);
void linear_free_lines(linear_separable *lines);
double linear_line_sum(const linear_separable *lines, int axis);

// Replaces a plan with one that runs `in_passes` on boxes of the array, if that saves scratch.
gimg_status linear_replan_in_boxes(const gimg_separable_job *job, const gimg_operation *in_passes,
                                   size_t most_scratch, const gimg_target *target, gimg_plan *plan);
