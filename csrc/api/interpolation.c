// The functions behind gimg.ndimage's interpolation. Each describes its map to a resampling job.
#include "api/api.h"
#include "api/interpolation_arguments.h"
#include "base/shapes.h"

// Maps, each a tuple of its function's name and its numbers --------------------------------------

static bool parse_affine(resampling *call, PyObject *map) {
    PyObject *name, *matrix, *offset;
    return PyArg_ParseTuple(map, "OOO", &name, &matrix, &offset) &&
           parse_matrix(call, matrix, offset);
}

static bool parse_rotation(resampling *call, PyObject *map) {
    gimg_resample_job *job = &call->job;
    const int ndim = job->shape.ndim;
    PyObject *name;
    int y, x;
    double cosine, sine, y_offset, x_offset;
    if (!PyArg_ParseTuple(map, "O(ii)dd(dd)", &name, &y, &x, &cosine, &sine, &y_offset, &x_offset))
        return false;
    if (y < 0 || y >= x || x >= ndim)
        return fail(PyExc_ValueError, "the plane does not fit the input");
    job->map = GIMG_MAP_LINEAR_PART;
    job->matrices = call->rotation;
    for (int axis = 0; axis < ndim; axis++) {
        job->apart[axis] = axis != y && axis != x;
        call->rotation[axis * ndim + axis] = job->apart[axis] ? 1 : cosine;
    }
    call->rotation[y * ndim + x] = sine;
    call->rotation[x * ndim + y] = -sine;
    job->offsets[y] = y_offset;
    job->offsets[x] = x_offset;
    return true;
}

static bool parse_shift(resampling *call, PyObject *map) {
    gimg_resample_job *job = &call->job;
    PyObject *name, *given;
    double shifts[GIMG_MAX_AXES];
    if (!PyArg_ParseTuple(map, "OO", &name, &given) ||
        !parse_per_axis(given, "shift", job->shape.ndim, shifts))
        return false;
    job->map = GIMG_MAP_SCALES;
    for (int axis = 0; axis < job->shape.ndim; axis++)
        job->scales[axis] = (gimg_scale){-shifts[axis], 1, 0};
    return true;
}

static bool parse_zoom(resampling *call, PyObject *map) {
    gimg_resample_job *job = &call->job;
    PyObject *name;
    int grid_mode = 0;
    if (!PyArg_ParseTuple(map, "Op", &name, &grid_mode))
        return false;
    job->map = GIMG_MAP_SCALES;
    // The grid aligns the outer edges of the first and last samples, rather than their centres.
    const double margin = grid_mode ? 0.5 : 0;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        const int64_t from = job->shape.size[axis] - !grid_mode;
        const int64_t to = job->out_shape.size[axis] - !grid_mode;
        job->scales[axis] = (gimg_scale){margin, to ? (double)from / (double)to : 1, -margin};
    }
    // Only rounding can then take a coordinate past the last sample, and that must have no effect.
    if (!grid_mode) {
        job->beyond = GIMG_BEYOND_BORDER;
        job->border = job->interpolation <= GIMG_LINEAR ? GIMG_BORDER_NEAREST : job->border;
    }
    return true;
}

// Call this once the job has both its shapes.
static bool parse_map(resampling *call, PyObject *map) {
    static const struct {
        const char *name;
        bool (*parse)(resampling *, PyObject *);
    } kinds[] = {{"affine_transform", parse_affine},
                 {"rotate", parse_rotation},
                 {"shift", parse_shift},
                 {"zoom", parse_zoom}};
    PyObject *name = PyTuple_GetItem(map, 0);
    for (size_t i = 0; name && PyUnicode_Check(name) && i < sizeof kinds / sizeof *kinds; i++)
        if (PyUnicode_CompareWithASCIIString(name, kinds[i].name) == 0)
            return (kinds[i].parse == parse_affine ||
                    call->job.out_shape.ndim == call->job.shape.ndim ||
                    fail(PyExc_ValueError, "the shape does not fit the input")) &&
                   kinds[i].parse(call, map);
    return name && fail(PyExc_ValueError, "there is no map %R", name);
}

// Whole results ---------------------------------------------------------------------------------

static PyObject *resample(PyObject *module, PyObject *args) {
    PyObject *input, *map, *shape, *options;
    resampling call = {0};
    bool parsed = PyArg_ParseTuple(args, "OO!OO!", &input, &PyTuple_Type, &map, &shape,
                                   &PyTuple_Type, &options) &&
                  begin_resampling(&call, input, options);
    if (parsed && is_given(shape))
        parsed = parse_shape(shape, "output_shape", &call.job.out_shape);
    else if (call.out.object)
        call.job.out_shape = call.out.layout.shape;
    return finish_resampling(&call, parsed && parse_map(&call, map));
}

