// gimg._core._binary and _hit_or_miss, behind gimg.ndimage's binary morphology.
#include "jobs/binary.h"
#include "api/api.h"
#include "arguments/masks.h"
#include "arguments/ndimage.h"
#include "arguments/windows.h"
#include "base/choices.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "jobs/label.h"

enum { FILL_HOLES = -1 };
static const choice functions[] = {
    {"binary_erosion", GIMG_BINARY_EROSION}, {"binary_dilation", GIMG_BINARY_DILATION},
    {"binary_opening", GIMG_BINARY_OPENING}, {"binary_closing", GIMG_BINARY_CLOSING},
    {"binary_fill_holes", FILL_HOLES},       {NULL, 0},
};

// Starts zeroed, and is closed whether or not it opened.
typedef struct {
    view in, mask, out;
    gimg_dtype out_dtype;
    filter_window taps[2];
} binary_arguments;

static bool open_arrays(binary_arguments *given, PyObject *input, PyObject *mask,
                        PyObject *output) {
    given->out_dtype = GIMG_BOOL;
    const gimg_shape *shape = &given->in.layout.shape;
    return open_filter_input(&given->in, input) &&
           (!is_given(mask) || (view_open(&given->mask, mask, "mask") &&
                                require_real(given->mask.layout.dtype, "mask") &&
                                (require_shape(&given->mask.layout.shape, "mask", shape) ||
                                 raise_as_runtime_error()))) &&
           view_open_output_or_dtype(&given->out, output, "output", &given->out_dtype) &&
           require_real(given->out_dtype, "output") &&
           (!view_is_open(&given->out) ||
            require_shape(&given->out.layout.shape, "output", shape) || raise_as_runtime_error());
}

static void close_arguments(binary_arguments *given) {
    close_window(&given->taps[0]);
    close_window(&given->taps[1]);
    view_close(&given->in);
    view_close(&given->mask);
    view_close(&given->out);
}

// As in SciPy, a new result is of bool even if a dtype was given.
static PyObject *run(const gimg_operation *operation, void *job, binary_arguments *given) {
    static const gimg_dtype bools = GIMG_BOOL;
    const gimg_dtype dtype = view_is_open(&given->out) ? given->out_dtype : GIMG_BOOL;
    const call request = {operation, job, .in = {{&given->in}, {&given->mask}},
                          .out[0] = {&given->out, dtype, &given->in.layout.shape, &bools}};
    return run_on_masks(&request, &given->in, &given->mask);
}

static gimg_binary_job describe_job(gimg_binary_composition composition,
                                    const binary_arguments *given) {
    return (gimg_binary_job){
        composition,
        given->in.layout.dtype,
        given->mask.layout.dtype,
        view_is_open(&given->mask),
        .iterations = 1,
        .shape = given->in.layout.shape,
        .windows = {given->taps[0].window, given->taps[1].window},
        .structures = {data_or_null(given->taps[0].footprint),
                       data_or_null(given->taps[1].footprint)},
    };
}

static PyObject *run_flood(gimg_flood_kind kind, bool border, binary_arguments *given) {
    gimg_flood_job job = {kind,
                          given->in.layout.dtype,
                          given->mask.layout.dtype,
                          view_is_open(&given->mask),
                          border,
                          given->in.layout.shape,
                          given->taps->window,
                          data_or_null(given->taps->footprint)};
    return run(&gimg_flood, &job, given);
}

static bool holds_centre(const filter_window *taps, int ndim) {
    const uint8_t *flags = data_or_null(taps->footprint);
    int64_t centre = 0;
    for (int axis = 0; axis < ndim; axis++)
        centre = centre * taps->window.extent[axis] + taps->window.before[axis];
    return !flags || flags[centre];
}

// Python runs more iterations in rounds, to see when they stop changing anything.
enum { LONGEST_ROUND = 1024 };

