// What the Python package needs to know of an argument that is an array.
#include "api/api.h"
#include "arguments/axes.h"
#include "arguments/ndimage.h"
#include "arguments/numbers.h"
#include "base/dtypes.h"
#include "base/shapes.h"

static PyObject *shape_of_input(PyObject *module, PyObject *input) {
    view in = {0};
    PyObject *shape = open_any_input(&in, input) ? shape_to_python(&in.layout.shape) : NULL;
    view_close(&in);
    return shape;
}

static PyObject *dtype_of_input(PyObject *module, PyObject *args) {
    PyObject *input;
    const char *name;
    view in = {0};
    PyArray_Descr *dtype =
        PyArg_ParseTuple(args, "Os", &input, &name) && view_open(&in, input, name)
            ? dtype_to_numpy(in.layout.dtype)
            : NULL;
    view_close(&in);
    return (PyObject *)dtype;
}

static PyObject *read_argument(PyObject *module, PyObject *args) {
    PyObject *object;
    const char *name;
    number_rules rules = {0};
    return PyArg_ParseTuple(args, "Os|s", &object, &name, &rules.unit)
               ? (PyObject *)read_numbers(object, name, rules)
               : NULL;
}

static PyObject *read_axes(PyObject *module, PyObject *args) {
    PyObject *object;
    int ndim;
    axis_list axes;
    if (!PyArg_ParseTuple(args, "Oi", &object, &ndim) ||
        (ndim > GIMG_MAX_AXES &&
         !fail(PyExc_ValueError, "input has %d axes; the limit is %d", ndim, GIMG_MAX_AXES)) ||
        !parse_axes(object, ndim, &axes))
        return NULL;
    gimg_shape listed = {.ndim = axes.count};
    for (int i = 0; i < axes.count; i++)
        listed.size[i] = axes.at[i];
    return shape_to_python(&listed);
}

static PyObject *read_axis(PyObject *module, PyObject *args) {
    PyObject *object;
    int ndim, axis;
    return PyArg_ParseTuple(args, "Oi", &object, &ndim) && parse_axis(object, ndim, &axis)
               ? PyLong_FromLong(axis)
               : NULL;
}

static PyObject *iterations_per_round(PyObject *module, PyObject *args) {
    PyObject *depths, *whole, *block;
    gimg_shape shape, side;
    gimg_reach reach = {0};
    if (!PyArg_ParseTuple(args, "O!OO", &PyTuple_Type, &depths, &whole, &block) ||
        !parse_shape(whole, "shape", &shape) || !parse_shape(block, "sides", &side))
        return NULL;
    if (side.ndim != shape.ndim || PyTuple_Size(depths) != shape.ndim)
        return PyErr_Format(PyExc_ValueError, "each argument must have %d entries", shape.ndim);
    for (int axis = 0; axis < shape.ndim; axis++)
        if (!parse_integer(PyTuple_GetItem(depths, axis), "depths", 0, &reach.depth[axis]))
            return NULL;
    return PyLong_FromLongLong(gimg_iterations_per_round(&reach, &shape, &side));
}

PyMethodDef array_functions[] = {
    {"_shape_of", shape_of_input, METH_O, "The shape of any input."},
    {"_dtype_of", dtype_of_input, METH_VARARGS,
     "_dtype_of(input, name, /)\n--\n\nIn native byte order."},
    {"_read_to_host", read_argument, METH_VARARGS,
     "The values of a named argument, from the host or the device, as a NumPy array. A quantity is "
     "converted to the unit, if one is given."},
    {"_read_axes", read_axes, METH_VARARGS, "_read_axes(axes, ndim, /)\n--\n\nCounted from 0."},
    {"_read_axis", read_axis, METH_VARARGS, "_read_axis(axis, ndim, /)\n--\n\nCounted from 0."},
    {"_iterations_per_round", iterations_per_round, METH_VARARGS,
     "_iterations_per_round(depths, shape, sides, /)\n--\n\n"
     "The most iterations of a filter to run between two exchanges of halos among blocks."},
    {NULL},
};
