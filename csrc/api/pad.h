// np.pad's arguments.
#pragma once

#include "arrays/view.h"
#include "base/choices.h"
#include "jobs/pad.h"

// A value for each end of each axis, as its real and imaginary parts.
typedef gimg_number end_values[GIMG_MAX_AXES][2][2];

typedef struct {
    gimg_pad_job job; // lacks what depends on the dtype
    end_values constants;
} padding_rule;

extern const choice pad_modes[]; // the default is first

// Broadcasts numbers to (ndim, 2), as np.pad does.
bool parse_ends(PyObject *object, const char *name, int ndim, bool complex_allowed,
                end_values values);
// Raises unless the dtype can hold the number.
bool check_fill(gimg_dtype dtype, const gimg_number parts[2], const char *name);

// Both need the job's shape and border to be set.
bool parse_widths(gimg_pad_job *job, PyObject *pad_width);
bool parse_constants(padding_rule *rule, PyObject *constant_values);

PyObject *run_padding(const padding_rule *rule, const view *in, const view *out,
                      PyObject *cuda_options);
