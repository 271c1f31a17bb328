// gimg._core._distance_transform, behind gimg.ndimage's three distance transforms.
#include "api/api.h"
#include "arguments/numbers.h"
#include "arrays/whole_arrays.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"
#include "jobs/distance.h"

// The squares of distances then stay far within a double's range.
static const double LEAST_SPACING = 1e-100, GREATEST_SPACING = 1e100;

static bool parse_sampling(PyObject *sampling, gimg_distance_job *job) {
    for (int axis = 0; axis < job->shape.ndim; axis++)
        job->spacing[axis] = 1;
    if (!is_given(sampling))
        return true;
    PyArrayObject *array = parse_numbers(sampling, "sampling", (number_rules){.most_bits = 16});
    if (!array)
        return false;
    const gimg_number *numbers = PyArray_DATA(array);
    const bool is_one = PyArray_NDIM(array) == 0;
    bool parsed = is_one || (PyArray_NDIM(array) == 1 && PyArray_SIZE(array) == job->shape.ndim) ||
                  fail(PyExc_RuntimeError,
                       "sampling: a sequence argument must have length equal to input rank, which "
                       "is %d; not %R",
                       job->shape.ndim, sampling);
    for (int axis = 0; parsed && axis < job->shape.ndim; axis++) {
        const double spacing = job->spacing[axis] = fabs((double)numbers[is_one ? 0 : axis]);
        parsed = (spacing >= LEAST_SPACING && spacing <= GREATEST_SPACING) ||
                 fail(PyExc_ValueError,
                      "sampling must have magnitudes from 1e-100 to 1e100, not %R", sampling);
    }
    Py_DECREF(array);
    return parsed;
}

static bool check_lengths(const gimg_distance_job *job, Py_ssize_t structure_bytes) {
    int64_t longest = 0, sum = 0, taps = 1;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        longest = job->shape.size[axis] > longest ? job->shape.size[axis] : longest;
        sum += job->shape.size[axis];
        taps *= 3;
    }
    if (job->structure && structure_bytes != taps)
        return fail(PyExc_RuntimeError, "metric must have the input's %d axes", job->shape.ndim);
    if (job->has_indices && job->shape.ndim == GIMG_MAX_AXES)
        return fail(PyExc_ValueError, "indices would have %d axes; the limit is %d",
                    GIMG_MAX_AXES + 1, GIMG_MAX_AXES);
    if (job->has_indices && longest > GIMG_LONGEST_PATH)
        return fail(PyExc_ValueError, "indices are int32, so no side of input may exceed %d",
                    GIMG_LONGEST_PATH);
    return job->metric == GIMG_EUCLIDEAN || sum <= GIMG_LONGEST_PATH ||
           fail(PyExc_ValueError,
                "these distances have 32 bits, so the sides of input may add up to %d at most",
                GIMG_LONGEST_PATH);
}

// Only zeros matter, so bools are read as they are, whatever byte stands for True.
static bool open_mask(view *in, PyObject *input) {
    if (!view_open_reals(in, input, "input"))
        return false;
    if (gimg_dtype_size(in->layout.dtype) == 1)
        in->layout.dtype = GIMG_UINT8;
    if (in->layout.shape.ndim == 0) {
        in->layout.shape = (gimg_shape){1, {1}};
        in->layout.strides[0] = gimg_dtype_size(in->layout.dtype);
    }
    return true;
}

static bool open_output(view *out, PyObject *object, const char *name, const call_output *wanted,
                        PyObject *error) {
    if (!view_open_output(out, object, name))
        return false;
    if (!view_is_open(out))
        return true;
    if (out->is_stored)
        return fail(PyExc_TypeError, "%s must be in memory, not in a Zarr or HDF5 store", name);
    if (out->layout.dtype != wanted->dtype)
        return fail(error, "%s array must be %s, not %s", name, dtype_name(wanted->dtype),
                    dtype_name(out->layout.dtype));
    return require_shape(&out->layout.shape, name, wanted->shape) ||
           (error == PyExc_RuntimeError && raise_as_runtime_error());
}

static PyObject *transform(gimg_distance_job *job, const view *in, PyObject *distances,
                           PyObject *indices) {
    static const gimg_dtype TRUTHS = GIMG_BOOL;
    // SciPy's chamfer transform differs from the others in its dtype and its errors.
    const bool is_chamfer = job->ties == GIMG_AS_SCANNED;
    PyObject *error = is_chamfer ? PyExc_ValueError : PyExc_RuntimeError, *result = NULL;
    const gimg_dtype dtype = job->metric == GIMG_EUCLIDEAN ? GIMG_FLOAT64
                             : is_chamfer                  ? GIMG_INT32
                                                           : GIMG_UINT32;
    gimg_shape planes = {job->shape.ndim + 1, {job->shape.ndim}};
    memcpy(planes.size + 1, job->shape.size, (GIMG_MAX_AXES - 1) * sizeof *planes.size);

    view outputs[2] = {0};
    call request = {&gimg_distance, job,
                    .in[0] = {in, in->layout.dtype == GIMG_UINT8 ? NULL : &TRUTHS}};
    call_output *of_distances = request.out, *of_indices = request.out + job->has_distances;
    if (job->has_distances)
        *of_distances = (call_output){&outputs[0], dtype, .shape = &job->shape};
    if (job->has_indices)
        *of_indices = (call_output){&outputs[1], GIMG_INT32, .shape = &planes};
    if ((!job->has_distances ||
         open_output(&outputs[0], distances, "distances", of_distances, error)) &&
        (!job->has_indices || open_output(&outputs[1], indices, "indices", of_indices, error)))
        result = run_call(&request);
    view_close(&outputs[0]);
    view_close(&outputs[1]);
    return result;
}

static PyObject *distance_transform(PyObject *module, PyObject *args) {
    PyObject *input, *sampling, *distances, *indices, *result = NULL;
    unsigned metric, ties;
    int has_distances, has_indices;
    const char *structure;
    Py_ssize_t structure_bytes;
    view in = {0};
    if (PyArg_ParseTuple(args, "OIIz#OppOO:_distance_transform", &input, &metric, &ties, &structure,
                         &structure_bytes, &sampling, &has_distances, &has_indices, &distances,
                         &indices) &&
        open_mask(&in, input)) {
        gimg_distance_job job = {in.layout.shape,
                                 metric,
                                 .structure = (const uint8_t *)structure,
                                 .ties = ties,
                                 .has_distances = has_distances || !has_indices,
                                 .has_indices = has_indices};
        if (parse_sampling(sampling, &job) && check_lengths(&job, structure_bytes))
            result = transform(&job, &in, distances, indices);
    }
    view_close(&in);
    return result;
}

PyMethodDef distance_transform_functions[] = {
    {"_distance_transform", distance_transform, METH_VARARGS,
     "With the input, metric, rule for ties, structure's bytes, sampling, whether distances and "
     "indices are wanted, and an output or None for each."},
    {NULL},
};