static PyObject *iterate(gimg_binary_composition composition, int64_t iterations, bool border,
                         binary_arguments *given) {
    gimg_binary_job job = describe_job(composition, given);
    job.border = border;
    job.iterations = iterations;
    if ((PyObject *)Py_TYPE(given->in.object) == core.outline)
        return iterations >= 1 ? run(&gimg_binary, &job, given)
                               : PyErr_Format(PyExc_ValueError,
                                              "iterations must be at least 1 in a lazy call, as a "
                                              "change may otherwise reach every chunk");
    // With its centre, a structure changes each pixel once at most, and some pixel at each step.
    const bool settles = holds_centre(given->taps, job.shape.ndim);
    const bool floods =
        settles && iterations != 1 && (iterations < 1 || iterations > gimg_count(&job.shape));
    if (!floods && iterations >= 1 && iterations <= LONGEST_ROUND)
        return run(&gimg_binary, &job, given);
    if (floods && composition == GIMG_BINARY_EROSION)
        return run_flood(GIMG_FLOOD_FALSE, border, given);
    if (floods && composition == GIMG_BINARY_DILATION)
        return run_flood(GIMG_FLOOD_TRUE, border, given);
    Py_RETURN_NOTIMPLEMENTED;
}

static PyObject *binary(PyObject *module, PyObject *args) {
    PyObject *name, *input, *structure, *count, *mask, *output, *border_value, *origin, *axes;
    PyObject *result = NULL;
    const choice *function = functions;
    int64_t iterations = 1;
    gimg_number border = 0;
    binary_arguments given = {0};
    if (PyArg_ParseTuple(args, "OOOOOOOOO:_binary", &name, &input, &structure, &count, &mask,
                         &output, &border_value, &origin, &axes) &&
        parse_choice(name, "name", functions, &function) &&
        parse_integer(count, "iterations", INT64_MIN, &iterations) &&
        parse_number(border_value, "border_value", &border, NULL) &&
        open_arrays(&given, input, mask, output) &&
        parse_structure(structure, "structure", origin, axes, given.in.layout.shape.ndim,
                        given.taps))
        result = function->value == FILL_HOLES
                     ? run_flood(GIMG_FILL_HOLES, false, &given)
                     : iterate(function->value, iterations, border != 0, &given);
    close_arguments(&given);
    return result;
}

// Sets the second structure's flags to the opposite of the first's, which it starts as.
static bool negate_structure(filter_window *taps, int ndim) {
    npy_intp count = (npy_intp)gimg_count_taps(&taps->window, ndim);
    const uint8_t *old = data_or_null(taps->footprint);
    PyArrayObject *opposite = (PyArrayObject *)PyArray_ZEROS(1, &count, NPY_BOOL, false);
    for (npy_intp tap = 0; opposite && old && tap < count; tap++)
        ((uint8_t *)PyArray_DATA(opposite))[tap] = !old[tap];
    Py_XDECREF((PyObject *)taps->footprint);
    return (taps->footprint = opposite) != NULL;
}

static PyObject *hit_or_miss(PyObject *module, PyObject *args) {
    PyObject *input, *hits, *misses, *output, *hit_origin, *miss_origin, *axes, *result = NULL;
    binary_arguments given = {0};
    const int *const ndim = &given.in.layout.shape.ndim;
    if (PyArg_ParseTuple(args, "OOOOOOO:_hit_or_miss", &input, &hits, &misses, &output, &hit_origin,
                         &miss_origin, &axes) &&
        open_arrays(&given, input, NULL, output) &&
        parse_structure(hits, "structure1", hit_origin, axes, *ndim, &given.taps[0]) &&
        parse_structure(is_given(misses) ? misses : hits, "structure2",
                        is_given(miss_origin) ? miss_origin : hit_origin, axes, *ndim,
                        &given.taps[1]) &&
        (is_given(misses) || negate_structure(&given.taps[1], *ndim))) {
        gimg_binary_job job = describe_job(GIMG_HIT_OR_MISS, &given);
        result = run(&gimg_binary, &job, &given);
    }
    close_arguments(&given);
    return result;
}

PyMethodDef binary_functions[] = {
    {"_binary", binary, METH_VARARGS,
     "_binary(name, input, structure, iterations, mask, output, border_value, origin, axes, /)\n"
     "--\n\n"
     "The function of gimg.ndimage with a name. NotImplemented if it is to go on until nothing "
     "changes, and one flood cannot do that."},
    {"_hit_or_miss", hit_or_miss, METH_VARARGS,
     "_hit_or_miss(input, structure1, structure2, output, origin1, origin2, axes, /)\n--\n\n"
     "gimg.ndimage.binary_hit_or_miss."},
    {NULL},
};
