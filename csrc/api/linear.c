// The functions of gimg._core behind gimg.ndimage's linear filters.
#include "jobs/linear.h"
#include "api/api.h"
#include "arguments/axes.h"
#include "arguments/ndimage.h"
#include "arguments/windows.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"

// What the weights mean for the result's dtype.
typedef struct {
    bool are_complex, have_negative;
} weight_kinds;

typedef struct {
    view in, out;
    filter_window taps;
    weight_kinds kinds;
    guess *guessed;
} linear_call;

static void note_weights(weight_kinds *kinds, PyArrayObject *weights) {
    const double *values = PyArray_DATA(weights);
    kinds->are_complex |= PyArray_ISCOMPLEX(weights);
    for (npy_intp tap = 0, taps = PyArray_SIZE(weights); tap < taps; tap++)
        kinds->have_negative |= values[tap] < 0;
}

static gimg_dtype default_dtype(gimg_dtype dtype, weight_kinds kinds) {
    if (kinds.are_complex)
        return dtype_as_complex(dtype);
    return kinds.have_negative ? dtype_with_sign(dtype) : dtype;
}

static bool open_output(linear_call *parts, PyObject *output, gimg_linear_filter *filter) {
    filter->shape = parts->in.layout.shape;
    filter->dtype = parts->in.layout.dtype;
    filter->out_dtype = default_dtype(filter->dtype, parts->kinds);
    return open_output_of_kind(&parts->out, output, dtype_kind(filter->out_dtype) == 'c',
                               &filter->out_dtype) &&
           (!parts->out.object ||
            require_shape(&parts->out.layout.shape, "output", &filter->shape) ||
            raise_as_runtime_error());
}

static bool open_input(linear_call *parts, PyObject *input, PyObject *cval,
                       gimg_linear_filter *filter) {
    return open_any_input(&parts->in, input) &&
           parse_number(cval, "cval", &filter->fill[0], &filter->fill[1]) &&
           (filter->fill[1] == 0 || dtype_kind(parts->in.layout.dtype) == 'c' ||
            fail(PyExc_ValueError, "cval must be real for an input of %s, not %R",
                 dtype_name(parts->in.layout.dtype), cval));
}

// Once the input and the window are open.
static bool describe_filter(linear_call *parts, PyObject *output, gimg_linear_filter *filter) {
    filter->window = parts->taps.window;
    return open_output(parts, output, filter) &&
           (filter->out_dtype >= GIMG_FLOAT16 || // which can hold NaN
            check_cval(filter->fill[0], filter->dtype, &filter->window, filter->shape.ndim));
}

static PyObject *run_filter(const gimg_operation *operation, void *job, gimg_linear_filter *filter,
                            linear_call *parts) {
    return run_call(&(call){operation, job, .in[0].array = &parts->in,
                            .out[0] = {&parts->out, filter->out_dtype, .shape = &filter->shape},
                            .guessed = parts->guessed});
}

static void close_call(linear_call *parts) {
    close_window(&parts->taps);
    view_close(&parts->in);
    view_close(&parts->out);
}

// Dense filters -------------------------------------------------------------------------------

// A convolution turns the window around. A correlation takes the conjugates of complex weights.
static void make_correlation(filter_window *taps, int ndim, bool convolves) {
    double *weights = PyArray_DATA(taps->weights);
    const int parts = PyArray_ISCOMPLEX(taps->weights) ? 2 : 1;
    const npy_intp count = PyArray_SIZE(taps->weights);
    for (npy_intp tap = 0; !convolves && parts == 2 && tap < count; tap++)
        weights[2 * tap + 1] = -weights[2 * tap + 1];
    for (npy_intp at = 0; convolves && at < count / 2 * parts; at++) {
        double *opposite = weights + (count - 1 - at / parts) * parts + at % parts;
        const double weight = weights[at];
        weights[at] = *opposite;
        *opposite = weight;
    }
    for (int axis = 0; convolves && axis < ndim; axis++)
        taps->window.before[axis] = taps->window.extent[axis] - 1 - taps->window.before[axis];
}

