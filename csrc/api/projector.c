// The projectors of gimg.tomo, with fbp and coverage.
#include "api/api.h"
#include "arguments/numbers.h"
#include "arguments/scans.h"
#include "arguments/turns.h"
#include "arrays/host_arrays.h"
#include "base/choices.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"

// A call of any of these functions. The objects are its arguments, and null if they are left out.
typedef struct {
    PyObject *array, *theta, *interpolation, *center, *pivot;
    PyObject *size; // the detector's width, or the image's shape
    view in, out;
    turns turn;
    double *centers;
} request;

static void close_request(request *given) {
    view_close(&given->in);
    view_close(&given->out);
    free(given->turn.angles);
    free(given->centers);
}

static gimg_dtype dtype_of_sums(gimg_dtype dtype) {
    return gimg_dtype_size(dtype) <= 2 || dtype == GIMG_FLOAT32 ? GIMG_FLOAT32 : GIMG_FLOAT64;
}

// Splits a shape into the job's stack and the sides of a frame.
static void take_frames(const gimg_shape *shape, gimg_projector_job *job, int64_t *rows,
                        int64_t *columns) {
    job->stack = *shape;
    job->stack.ndim -= 2;
    *rows = shape->size[shape->ndim - 2];
    *columns = shape->size[shape->ndim - 1];
}

static gimg_shape stack_of(const gimg_projector_job *job, int64_t rows, int64_t columns) {
    gimg_shape shape = job->stack;
    shape.size[shape.ndim++] = rows;
    shape.size[shape.ndim++] = columns;
    return shape;
}

static bool open_input(request *given, const char *name, gimg_projector_job *job) {
    const gimg_layout *layout = &given->in.layout;
    if (!parse_turn_interpolation(given->interpolation, &job->interpolation) ||
        !view_open(&given->in, given->array, name) || !require_real(layout->dtype, name) ||
        !require_frames(&layout->shape, name))
        return false;
    job->dtype = layout->dtype;
    job->out_dtype = dtype_of_sums(job->dtype);
    return true;
}

static bool check_limits(const gimg_projector_job *job) {
    return (job->height <= TURN_LIMIT && job->width <= TURN_LIMIT && job->rays <= TURN_LIMIT) ||
           fail(PyExc_ValueError,
                "the image's sides and the detector's width are limited to 2**26, not %lld x %lld "
                "and %lld",
                (long long)job->height, (long long)job->width, (long long)job->rays);
}

static bool parse_theta(request *given, gimg_projector_job *job) {
    const bool parsed = parse_turns(given->theta, &given->turn);
    job->angles = given->turn.count;
    job->theta = given->turn.angles;
    return parsed;
}

// The job must have its sizes already.
static bool parse_geometry(request *given, gimg_projector_job *job) {
    if (!check_limits(job) ||
        !parse_point(given->pivot, "pivot", job->height, job->width, job->pivot) ||
        !parse_theta(given, job))
        return false;
    given->centers = parse_centers(given->center, job);
    return given->centers != NULL;
}

static bool parse_forward(request *given, gimg_projector_job *job) {
    if (!open_input(given, "image", job))
        return false;
    take_frames(&given->in.layout.shape, job, &job->height, &job->width);
    job->rays = job->width;
    return (!is_given(given->size) || parse_size(given->size, "width", 0, &job->rays)) &&
           parse_geometry(given, job);
}

// One side, (rows, columns), or the shape of the whole result.
static bool parse_image_shape(PyObject *object, gimg_projector_job *job) {
    gimg_shape shape = {1, {job->rays}};
    if (is_given(object) && !parse_shape(object, "shape", &shape))
        return false;
    const bool is_whole = shape.ndim == job->stack.ndim + 2 &&
                          !memcmp(shape.size, job->stack.size, job->stack.ndim * sizeof(int64_t));
    if (shape.ndim != 1 && shape.ndim != 2 && !is_whole)
        return fail(PyExc_ValueError,
                    "shape must be one side or (rows, columns), after the sinogram's leading axes "
                    "if any; not %.200R",
                    object);
    job->height = shape.size[shape.ndim == 1 ? 0 : shape.ndim - 2];
    job->width = shape.size[shape.ndim - 1];
    return true;
}

// `rows` is the sinogram's count of them.
static bool check_angles(const gimg_projector_job *job, int64_t rows) {
    const bool is_by_angle = job->stack.ndim == 1 && job->stack.size[0] == job->angles;
    return job->angles == rows ||
           fail(PyExc_ValueError,
                "theta must have an angle for each of sinogram's %lld rows, not %lld%s",
                (long long)rows, (long long)job->angles,
                is_by_angle ? ". For a stack of projections, pass projections.swapaxes(0, 1)" : "");
}

