// gimg._core._regions and _find_objects. Each takes a census of the labels, reads their count, and
// then measures those that are present.
#include "api/api.h"
#include "arrays/whole_arrays.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"
#include "jobs/elementwise.h"
#include "jobs/measure.h"

// The first census has room for regions of about 200 pixels each, background included.
enum { PIXELS_FOR_A_SLOT = 128, LEAST_CAPACITY = 256, GROWTH = 8 };

typedef struct {
    view labels, intensity, present;
    int64_t count; // of the items of `present` that are labels
} survey;

static void close_survey(survey *found) {
    view_close(&found->labels);
    view_close(&found->intensity);
    view_close(&found->present);
}

static bool open_labels(view *labels, PyObject *object, const char *name) {
    if (!view_open_numbers(labels, object, name))
        return false;
    const char kind = dtype_kind(labels->layout.dtype);
    return (kind != 'f' && kind != 'c') || fail(PyExc_TypeError, "%s must hold integers, not %s",
                                                name, dtype_name(labels->layout.dtype));
}

static bool try_census(survey *found, gimg_census_job *job) {
    const gimg_shape scalar = {0}, list = {1, {job->capacity}};
    view count = {0};
    PyObject *results = NULL;
    if (view_open_on_host(&count, GIMG_INT64, &scalar))
        results = run_call(&(call){&gimg_census, job, .in[0].array = &found->labels,
                                   .out = {{&count, GIMG_INT64, .shape = &scalar},
                                           {.dtype = job->dtype, .shape = &list}}});
    bool done = results != NULL;
    if (done && (found->count = *(const int64_t *)count.layout.data) >= 0) {
        done = view_open(&found->present, PyTuple_GetItem(results, 1), "labels");
        found->present.joined = Py_NewRef(found->present.object);
        found->present.layout.shape.size[0] = found->count;
    }
    Py_XDECREF(results);
    view_close(&count);
    return done;
}

static bool take_census(survey *found) {
    const gimg_layout *labels = &found->labels.layout;
    const int64_t pixels = gimg_count(&labels->shape);
    gimg_census_job job = {labels->shape, labels->dtype,
                           pixels / PIXELS_FOR_A_SLOT + LEAST_CAPACITY};
    // Narrow labels have few values, and a table of twice as many slots holds them all.
    const int bits = 8 * gimg_dtype_size(labels->dtype);
    if (bits <= 16 && job.capacity > 2 << bits)
        job.capacity = 2 << bits;
    while (try_census(found, &job)) {
        if (found->count >= 0)
            return true;
        job.capacity =
            job.capacity * GROWTH <= pixels ? job.capacity * GROWTH : pixels + pixels / 2;
    }
    return false;
}

// The caller closes `outputs`.
static PyObject *measure_regions(const survey *found, view outputs[], bool is_on_host) {
    const gimg_layout *labels = &found->labels.layout;
    const bool has_values = view_is_open(&found->intensity);
    const int ndim = labels->shape.ndim;
    gimg_measure_job job = {GIMG_REGIONS_OF,    labels->shape,     has_values,
                            .has_labels = true, .has_index = true, found->intensity.layout.dtype,
                            labels->dtype,      labels->dtype,     .groups = found->count};
    const gimg_shape shapes[] = {{2, {1 + 2 * ndim, job.groups}},
                                 {2, {ndim + 2 * has_values, job.groups}},
                                 {1, {job.groups}},
                                 {2, {2, job.groups}}};
    const gimg_dtype dtypes[] = {GIMG_INT64, GIMG_FLOAT64, labels->dtype, job.dtype};
    call request = {&gimg_measure, &job, .in[0].array = &found->intensity};
    request.in[has_values].array = &found->labels;
    request.in[has_values + 1].array = &found->present;
    for (int i = 0; i < 3 + has_values; i++) {
        request.out[i] = (call_output){&outputs[i], dtypes[i], .shape = &shapes[i]};
        if (is_on_host && !view_open_on_host(&outputs[i], dtypes[i], &shapes[i]))
            return NULL;
    }
    return run_call(&request);
}

static PyObject *tabulate(survey *found, bool is_on_host) {
    view outputs[GIMG_MAX_OUTPUTS] = {0};
    PyObject *tables = take_census(found) ? measure_regions(found, outputs, is_on_host) : NULL;
    for (int i = 0; i < GIMG_MAX_OUTPUTS; i++)
        view_close(&outputs[i]);
    return tables;
}

static PyObject *regions(PyObject *module, PyObject *args) {
    PyObject *labels, *intensity, *tables = NULL;
    survey found = {0};
    if (PyArg_ParseTuple(args, "OO:_regions", &labels, &intensity) &&
        open_labels(&found.labels, labels, "labels") &&
        (!is_given(intensity) ||
         (view_open_reals(&found.intensity, intensity, "intensity") &&
          require_shape(&found.intensity.layout.shape, "intensity", &found.labels.layout.shape))))
        tables = tabulate(&found, false);
    close_survey(&found);
    return tables;
}