typedef struct {
    int convolves, is_line;
    PyObject *input, *output, *cval;
    window_arguments window;
} dense_arguments;

static PyObject *filter_with_weights(PyObject *weights, guess *guessed, void *context) {
    dense_arguments *given = context;
    PyObject *result = NULL;
    linear_call parts = {.guessed = guessed};
    gimg_dense_job job = {0};
    given->window.weights = weights;
    if (open_input(&parts, given->input, given->cval, &job.filter) &&
        parse_window(&given->window, given->is_line ? LINE_WINDOW : RANK_WINDOW,
                     parts.in.layout.shape.ndim, &parts.taps)) {
        make_correlation(&parts.taps, parts.in.layout.shape.ndim, given->convolves);
        note_weights(&parts.kinds, parts.taps.weights);
        job.weights = PyArray_DATA(parts.taps.weights);
        job.has_complex_weights = parts.kinds.are_complex;
        job.counts_zeros = given->is_line; // as in SciPy
        if (describe_filter(&parts, given->output, &job.filter))
            result = run_filter(&gimg_dense, &job, &job.filter, &parts);
    }
    close_call(&parts);
    return result;
}

static PyObject *dense_filter(PyObject *module, PyObject *args) {
    PyObject *weights;
    dense_arguments given = {0};
    return PyArg_ParseTuple(args, "ppOOOOOOO:_dense_filter", &given.convolves, &given.is_line,
                            &given.input, &weights, &given.output, &given.window.mode, &given.cval,
                            &given.window.origin, &given.window.axes)
               ? call_with_values(weights, "weights", filter_with_weights, &given)
               : NULL;
}

// Separable filters ---------------------------------------------------------------------------

// `lines` is None, or has an array of doubles for each axis, which gimg itself made and keeps.
static void take_lines(PyObject *lines, const axis_list *axes, const double *by_axis[],
                       weight_kinds *kinds) {
    for (int i = 0; is_given(lines) && i < axes->count; i++) {
        PyArrayObject *line = (PyArrayObject *)PyTuple_GetItem(lines, i);
        by_axis[axes->at[i]] = PyArray_DATA(line);
        note_weights(kinds, line);
    }
}

// An axis with one tap of weight 1 needs no pass, unless it gives a term.
static bool list_filtered_axes(gimg_separable_job *job, const axis_list *axes) {
    for (const int *axis = axes->at; axis < axes->at + axes->count; axis++) {
        const int64_t taps = job->filter.window.extent[*axis];
        if (taps > GIMG_MAX_TAPS)
            return fail(PyExc_ValueError, "size must be at most 2**22, not %lld", (long long)taps);
        if (job->join != GIMG_NO_JOIN || taps > 1 ||
            (job->weights[*axis] && *job->weights[*axis] != 1))
            job->axes[job->axis_count++] = *axis;
    }
    return true;
}

static PyObject *separable_filter(PyObject *module, PyObject *args) {
    PyObject *input, *weights, *derivatives, *output, *cval, *result = NULL;
    int is_line, join;
    window_arguments given = {0};
    linear_call parts = {0};
    gimg_separable_job job = {0};
    if (PyArg_ParseTuple(args, "pOOOOiOOOOO:_separable_filter", &is_line, &input, &given.size,
                         &weights, &derivatives, &join, &output, &given.mode, &cval, &given.origin,
                         &given.axes) &&
        (is_given(given.size) || fail(PyExc_TypeError, "size must be a number, not None")) &&
        open_input(&parts, input, cval, &job.filter) &&
        parse_window(&given, is_line ? LINE_WINDOW : MIN_MAX_WINDOW, parts.in.layout.shape.ndim,
                     &parts.taps)) {
        job.join = join;
        take_lines(weights, &parts.taps.axes, job.weights, &parts.kinds);
        take_lines(derivatives, &parts.taps.axes, job.derivatives, &parts.kinds);
        if (describe_filter(&parts, output, &job.filter) &&
            list_filtered_axes(&job, &parts.taps.axes))
            result = run_filter(&gimg_separable, &job, &job.filter, &parts);
    }
    close_call(&parts);
    return result;
}

