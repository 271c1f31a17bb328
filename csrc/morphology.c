// The steps from which gimg.ndimage builds its minimum and maximum filters and grey morphology.
#include "arguments.h"
#include "call.h"
#include "dtypes.h"
#include "ndimage.h"

static bool parse_fill(PyObject *cval, gimg_minplus_job *job) {
    if (!parse_number(cval, "cval", &job->fill, NULL) ||
        !check_cval(job->fill, job->dtype, &job->window, job->shape.ndim))
        return false;
    job->lower = job->upper = NAN;
    if (dtype_kind(job->dtype) != 'f') {
        job->lower = gimg_lowest(job->dtype);
        job->upper = gimg_highest(job->dtype);
        job->fill = fminl(fmaxl(truncl(job->fill), job->lower), job->upper);
    }
    return true;
}

// floorl switches the rounding mode, which is slow enough to show on a large structure.
static gimg_number round_down(gimg_number number) {
    gimg_number nearest = rintl(number);
    return nearest - (nearest > number);
}

// A new array of gimg_number: the structure's heights, or zeros.
static PyArrayObject *copy_heights(PyObject *structure, npy_intp taps) {
    if (!is_given(structure))
        return (PyArrayObject *)PyArray_ZEROS(1, &taps, NPY_LONGDOUBLE, 0);
    PyArrayObject *heights = parse_numbers(structure, "structure", false), *own = NULL;
    if (!heights)
        return NULL;
    if (PyArray_SIZE(heights) != taps)
        PyErr_Format(PyExc_ValueError, "structure must have a height for each of %zd taps", taps);
    else if (Py_REFCNT((PyObject *)heights) == 1 && PyArray_CHKFLAGS(heights, NPY_ARRAY_OWNDATA))
        return heights; // a conversion has made the copy
    else
        own = (PyArrayObject *)PyArray_NewCopy(heights, NPY_CORDER);
    Py_DECREF(heights);
    return own;
}

// Sets job->weights and the array that owns them, unless the window is a flat box.
static bool make_weights(gimg_minplus_job *job, const uint8_t *footprint, PyObject *structure,
                         PyArrayObject **owner) {
    if (!footprint && !is_given(structure))
        return true;
    npy_intp taps = 1;
    for (int axis = 0; axis < job->shape.ndim; axis++)
        taps *= job->window.extent[axis];
    if (!(*owner = copy_heights(structure, taps)))
        return false;
    gimg_number *weights = PyArray_DATA(*owner);
    const bool rounds = is_given(structure) && dtype_kind(job->dtype) != 'f';
    const gimg_number hole = job->take_max ? -INFINITY : INFINITY;
    for (npy_intp tap = 0; tap < taps; tap++) {
        gimg_number weight = job->take_max ? weights[tap] : -weights[tap];
        if (footprint && !footprint[tap])
            weight = hole;
        else if (rounds && isnan(weight))
            return fail(PyExc_ValueError, "structure must hold numbers for an input of %s, not NaN",
                        dtype_name(job->dtype));
        else if (rounds)
            weight = round_down(weight);
        weights[tap] = weight;
    }
    job->weights = weights;
    return true;
}

static double cpu_nanoseconds(const gimg_minplus_job *job) {
    double taps = 1, passes = 0;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        taps *= (double)job->window.extent[axis];
        passes += job->window.extent[axis] > 1;
    }
    return 1 + (job->weights ? 0.2 * taps : 2 * passes);
}

static PyObject *min_max_filter(PyObject *module, PyObject *args) {
    PyObject *input, *window, *structure, *output, *cval, *result = NULL;
    int take_max, is_temporary;
    view in = {0}, out = {0};
    const uint8_t *footprint;
    PyArrayObject *weights = NULL;
    gimg_dtype dtype;
    if (PyArg_ParseTuple(args, "OO!OpOOp:_min_max_filter", &input, &PyTuple_Type, &window,
                         &structure, &take_max, &output, &cval, &is_temporary) &&
        open_filter_input(&in, input)) {
        gimg_minplus_job job = {.dtype = in.layout.dtype,
                                .shape = in.layout.shape,
                                .take_max = take_max,
                                .iterations = 1};
        if (parse_filter_window(window, job.shape.ndim, !is_given(structure), &job.window,
                                &footprint) &&
            open_filter_output(&out, output, &in, &dtype) && parse_fill(cval, &job) &&
            make_weights(&job, footprint, structure, &weights)) {
            result = run_call(&(call){.operation = &gimg_minplus,
                                      .job = &job,
                                      .in = &in,
                                      .out = &out,
                                      .dtype = dtype,
                                      .shape = job.shape,
                                      .cpu_nanoseconds = cpu_nanoseconds(&job),
                                      .job_keeps_dtype = true,
                                      .is_temporary = is_temporary});
        }
    }
    Py_XDECREF((PyObject *)weights);
    view_close(&in);
    view_close(&out);
    return result;
}

static PyObject *subtract(PyObject *module, PyObject *args) {
    PyObject *first, *second, *output, *result = NULL;
    view in = {0}, operand = {0}, out = {0};
    gimg_subtract_job job = {0};
    if (PyArg_ParseTuple(args, "OOiO:_subtract", &first, &second, &job.times, &output) &&
        open_filter_input(&in, first) && open_filter_input(&operand, second) &&
        require_shape(&operand.layout.shape, "the subtrahend", &in.layout.shape) &&
        open_filter_output(&out, output, &in, &job.dtype)) {
        job.in_dtype = in.layout.dtype;
        job.operand_dtype = operand.layout.dtype;
        job.count = gimg_count(&in.layout.shape);
        result = run_call(&(call){.operation = &gimg_subtract,
                                  .job = &job,
                                  .in = &in,
                                  .operand = &operand,
                                  .out = &out,
                                  .dtype = job.dtype,
                                  .shape = in.layout.shape,
                                  .cpu_nanoseconds = 1, // never worth a transfer
                                  .works_in_place = true});
    }
    view_close(&in);
    view_close(&operand);
    view_close(&out);
    return result;
}

static PyObject *describe_output(PyObject *module, PyObject *args) {
    PyObject *input, *output, *result = NULL;
    view in = {0}, out = {0};
    gimg_dtype dtype;
    if (PyArg_ParseTuple(args, "OO:_describe_output", &input, &output) &&
        open_filter_input(&in, input) && open_filter_output(&out, output, &in, &dtype)) {
        bool needs_no_copy = out.object && in.device == out.device && layout_is_clean(&in.layout) &&
                             layout_is_clean(&out.layout) &&
                             !layouts_may_overlap(&in.layout, &out.layout);
        result = Py_BuildValue("NNNN", dtype_to_numpy(in.layout.dtype), dtype_to_numpy(dtype),
                               PyBool_FromLong(out.object != NULL), PyBool_FromLong(needs_no_copy));
    }
    view_close(&in);
    view_close(&out);
    return result;
}

PyMethodDef morphology_functions[] = {
    {"_min_max_filter", min_max_filter, METH_VARARGS,
     "_min_max_filter(input, window, structure, take_max, output, cval, is_temporary, /)\n--\n\n"
     "A minimum subtracts the structure, and a maximum adds it. Neither flips it."},
    {"_subtract", subtract, METH_VARARGS,
     "_subtract(first, second, times, output, /)\n--\n\n"
     "Subtracts `second` 1 or 2 times, or adds it for -1."},
    {"_describe_output", describe_output, METH_VARARGS,
     "_describe_output(input, output, /)\n--\n\n"
     "The input's dtype, the result's, whether `output` is an array, and whether a call on both "
     "arrays needs a copy of neither."},
    {NULL},
};
