// SciPy's `axes`, and its arguments that are given per axis.
#pragma once

#include "base/core.h"

typedef struct {
    int count;
    int at[GIMG_MAX_AXES]; // counted from 0, in the order given
} axis_list;

// None stands for all.
bool parse_axes(PyObject *object, int ndim, axis_list *axes);
// One `axis`. One that is out of range is NumPy's AxisError.
bool parse_axis(PyObject *object, int ndim, int *axis);
// The `axis` of a NumPy reduction: as parse_axes, but with the errors of parse_axis.
bool parse_numpy_axes(PyObject *object, int ndim, axis_list *axes);

// A new tuple of `count` values, from one for all or a sequence of them.
PyObject *per_axis(PyObject *object, const char *name, int count);