static bool parse_backward(request *given, gimg_projector_job *job) {
    int64_t rows;
    if (!open_input(given, "sinogram", job))
        return false;
    take_frames(&given->in.layout.shape, job, &rows, &job->rays);
    return parse_image_shape(given->size, job) && parse_geometry(given, job) &&
           check_angles(job, rows);
}

// An array that is given for the result decides its dtype.
static bool open_result(request *given, PyObject *object, const char *name,
                        gimg_projector_job *job) {
    if (!view_open_output(&given->out, object, name))
        return false;
    if (given->out.object)
        job->out_dtype = given->out.layout.dtype;
    return dtype_kind(job->out_dtype) == 'f' ||
           fail(PyExc_TypeError, "%s must be float16, float32 or float64, not %s", name,
                dtype_name(job->out_dtype));
}

static PyObject *run_projector(const request *given, gimg_projector_job *job) {
    const view *add_to = given->out.object ? &given->out : NULL;
    const gimg_shape shape = job->kind == GIMG_PROJECT ? stack_of(job, job->angles, job->rays)
                                                       : stack_of(job, job->height, job->width);
    if (!check_size(&shape, "the result"))
        return NULL;
    return run_call(&(call){&gimg_projector, job, .in = {{.array = &given->in}, {.array = add_to}},
                            .out[0] = {add_to, job->out_dtype, .shape = &shape}});
}

static PyObject *project(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image", "theta", "interpolation", "center", "pivot", "width", NULL};
    PyObject *result = NULL;
    request given = {0};
    gimg_projector_job job = {GIMG_PROJECT, .factor = 1};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OO$OO:project", keywords, &given.array,
                                    &given.theta, &given.interpolation, &given.center, &given.pivot,
                                    &given.size) &&
        parse_forward(&given, &job))
        result = run_projector(&given, &job);
    close_request(&given);
    return result;
}

static bool parse_factor(PyObject *object, double *factor) {
    gimg_number number = 1;
    if (!parse_number(object, "factor", &number, NULL))
        return false;
    *factor = (double)number;
    return isfinite(*factor) || fail(PyExc_ValueError, "factor must be finite, not %.200R", object);
}

static PyObject *run_backward(gimg_projection kind, const char *format, PyObject *args,
                              PyObject *kwargs) {
    static char *keywords[] = {"sinogram", "theta", "interpolation", "center", "factor",
                               "add_to",   "pivot", "shape",         NULL};
    PyObject *factor = NULL, *add_to = NULL, *result = NULL;
    request given = {0};
    gimg_projector_job job = {.kind = kind};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, format, keywords, &given.array, &given.theta,
                                    &given.interpolation, &given.center, &factor, &add_to,
                                    &given.pivot, &given.size) &&
        parse_backward(&given, &job) && parse_factor(factor, &job.factor) &&
        open_result(&given, add_to, "add_to", &job))
        result = run_projector(&given, &job);
    close_request(&given);
    return result;
}

static PyObject *backproject(PyObject *module, PyObject *args, PyObject *kwargs) {
    return run_backward(GIMG_BACKPROJECT, "OO|OOOO$OO:backproject", args, kwargs);
}

static PyObject *project_adjoint(PyObject *module, PyObject *args, PyObject *kwargs) {
    return run_backward(GIMG_PROJECT_ADJOINT, "OO|OOOO$OO:project_adjoint", args, kwargs);
}

static bool parse_filter(PyObject *name, PyObject *padding, gimg_fbp_job *job) {
    static const choice windows[] = {
        {"ramp", GIMG_RAMP_ALONE},    {"shepp-logan", GIMG_RAMP_SHEPP_LOGAN},
        {"cosine", GIMG_RAMP_COSINE}, {"hamming", GIMG_RAMP_HAMMING},
        {"hann", GIMG_RAMP_HANN},     {NULL, 0}};
    static const choice paddings[] = {{"edge", false}, {"zeros", true}, {NULL, 0}};
    const choice *window = windows, *zeros = paddings;
    const bool parsed = parse_choice(name, "filter_name", windows, &window) &&
                        parse_choice(padding, "padding", paddings, &zeros);
    job->window = window->value;
    job->pads_with_zeros = zeros->value;
    return parsed;
}

static PyObject *run_fbp(const request *given, gimg_fbp_job *job, bool detects_half) {
    const gimg_projector_job *back = &job->backprojection;
    const gimg_shape shape = stack_of(back, back->height, back->width);
    double *weights = check_size(&shape, "the result") ? weigh_scan(job, detects_half) : NULL;
    if (!weights)
        return NULL;
    job->weights = weights;
    PyObject *result = run_call(&(call){&gimg_fbp, job, .in[0] = {.array = &given->in},
                                        .out[0] = {&given->out, back->out_dtype, .shape = &shape}});
    free(weights);
    return result;
}

