// gimg.dtype_sup and gimg.dtype_inf
#include "api/api.h"
#include "base/dtypes.h"

static PyObject *make_scalar(gimg_dtype dtype, gimg_number number) {
    gimg_item item = gimg_make_item(dtype, number, 0);
    PyArray_Descr *descr = dtype_to_numpy(dtype);
    PyObject *scalar = PyArray_Scalar(&item, descr, NULL);
    Py_DECREF(descr);
    return scalar;
}

static PyObject *extreme(PyObject *args, PyObject *kwargs, const char *format,
                         gimg_number (*limit)(gimg_dtype)) {
    static char *keywords[] = {"dtype", NULL};
    PyObject *object;
    gimg_dtype dtype = GIMG_BOOL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, format, keywords, &object) ||
        !parse_dtype(object, "dtype", &dtype) || !require_real(dtype, "dtype"))
        return NULL;
    PyObject *scalar = make_scalar(dtype, limit(dtype));
    if (!scalar || dtype_kind(dtype) == 'f')
        return scalar;
    // As np.iinfo gives them: arithmetic on Python's integers does not wrap.
    PyObject *integer = PyObject_CallMethod(scalar, "item", NULL);
    Py_DECREF(scalar);
    return integer;
}

static PyObject *dtype_sup(PyObject *module, PyObject *args, PyObject *kwargs) {
    return extreme(args, kwargs, "O:dtype_sup", gimg_highest);
}

static PyObject *dtype_inf(PyObject *module, PyObject *args, PyObject *kwargs) {
    return extreme(args, kwargs, "O:dtype_inf", gimg_lowest);
}

#define DTYPE_DOC "dtype\n    A NumPy dtype of floats, integers or bool, or its name.\n\n"

PyMethodDef dtype_functions[] = {
    KEYWORD_FUNCTION("dtype_sup", dtype_sup,
                     "dtype_sup(dtype)\n--\n\n"
                     "The highest value of a dtype: infinity for floats.\n\n" DTYPE_DOC
                     ">>> print(gimg.dtype_sup(np.uint8), gimg.dtype_sup(np.float32))\n"
                     "255 inf"),
    KEYWORD_FUNCTION("dtype_inf", dtype_inf,
                     "dtype_inf(dtype)\n--\n\n"
                     "The lowest value of a dtype: minus infinity for floats.\n\n" DTYPE_DOC
                     ">>> print(gimg.dtype_inf(np.int8), gimg.dtype_inf(np.float32))\n"
                     "-128 -inf"),
    {NULL},
};
