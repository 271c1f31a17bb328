#include "arguments/turns.h"
#include "arguments/numbers.h"
#include "base/choices.h"
#include "base/shapes.h"

#include <float.h>

static double number_at(PyArrayObject *numbers, npy_intp index) {
    return (double)((const gimg_number *)PyArray_DATA(numbers))[index];
}

static PyArrayObject *parse_finite(PyObject *object, const char *name, number_rules rules) {
    PyArrayObject *numbers = parse_numbers(object, name, rules);
    for (npy_intp i = 0; numbers && i < PyArray_SIZE(numbers); i++) {
        if (!isfinite(number_at(numbers, i))) {
            PyErr_Format(PyExc_ValueError, "%s must be finite, not %.200R", name, object);
            Py_CLEAR(numbers);
        }
    }
    return numbers;
}

static PyArrayObject *parse_coordinates(PyObject *object, const char *name) {
    PyArrayObject *numbers = parse_finite(object, name, (number_rules){0});
    for (npy_intp i = 0; numbers && i < PyArray_SIZE(numbers); i++) {
        if (fabs(number_at(numbers, i)) > TURN_LIMIT) {
            PyErr_Format(PyExc_ValueError, "%s must be within 2**26 of 0, not %.200R", name,
                         object);
            Py_CLEAR(numbers);
        }
    }
    return numbers;
}

static gimg_angle make_angle(double radians) {
    const double cosine = cos(radians), sine = sin(radians);
    // No double is a quarter turn, so those within rounding of one stand for it.
    if (fmin(fabs(sine), fabs(cosine)) <= 4 * DBL_EPSILON * fmin(fabs(radians), 1e3))
        return (gimg_angle){round(cosine), round(sine)};
    return (gimg_angle){cosine, sine};
}

bool parse_turns(PyObject *theta, turns *turn) {
    PyArrayObject *numbers =
        parse_finite(theta, "theta", (number_rules){.unit = "rad", .most_bits = TURN_LIMIT_BITS});
    if (!numbers)
        return false;
    const int ndim = PyArray_NDIM(numbers);
    turn->count = PyArray_SIZE(numbers);
    turn->is_sequence = ndim == 1;
    turn->angles = calloc(turn->count + 1, sizeof *turn->angles);
    for (int64_t i = 0; turn->angles && i < turn->count; i++)
        turn->angles[i] = make_angle(number_at(numbers, i));
    Py_DECREF(numbers);
    return (ndim <= 1 ||
            fail(PyExc_ValueError, "theta must have at most one axis, not %d", ndim)) &&
           check_status(turn->angles ? GIMG_OK : GIMG_NO_HOST_MEMORY);
}

bool parse_point(PyObject *object, const char *name, int64_t height, int64_t width,
                 double point[2]) {
    point[0] = ((double)height - 1) / 2;
    point[1] = ((double)width - 1) / 2;
    if (!is_given(object))
        return true;
    PyArrayObject *numbers = parse_coordinates(object, name);
    if (!numbers)
        return false;
    const bool is_pair = PyArray_NDIM(numbers) == 1 && PyArray_SIZE(numbers) == 2;
    const bool valid = is_pair || PyArray_NDIM(numbers) == 0;
    for (int axis = 0; valid && axis < 2; axis++)
        point[axis] = number_at(numbers, is_pair ? axis : 0);
    Py_DECREF(numbers);
    return valid || fail(PyExc_ValueError, "%s must be one number or (row, column), not %.200R",
                         name, object);
}

// Sets the strides by NumPy's rules for broadcasting.
static bool spread_over_stack(PyArrayObject *numbers, gimg_projector_job *job) {
    const int missing = job->stack.ndim - PyArray_NDIM(numbers);
    int64_t stride = 1;
    bool fits = true;
    for (int axis = job->stack.ndim - 1; fits && axis >= missing; axis--) {
        const int64_t size = PyArray_DIM(numbers, axis - missing);
        if (size == 1)
            continue;
        fits = axis >= 0 && size == job->stack.size[axis];
        if (fits)
            job->center_strides[axis] = stride;
        stride *= size;
    }
    if (fits)
        return true;
    PyObject *wanted = shape_to_python(&job->stack);
    PyObject *given =
        wanted ? PyArray_IntTupleFromIntp(PyArray_NDIM(numbers), PyArray_DIMS(numbers)) : NULL;
    if (given)
        PyErr_Format(
            PyExc_ValueError,
            "center must be one column of the detector, or one for each slice in an array of shape "
            "%R, not %R. To place the axis at (row, column) in the image, pass pivot",
            wanted, given);
    Py_XDECREF(wanted);
    Py_XDECREF(given);
    return false;
}

double *parse_centers(PyObject *object, gimg_projector_job *job) {
    PyArrayObject *numbers = NULL;
    if (is_given(object)) {
        numbers = parse_coordinates(object, "center");
        if (!numbers || !spread_over_stack(numbers, job)) {
            Py_XDECREF((PyObject *)numbers);
            return NULL;
        }
    }
    const npy_intp count = numbers ? PyArray_SIZE(numbers) : 1;
    double *centers = calloc(count + 1, sizeof *centers);
    for (npy_intp i = 0; centers && i < count; i++)
        centers[i] = numbers ? number_at(numbers, i) : ((double)job->rays - 1) / 2;
    Py_XDECREF((PyObject *)numbers);
    job->centers = centers;
    return check_status(centers ? GIMG_OK : GIMG_NO_HOST_MEMORY) ? centers : NULL;
}

static const choice interpolations[] = {{"linear", GIMG_LINEAR},
                                        {"nearest", GIMG_NEAREST},
                                        {"NN", GIMG_NEAREST},
                                        {"cubic", GIMG_KEYS},
                                        {NULL, 0}};

bool parse_turn_interpolation(PyObject *name, gimg_interpolation *interpolation) {
    const choice *chosen = interpolations;
    const bool parsed = parse_choice(name, "interpolation", interpolations, &chosen);
    *interpolation = chosen->value;
    return parsed;
}

bool require_frames(const gimg_shape *shape, const char *name) {
    return shape->ndim >= 2 ||
           fail(PyExc_ValueError, "%s must have at least 2 axes, not %d", name, shape->ndim);
}
