// gimg.pad, and the rules that it shares with gimg.Padding.
#include "api/pad.h"
#include "api/api.h"
#include "arguments/numbers.h"
#include "base/choices.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"

const choice pad_modes[] = {
    {"constant", GIMG_BORDER_CONSTANT},
    {"edge", GIMG_BORDER_NEAREST},
    {"edges", GIMG_BORDER_NEAREST},
    {"reflect", GIMG_BORDER_MIRROR},
    {"symmetric", GIMG_BORDER_REFLECT},
    {"wrap", GIMG_BORDER_WRAP},
    {NULL, 0},
};

bool parse_ends(PyObject *object, const char *name, int ndim, bool complex_allowed,
                end_values values) {
    if (PyLong_CheckExact(object) || PyFloat_CheckExact(object)) { // needs no array
        gimg_number number;
        if (!parse_number(object, name, &number, NULL))
            return false;
        for (int i = 0; i < 2 * ndim; i++)
            values[i / 2][i % 2][0] = number;
        return true;
    }
    PyArrayObject *numbers =
        parse_numbers(object, name, (number_rules){.may_be_complex = complex_allowed});
    if (!numbers)
        return false;
    int given_ndim = PyArray_NDIM(numbers), parts = 1 + PyArray_ISCOMPLEX(numbers);
    npy_intp rows = given_ndim == 2 ? PyArray_DIM(numbers, 0) : 1;
    npy_intp columns = given_ndim > 0 ? PyArray_DIM(numbers, given_ndim - 1) : 1;
    bool fits = given_ndim <= 2 && (rows == 1 || rows == ndim) && (columns == 1 || columns == 2);
    for (int i = 0; fits && i < 2 * ndim; i++)
        memcpy(values[i / 2][i % 2],
               (gimg_number *)PyArray_DATA(numbers) +
                   (i / 2 % rows * columns + i % columns) * parts,
               parts * sizeof(gimg_number));
    Py_DECREF(numbers);
    return fits || fail(PyExc_ValueError,
                        "%s must be one value, a (before, after) pair, or a pair for each of %d "
                        "axes; not %.200R",
                        name, ndim, object);
}

static bool parse_widths_by_axis(PyObject *dict, int ndim, end_values widths) {
    PyObject *key, *value;
    for (Py_ssize_t next = 0; PyDict_Next(dict, &next, &key, &value);) {
        int64_t axis;
        end_values pair;
        if (!parse_integer(key, "each axis in pad_width", INT64_MIN, &axis) ||
            !parse_ends(value, "pad_width", 1, false, pair))
            return false;
        if (axis < -ndim || axis >= ndim)
            return fail(PyExc_ValueError, "pad_width names axis %R of an array that has %d", key,
                        ndim);
        memcpy(widths[(axis + ndim) % ndim], pair[0], sizeof pair[0]);
    }
    return true;
}

bool parse_widths(gimg_pad_job *job, PyObject *pad_width) {
    const int ndim = job->padded.ndim = job->shape.ndim;
    end_values widths = {0};
    if (!(PyDict_Check(pad_width) ? parse_widths_by_axis(pad_width, ndim, widths)
                                  : parse_ends(pad_width, "pad_width", ndim, false, widths)))
        return false;
    for (int axis = 0; axis < ndim; axis++) {
        gimg_number before = widths[axis][0][0], after = widths[axis][1][0];
        if (before != truncl(before) || after != truncl(after))
            return fail(PyExc_TypeError, "pad_width must hold integers, not %.200R", pad_width);
        if (before < 0 || after < 0 || before + after > 0x1p56L)
            return fail(PyExc_ValueError, "pad_width must hold widths from 0 to 2**56, not %.200R",
                        pad_width);
        if (job->shape.size[axis] == 0 && before + after > 0 && job->border != GIMG_BORDER_CONSTANT)
            return fail(PyExc_ValueError, "axis %d is empty, so only mode 'constant' can pad it",
                        axis);
        job->before[axis] = (int64_t)before;
        job->padded.size[axis] = job->shape.size[axis] + (int64_t)(before + after);
    }
    return check_size(&job->padded, "the padded array");
}

bool parse_constants(padding_rule *rule, PyObject *constant_values) {
    return !constant_values || rule->job.border != GIMG_BORDER_CONSTANT ||
           parse_ends(constant_values, "constant_values", rule->job.shape.ndim, true,
                      rule->constants);
}

static bool is_in_range(gimg_dtype dtype, gimg_number part) {
    if (dtype_kind(dtype) != 'f' && dtype_kind(dtype) != 'c')
        return truncl(part) >= gimg_lowest(dtype) && truncl(part) <= gimg_highest(dtype);
    gimg_item item = gimg_make_item(dtype, fabsl(part), 0),
              infinity = gimg_make_item(dtype, INFINITY, 0);
    return !isfinite(part) || memcmp(&item, &infinity, sizeof item) != 0;
}

