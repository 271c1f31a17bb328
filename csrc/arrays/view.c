#include "arrays/view.h"
#include "arrays/host_arrays.h"
#include "arrays/interface.h"
#include "base/dtypes.h"
#include "base/shapes.h"

static bool open_on_device(view *array, PyObject *interface) {
    device_memory memory = {0};
    const bool read = read_interface(array->object, interface, array->name, &memory);
    array->loan = read ? Py_XNewRef(PyDict_GetItem(interface, core.names.loan)) : NULL;
    Py_DECREF(interface);
    array->layout = memory.layout;
    array->read_only = memory.read_only;
    array->device = memory.device;
    array->stream = memory.stream;
    return read;
}

static PyObject *unwrap_or_outline(view *array, const char *unit) {
    if (!unit && !PyArray_Check(array->object) && !is_plain(array->object)) {
        PyObject *outline =
            PyObject_CallMethod(core.hooks, "outline_of_store", "(O)", array->object);
        array->is_stored = is_given(outline);
        if (outline != Py_None)
            return outline;
        Py_DECREF(outline);
    }
    return unwrap(array->object, array->name, unit, &array->unit);
}

static bool open_on_host(view *array, const char *unit) {
    PyObject *bare = unwrap_or_outline(array, unit);
    PyArrayObject *host = array->host = bare ? as_host_array(bare, array->name) : NULL;
    Py_XDECREF(bare);
    gimg_dtype dtype;
    if (!host || !parse_dtype((PyObject *)PyArray_DESCR(host), array->name, &dtype))
        return false;
    array->layout = layout_of(host, dtype);
    array->read_only = !PyArray_ISWRITEABLE(host);
    return check_size(&array->layout.shape, array->name);
}

static bool open_in_unit(view *array, PyObject *object, const char *name, const char *unit) {
    *array = (view){.name = name, .object = object, .device = GIMG_HOST};
    PyObject *interface;
    return find_interface(object, name, &interface) &&
           (interface ? open_on_device(array, interface) : open_on_host(array, unit));
}

bool view_open(view *array, PyObject *object, const char *name) {
    return open_in_unit(array, object, name, NULL);
}

bool view_open_numbers(view *array, PyObject *object, const char *name) {
    if ((!PyList_Check(object) && !PyTuple_Check(object)) || is_plain(object))
        return open_in_unit(array, object, name, "");
    PyObject *joined = PyObject_CallMethod(core.hooks, "join_arrays", "Os", object, name);
    const bool opened = joined && open_in_unit(array, joined, name, "");
    array->joined = joined;
    return opened;
}

bool view_open_if_on_device(view *array, PyObject *object, const char *name) {
    PyObject *interface;
    if (!find_interface(object, name, &interface))
        return false;
    if (interface)
        *array = (view){.name = name, .object = object};
    return !interface || open_on_device(array, interface);
}

// Of any other object, NumPy may have made a copy.
static bool shares_memory(const view *array) {
    return !array->host || PyArray_Check(array->object) ||
           (PyArray_BASE(array->host) && PyObject_HasAttr(array->object, core.names.__dlpack__));
}

bool view_open_output(view *array, PyObject *object, const char *name) {
    if (!is_given(object))
        return true;
    if (PyType_Check(object) || PyArray_DescrCheck(object))
        return fail(PyExc_TypeError, "%s must be an array to fill, not the type %R", name, object);
    if (!view_open(array, object, name))
        return false;
    if (array->is_stored)
        return true;
    if (!shares_memory(array))
        return fail(
            PyExc_TypeError,
            "%s must be an array of NumPy, Zarr or HDF5, a DLPack array or a device array, not %R",
            name, Py_TYPE(object));
    if (array->read_only)
        return fail(PyExc_ValueError, "%s must be writable, and is read-only", name);
    const gimg_layout *layout = &array->layout;
    for (int axis = 0; axis < layout->shape.ndim && gimg_layout_bytes(layout) > 0; axis++)
        if (layout->strides[axis] == 0 && layout->shape.size[axis] > 1)
            return fail(PyExc_ValueError,
                        "%s must have memory for each item, and is broadcast along axis %d", name,
                        axis);
    return true;
}

// NumPy would take any array for its dtype, and it would stay unfilled.
static bool is_foreign_array(PyObject *object) {
    return !PyType_Check(object) && !PyArray_DescrCheck(object) &&
           !PyArray_IsScalar(object, Generic) && PyObject_HasAttr(object, core.names.shape);
}

bool view_open_output_or_dtype(view *array, PyObject *object, const char *name, gimg_dtype *dtype) {
    if (!is_given(object))
        return true;
    const int is_array = PyType_Check(object) ? 0
                         : PyArray_Check(object) || is_foreign_array(object)
                             ? 1
                             : is_device_array(object, name);
    if (is_array <= 0)
        return is_array == 0 && parse_dtype(object, name, dtype);
    if (!view_open_output(array, object, name))
        return false;
    *dtype = array->layout.dtype;
    return true;
}

void view_close(view *array) {
    Py_CLEAR(array->host);
    Py_CLEAR(array->unit);
    Py_CLEAR(array->loan);
    Py_CLEAR(array->joined);
}
