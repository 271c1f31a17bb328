// The ramp filter of a filtered backprojection.
//
// A row is taken as a sum of *jumps*, each the difference between a ray and the one before it. The
// filtered row is then the sum of the jumps, each times the filter's response to a unit step. Edge
// padding, however far, adds no jumps, and zero padding adds one at each end. A row's large mean
// also drops out before anything is rounded.
#pragma once

#include "projector/projector.h"

// A step of the chain in fbp.c. Its output has a row for each of the input's.
typedef struct {
    gimg_fbp_job fbp;
    int64_t first_column, columns; // on the detector, whose ends they may pass
} ramp_job;
extern const gimg_operation projector_ramp;

static inline gimg_dtype ramp_dtype(const gimg_projector_job *backprojection) {
    return projector_needs_double(backprojection) ? GIMG_FLOAT64 : GIMG_FLOAT32;
}

typedef struct {
    gimg_dtype dtype, out_dtype;
    int64_t rows, angles, rays, columns, response_count;
    bool pads_with_zeros, is_half_acquisition;
    // For ramp/spectra: the stretches of jumps and of outputs, and the outputs that the first has
    // before the first column.
    int in_stretches, out_stretches, skipped;
} ramp_setup;

// The table has the responses, then the angles' weights, and in a half acquisition the centers.
// For a direct sum, output o of a row is the sum over i, from 0 to `rays`, of responses[o + i]
// times the jump onto ray `rays - i`.
typedef struct {
    ramp_setup setup;
    const void *in;
    void *out;
    const double *responses, *weights, *centers;
} ramp_work;

// The CPU sums this many outputs at once, so the responses have room for whole groups of them.
enum { RAMP_GROUP = 32 };

// Of ramp/spectra. A spectrum is of two stretches, in complex floats.
enum { RAMP_STRETCH = 2048, RAMP_SPECTRUM_BYTES = 2 * RAMP_STRETCH * 8 };

static inline ramp_work ramp_make_work(const void *any_setup, const gimg_buffers *buffers) {
    const ramp_setup *setup = (const ramp_setup *)any_setup;
    const double *responses = (const double *)buffers->table;
    const double *weights = responses + setup->response_count;
    ramp_work work = {*setup,    buffers->in[0], buffers->out[0],
                      responses, weights,        weights + setup->angles};
    return work;
}

// In a half acquisition, the share that a ray has of its line. The opposite ray has the rest. The
// share rises smoothly across the rays that have an opposite, from 0 at the first ray beyond the
// detector's nearer end.
GIMG_INLINE double ramp_share(double ray, double center, int64_t rays) {
    const double after = (double)(rays - 1) - center;
    const double slope = 1 / (center < after ? center + 1 : -after - 1);
    const double t = fmax(-1.0, fmin((ray - center) * slope, 1.0));
    return 0.5 + t * (3 - t * t) / 4;
}

// The time for one jump and one output, on one thread of the CPU.
#define RAMP_TERM_NANOSECONDS 0.1

GIMG_EXTERN gimg_status ramp_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status ramp_by_rows(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status ramp_by_spectra(const void *setup, const gimg_buffers *buffers);
