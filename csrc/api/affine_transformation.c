// gimg.affine_transformation
#include "api/api.h"
#include "api/resample_job.h"
#include "base/choices.h"
#include "base/dtypes.h"
#include "base/shapes.h"

static const choice interpolations[] = {{"linear", GIMG_LINEAR},
                                        {"nearest", GIMG_NEAREST},
                                        {"cubic", GIMG_KEYS},
                                        {"spline", GIMG_SPLINE3},
                                        {NULL, 0}};

static const choice modes[] = {
    {"constant", GIMG_BORDER_CONSTANT}, {"nearest", GIMG_BORDER_NEAREST},
    {"reflect", GIMG_BORDER_REFLECT},   {"mirror", GIMG_BORDER_MIRROR},
    {"wrap", GIMG_BORDER_WRAP},         {NULL, 0},
};

static bool check_host_matrices(const gimg_resample_job *job, PyObject *given) {
    const int side = job->shape.ndim + 1;
    for (int64_t i = 0; i < job->matrix_count * side * side; i++) {
        if (!isfinite(job->matrices[i]))
            return fail(PyExc_ValueError, "transformation_matrix must be finite, not %.200R",
                        given);
        // The margin is for the rounding of an inverse.
        if (i / side % side == side - 1 && fabs(job->matrices[i] - (i % side == side - 1)) > 1e-12)
            return fail(
                PyExc_ValueError,
                "the last row of transformation_matrix must be [0, ..., 0, 1], not as in %.200R",
                given);
    }
    return true;
}

// Host matrices become job->matrices, which the view then owns. Device ones are the operand.
static bool open_matrices(gimg_resample_job *job, view *matrices, PyObject *given) {
    const char *name = "transformation_matrix";
    if (!view_open_numbers(matrices, given, name) || !require_real(matrices->layout.dtype, name))
        return false;
    const gimg_shape *shape = &matrices->layout.shape;
    const int64_t side = job->shape.ndim + 1;
    job->matrix_count = shape->ndim == 3 ? shape->size[0] : 1;
    job->operand_dtype = matrices->layout.dtype;
    gimg_shape single = {2, {side, side}}, stack = {3, {job->matrix_count, side, side}};
    if (!require_shape(shape, name, shape->ndim == 3 ? &stack : &single))
        return false;
    if (!matrices->host)
        return true;
    job->matrices = view_as_doubles(matrices);
    return job->matrices && check_host_matrices(job, given);
}

// `output` is an array, which is opened as `out`, or a dtype.
static bool parse_output(gimg_resample_job *job, view *out, PyObject *output) {
    job->out_dtype = job->dtype;
    if (!view_open_output_or_dtype(out, output, "output", &job->out_dtype))
        return false;
    return dtype_kind(job->dtype) != 'c' || dtype_kind(job->out_dtype) == 'c' ||
           fail(PyExc_TypeError, "output must be complex for data of %s, not %s",
                dtype_name(job->dtype), dtype_name(job->out_dtype));
}

// Sets the shape for one matrix in the job, and the whole result's in `result`.
static bool parse_shapes(gimg_resample_job *job, PyObject *output_shape, const view *out,
                         bool stacked, gimg_shape *result) {
    const int ndim = job->shape.ndim;
    job->out_shape = job->shape;
    if (is_given(output_shape)) {
        if (!parse_shape(output_shape, "output_shape", &job->out_shape))
            return false;
        if (job->out_shape.ndim != ndim)
            return fail(PyExc_ValueError,
                        "output_shape must have a size for each of data's %d axes, not %.200R",
                        ndim, output_shape);
    } else if (out->object && out->layout.shape.ndim == ndim + stacked) {
        memcpy(job->out_shape.size, out->layout.shape.size + stacked, ndim * sizeof(int64_t));
    }
    if (ndim + stacked > GIMG_MAX_AXES)
        return fail(PyExc_ValueError,
                    "a stack of matrices would give the result %d axes; the limit is %d", ndim + 1,
                    GIMG_MAX_AXES);
    *result = (gimg_shape){ndim + stacked, {job->matrix_count}};
    memcpy(result->size + stacked, job->out_shape.size, ndim * sizeof(int64_t));
    return true;
}

static PyObject *affine_transformation(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"data",          "transformation_matrix",
                               "output_shape",  "output",
                               "interpolation", "mode",
                               "border_value",  NULL};
    PyObject *data, *matrix, *output_shape = NULL, *output = NULL, *interpolation_name = NULL,
                             *mode_name = NULL, *border_value = NULL, *result = NULL;
    const choice *interpolation = interpolations, *mode = modes;
    view in = {0}, matrices = {0}, out = {0};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OOOOO:affine_transformation", keywords, &data,
                                    &matrix, &output_shape, &output, &interpolation_name,
                                    &mode_name, &border_value) &&
        parse_choice(interpolation_name, "interpolation", interpolations, &interpolation) &&
        parse_choice(mode_name, "mode", modes, &mode) && view_open(&in, data, "data") &&
        (in.layout.shape.ndim > 0 || fail(PyExc_ValueError, "data must have at least one axis"))) {
        gimg_resample_job job = {.dtype = in.layout.dtype,
                                 .shape = in.layout.shape,
                                 .interpolation = interpolation->value,
                                 .prefilter = true,
                                 .border = mode->value};
        gimg_shape shape;
        if (open_matrices(&job, &matrices, matrix) && parse_output(&job, &out, output) &&
            parse_shapes(&job, output_shape, &out, matrices.layout.shape.ndim == 3, &shape) &&
            parse_fill(border_value, "border_value", &job))
            result = run_resample(job, &in, matrices.host ? NULL : &matrices, &out, &shape);
    }
    view_close(&in);
    view_close(&matrices);
    view_close(&out);
    return result;
}

PyDoc_STRVAR(
    doc, "affine_transformation(data, transformation_matrix, output_shape=None, output=None, "
         "interpolation='linear', mode='constant', border_value=0)\n--\n\n"
         "Scales, turns, shears or moves an array, by one matrix or by each of a stack.\n\n"
         "data\n"
         "    An array on the host or a GPU. The result is of the same kind.\n"
         "transformation_matrix\n"
         "    Homogeneous, (ndim + 1, ndim + 1). It takes an output index, in axis order, to the\n"
         "    input position to sample. A stack of m matrices adds a leading axis of m.\n"
         "output_shape\n"
         "    The result's shape. By default that of an `output` array, or else of `data`.\n"
         "output\n"
         "    An array to fill and return, or the result's dtype, by default that of `data`.\n"
         "interpolation\n"
         "    'nearest', 'linear', 'cubic' (Keys's, as in OpenCV) or 'spline' (SciPy's order 3).\n"
         "mode\n"
         "    What lies beyond the ends of an axis that holds abcd: 'nearest' (aaa|abcd|ddd),\n"
         "    'reflect' (cba|abcd|dcb), 'mirror' (dcb|abcd|cba), 'wrap' (bcd|abcd|abc, SciPy's\n"
         "    'grid-wrap') or 'constant' (SciPy's 'grid-constant').\n"
         "border_value\n"
         "    The value beyond the ends in mode 'constant'. Pixels at the edge blend with it.\n\n"
         ">>> half_step = [[1, 0.5], [0, 1]]  # output x samples the input at x + 0.5\n"
         ">>> gimg.affine_transformation([0.0, 2.0, 4.0], half_step, mode='nearest')\n"
         "array([1., 3., 4.])");

PyMethodDef affine_transformation_functions[] = {
    KEYWORD_FUNCTION("affine_transformation", affine_transformation, doc), {NULL}};
