// The arguments of gimg.ndimage's interpolation. Errors are of the types that SciPy raises.
#pragma once

#include "api/resample_job.h"

// Starts zeroed, and is ended by finish_resampling.
typedef struct {
    view in, operand, out;
    gimg_resample_job job;
    double rotation[GIMG_MAX_AXES * GIMG_MAX_AXES]; // the job's matrix, where no operand has it
} resampling;

// `options` is a tuple of output, order, mode, cval and prefilter. The job's out_shape starts as
// the input's.
bool begin_resampling(resampling *call, PyObject *input, PyObject *options);
// Runs the job if it was `parsed`, and closes the views.
PyObject *finish_resampling(resampling *call, bool parsed);

bool check_ranks(const gimg_resample_job *job);
bool open_operand(resampling *call, PyObject *object, const char *name);
// One number for all axes, or one for each.
bool parse_per_axis(PyObject *object, const char *name, int ndim, double values[]);
// Any form that affine_transform takes. Call this once the job has both its shapes.
bool parse_matrix(resampling *call, PyObject *matrix, PyObject *offset);