static PyObject *map_coordinates(PyObject *module, PyObject *args) {
    PyObject *input, *coordinates, *options;
    resampling call = {.job.map = GIMG_MAP_COORDINATES};
    const gimg_shape *given = &call.operand.layout.shape;
    const bool parsed =
        PyArg_ParseTuple(args, "OOO!", &input, &coordinates, &PyTuple_Type, &options) &&
        begin_resampling(&call, input, options) &&
        open_operand(&call, coordinates, "coordinates") &&
        ((given->ndim > 0 && given->size[0] == call.job.shape.ndim) ||
         fail(PyExc_RuntimeError,
              "invalid shape for coordinates: the first size must be the input's number of axes, "
              "%d, not %lld",
              call.job.shape.ndim, (long long)given->size[0]));
    if (parsed) {
        call.job.out_shape.ndim = given->ndim - 1;
        memcpy(call.job.out_shape.size, given->size + 1, (given->ndim - 1) * sizeof(int64_t));
    }
    return finish_resampling(&call, parsed);
}

// Blocks of a result, for arrays in chunks ------------------------------------------------------

static bool parse_block_start(PyObject *start, gimg_box *block) {
    if (PyTuple_Size(start) != block->shape.ndim)
        return fail(PyExc_ValueError, "block_start must have %d indices, not %.200R",
                    block->shape.ndim, start);
    for (int axis = 0; axis < block->shape.ndim; axis++)
        if (!parse_integer(PyTuple_GetItem(start, axis), "block_start", 0, &block->start[axis]))
            return false;
    return true;
}

// Narrows the job to a block, and sets the box of the input that it reads.
static bool parse_block(resampling *call, PyObject *args, gimg_box *source) {
    gimg_resample_job *job = &call->job;
    PyObject *input, *shape, *map, *start, *block_shape, *options, *whole = NULL;
    gimg_box block = {0};
    if (!PyArg_ParseTuple(args, "OOO!O!OO!|O", &input, &shape, &PyTuple_Type, &map, &PyTuple_Type,
                          &start, &block_shape, &PyTuple_Type, &options, &whole) ||
        !begin_resampling(call, input, options) ||
        !parse_shape(shape, "input_shape", &job->shape) ||
        !parse_shape(block_shape, "output_shape", &block.shape) ||
        !parse_block_start(start, &block))
        return false;
    job->out_shape = block.shape;
    for (int axis = 0; axis < block.shape.ndim; axis++)
        job->out_shape.size[axis] += block.start[axis];
    if (is_given(whole) && !parse_shape(whole, "output_shape", &job->out_shape))
        return false;
    if (job->out_shape.ndim != block.shape.ndim)
        return fail(PyExc_ValueError, "the block does not fit output_shape");
    if (!parse_map(call, map) || !check_ranks(job))
        return false;
    gimg_part part = {.in[0].shape = job->shape};
    if (gimg_count(&block.shape) > 0)
        gimg_resample.narrow(job, &block, &part);
    job->out_shape = block.shape;
    *source = part.in[0];
    return true;
}

static PyObject *resample_source(PyObject *module, PyObject *args) {
    resampling call = {0};
    gimg_box source;
    const bool parsed = parse_block(&call, args, &source) &&
                        check_resampling(&call.job, "input", &call.job.out_shape);
    finish_resampling(&call, false);
    return parsed ? box_to_python(&source) : NULL;
}

static PyObject *resample_block(PyObject *module, PyObject *args) {
    resampling call = {0};
    gimg_box source;
    return finish_resampling(&call, parse_block(&call, args, &source) &&
                                        require_shape(&call.in.layout.shape, "box", &source.shape));
}

// `options` is a tuple of output, order, mode, cval and prefilter.
PyMethodDef interpolation_functions[] = {
    {"_resample", resample, METH_VARARGS,
     "_resample(input, map, output_shape, options, /)\n--\n\n"
     "By default the result has the shape of an output array, or else of the input."},
    {"_map_coordinates", map_coordinates, METH_VARARGS,
     "_map_coordinates(input, coordinates, options, /)\n--\n\n"},
    {"_resample_source", resample_source, METH_VARARGS,
     "_resample_source(like, input_shape, map, block_start, block_shape, options, "
     "output_shape=None, /)\n--\n\n"
     "The start and shape of the box that a block of the result reads, in an input with the dtype "
     "of `like`. Its indices wrap around."},
    {"_resample_block", resample_block, METH_VARARGS,
     "_resample_block(box, input_shape, map, block_start, block_shape, options, "
     "output_shape=None, /)\n--\n\n"
     "A block of the result, from an array of just the box that _resample_source names."},
    {NULL},
};