// Terms that a user's function computes -------------------------------------------------------

static gimg_dtype dtype_for_terms(gimg_dtype dtype, gimg_dtype out_dtype) {
    if (dtype_kind(dtype) == 'c' || dtype_kind(out_dtype) == 'c')
        return GIMG_COMPLEX128;
    const bool fits_float = (dtype == GIMG_FLOAT16 || dtype == GIMG_FLOAT32) &&
                            (out_dtype == GIMG_FLOAT16 || out_dtype == GIMG_FLOAT32);
    return fits_float ? GIMG_FLOAT32 : GIMG_FLOAT64;
}

static PyObject *dtypes_of_terms(PyObject *module, PyObject *args) {
    PyObject *input, *output, *result = NULL;
    linear_call parts = {.kinds.have_negative = true};
    gimg_linear_filter filter;
    if (PyArg_UnpackTuple(args, "_dtypes_of_terms", 2, 2, &input, &output) &&
        open_any_input(&parts.in, input) && open_output(&parts, output, &filter))
        result = Py_BuildValue(
            "NN", dtype_to_numpy(dtype_for_terms(filter.dtype, filter.out_dtype)),
            parts.out.object ? Py_NewRef(output) : (PyObject *)dtype_to_numpy(filter.out_dtype));
    close_call(&parts);
    return result;
}

static PyObject *join_terms(PyObject *module, PyObject *args) {
    PyObject *term, *earlier, *terms_dtype, *output, *result = NULL;
    int join;
    gimg_dtype dtype;
    view others = {0};
    linear_call parts = {0};
    gimg_join_job job = {0};
    if (PyArg_ParseTuple(args, "OOiOO:_join_terms", &term, &earlier, &join, &terms_dtype,
                         &output) &&
        parse_dtype(terms_dtype, "dtype", &dtype) && view_open(&parts.in, term, "a derivative") &&
        (dtype == GIMG_COMPLEX128 ||
         require_real(parts.in.layout.dtype, "a derivative of real data")) &&
        (!is_given(earlier) || view_open(&others, earlier, "a derivative")) &&
        open_output(&parts, output, &job.filter)) {
        job.filter.dtype = dtype == GIMG_COMPLEX128 ? job.filter.dtype : dtype;
        job.join = join;
        job.continues = is_given(earlier);
        result = run_call(
            &(call){&gimg_joining,
                    &job,
                    {{&parts.in, &job.filter.dtype}, {&others, &dtype}},
                    .out[0] = {&parts.out, job.filter.out_dtype, .shape = &job.filter.shape}});
    }
    view_close(&others);
    close_call(&parts);
    return result;
}

PyMethodDef linear_functions[] = {
    {"_dense_filter", dense_filter, METH_VARARGS,
     "_dense_filter(convolves, is_line, input, weights, output, mode, cval, origin, axes, "
     "/)\n--\n\n"
     "For a line, `axes` is its axis."},
    {"_separable_filter", separable_filter, METH_VARARGS,
     "_separable_filter(is_line, input, size, weights, derivatives, join, output, mode, cval, "
     "origin, axes, /)\n--\n\n"
     "With no weights, it takes the mean. Otherwise `size` must be their lengths."},
    {"_dtypes_of_terms", dtypes_of_terms, METH_VARARGS,
     "_dtypes_of_terms(input, output, /)\n--\n\n"
     "The dtype for derivatives that are to be joined, and the result's array or dtype."},
    {"_join_terms", join_terms, METH_VARARGS,
     "_join_terms(term, earlier, join, dtype, output, /)\n--\n\n"
     "`earlier` may be None. They are joined in `dtype`."},
    {NULL},
};
