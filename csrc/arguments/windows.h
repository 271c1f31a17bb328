// The arguments that say which pixels a filter reads. Errors are of the types that SciPy raises.
#pragma once

#include "arguments/axes.h"
#include "arguments/numbers.h"

// For an argument with a number at each tap.
#define TAP_NUMBERS ((number_rules){.most_bits = 22})

// Sets a centred window that lies on the last axes of an array of `ndim` axes.
bool make_window(const gimg_shape *extent, const char *name, int ndim, gimg_border border,
                 gimg_window *window);
// Refuses NaN for an integer image, if the window has a constant border.
bool check_cval(gimg_number cval, gimg_dtype dtype, const gimg_window *window, int ndim);

// SciPy's families of filters read `size` in slightly different ways.
typedef enum {
    RANK_WINDOW,    // sides are whole, and taps are limited
    MIN_MAX_WINDOW, // a box has any size, and a side below 2 leaves its axis alone
    GREY_WINDOW,    // the same, with another error for no window at all
    LINE_WINDOW,    // one axis, with one whole side of any size
} window_style;

// Entry i of each, and axis i of the arrays, belong to axes[i].
typedef struct {
    PyObject *size, *footprint, *structure, *weights, *mode, *origin, *axes;
} window_arguments;

// A window on all axes. Starts zeroed, and is closed whether or not it was parsed.
typedef struct {
    gimg_window window;
    axis_list axes;
    PyArrayObject *weights;   // of float64 or complex128 in C order; null unless they were given
    PyArrayObject *footprint; // of bytes in C order; null if it has no holes
    PyArrayObject *heights;   // of gimg_number in C order; null with no structure
} filter_window;

bool parse_window(const window_arguments *given, window_style style, int ndim,
                  filter_window *parsed);
// The structure of a function on masks, which becomes the footprint. None is the cross: the centre
// and its two neighbours on each axis. It may have no True at all. A null origin is 0.
bool parse_structure(PyObject *structure, const char *name, PyObject *origin, PyObject *axes,
                     int ndim, filter_window *parsed);
void close_window(filter_window *parsed);

static inline const void *data_or_null(PyArrayObject *array) {
    return array ? PyArray_DATA(array) : NULL;
}
