// A call on its way: its task, and the options as they were when it began.
#pragma once

#include "call/guess.h"

typedef struct {
    gimg_task task; // on a GPU, a device of GIMG_HOST stands for the thread's own
    const view *views[GIMG_MAX_ARRAYS];  // null for a result that the call makes
    PyObject *results[GIMG_MAX_OUTPUTS]; // owned; a new one on a GPU is null until it is made
    bool has_device_arrays;
    gimg_stream stream; // that the options name, or null
    guess *guessed;     // or null

    // For a call with no device arrays.
    double cpu_nanoseconds;
    size_t memory_limit, host_limit;
    bool shows_progress;
    bool may_fall_back;     // "auto" chose the GPU, so the CPU may still stand in
    gimg_status gpu_status; // why the GPU failed
} placed_call;

static inline double host_bytes(const gimg_task *task) {
    double bytes = 0;
    for (const gimg_array *array = task->arrays; array < task->arrays + task->array_count; array++)
        bytes += array->is_on_device ? 0 : (double)gimg_layout_bytes(&array->layout);
    return bytes;
}

static inline bool has_work(const gimg_task *task) {
    for (int output = task->input_count; output < task->array_count; output++)
        if (gimg_count(&task->arrays[output].layout.shape) > 0)
            return true;
    return false;
}

// Consumes a Python handle or None. Libraries call the legacy default stream 0.
static inline bool take_stream(PyObject *handle, gimg_stream *stream) {
    if (is_given(handle)) {
        gimg_stream given = PyLong_AsVoidPtr(handle);
        *stream = given ? given : GIMG_LEGACY_STREAM;
    }
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}
