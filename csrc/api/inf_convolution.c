// gimg.inf_convolution
#include "api/api.h"
#include "arguments/numbers.h"
#include "arguments/windows.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"
#include "jobs/elementwise.h"
#include "jobs/minplus.h"

// Infinities are whole too.
static bool is_whole(gimg_number number) {
    return number == truncl(number);
}

static bool set_window(gimg_minplus_job *job, PyArrayObject *kernel) {
    gimg_shape extent = shape_of(kernel);
    if (extent.ndim != job->shape.ndim)
        return fail(PyExc_ValueError, "kernel must have as many axes as arr, %d, not %d",
                    job->shape.ndim, extent.ndim);
    return make_window(&extent, "kernel", extent.ndim, GIMG_BORDER_CONSTANT, &job->window);
}

// Returns the array that owns job->weights.
static PyArrayObject *parse_kernel(gimg_minplus_job *job, PyObject *object) {
    PyArrayObject *weights = parse_numbers(object, "kernel", TAP_NUMBERS);
    if (weights && !set_window(job, weights))
        Py_CLEAR(weights);
    job->weights = weights ? PyArray_DATA(weights) : NULL;
    for (npy_intp tap = 0; weights && dtype_kind(job->dtype) != 'f' && tap < PyArray_SIZE(weights);
         tap++) {
        if (is_whole(job->weights[tap]))
            continue;
        PyObject *weight = number_to_python(job->weights[tap], 0);
        if (weight)
            PyErr_Format(PyExc_ValueError,
                         "kernel must hold whole numbers for an array of %s, not %R",
                         dtype_name(job->dtype), weight);
        Py_XDECREF(weight);
        Py_CLEAR(weights);
    }
    return weights;
}

static bool parse_periodic(gimg_minplus_job *job, PyObject *object) {
    if (!object)
        return true;
    PyArrayObject *numbers = parse_numbers(object, "periodic", (number_rules){0});
    if (!numbers)
        return false;
    bool per_axis = PyArray_NDIM(numbers) > 0;
    bool valid =
        !per_axis || (PyArray_NDIM(numbers) == 1 && PyArray_SIZE(numbers) == job->shape.ndim);
    for (int axis = 0; valid && axis < job->shape.ndim; axis++) {
        gimg_number flag = ((gimg_number *)PyArray_DATA(numbers))[per_axis ? axis : 0];
        job->window.border[axis] = flag == 1 ? GIMG_BORDER_WRAP : GIMG_BORDER_CONSTANT;
        valid = flag == 0 || flag == 1;
    }
    Py_DECREF(numbers);
    return valid || fail(PyExc_ValueError,
                         "periodic must be one flag, or one for each of %d axes; not %.200R",
                         job->shape.ndim, object);
}

// A limit beyond the dtype's range on its own side is no limit.
static bool parse_limit(PyObject *object, const char *name, gimg_dtype dtype, bool is_upper,
                        gimg_number *limit) {
    const gimg_number lowest = gimg_lowest(dtype), highest = gimg_highest(dtype);
    *limit = is_upper ? highest : lowest;
    if (!is_given(object))
        return true;
    if (!parse_number(object, name, limit, NULL))
        return false;
    if (!(is_upper ? *limit >= lowest : *limit <= highest) ||
        (dtype_kind(dtype) != 'f' && !is_whole(*limit)))
        return fail(PyExc_ValueError, "%s must be a value of %s, not %.200R", name,
                    dtype_name(dtype), object);
    *limit = fminl(fmaxl(*limit, lowest), highest);
    return true;
}

static bool parse_limits(gimg_minplus_job *job, PyObject *lower, PyObject *upper) {
    return parse_limit(lower, "lower_saturation", job->dtype, false, &job->lower) &&
           parse_limit(upper, "upper_saturation", job->dtype, true, &job->upper) &&
           (job->lower <= job->upper ||
            fail(PyExc_ValueError,
                 "lower_saturation must be at most upper_saturation, %.200R, not %.200R", upper,
                 lower));
}

static PyObject *convolve(gimg_minplus_job *job, const view *in, const view *out) {
    gimg_elementwise_job copy = {GIMG_COPY, {job->dtype}, job->dtype, gimg_count(&job->shape)};
    call request = {&gimg_minplus, job, .in[0].array = in,
                    .out[0] = {out, job->dtype, .shape = &in->layout.shape}};
    if (job->iterations == 0) {
        request.operation = &gimg_elementwise;
        request.job = &copy;
    }
    return run_call(&request);
}

