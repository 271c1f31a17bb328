// Reads __cuda_array_interface__, versions 0 to 3.
#include "arguments.h"
#include "dtypes.h"
#include "view.h"

static PyObject *required(PyObject *interface, const char *key) {
    PyObject *value = PyDict_GetItemString(interface, key);
    if (!value)
        PyErr_Format(PyExc_ValueError, "'%s' is missing", key);
    return value;
}

static bool read_typestr(gimg_layout *layout, PyObject *typestr) {
    PyArray_Descr *descr;
    if (!PyUnicode_Check(typestr))
        return fail(PyExc_TypeError, "typestr must be a string, not %.200R", typestr);
    if (!PyArray_DescrConverter(typestr, &descr))
        return false;
    layout->swapped = PyDataType_ISBYTESWAPPED(descr);
    bool known = parse_dtype((PyObject *)descr, "typestr", &layout->dtype);
    Py_DECREF(descr);
    return known;
}

static bool read_strides(gimg_layout *layout, PyObject *strides) {
    if (!is_given(strides)) {
        memcpy(layout->strides, dense_layout(NULL, layout->dtype, &layout->shape).strides,
               sizeof layout->strides);
        return true;
    }
    if (!PyTuple_Check(strides) || PyTuple_Size(strides) != layout->shape.ndim)
        return fail(PyExc_ValueError,
                    "strides must be None or a tuple with one per axis, not %.200R", strides);
    double span = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (!parse_integer(PyTuple_GetItem(strides, axis), "each stride", INT64_MIN,
                           &layout->strides[axis]))
            return false;
        span += fabs((double)layout->strides[axis]) * (double)(layout->shape.size[axis] - 1);
    }
    return span < 0x1p60 ||
           fail(PyExc_ValueError, "strides %.200R span more than any memory", strides);
}

static bool read_data(view *array, PyObject *data) {
    int64_t address;
    if (!PyTuple_Check(data) || PyTuple_Size(data) != 2)
        return fail(PyExc_ValueError, "data must be (address, read-only flag), not %.200R", data);
    if (!parse_integer(PyTuple_GetItem(data, 0), "the address", 0, &address))
        return false;
    array->layout.data = (void *)(intptr_t)address;
    return parse_flag(PyTuple_GetItem(data, 1), "the read-only flag", &array->read_only);
}

static bool read_fields(view *array, PyObject *interface) {
    PyObject *shape, *typestr, *data, *stream = PyDict_GetItemString(interface, "stream");
    int64_t handle = 0;
    if (is_given(PyDict_GetItemString(interface, "mask")))
        return fail(PyExc_ValueError, "a mask is not supported");
    if (is_given(stream) && !parse_integer(stream, "stream", 1, &handle))
        return false;
    array->stream = (gimg_stream)(intptr_t)handle;
    return (shape = required(interface, "shape")) &&
           parse_shape(shape, "shape", &array->layout.shape) &&
           (typestr = required(interface, "typestr")) && read_typestr(&array->layout, typestr) &&
           read_strides(&array->layout, PyDict_GetItemString(interface, "strides")) &&
           (data = required(interface, "data")) && read_data(array, data);
}

bool read_interface(view *array, PyObject *interface) {
    if (!PyDict_Check(interface))
        return fail(PyExc_TypeError, "%s.__cuda_array_interface__ must be a dict, not %.200R",
                    array->name, interface);
    if (!read_fields(array, interface))
        return blame_argument(PyErr_ExceptionMatches(PyExc_TypeError) ? PyExc_TypeError
                                                                      : PyExc_ValueError,
                              array->name, "has an unusable __cuda_array_interface__");
    if (layout_bytes(&array->layout) == 0)
        return true;
    if (array->layout.data && !check_status(gimg_device_of(array->layout.data, &array->device)))
        return false;
    return array->device != GIMG_HOST ||
           fail(PyExc_ValueError, "%s claims to be a device array, but no GPU can read its address",
                array->name);
}