static PyObject *fbp(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {
        "sinogram",    "theta",   "interpolation",    "center", "pivot", "shape",
        "filter_name", "padding", "half_acquisition", "out",    NULL};
    PyObject *filter_name = NULL, *padding = NULL, *half = NULL, *out = NULL, *result = NULL;
    request given = {0};
    gimg_fbp_job job = {.backprojection = {GIMG_BACKPROJECT, .factor = 1}};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OO$OOOOOO:fbp", keywords, &given.array,
                                    &given.theta, &given.interpolation, &given.center, &given.pivot,
                                    &given.size, &filter_name, &padding, &half, &out) &&
        parse_filter(filter_name, padding, &job) &&
        (!is_given(half) || parse_flag(half, "half_acquisition", &job.is_half_acquisition)) &&
        parse_backward(&given, &job.backprojection) &&
        open_result(&given, out, "out", &job.backprojection))
        result = run_fbp(&given, &job, !is_given(half));
    close_request(&given);
    return result;
}

static PyObject *run_coverage(request *given, const gimg_shape *shape) {
    gimg_projector_job job = {GIMG_COVERAGE, GIMG_UINT8, GIMG_INT32, .factor = 1};
    take_frames(shape, &job, &job.height, &job.width);
    job.rays = job.width;
    job.centers = &job.pivot[1];
    if (!check_limits(&job) ||
        !parse_point(given->center, "center", job.height, job.width, job.pivot) ||
        !parse_theta(given, &job))
        return NULL;
    // The job reads nothing, but a call needs an input.
    const gimg_shape least = stack_of(&job, 1, gimg_count(shape) > 0);
    PyArrayObject *unread = new_host_array(GIMG_UINT8, &least);
    PyObject *result = unread && view_open(&given->in, (PyObject *)unread, "shape")
                           ? run_projector(given, &job)
                           : NULL;
    Py_XDECREF((PyObject *)unread);
    return result;
}

static PyObject *coverage(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"shape", "theta", "center", NULL};
    PyObject *result = NULL;
    request given = {0};
    gimg_shape shape;
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO|O:coverage", keywords, &given.size,
                                    &given.theta, &given.center) &&
        parse_shape(given.size, "shape", &shape) && require_frames(&shape, "shape"))
        result = run_coverage(&given, &shape);
    close_request(&given);
    return result;
}

#define SINOGRAM_DOC                                                                               \
    "sinogram\n"                                                                                   \
    "    Real numbers, as (..., angles, width), on the host or a GPU. Leading axes are a\n"        \
    "    stack of slices.\n"
#define GEOMETRY_DOC                                                                               \
    "theta\n"                                                                                      \
    "    The angles, in radians. At 0 the rays run down the image's columns.\n"                    \
    "interpolation\n"                                                                              \
    "    'nearest', 'linear' or 'cubic'.\n"                                                        \
    "center\n"                                                                                     \
    "    The rotation axis's column on the detector: one number, or an array with one for\n"       \
    "    each slice. The default is the detector's middle, (width - 1) / 2.\n"                     \
    "pivot\n"                                                                                      \
    "    The axis's place in the image: one number or (row, column). The default is the\n"         \
    "    image's middle.\n"
#define SHAPE_DOC                                                                                  \
    "shape\n"                                                                                      \
    "    The image's, as one side or (rows, columns). The default is (width, width).\n"
#define ADDITION_DOC                                                                               \
    "factor\n"                                                                                     \
    "    Multiplies the sum.\n"                                                                    \
    "add_to\n"                                                                                     \
    "    A float array of the result's shape. The sum is added to it in place, and it is\n"        \
    "    returned.\n\n"
#define DTYPE_DOC                                                                                  \
    "A new result is float32, or float64 for float64 and for integers of over 16 bits.\n\n"

