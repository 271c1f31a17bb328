// The one path from an operation's parsed arguments to its result. It owns placement, layout,
// overlap, streams, scratch memory and the GIL.
#pragma once

#include "view.h"

typedef struct {
    const gimg_operation *operation;
    const void *job;
    const view *in;
    const view *operand; // optional
    const view *out;     // optional
    gimg_dtype dtype;    // of the result
    gimg_shape shape;
    double cpu_nanoseconds; // roughly, per item of the result on one thread
    PyObject *cuda_options; // optional, checked
    bool job_keeps_dtype;   // it writes the input's dtype, which is then converted to `dtype`
    bool works_in_place;    // the job allows an output that is the very items of an input
    bool queues_long;       // it has so many launches that Ctrl-C may come between them
    bool is_temporary;      // the result is freed before the public function returns
} call;

// Returns the result: `out`, or a new array of the input's kind.
PyObject *run_call(const call *request);

// A NumPy array with the values of a host or device object. Reading the device waits for it.
PyArrayObject *read_to_host(PyObject *object, const char *name);

// For call.c and gpu_call.c -------------------------------------------------------------------

// Plans the call, and notes the algorithm for the tests. An empty result needs none.
bool plan_call(const call *request, const gimg_target *target, gimg_plan *plan);
// Whether a clean output must be written through a copy, for the sake of a clean input.
bool overlap_needs_copy(const call *request, const gimg_layout *in, const gimg_layout *out);
// The bytes that the job writes before they are converted, or 0 if it writes the result itself.
size_t unconverted_bytes(const call *request);
gimg_conversion conversion_of(const call *request, void *to, const void *from);
PyArrayObject *new_host_array(gimg_dtype dtype, const gimg_shape *shape);
// Runs a plan's work without the GIL, in an NVTX range. Raises if it fails, or if a signal's
// handler does meanwhile.
bool run_unlocked(const gimg_plan *plan, gimg_status (*work)(void *context), void *context);
// Whether this is the main thread, the only one that Python interrupts.
bool handles_signals(void);

// Host arrays in the call are clean. `out` is absent only if the input is on the device.
// With no operation, the input is copied. GIMG_HOST stands for the current device.
PyObject *run_on_gpu(const call *request, int device);
