// Parallel-beam projection, backprojection and filtered backprojection.
//
// At each angle, a *ray* ends on each column of the detector. The rotation axis lies at the *pivot*
// in the image, and at the *center* on the detector. At angle 0 the rays run down the columns.
#pragma once

#include "gimg.h"

typedef struct {
    double cosine, sine;
} gimg_angle;

typedef enum {
    // From images of (height, width) to sinograms of (angles, rays). Sums the image along each ray,
    // interpolated at steps of one pixel.
    GIMG_PROJECT,
    // The others go from sinograms to images.
    GIMG_BACKPROJECT,     // sums over the angles, interpolating between rays
    GIMG_PROJECT_ADJOINT, // the transpose of GIMG_PROJECT
    // Counts the angles at which a frame of (height, rays), turned with the rays, covers a pixel.
    // It reads nothing of its input.
    GIMG_COVERAGE,
} gimg_projection;

// The result is `factor` times the sum, plus the second input if there is one. Sides, counts of
// angles and rays, pivots and centers are all within 2^26 of 0.
typedef struct {
    gimg_projection kind;
    gimg_dtype dtype, out_dtype; // real; a second input has out_dtype
    gimg_shape stack;            // the leading axes, which count the slices
    int64_t height, width, angles, rays;
    int64_t first_ray; // backward, the column of the detector at which the sinograms start
    const gimg_angle *theta;
    double pivot[2]; // row and column
    const double *centers;
    int64_t center_strides[GIMG_MAX_AXES]; // in items, on each axis of the stack
    gimg_interpolation interpolation;      // nearest, linear or Keys
    double factor;
} gimg_projector_job;
extern const gimg_operation gimg_projector;

// What the ramp filter is multiplied by, to damp high frequencies.
typedef enum {
    GIMG_RAMP_ALONE,
    GIMG_RAMP_SHEPP_LOGAN,
    GIMG_RAMP_COSINE,
    GIMG_RAMP_HAMMING,
    GIMG_RAMP_HANN,
} gimg_ramp_window;

// Filters each row of the sinograms with a ramp, weights it, and backprojects.
typedef struct {
    gimg_projector_job backprojection; // with no second input
    const double *weights;             // for each angle
    gimg_ramp_window window;
    bool pads_with_zeros; // otherwise a row's first and last values go on for ever
    // The angles go all the way round, and each center lies on the detector. A line that two
    // opposite rays measure is shared between them.
    bool is_half_acquisition;
} gimg_fbp_job;
extern const gimg_operation gimg_fbp;
