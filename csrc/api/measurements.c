// gimg._core._measure, behind gimg.ndimage's statistics of labels.
#include "api/api.h"
#include "arrays/whole_arrays.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"
#include "jobs/measure.h"

typedef struct {
    view input, labels, index;
} measurement;

// As in NumPy, one of Python's floats takes the precision of the floats that it is compared with.
static bool open_index(view *array, PyObject *index, gimg_dtype label_dtype) {
    if (!PyFloat_CheckExact(index) || dtype_kind(label_dtype) != 'f')
        return view_open_reals(array, index, "index");
    PyObject *typed = PyArray_FromAny(index, dtype_to_numpy(label_dtype), 0, 0, 0, NULL);
    const bool opened = typed && view_open_reals(array, typed, "index");
    Py_XDECREF(typed); // the view keeps it
    return opened;
}

// As in SciPy, an index without labels is ignored.
static bool open_arrays(measurement *arrays, PyObject *input, PyObject *labels, PyObject *index) {
    if (!view_open_whole(&arrays->input, input, "input"))
        return false;
    return !is_given(labels) ||
           (view_open_reals(&arrays->labels, labels, "labels") &&
            view_broadcast(&arrays->input, &arrays->labels) &&
            (!is_given(index) || open_index(&arrays->index, index, arrays->labels.layout.dtype)));
}

static gimg_measure_job describe_job(const measurement *arrays, gimg_statistic statistic) {
    const gimg_dtype dtype = arrays->input.layout.dtype;
    const bool has_labels = view_is_open(&arrays->labels);
    const bool is_one = arrays->index.layout.shape.ndim == 0;
    const bool is_extreme = statistic == GIMG_MINIMUM_OF || statistic == GIMG_MAXIMUM_OF;
    const bool may_be_absent = has_labels || gimg_count(&arrays->input.layout.shape) == 0;
    return (gimg_measure_job){statistic == GIMG_SUM_OF && is_one && dtype_kind(dtype) != 'f'
                                  ? GIMG_WHOLE_SUM_OF
                                  : statistic,
                              arrays->input.layout.shape,
                              .has_values = true,
                              has_labels,
                              view_is_open(&arrays->index),
                              dtype,
                              has_labels ? arrays->labels.layout.dtype : GIMG_UINT8,
                              arrays->index.layout.dtype,
                              gimg_count(&arrays->index.layout.shape),
                              .tells_presence = is_extreme ? is_one && may_be_absent
                                                           : statistic == GIMG_HISTOGRAM_OF &&
                                                                 view_is_open(&arrays->index)};
}

static gimg_dtype dtype_of_result(const gimg_measure_job *job) {
    switch (job->statistic) {
    case GIMG_WHOLE_SUM_OF:
        return dtype_kind(job->dtype) == 'u' ? GIMG_UINT64 : GIMG_INT64;
    case GIMG_HISTOGRAM_OF:
        return GIMG_INT64;
    case GIMG_MEDIAN_OF:
        return dtype_kind(job->dtype) == 'f' ? job->dtype : GIMG_FLOAT64;
    case GIMG_MINIMUM_OF:
    case GIMG_MAXIMUM_OF:
    case GIMG_EXTREMA_OF:
        return job->dtype;
    default:
        return GIMG_FLOAT64;
    }
}

typedef struct {
    call_output *outputs;
    view on_host[GIMG_MAX_OUTPUTS];
    gimg_shape shapes[GIMG_MAX_OUTPUTS];
    int count;
} result_list;

static bool add_result(result_list *list, gimg_dtype dtype, gimg_shape shape, bool is_on_host) {
    const int at = list->count++;
    list->shapes[at] = shape;
    list->outputs[at] = (call_output){&list->on_host[at], dtype, .shape = &list->shapes[at]};
    return !is_on_host || (check_size(&shape, "the result") &&
                           view_open_on_host(&list->on_host[at], dtype, &shape));
}