// `box` is a column of a table whose rows are `pitch` apart: the starts, then the stops.
static PyObject *slices_of(const int64_t *box, int ndim, int64_t pitch) {
    PyObject *slices = PyTuple_New(ndim);
    for (int axis = 0; slices && axis < ndim; axis++) {
        PyObject *start = PyLong_FromLongLong(box[axis * pitch]);
        PyObject *stop = PyLong_FromLongLong(box[(ndim + axis) * pitch]);
        PyObject *slice = start && stop ? PySlice_New(start, stop, NULL) : NULL;
        Py_XDECREF(start);
        Py_XDECREF(stop);
        if (!slice || PyTuple_SetItem(slices, axis, slice) < 0)
            Py_CLEAR(slices);
    }
    return slices;
}

static PyObject *list_boxes(PyArrayObject *table, PyArrayObject *labels, uint64_t length) {
    const int64_t count = PyArray_SIZE(labels), *boxes = PyArray_DATA(table);
    const uint64_t *numbers = PyArray_DATA(labels);
    length = length > 0 || count == 0 ? length : numbers[count - 1];
    if (length > PY_SSIZE_T_MAX / sizeof(PyObject *))
        return PyErr_Format(PyExc_MemoryError, "no list can hold an entry for each of %llu labels",
                            (unsigned long long)length);
    PyObject *none = Py_BuildValue("[O]", Py_None);
    PyObject *list = none ? PySequence_Repeat(none, (Py_ssize_t)length) : NULL;
    Py_XDECREF(none);
    // Slices make no cycles, and the collector would take longer than all the rest.
    const bool was_collecting = PyGC_Disable();
    for (int64_t i = 0; list && i < count && numbers[i] <= length; i++) {
        PyObject *slices = slices_of(boxes + count + i, (int)PyArray_DIM(table, 0) / 2, count);
        if (!slices || PyList_SetItem(list, (Py_ssize_t)numbers[i] - 1, slices) < 0)
            Py_CLEAR(list);
    }
    if (was_collecting)
        PyGC_Enable();
    return list;
}

static PyObject *find_objects(PyObject *module, PyObject *args) {
    PyObject *input, *tables = NULL, *labels = NULL, *list = NULL;
    long long max_label;
    survey found = {0};
    if (PyArg_ParseTuple(args, "OL:_find_objects", &input, &max_label) &&
        open_labels(&found.labels, input, "input") && (tables = tabulate(&found, true)) &&
        (labels = PyArray_Cast((PyArrayObject *)PyTuple_GetItem(tables, 2), NPY_UINT64)))
        list = list_boxes((PyArrayObject *)PyTuple_GetItem(tables, 0), (PyArrayObject *)labels,
                          max_label > 0 ? max_label : 0);
    Py_XDECREF(tables);
    Py_XDECREF(labels);
    close_survey(&found);
    return list;
}

// A gimg.DeviceArray cannot be indexed, so its rows are copied.
static PyObject *copy_row(PyObject *module, PyObject *args) {
    PyObject *object, *result = NULL;
    long long row, start, stop;
    view table = {0};
    gimg_layout *layout = &table.layout;
    if (PyArg_ParseTuple(args, "O!LLL:_copy_row", core.device_array, &object, &row, &start,
                         &stop) &&
        view_open(&table, object, "table") &&
        ((layout->shape.ndim == 2 && row >= 0 && row < layout->shape.size[0]) ||
         fail(PyExc_IndexError, "the table has no row %lld", row)) &&
        ((start >= 0 && start <= stop && stop <= layout->shape.size[1]) ||
         fail(PyExc_IndexError, "the table has no columns from %lld to %lld", start, stop))) {
        const gimg_shape shape = {1, {stop - start}};
        const int64_t offset = row * layout->strides[0] + start * layout->strides[1];
        char *data = start < stop ? (char *)layout->data + offset : NULL;
        *layout = gimg_dense_layout(data, layout->dtype, &shape);
        gimg_elementwise_job copy = {GIMG_COPY, {layout->dtype}, layout->dtype, shape.size[0]};
        result = run_call(&(call){&gimg_elementwise, &copy, .in[0].array = &table,
                                  .out[0] = {.dtype = layout->dtype, .shape = &shape}});
    }
    view_close(&table);
    return result;
}

PyMethodDef region_functions[] = {
    {"_regions", regions, METH_VARARGS,
     "With labels, and an intensity or None. Returns the outputs in jobs/measure.h."},
    {"_find_objects", find_objects, METH_VARARGS, "With labels, and the greatest to list or 0."},
    {"_copy_row", copy_row, METH_VARARGS,
     "With a DeviceArray of two axes, a row's number, and the columns at which to start and stop."},
    {NULL},
};
