// gimg._core._quantile, behind gimg.median, percentile, quantile and their forms that omit NaN.
#include "jobs/quantile.h"
#include "api/api.h"
#include "arguments/axes.h"
#include "arguments/numbers.h"
#include "base/choices.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"

enum { MOST_QUANTILE_BITS = 24 };

typedef struct {
    PyObject *q, *axis, *keepdims, *method; // a median has no method
    double whole;                           // the q of the greatest item: 1 or 100
    view in, out;
    gimg_quantile_job job;
    PyArrayObject *quantiles; // doubles from 0 to 1, in the shape of q
    gimg_shape out_shape;
} quantile_call;

static bool parse_method(quantile_call *given) {
    static const choice METHODS[] = {
        {"linear", GIMG_QUANTILE_LINEAR},   {"lower", GIMG_QUANTILE_LOWER},
        {"higher", GIMG_QUANTILE_HIGHER},   {"midpoint", GIMG_QUANTILE_MIDPOINT},
        {"nearest", GIMG_QUANTILE_NEAREST}, {NULL}};
    const choice *chosen = &(choice){.value = GIMG_QUANTILE_MEAN};
    const bool parsed = parse_choice(given->method, "method", METHODS, &chosen);
    given->job.method = chosen->value;
    return parsed;
}

static bool scale_quantiles(quantile_call *given, PyArrayObject *numbers) {
    if (!PyArray_ISNUMBER(numbers) || PyArray_ISCOMPLEX(numbers))
        return fail(PyExc_TypeError, "q must be real numbers, not %.200R", given->q);
    given->quantiles = (PyArrayObject *)PyArray_FROM_OTF((PyObject *)numbers, NPY_DOUBLE,
                                                         NPY_ARRAY_CARRAY | NPY_ARRAY_FORCECAST |
                                                             NPY_ARRAY_ENSURECOPY);
    if (!given->quantiles)
        return false;
    double *quantiles = PyArray_DATA(given->quantiles);
    given->job.quantiles = quantiles;
    given->job.quantile_count = (int)PyArray_SIZE(given->quantiles);
    for (int i = 0; i < given->job.quantile_count; i++) {
        quantiles[i] /= given->whole;
        if (!(quantiles[i] >= 0 && quantiles[i] <= 1))
            return fail(PyExc_ValueError, "%s must be in the range [0, %d], not %.200R",
                        given->whole == 1 ? "Quantiles" : "Percentiles", (int)given->whole,
                        given->q);
    }
    return true;
}

// NumPy's: that of the input combined with q. A Python number takes a float input's dtype.
static gimg_dtype interpolated_dtype(const quantile_call *given, PyArrayObject *numbers) {
    const gimg_dtype dtype = given->job.dtype;
    const int size = gimg_dtype_size(dtype);
    const bool is_float = dtype_kind(dtype) == 'f';
    if (PyFloat_CheckExact(given->q) || PyLong_CheckExact(given->q))
        return is_float ? dtype : GIMG_FLOAT64;
    const int64_t of_q = PyArray_ISFLOAT(numbers) ? PyArray_ITEMSIZE(numbers) : 8,
                  of_input = is_float ? size : 2 * size, bytes = of_q > of_input ? of_q : of_input;
    return bytes == 2 ? GIMG_FLOAT16 : bytes == 4 ? GIMG_FLOAT32 : GIMG_FLOAT64;
}

static bool parse_quantiles(quantile_call *given) {
    gimg_quantile_job *job = &given->job;
    PyArrayObject *numbers =
        read_numbers(given->q, "q", (number_rules){.most_bits = MOST_QUANTILE_BITS});
    const bool parsed = numbers && scale_quantiles(given, numbers);
    if (parsed) {
        // Whole quantiles are the least and the greatest item, and NumPy keeps their dtype.
        if (job->method == GIMG_QUANTILE_LINEAR && given->whole == 1 && !PyArray_ISFLOAT(numbers))
            job->method = GIMG_QUANTILE_LOWER;
        job->out_dtype =
            gimg_picks_an_item(job->method) ? job->dtype : interpolated_dtype(given, numbers);
    }
    Py_XDECREF((PyObject *)numbers);
    return parsed;
}

// The axes of q come first.
static bool shape_result(quantile_call *given) {
    const gimg_shape *shape = &given->job.shape;
    axis_list reduced;
    bool keeps = false;
    if (!parse_numpy_axes(given->axis, shape->ndim, &reduced) ||
        !parse_flag(given->keepdims, "keepdims", &keeps))
        return false;
    const int ndim = PyArray_NDIM(given->quantiles) + shape->ndim - (keeps ? 0 : reduced.count);
    if (ndim > GIMG_MAX_AXES)
        return fail(PyExc_ValueError,
                    "the result would have %d axes, with those of q; at most %d are supported",
                    ndim, GIMG_MAX_AXES);
    gimg_shape *out = &given->out_shape;
    *out = shape_of(given->quantiles);
    for (int i = 0; i < reduced.count; i++)
        given->job.out_axes[reduced.at[i]] = GIMG_REDUCED;
    for (int axis = 0; axis < shape->ndim; axis++) {
        const bool is_kept = given->job.out_axes[axis] != GIMG_REDUCED;
        if (is_kept)
            given->job.out_axes[axis] = out->ndim;
        if (is_kept || keeps)
            out->size[out->ndim++] = is_kept ? shape->size[axis] : 1;
    }
    return true;
}

static PyObject *run_quantiles(quantile_call *given) {
    gimg_quantile_job *job = &given->job;
    const gimg_dtype dtype = view_is_open(&given->out) ? given->out.layout.dtype : job->out_dtype;
    if (!require_real(dtype, "out") || !check_size(&given->out_shape, "the result"))
        return NULL;
    const bool is_float = dtype_kind(dtype) == 'f',
               is_all_nan = gimg_count(&job->shape) == 0 && gimg_count(&given->out_shape) > 0;
    if (is_all_nan && !is_float)
        return PyErr_Format(PyExc_ValueError,
                            "a has no items along the axes, and a result of %s cannot be NaN",
                            dtype_name(dtype));
    if (is_all_nan || !gimg_picks_an_item(job->method)) // so that it rounds once
        job->out_dtype = is_float ? dtype : GIMG_FLOAT64;
    return run_call(&(call){&gimg_quantile, job, .in[0].array = &given->in,
                            .out[0] = {&given->out, dtype, &given->out_shape, &job->out_dtype}});
}

static PyObject *quantile(PyObject *module, PyObject *args) {
    quantile_call given = {0};
    PyObject *input, *output, *result = NULL;
    int omits_nan;
    if (PyArg_ParseTuple(args, "OOdOOOp|O:_quantile", &input, &given.q, &given.whole, &given.axis,
                         &output, &given.keepdims, &omits_nan, &given.method) &&
        view_open(&given.in, input, "a") && require_real(given.in.layout.dtype, "a") &&
        view_open_output(&given.out, output, "out")) {
        given.job = (gimg_quantile_job){given.in.layout.shape, given.in.layout.dtype,
                                        .omits_nan = omits_nan};
        if (parse_method(&given) && parse_quantiles(&given) && shape_result(&given))
            result = run_quantiles(&given);
    }
    Py_XDECREF((PyObject *)given.quantiles);
    view_close(&given.in);
    view_close(&given.out);
    return result;
}

PyMethodDef quantile_functions[] = {
    {"_quantile", quantile, METH_VARARGS,
     "With the input, q, the q of the greatest item, axis, out, keepdims, whether to omit NaN, and "
     "the method unless it is a median."},
    {NULL},
};