bool check_fill(gimg_dtype dtype, const gimg_number parts[2], const char *name) {
    if (is_in_range(dtype, parts[0]) &&
        (dtype_kind(dtype) == 'c' ? is_in_range(dtype, parts[1]) : parts[1] == 0))
        return true;
    PyObject *value = number_to_python(parts[0], parts[1]);
    if (value)
        PyErr_Format(PyExc_ValueError, "%s must be within the range of %s, not %R", name,
                     dtype_name(dtype), value);
    Py_XDECREF(value);
    return false;
}

static bool make_fill(gimg_dtype dtype, const gimg_number parts[2], gimg_item *fill) {
    if (!check_fill(dtype, parts, "constant_values"))
        return false;
    const gimg_number cast = dtype_kind(dtype) == 'f' || dtype_kind(dtype) == 'c' ? parts[0]
                             : dtype == GIMG_BOOL                                 ? parts[0] != 0
                                                  : truncl(parts[0]);
    *fill = gimg_make_item(dtype, cast, parts[1]);
    return true;
}

PyObject *run_padding(const padding_rule *rule, const view *in, const view *out,
                      PyObject *cuda_options) {
    gimg_pad_job job = rule->job;
    job.dtype = in->layout.dtype;
    for (int i = 0; job.border == GIMG_BORDER_CONSTANT && i < 2 * job.shape.ndim; i++)
        if (!make_fill(job.dtype, rule->constants[i / 2][i % 2], &job.fill[i / 2][i % 2]))
            return NULL;
    return run_call(&(call){&gimg_pad, &job, .in[0].array = in,
                            .out[0] = {out, job.dtype, .shape = &job.padded},
                            .cuda_options = cuda_options});
}

// Any other mode or keyword is left to gimg/_padding.py, which also words the errors.
static PyObject *pad_in_python(PyObject *args, PyObject *kwargs) {
    PyErr_Clear();
    PyObject *function = PyObject_GetAttrString(core.hooks, "pad");
    PyObject *result = function ? PyObject_Call(function, args, kwargs) : NULL;
    Py_XDECREF(function);
    return result;
}

static PyObject *pad_function(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"array", "pad_width", "mode", "constant_values", NULL};
    PyObject *array, *pad_width, *mode_name = NULL, *constant_values = NULL, *result = NULL;
    const choice *mode = pad_modes;
    view in = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OO:pad", keywords, &array, &pad_width,
                                     &mode_name, &constant_values) ||
        !parse_choice(mode_name, "mode", pad_modes, &mode))
        return pad_in_python(args, kwargs);
    if (view_open(&in, array, "array")) {
        padding_rule rule = {.job = {.shape = in.layout.shape, .border = mode->value}};
        if (parse_widths(&rule.job, pad_width) && parse_constants(&rule, constant_values))
            result = run_padding(&rule, &in, NULL, NULL);
    }
    view_close(&in);
    return result;
}

PyMethodDef pad_functions[] = {
    KEYWORD_FUNCTION(
        "pad", pad_function,
        "pad(array, pad_width, mode='constant', constant_values=0, **kwargs)\n--\n\n"
        "Adds a margin around an array, as np.pad does.\n\n"
        "array\n"
        "    An array on the host or a GPU. The result is of the same kind and dtype.\n"
        "pad_width\n"
        "    One width, a (before, after) pair, a pair for each axis, or a dict by axis.\n"
        "mode\n"
        "    The margin of an axis that holds abcd: 'constant', 'edge' (aaa|abcd|ddd), 'wrap'\n"
        "    (bcd|abcd|abc), 'reflect' (dcb|abcd|cba, the filters' 'mirror'), 'symmetric'\n"
        "    (cba|abcd|dcb), 'linear_ramp', the line's 'mean', 'median', 'minimum' or 'maximum',\n"
        "    or 'empty'. A function(line, (before, after), axis, kwargs) is called on each line\n"
        "    of the array padded with zeros, and writes that line's ends.\n"
        "constant_values, end_values\n"
        "    The fill of 'constant', and where 'linear_ramp' ends: one value, a pair, or a pair\n"
        "    for each axis. The default is 0.\n"
        "stat_length\n"
        "    The items at each edge that a statistic takes, in the same forms. By default, all.\n"
        "reflect_type\n"
        "    'even', or 'odd' for twice the edge minus the reflection.\n"
        "kwargs\n"
        "    The one of end_values, stat_length and reflect_type that suits the mode, or any\n"
        "    keywords for a function.\n\n"
        ">>> gimg.pad([1, 2, 3], (2, 1), 'reflect')\n"
        "array([3, 2, 1, 2, 3, 2])\n"
        ">>> gimg.pad([4, 6, 8], 2, 'linear_ramp', end_values=(0, 2))\n"
        "array([0, 2, 4, 6, 8, 5, 2])"),
    {NULL},
};
