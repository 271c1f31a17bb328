#include "arguments/numbers.h"
#include "arrays/host_arrays.h"
#include "call/call.h"

bool parse_flag(PyObject *object, const char *name, bool *value) {
    if (object == Py_True || object == Py_False) {
        *value = object == Py_True;
        return true;
    }
    gimg_number number = *value;
    if (!parse_number(object, name, &number, NULL) || (number != 0 && number != 1)) {
        PyErr_Clear();
        return fail(PyExc_TypeError, "%s must be True or False, not %.200R", name, object);
    }
    *value = number != 0;
    return true;
}

// NumPy makes objects of integers beyond 64 bits, but also of None, which it would read as NaN.
static bool holds_only_numbers(PyArrayObject *objects) {
    PyArrayObject *dense = (PyArrayObject *)PyArray_NewCopy(objects, NPY_CORDER);
    bool numbers = dense != NULL;
    for (npy_intp i = 0; numbers && i < PyArray_SIZE(dense); i++)
        numbers = PyNumber_Check(((PyObject **)PyArray_DATA(dense))[i]);
    Py_XDECREF((PyObject *)dense);
    return numbers;
}

static bool is_list_or_tuple(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static bool check_count(int64_t count, const char *name, number_rules rules) {
    return !rules.most_bits || count <= INT64_C(1) << rules.most_bits ||
           fail(PyExc_ValueError, "%s is limited to 2**%d numbers, not %lld", name, rules.most_bits,
                (long long)count);
}

// For one object that is not a list.
static PyObject *bring_to_host(PyObject *object, const char *name, number_rules rules) {
    view array = {0};
    PyObject *plain = NULL;
    const bool is_known = view_open_if_on_device(&array, object, name);
    if (is_known && !view_is_open(&array))
        plain = unwrap(object, name, rules.unit ? rules.unit : "", NULL);
    else if (is_known && check_count(gimg_count(&array.layout.shape), name, rules))
        plain = (PyObject *)copy_to_host(&array);
    view_close(&array);
    return plain;
}

// The object with nothing on a device, and no mask or unit. Lists stay lists.
// NOLINTNEXTLINE(misc-no-recursion)
static PyObject *make_plain(PyObject *object, const char *name, number_rules rules, int depth) {
    if (is_plain(object) || depth > GIMG_MAX_AXES)
        return Py_NewRef(object);
    if (!is_list_or_tuple(object))
        return bring_to_host(object, name, rules);
    PyObject *items = PySequence_List(object);
    for (Py_ssize_t i = 0; items && i < PyList_Size(items); i++) {
        PyObject *item = make_plain(PyList_GetItem(items, i), name, rules, depth + 1);
        if (!item || PyList_SetItem(items, i, item) < 0)
            Py_CLEAR(items);
    }
    return items;
}

static PyArrayObject *as_counted_array(PyObject *plain, const char *name, number_rules rules) {
    PyArrayObject *array = plain ? as_host_array(plain, name) : NULL;
    if (array && !check_count(PyArray_SIZE(array), name, rules))
        Py_CLEAR(array);
    return array;
}

PyArrayObject *read_numbers(PyObject *object, const char *name, number_rules rules) {
    PyObject *plain = make_plain(object, name, rules, 0);
    PyArrayObject *array = as_counted_array(plain, name, rules);
    Py_XDECREF(plain);
    return array;
}

static bool check_numeric(PyArrayObject *array, PyObject *given, const char *name,
                          number_rules rules) {
    if (PyArray_ISCOMPLEX(array))
        return rules.may_be_complex ||
               fail(PyExc_TypeError, "%s must be real, not %.200R", name, given);
    return PyArray_ISNUMBER(array) || (PyArray_ISOBJECT(array) && holds_only_numbers(array)) ||
           fail(PyExc_TypeError, "%s must be numeric, not %.200R", name, given);
}

PyArrayObject *parse_numbers(PyObject *object, const char *name, number_rules rules) {
    PyObject *plain = make_plain(object, name, rules, 0);
    PyArrayObject *array = as_counted_array(plain, name, rules), *numbers = NULL;
    if (array && check_numeric(array, object, name, rules)) {
        // A list is read again, as NumPy's own choice for [2**63, -1] or [2**60, inf] is float64.
        numbers = (PyArrayObject *)PyArray_FROM_OTF(
            is_list_or_tuple(plain) ? plain : (PyObject *)array,
            PyArray_ISCOMPLEX(array) ? NPY_CLONGDOUBLE : NPY_LONGDOUBLE,
            NPY_ARRAY_CARRAY | NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSURECOPY);
        if (!numbers)
            blame_argument(PyExc_ValueError, name, "cannot be read as numbers");
    }
    Py_XDECREF((PyObject *)array);
    Py_XDECREF(plain);
    return numbers;
}

bool parse_number(PyObject *object, const char *name, gimg_number *real, gimg_number *imaginary) {
    if (!object)
        return true;
    if (imaginary)
        *imaginary = 0;
    if (PyFloat_Check(object) || PyLong_Check(object)) { // the usual case, with no array made
        *real = PyFloat_AsDouble(object);
        if (!PyErr_Occurred() && (PyFloat_Check(object) || fabsl(*real) < 0x1p53L))
            return true;
        PyErr_Clear();
    }
    PyArrayObject *numbers =
        parse_numbers(object, name, (number_rules){.may_be_complex = imaginary});
    if (!numbers)
        return false;
    bool single = PyArray_NDIM(numbers) == 0;
    const gimg_number *parts = PyArray_DATA(numbers);
    if (single)
        *real = parts[0];
    if (single && imaginary && PyArray_ISCOMPLEX(numbers))
        *imaginary = parts[1];
    Py_DECREF(numbers);
    return single || fail(PyExc_TypeError, "%s must be one number, not %.200R", name, object);
}

PyObject *number_to_python(gimg_number real, gimg_number imaginary) {
    if (imaginary != 0)
        return PyComplex_FromDoubles((double)real, (double)imaginary);
    if (real == truncl(real) && !signbit(real) && real <= UINT64_MAX)
        return PyLong_FromUnsignedLongLong((uint64_t)real);
    if (real == truncl(real) && real < 0 && real >= INT64_MIN)
        return PyLong_FromLongLong((int64_t)real);
    return PyFloat_FromDouble((double)real);
}