// What Python turns into tuples, lists or an error goes straight to the host.
static bool list_results(result_list *list, const gimg_measure_job *job, const gimg_shape *index) {
    const gimg_dtype dtype = dtype_of_result(job);
    gimg_shape first = *index;
    bool is_on_host = false;
    if (job->statistic == GIMG_CENTER_OF_MASS_OF) {
        first = (gimg_shape){2, {job->shape.ndim, job->groups}};
        is_on_host = true;
    } else if (job->statistic == GIMG_HISTOGRAM_OF) {
        is_on_host = index->ndim > 0;
        first =
            is_on_host ? (gimg_shape){2, {job->groups, job->bins}} : (gimg_shape){1, {job->bins}};
    }
    if (!add_result(list, dtype, first, is_on_host))
        return false;
    if (job->statistic == GIMG_EXTREMA_OF)
        return add_result(list, dtype, first, false) &&
               add_result(list, GIMG_FLOAT64, (gimg_shape){2, {2, job->groups}}, true);
    return !job->tells_presence || add_result(list, GIMG_BOOL, *index, true);
}

// The call path gives every result the input's kind and unit, but those for the host stay plain.
static PyObject *gather(const result_list *list, PyObject *results) {
    PyObject *gathered = PyTuple_New(list->count);
    for (int i = 0; gathered && i < list->count; i++)
        PyTuple_SetItem(gathered, i,
                        Py_NewRef(view_is_open(&list->on_host[i]) ? list->on_host[i].object
                                  : list->count == 1              ? results
                                                                  : PyTuple_GetItem(results, i)));
    return gathered;
}

static PyObject *run_measurement(gimg_measure_job *job, const measurement *arrays) {
    call request = {
        &gimg_measure, job,
        .in = {{.array = &arrays->input}, {.array = &arrays->labels}, {.array = &arrays->index}}};
    result_list list = {.outputs = request.out};
    PyObject *results =
        list_results(&list, job, &arrays->index.layout.shape) ? run_call(&request) : NULL;
    PyObject *gathered = results ? gather(&list, results) : NULL;
    Py_XDECREF(results);
    for (int i = 0; i < list.count; i++)
        view_close(&list.on_host[i]);
    return gathered;
}

// A variance has the square of the input's unit, and a count has none.
static bool adjust_unit(view *input, gimg_statistic statistic) {
    PyObject *unit = input->unit;
    if (!unit || (statistic != GIMG_VARIANCE_OF && statistic != GIMG_HISTOGRAM_OF))
        return true;
    input->unit = statistic == GIMG_VARIANCE_OF ? PyNumber_Multiply(unit, unit) : NULL;
    Py_DECREF(unit);
    return !PyErr_Occurred();
}

static PyObject *measure(PyObject *module, PyObject *args) {
    PyObject *input, *labels, *index, *result = NULL;
    unsigned statistic;
    const char *edges = NULL;
    Py_ssize_t edge_bytes = 0;
    if (!PyArg_ParseTuple(args, "IOOO|y#:_measure", &statistic, &input, &labels, &index, &edges,
                          &edge_bytes))
        return NULL;
    const int64_t bins = edge_bytes / (int64_t)sizeof(double) - 1;
    if (statistic > GIMG_HISTOGRAM_OF || (statistic == GIMG_HISTOGRAM_OF) != (bins > 0))
        return PyErr_Format(PyExc_ValueError, "no statistic %u takes these arguments", statistic);
    measurement arrays = {0};
    if (open_arrays(&arrays, input, labels, index) && adjust_unit(&arrays.input, statistic)) {
        gimg_measure_job job = describe_job(&arrays, statistic);
        job.bins = bins;
        job.edges = (const double *)edges;
        result = run_measurement(&job, &arrays);
    }
    view_close(&arrays.input);
    view_close(&arrays.labels);
    view_close(&arrays.index);
    if (!result)
        return NULL;
    return Py_BuildValue("NNN", shape_to_python(&arrays.input.layout.shape),
                         shape_to_python(&arrays.index.layout.shape), result);
}

PyMethodDef measurement_functions[] = {
    {"_measure", measure, METH_VARARGS,
     "With the statistic, input, labels, index, and the bytes of a histogram's edges. Returns the "
     "image's shape, the index's shape, and a tuple of the outputs in jobs/measure.h."},
    {NULL},
};
