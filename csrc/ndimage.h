// The arguments that gimg.ndimage's filters share. Errors are of the types that SciPy raises.
#pragma once

#include "view.h"

bool open_filter_input(view *in, PyObject *input);

// Takes None, a dtype or an array, and sets the result's dtype.
bool open_filter_output(view *out, PyObject *output, const view *in, gimg_dtype *dtype);

// Reads a gimg.ndimage._window.Window. `footprint` points into it, or is null for a box.
bool parse_filter_window(PyObject *object, int ndim, gimg_window *window,
                         const uint8_t **footprint);
