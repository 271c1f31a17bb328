#include "arguments/axes.h"

// A new tuple, or null with no exception for anything that is not a sequence.
static PyObject *as_sequence(PyObject *object) {
    if (PyLong_Check(object) || PyUnicode_Check(object) || PyFloat_Check(object))
        return NULL;
    PyObject *items = PySequence_Tuple(object);
    if (!items && PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_Clear();
    return items;
}

static bool read_axis(PyObject *object, int64_t *axis) {
    *axis = PyNumber_AsSsize_t(object, NULL);
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    return fail(PyExc_TypeError, "axis %.200R cannot be interpreted as an integer", object);
}

static bool add_axis(axis_list *axes, PyObject *object, int ndim, PyObject *all) {
    int64_t axis;
    if (!read_axis(object, &axis))
        return false;
    if (axis < -ndim || axis >= ndim)
        return fail(PyExc_ValueError, "axis %lld is out of range for an input of %d axes",
                    (long long)axis, ndim);
    axis += axis < 0 ? ndim : 0;
    for (int i = 0; i < axes->count; i++)
        if (axes->at[i] == axis)
            return fail(PyExc_ValueError, "axes must be unique, not %.200R", all);
    axes->at[axes->count++] = (int)axis;
    return true;
}

bool parse_axes(PyObject *object, int ndim, axis_list *axes) {
    for (axes->count = 0; !is_given(object) && axes->count < ndim; axes->count++)
        axes->at[axes->count] = axes->count;
    if (!is_given(object))
        return true;
    PyObject *items = as_sequence(object);
    if (!items && !PyErr_Occurred())
        return PyArray_IsAnyScalar(object) || PyIndex_Check(object)
                   ? add_axis(axes, object, ndim, object)
                   : fail(PyExc_ValueError, "axes must be an integer, integers or None, not %.200R",
                          object);
    bool parsed = items != NULL;
    for (Py_ssize_t i = 0; parsed && i < PyTuple_Size(items); i++)
        parsed = add_axis(axes, PyTuple_GetItem(items, i), ndim, object);
    Py_XDECREF(items);
    return parsed;
}

bool parse_axis(PyObject *object, int ndim, int *axis) {
    int64_t given;
    if (!read_axis(object, &given))
        return false;
    if (given >= -ndim && given < ndim) {
        *axis = (int)(given < 0 ? given + ndim : given);
        return true;
    }
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *error =
        module ? PyObject_CallMethod(module, "AxisError", "Li", (long long)given, ndim) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(module);
    return false;
}

bool parse_numpy_axes(PyObject *object, int ndim, axis_list *axes) {
    if (!is_given(object))
        return parse_axes(object, ndim, axes);
    PyObject *items = as_sequence(object);
    if (!items && !PyErr_Occurred())
        items = PyTuple_Pack(1, object);
    bool parsed = items != NULL;
    for (int i = 0, axis; parsed && i < PyTuple_Size(items); i++)
        parsed = parse_axis(PyTuple_GetItem(items, i), ndim, &axis);
    parsed = parsed && parse_axes(items, ndim, axes);
    Py_XDECREF(items);
    return parsed;
}

PyObject *per_axis(PyObject *object, const char *name, int count) {
    PyObject *items = as_sequence(object);
    if (items && PyTuple_Size(items) != count) {
        PyErr_Format(PyExc_RuntimeError,
                     "%s: a sequence argument must have length equal to input rank, or to "
                     "len(axes), which is %d; not %.200R",
                     name, count, object);
        Py_CLEAR(items);
    }
    if (items || PyErr_Occurred())
        return items;
    items = PyTuple_New(count);
    for (int i = 0; items && i < count; i++)
        PyTuple_SetItem(items, i, Py_NewRef(object));
    return items;
}
