// The one path from an operation's parsed arguments to its results. It owns placement, layout,
// overlap, streams, scratch memory and the GIL.
#pragma once

#include "call/guess.h"

// In both of these, `job_dtype` is what the job reads or writes, if that is not the array's dtype.
typedef struct {
    const view *array;
    const gimg_dtype *job_dtype;
} call_input;

typedef struct {
    const view *array; // unless it is open, the result is a new array of the first input's kind
    gimg_dtype dtype;
    const gimg_shape *shape;
    const gimg_dtype *job_dtype;
} call_output;

typedef struct {
    const gimg_operation *operation;
    void *job;
    call_input in[GIMG_MAX_INPUTS];    // up to the first that is not open
    call_output out[GIMG_MAX_OUTPUTS]; // up to the first with no shape
    PyObject *cuda_options;            // optional, checked
    guess *guessed;                    // optional: what the job was described from
} call;

// Returns the result, or a tuple of several. If the first input is a gimg._outline.Outline, nothing
// is computed, and it returns the fields of a gimg._outline.Description.
PyObject *run_call(const call *request);

// A NumPy array with the values of a host or device object, which are pure numbers. Reading the
// device waits for it.
PyArrayObject *read_to_host(PyObject *object, const char *name);
// The same for a device array that is open already.
PyArrayObject *copy_to_host(const view *in);
