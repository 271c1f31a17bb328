// gimg.tomo.rotate
#include "api/api.h"
#include "api/resample_job.h"
#include "arguments/numbers.h"
#include "arguments/turns.h"

typedef struct {
    turns turn;
    double scale, center[2];
    gimg_interpolation interpolation;
} rotation;

// Homogeneous matrices that leave the leading axes alone.
static double *make_matrices(const rotation *how, int ndim) {
    const int side = ndim + 1;
    const double y = how->center[0], x = how->center[1];
    double *matrices = calloc(how->turn.count * side * side + 1, sizeof *matrices);
    for (int64_t i = 0; matrices && i < how->turn.count; i++) {
        double *matrix = matrices + i * side * side, *frame = matrix + (ndim - 2) * (side + 1);
        for (int axis = 0; axis < side; axis++)
            matrix[axis * (side + 1)] = 1;
        const double cosine = how->turn.angles[i].cosine / how->scale;
        const double sine = how->turn.angles[i].sine / how->scale;
        const double rows[2][3] = {{cosine, sine, y - (cosine * y + sine * x)},
                                   {-sine, cosine, x - (cosine * x - sine * y)}};
        memcpy(frame, rows[0], sizeof rows[0]);
        memcpy(frame + side, rows[1], sizeof rows[1]);
    }
    return matrices;
}

static PyObject *run_rotation(const rotation *how, const view *in, const view *out) {
    const turns *turn = &how->turn;
    const gimg_shape *frames = &in->layout.shape;
    if (frames->ndim + turn->is_sequence > GIMG_MAX_AXES)
        return PyErr_Format(PyExc_ValueError,
                            "a sequence as theta would give the result %d axes; the limit is %d",
                            frames->ndim + 1, GIMG_MAX_AXES);
    gimg_shape shape = {frames->ndim + turn->is_sequence, {turn->count}};
    memcpy(shape.size + turn->is_sequence, frames->size, frames->ndim * sizeof(int64_t));
    double *matrices = make_matrices(how, frames->ndim);
    gimg_resample_job job = {.dtype = in->layout.dtype,
                             .out_dtype = in->layout.dtype,
                             .shape = *frames,
                             .out_shape = *frames,
                             .map = GIMG_MAP_MATRICES,
                             .matrices = matrices,
                             .matrix_count = turn->count,
                             .interpolation = how->interpolation,
                             .border = GIMG_BORDER_CONSTANT};
    for (int axis = 0; axis < frames->ndim - 2; axis++)
        job.apart[axis] = true;
    PyObject *result = matrices ? run_resample(job, in, NULL, out, &shape) : PyErr_NoMemory();
    free(matrices);
    return result;
}

static bool parse_scale(PyObject *object, double *scale) {
    gimg_number number = 1;
    if (!parse_number(object, "scale", &number, NULL))
        return false;
    *scale = (double)number;
    return (number >= 1e-100 && number <= 1e100) ||
           fail(PyExc_ValueError, "scale must be positive, from 1e-100 to 1e100; not %.200R",
                object);
}

static PyObject *rotate(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image", "theta", "interpolation", "scale", "center", "out", NULL};
    PyObject *image, *theta, *name = NULL, *scale = NULL, *center = NULL, *output = NULL;
    PyObject *result = NULL;
    rotation how = {0};
    view in = {0}, out = {0};
    const gimg_shape *shape = &in.layout.shape;
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OOOO:rotate", keywords, &image, &theta, &name,
                                    &scale, &center, &output) &&
        parse_turn_interpolation(name, &how.interpolation) && parse_scale(scale, &how.scale) &&
        view_open(&in, image, "image") && require_frames(shape, "image") &&
        view_open_output(&out, output, "out") &&
        parse_point(center, "center", shape->size[shape->ndim - 2], shape->size[shape->ndim - 1],
                    how.center) &&
        parse_turns(theta, &how.turn))
        result = run_rotation(&how, &in, &out);
    free(how.turn.angles);
    view_close(&in);
    view_close(&out);
    return result;
}

PyMethodDef tomo_functions[] = {
    KEYWORD_FUNCTION(
        "rotate", rotate,
        "rotate(image, theta, interpolation='linear', scale=1.0, center=None, out=None)\n--\n\n"
        "Turns the last two axes counter-clockwise, with zeros outside.\n\n"
        "image\n"
        "    Of shape (..., rows, columns), on the host or a GPU. The result is of the same\n"
        "    kind, shape and dtype.\n"
        "theta\n"
        "    The angle, in radians. A sequence of angles adds a leading axis to the result.\n"
        "interpolation\n"
        "    'nearest', 'linear' or 'cubic'.\n"
        "scale\n"
        "    Magnifies above 1, and shrinks below it.\n"
        "center\n"
        "    The index about which frames turn: one number or (row, column). The default is\n"
        "    their middle.\n"
        "out\n"
        "    An array of the result's shape and dtype to fill and return. It may be `image`.\n\n"
        ">>> gimg.tomo.rotate([[1, 2], [3, 4]], np.pi / 2)\n"
        "array([[2, 4],\n"
        "       [1, 3]])"),
    {NULL},
};
