// gimg.distance_kernel
#include "api/api.h"
#include "arguments/numbers.h"
#include "arrays/host_arrays.h"
#include "base/dtypes.h"
#include "base/shapes.h"

// The norm of a tap's offset from the centre.
static double distance(int64_t tap, int64_t radius, int ndim, double order) {
    double steps[GIMG_MAX_AXES], longest = 0, sum = 0;
    for (int axis = 0; axis < ndim; axis++, tap /= 2 * radius + 1) {
        steps[axis] = fabs((double)(tap % (2 * radius + 1) - radius));
        longest = fmax(longest, steps[axis]);
    }
    if (isinf(order) || longest == 0)
        return longest;
    double scale = order > 2 ? longest : 1; // so that no power overflows
    for (int axis = 0; axis < ndim; axis++)
        sum += pow(steps[axis] / scale, order);
    return order == 2 ? sqrt(sum) : scale * pow(sum, 1 / order);
}

static bool fill_kernel(PyArrayObject *kernel, gimg_dtype dtype, int64_t radius, double order,
                        double multiplier) {
    const int size = gimg_dtype_size(dtype);
    for (npy_intp tap = 0; tap < PyArray_SIZE(kernel); tap++) {
        double weight = multiplier * distance(tap, radius, PyArray_NDIM(kernel), order);
        if (dtype_kind(dtype) != 'f')
            weight = nearbyint(weight);
        if (weight < gimg_lowest(dtype) || weight > gimg_highest(dtype))
            return fail(PyExc_ValueError,
                        "a kernel of this radius and mult does not fit %s; use a wider dtype",
                        dtype_name(dtype));
        gimg_item item = gimg_make_item(dtype, weight, 0);
        memcpy(PyArray_BYTES(kernel) + tap * size, &item, size);
    }
    return true;
}

static PyObject *distance_kernel(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"radius", "ndim", "dtype", "ord", "mult", NULL};
    PyObject *radius_object, *ndim_object, *dtype_object = NULL, *ord = NULL, *mult = NULL;
    int64_t radius, ndim;
    gimg_dtype dtype = GIMG_FLOAT32;
    gimg_number order = 2, multiplier = 1;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OOO:distance_kernel", keywords,
                                     &radius_object, &ndim_object, &dtype_object, &ord, &mult) ||
        !parse_integer(radius_object, "radius", 0, &radius) ||
        !parse_integer(ndim_object, "ndim", 1, &ndim) ||
        (dtype_object && !parse_dtype(dtype_object, "dtype", &dtype)) ||
        !require_real(dtype, "dtype") || !parse_number(ord, "ord", &order, NULL) ||
        !parse_number(mult, "mult", &multiplier, NULL))
        return NULL;
    if (ndim > GIMG_MAX_AXES)
        return PyErr_Format(PyExc_ValueError, "ndim must be at most %d, not %R", GIMG_MAX_AXES,
                            ndim_object);
    if (pow(2.0 * (double)radius + 1, (double)ndim) > GIMG_MAX_TAPS)
        return PyErr_Format(PyExc_ValueError,
                            "a radius of %R in %R axes exceeds the limit of 2**22 taps",
                            radius_object, ndim_object);
    if (!(order > 0))
        return PyErr_Format(PyExc_ValueError, "ord must be above 0, not %.200R", ord);
    if (!isfinite((double)multiplier))
        return PyErr_Format(PyExc_ValueError, "mult must be finite, not %.200R", mult);

    gimg_shape shape = {.ndim = (int)ndim};
    for (int axis = 0; axis < ndim; axis++)
        shape.size[axis] = 2 * radius + 1;
    PyArrayObject *kernel = new_host_array(dtype, &shape);
    if (kernel && !fill_kernel(kernel, dtype, radius, (double)order, (double)multiplier))
        Py_CLEAR(kernel);
    return (PyObject *)kernel;
}

PyMethodDef distance_kernel_functions[] = {
    KEYWORD_FUNCTION(
        "distance_kernel", distance_kernel,
        "distance_kernel(radius, ndim, dtype='float32', ord=2, mult=1)\n--\n\n"
        "A NumPy array of each pixel's distance from its centre, as a kernel for "
        "inf_convolution.\n\n"
        "radius\n"
        "    The number of pixels on each side of the centre. A side is 2 * radius + 1 long.\n"
        "ndim\n"
        "    The number of axes.\n"
        "dtype\n"
        "    The result's. Integers round half to even, and a distance that does not fit is an\n"
        "    error.\n"
        "ord\n"
        "    The norm: 2 is Euclidean, 1 adds the steps on all axes, and np.inf takes the most.\n"
        "mult\n"
        "    Multiplies each distance, before it is rounded.\n\n"
        ">>> gimg.distance_kernel(1, 2, np.uint8, mult=10)\n"
        "array([[14, 10, 14],\n"
        "       [10,  0, 10],\n"
        "       [14, 10, 14]], dtype=uint8)"),
    {NULL},
};
