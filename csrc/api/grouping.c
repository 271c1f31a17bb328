// gimg._core._group_pixels. It reads how many pixels are kept, and then sorts those.
#include "jobs/grouping.h"
#include "api/api.h"
#include "arguments/numbers.h"
#include "arrays/whole_arrays.h"
#include "base/dtypes.h"
#include "call/call.h"

#include <math.h>

static bool open_integers(view *in, PyObject *object) {
    if (!view_open_numbers(in, object, "arr"))
        return false;
    const char kind = dtype_kind(in->layout.dtype);
    return kind == 'i' || kind == 'u' ||
           fail(PyExc_ValueError, "Parameter 'arr' must be an integer array, not one of %s",
                dtype_name(in->layout.dtype));
}

static bool find_span(const view *in, gimg_grouping_job *job, gimg_span *span) {
    const gimg_shape words = {1, {sizeof *span / sizeof(uint64_t)}};
    view out = {0};
    PyObject *result = NULL;
    if (view_open_on_host(&out, GIMG_UINT64, &words))
        result = run_call(&(call){&gimg_grouping, job, .in[0].array = in,
                                  .out[0] = {&out, GIMG_UINT64, .shape = &words}});
    const bool found = result != NULL;
    if (found)
        *span = *(const gimg_span *)out.layout.data;
    Py_XDECREF(result);
    view_close(&out);
    return found;
}

static PyObject *sort_pixels(const view *in, gimg_grouping_job *job) {
    const int64_t kept = (int64_t)job->span->count;
    const gimg_shape scalar = {0}, table = {2, {job->shape.ndim, kept}}, row = {2, {1, kept}};
    view count = {0};
    PyObject *results = NULL;
    if (view_open_on_host(&count, GIMG_INT64, &scalar))
        results = run_call(&(call){&gimg_grouping, job, .in[0].array = in,
                                   .out = {{&count, GIMG_INT64, .shape = &scalar},
                                           {.dtype = GIMG_INT64, .shape = &table},
                                           {.dtype = job->dtype, .shape = &row},
                                           {.dtype = GIMG_INT64, .shape = &row}}});
    view_close(&count);
    return results;
}

static PyObject *group(const view *in, gimg_number ignored) {
    const gimg_shape *shape = &in->layout.shape, one_pixel = {1, {1}};
    gimg_grouping_job job = {shape->ndim > 0 ? *shape : one_pixel, in->layout.dtype, ignored, NULL};
    gimg_span span;
    if (!find_span(in, &job, &span))
        return NULL;
    job.span = &span;
    return span.count > 0 ? sort_pixels(in, &job) : Py_NewRef(Py_None);
}

static PyObject *group_pixels(PyObject *module, PyObject *args) {
    PyObject *input, *ignore_value, *results = NULL;
    gimg_number ignored = NAN;
    view in = {0};
    if (PyArg_ParseTuple(args, "OO:_group_pixels", &input, &ignore_value) &&
        open_integers(&in, input) &&
        (!is_given(ignore_value) || parse_number(ignore_value, "ignore_value", &ignored, NULL)))
        results = group(&in, ignored);
    view_close(&in);
    return results;
}

PyMethodDef grouping_functions[] = {
    {"_group_pixels", group_pixels, METH_VARARGS,
     "With integers, and a value to ignore or None. Returns the four outputs in jobs/grouping.h, "
     "or None if no pixel is kept."},
    {NULL},
};
