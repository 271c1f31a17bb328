// An array argument, wherever it lives.
#pragma once

#include "base/core.h"

// Starts zeroed, and is closed whether or not it opened.
typedef struct {
    const char *name;
    PyObject *object;    // as given, borrowed; null for an optional argument that is absent
    PyArrayObject *host; // null for a device array
    PyObject *unit;      // of a quantity, or null
    PyObject *loan;      // that keeps a DLPack array's memory, or null
    PyObject *joined;    // owns `object`, if that was made from a list of arrays
    gimg_layout layout;
    bool is_stored; // it is read and written by slices, and `host` has only its shape and dtype
    bool read_only;
    int device;         // GIMG_HOST also for an empty device array, which has no address to ask
    gimg_stream stream; // that its interface names, or null
} view;

// For an image, which may have a unit, or be stored.
bool view_open(view *array, PyObject *object, const char *name);
// For pure numbers, such as coordinates. They may be a list of device arrays.
bool view_open_numbers(view *array, PyObject *object, const char *name);
// Leaves the view as it is unless the object is a device array.
bool view_open_if_on_device(view *array, PyObject *object, const char *name);
// Takes None for an absent output. Otherwise the object must be a writable array as it is.
bool view_open_output(view *array, PyObject *object, const char *name);
// Also takes a dtype in place of an array. Sets `dtype` unless the output is absent.
bool view_open_output_or_dtype(view *array, PyObject *object, const char *name, gimg_dtype *dtype);
void view_close(view *array);

static inline bool view_is_open(const view *array) {
    return array && array->object;
}
