// What MedianFilter and Padding share: each is immutable, and is what its arguments make it.
#pragma once

#include "base/core.h"

typedef struct {
    PyObject_HEAD
    PyObject *arguments;    // a dict of checked constructor arguments: all that is pickled
    PyObject *cuda_options; // with the stream, which `arguments` leaves out
    gimg_shape shape;       // of the images that it takes
    bool is_ready;
} configured;

// gimg's own types are configured by __new__, as their pickles expect. A subclass may take other
// arguments, so it is configured by __init__, once.
PyObject *configured_new(PyTypeObject *type, PyObject *args, PyObject *kwargs);
// The body of a type's __init__.
int configured_init(configured *self, PyObject *args, PyObject *kwargs,
                    bool (*configure)(configured *self, PyObject *args, PyObject *kwargs));
// Checks the two arguments that every such type has.
bool configured_begin(configured *self, PyObject *shape, PyObject *cuda_options);
bool configured_require_ready(configured *self);
// Consumes `value`, which may be null after a failure.
bool configured_keep(configured *self, const char *name, PyObject *value);

void configured_dealloc(configured *self);
PyObject *configured_repr(configured *self);
PyObject *configured_reduce(configured *self, PyObject *unused);
PyObject *configured_setstate(configured *self, PyObject *state);
// A getter, whose closure is the argument's name. Arrays are given as copies.
PyObject *configured_get(configured *self, void *name);

#define CONFIGURED_ATTRIBUTE(name, doc)                                                            \
    { name, (getter)configured_get, NULL, doc, name }

#define CONFIGURED_PICKLING                                                                        \
    {"__reduce__", (PyCFunction)configured_reduce, METH_NOARGS, NULL}, {                           \
        "__setstate__", (PyCFunction)configured_setstate, METH_O, NULL                             \
    }

#define CONFIGURED_SHAPE_DOC                                                                       \
    "shape\n"                                                                                      \
    "    The shape of the images that it takes. Their dtype may change from call to call.\n"
#define CONFIGURED_CUDA_OPTIONS_DOC                                                                \
    "cuda_options\n"                                                                               \
    "    A dict whose 'device_id' and 'stream' override gimg.options.\n"
#define CONFIGURED_CALL_DOC                                                                        \
    "image\n"                                                                                      \
    "    An array of this object's shape, on the host or a GPU. A new result is of its kind.\n"    \
    "output\n"                                                                                     \
    "    An array to fill and return, of the result's shape and the image's dtype.\n\n"

// `call` is also the type's tp_call. Listing it gives an instance its true signature.
#define CONFIGURED_CALL(call, doc)                                                                 \
    {                                                                                              \
        "__call__", (PyCFunction)(void (*)(void))(call),                                           \
            METH_VARARGS | METH_KEYWORDS | METH_COEXIST,                                           \
            "__call__($self, image, output=None)\n--\n\n" doc                                      \
    }