PyMethodDef projector_functions[] = {
    KEYWORD_FUNCTION(
        "project", project,
        "project(image, theta, interpolation='linear', center=None, *, pivot=None, width=None)\n"
        "--\n\n"
        "The sinogram, of shape (..., angles, width): the image's sums along parallel rays.\n\n"
        "Each ray is followed through the whole image, and sampled at steps of one "
        "pixel.\n" DTYPE_DOC "image\n"
        "    Real numbers, as (..., rows, columns), on the host or a GPU. Leading axes are a\n"
        "    stack of slices.\n" GEOMETRY_DOC "width\n"
        "    The detector's, in pixels. The default is the image's number of columns.\n\n"
        ">>> gimg.tomo.project([[1, 2], [3, 4]], [0, np.pi / 2])\n"
        "array([[4., 6.],\n"
        "       [7., 3.]])\n"
        ">>> gimg.tomo.project([[1, 2], [3, 4]], 0, center=2.5, width=5)\n"
        "array([[0., 0., 4., 6., 0.]])"),
    KEYWORD_FUNCTION(
        "backproject", backproject,
        "backproject(sinogram, theta, interpolation='linear', center=None, factor=1.0, "
        "add_to=None, *, pivot=None, shape=None)\n--\n\n"
        "Smears each row of the sinogram back along its rays, and sums over the angles.\n\n"
        "A pixel interpolates each row at its own place on the detector, with zeros beyond the\n"
        "ends. For the exact transpose of project, use project_adjoint.\n" DTYPE_DOC SINOGRAM_DOC
            GEOMETRY_DOC SHAPE_DOC ADDITION_DOC
        ">>> gimg.tomo.backproject([[4, 6], [7, 3]], [0, np.pi / 2])\n"
        "array([[ 7.,  9.],\n"
        "       [11., 13.]])"),
    KEYWORD_FUNCTION(
        "project_adjoint", project_adjoint,
        "project_adjoint(sinogram, theta, interpolation='linear', center=None, factor=1.0, "
        "add_to=None, *, pivot=None, shape=None)\n--\n\n"
        "The exact transpose of project with the same geometry, for conjugate gradients and the\n"
        "like. It gives each pixel the rays' values, with the weights that they gave the "
        "pixel.\n" DTYPE_DOC SINOGRAM_DOC GEOMETRY_DOC SHAPE_DOC ADDITION_DOC
        ">>> x, y, theta = np.tri(3, 4), np.arange(8.0).reshape(2, 4), [0.3, 1.1]\n"
        ">>> forward = np.vdot(gimg.tomo.project(x, theta), y)\n"
        ">>> backward = np.vdot(x, gimg.tomo.project_adjoint(y, theta, shape=x.shape))\n"
        ">>> bool(abs(forward - backward) < 1e-12)\n"
        "True"),
    KEYWORD_FUNCTION(
        "fbp", fbp,
        "fbp(sinogram, theta, interpolation='linear', center=None, *, pivot=None, shape=None, "
        "filter_name='ramp', padding='edge', half_acquisition=None, out=None)\n--\n\n"
        "Filtered backprojection: the image whose projection is the sinogram.\n\n"
        "The result is in the sinogram's unit per pixel. Each angle is weighted by the gaps to "
        "its\n"
        "neighbours, so the angles may be uneven, in any order, and cover a half or a whole "
        "turn.\n" DTYPE_DOC SINOGRAM_DOC GEOMETRY_DOC SHAPE_DOC "filter_name\n"
        "    'ramp', 'shepp-logan', 'cosine', 'hamming' or 'hann', from the sharpest to the\n"
        "    smoothest.\n"
        "padding\n"
        "    What the filter finds beyond the detector. 'edge' repeats a row's end values, which\n"
        "    suits a sample that is wider than the detector. The other choice is 'zeros'.\n"
        "half_acquisition\n"
        "    True for a whole turn with the axis near one end of the detector, so that most of\n"
        "    the sample is seen from one side only. Give a `shape` that holds it.\n"
        "    None tells such a scan from `theta` and `center`.\n"
        "out\n"
        "    A float array of the result's shape, to fill and return.\n\n"
        ">>> image = np.pad(np.full((20, 20), 3.0), 22)\n"
        ">>> theta = np.linspace(0, np.pi, 100, endpoint=False)\n"
        ">>> sinogram = gimg.tomo.project(image, theta, center=35.2)\n"
        ">>> gimg.tomo.fbp(sinogram, theta, center=35.2, filter_name='hann')[32, 30:34].round(1)\n"
        "array([3., 3., 3., 3.])"),
    KEYWORD_FUNCTION(
        "coverage", coverage,
        "coverage(shape, theta, center=None)\n--\n\n"
        "For each pixel, the number of angles at which the rotated frame covers it, as int32.\n\n"
        "This is the sum over the angles of a frame of ones, turned with nearest interpolation.\n\n"
        "shape\n"
        "    The frame's, as (..., rows, columns). The result is a NumPy array of this shape.\n"
        "theta\n"
        "    The angles, in radians, counter-clockwise.\n"
        "center\n"
        "    The index about which the frame turns: one number or (row, column). The default is\n"
        "    its middle.\n\n"
        ">>> gimg.tomo.coverage((1, 3), [0, np.pi / 2])\n"
        "array([[1, 2, 1]], dtype=int32)"),
    {NULL},
};
