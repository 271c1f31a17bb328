// gimg._core._label, behind gimg.ndimage.label.
#include "jobs/label.h"
#include "api/api.h"
#include "arguments/masks.h"
#include "arguments/ndimage.h"
#include "arguments/windows.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "jobs/elementwise.h"

static bool check_structure(const gimg_label_job *job) {
    for (int axis = 0; axis < job->shape.ndim; axis++)
        if (job->window.extent[axis] != 3)
            return fail(PyExc_ValueError, "structure dimensions must be equal to 3, not %lld",
                        (long long)job->window.extent[axis]);
    const int taps = (int)gimg_count_taps(&job->window, job->shape.ndim);
    for (int tap = 0; job->structure && tap < taps; tap++)
        if (!job->structure[tap] != !job->structure[taps - 1 - tap])
            return fail(PyExc_ValueError, "structure is not symmetric about its centre");
    return true;
}

// The dtype holds every whole number up to this.
static gimg_number most_labels(gimg_dtype dtype) {
    return dtype == GIMG_FLOAT16   ? 0x1p11L
           : dtype == GIMG_FLOAT32 ? 0x1p24L
           : dtype == GIMG_FLOAT64 ? 0x1p53L
                                   : gimg_highest(dtype);
}

// Returns the labels, and sets their count.
static PyObject *run_label(gimg_label_job *job, view *in, const view *out, gimg_dtype dtype,
                           int64_t *count) {
    static const gimg_shape halves = {1, {2}};
    const bool is_empty = gimg_count(&job->shape) == 0;
    const call request = {&gimg_label, job, .in[0].array = in,
                          .out = {{out, dtype, &job->shape, &job->out_dtype},
                                  {NULL, GIMG_INT32, is_empty ? NULL : &halves}}};
    PyObject *results = run_on_masks(&request, in, NULL);
    *count = 0;
    if (!results || is_empty)
        return results;
    PyArrayObject *read = read_to_host(PyTuple_GetItem(results, 1), "the count");
    PyObject *labels = read ? Py_NewRef(PyTuple_GetItem(results, 0)) : NULL;
    if (read)
        memcpy(count, PyArray_DATA(read), sizeof *count);
    Py_XDECREF((PyObject *)read);
    Py_DECREF(results);
    return labels;
}

// Consumes the labels.
static PyObject *convert(PyObject *labels, int64_t count, const view *out, gimg_dtype dtype) {
    view wide = {0};
    PyObject *result = NULL;
    if (count > most_labels(dtype)) {
        PyErr_Format(PyExc_RuntimeError,
                     "insufficient bit-depth in requested output type: %s cannot hold %lld labels",
                     dtype_name(dtype), (long long)count);
    } else if (view_open(&wide, labels, "the labels")) {
        const gimg_shape *shape = &wide.layout.shape;
        gimg_elementwise_job job = {GIMG_COPY, {wide.layout.dtype}, dtype, gimg_count(shape)};
        result = run_call(
            &(call){&gimg_elementwise, &job, .in[0].array = &wide, .out[0] = {out, dtype, shape}});
    }
    view_close(&wide);
    Py_DECREF(labels);
    return result;
}

// An output that may prove too small is written only once the count is known. So is any output of a
// call with a store, which would not return the count beside it.
static PyObject *label_into(gimg_label_job *job, view *in, const view *out, gimg_dtype dtype) {
    const bool is_direct =
        !in->is_stored && !out->is_stored && most_labels(dtype) >= gimg_count(&job->shape);
    if (is_direct && dtype_kind(dtype) != 'f' && gimg_dtype_size(dtype) >= 4)
        job->out_dtype = dtype;
    int64_t count;
    PyObject *labels =
        run_label(job, in, is_direct ? out : NULL, is_direct ? dtype : job->out_dtype, &count);
    if (labels && !is_direct)
        labels = convert(labels, count, out, dtype);
    return labels ? Py_BuildValue("NL", labels, (long long)count) : NULL;
}

static PyObject *label(PyObject *module, PyObject *args) {
    PyObject *input, *structure, *output, *result = NULL;
    filter_window taps = {0};
    view in = {0}, out = {0};
    if (PyArg_ParseTuple(args, "OOO:_label", &input, &structure, &output) &&
        open_filter_input(&in, input) &&
        parse_structure(structure, "structure", NULL, Py_None, in.layout.shape.ndim, &taps)) {
        const gimg_shape *shape = &in.layout.shape;
        const gimg_dtype usual = gimg_count(shape) < INT32_MAX - 1 ? GIMG_INT32 : GIMG_INT64;
        gimg_label_job job = {in.layout.dtype, usual, *shape, taps.window,
                              data_or_null(taps.footprint)};
        gimg_dtype dtype = usual;
        if (check_structure(&job) && view_open_output_or_dtype(&out, output, "output", &dtype) &&
            require_real(dtype, "output") &&
            (!view_is_open(&out) || require_shape(&out.layout.shape, "output", shape)))
            result = label_into(&job, &in, &out, dtype);
    }
    close_window(&taps);
    view_close(&in);
    view_close(&out);
    return result;
}

PyMethodDef label_functions[] = {
    {"_label", label, METH_VARARGS,
     "_label(input, structure, output, /)\n--\n\nThe labels, and their count."},
    {NULL},
};