static PyObject *inf_convolution(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"arr",
                               "kernel",
                               "out",
                               "niter",
                               "periodic",
                               "upper_saturation",
                               "lower_saturation",
                               "mix_is_min",
                               "overwrite",
                               "block_size",
                               NULL};
    PyObject *arr, *kernel, *output = NULL, *niter = NULL, *periodic = NULL, *upper = NULL,
                            *lower = NULL, *mix_is_min = NULL, *overwrite = NULL,
                            *block_size = NULL, *result = NULL;
    gimg_minplus_job job = {.fill = NAN, .iterations = 1};
    bool take_min = true, unused_overwrite = false;
    int64_t unused_block_size;
    view in = {0}, out = {0};
    PyArrayObject *weights = NULL;
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OOOOOOOO:inf_convolution", keywords, &arr,
                                    &kernel, &output, &niter, &periodic, &upper, &lower,
                                    &mix_is_min, &overwrite, &block_size) &&
        parse_integer(niter, "niter", 0, &job.iterations) &&
        parse_flag(mix_is_min, "mix_is_min", &take_min) &&
        parse_flag(overwrite, "overwrite", &unused_overwrite) &&
        parse_integer(block_size, "block_size", 1, &unused_block_size) &&
        view_open(&in, arr, "arr") && require_real(in.layout.dtype, "arr") &&
        view_open_output(&out, output, "out")) {
        job.dtype = in.layout.dtype;
        job.shape = in.layout.shape;
        job.take_max = !take_min;
        if ((weights = parse_kernel(&job, kernel)) && parse_periodic(&job, periodic) &&
            parse_limits(&job, lower, upper))
            result = convolve(&job, &in, &out);
    }
    Py_XDECREF((PyObject *)weights);
    view_close(&in);
    view_close(&out);
    return result;
}

PyDoc_STRVAR(
    doc,
    "inf_convolution(arr, kernel, out=None, niter=1, periodic=False, upper_saturation=None, "
    "lower_saturation=None, mix_is_min=True, overwrite=False, block_size=1024)\n--\n\n"
    "The min-plus convolution of an array with a kernel, applied `niter` times:\n\n"
    "    out[x] = clip(min(arr[x + j - kernel.shape // 2] + kernel[j] for j), lower, upper)\n\n"
    "With distances as the kernel, each pass follows the shortest paths one step further.\n"
    "Integer sums are exact, and are then clipped. NaN sums are skipped.\n\n"
    "arr\n"
    "    Real values, on the host or a GPU. The result is of the same kind and dtype.\n"
    "kernel\n"
    "    Weights, with as many axes as `arr`: whole numbers, unless `arr` is of floats. A\n"
    "    weight of inf, or -inf for a maximum, leaves its pixel out.\n"
    "out\n"
    "    An array of the shape and dtype of `arr` to fill and return, which may be `arr`. Only\n"
    "    then is `arr` written.\n"
    "niter\n"
    "    The number of passes. 0 copies the input.\n"
    "periodic\n"
    "    Whether an axis wraps around: one flag for all axes, or one for each. What lies\n"
    "    beyond the ends of the others is skipped.\n"
    "upper_saturation\n"
    "    `upper` in the formula. By default it is the dtype's highest value.\n"
    "lower_saturation\n"
    "    `lower` in the formula. By default it is the dtype's lowest value.\n"
    "mix_is_min\n"
    "    False takes the maximum of the same sums.\n"
    "overwrite\n"
    "    A keyword of the agd library. It is checked, and changes nothing.\n"
    "block_size\n"
    "    A keyword of the agd library. It is checked, and changes nothing.\n\n"
    ">>> seeds = np.uint8([255, 255, 0, 255, 255, 255])\n"
    ">>> gimg.inf_convolution(seeds, [1, 0, 1], niter=2)  # distances of up to 2\n"
    "array([  2,   1,   0,   1,   2, 255], dtype=uint8)");

PyMethodDef inf_convolution_functions[] = {
    KEYWORD_FUNCTION("inf_convolution", inf_convolution, doc), {NULL}};
