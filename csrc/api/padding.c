// gimg.Padding
#include "api/api.h"
#include "api/configured.h"
#include "api/pad.h"
#include "arguments/numbers.h"
#include "arrays/interface.h"
#include "base/choices.h"
#include "base/shapes.h"
#include "call/call.h"

typedef struct {
    configured base;
    padding_rule rule;
    PyArrayObject *gather; // owns rule.job.gather
} padding;

// A tuple of arrays is a gather: 1 or 0, or -1 if asking raised.
static int is_gather(PyObject *pad_width) {
    int gather = PyTuple_Check(pad_width) && PyTuple_Size(pad_width) > 0;
    for (Py_ssize_t i = 0; gather == 1 && i < PyTuple_Size(pad_width); i++) {
        PyObject *each = PyTuple_GetItem(pad_width, i);
        gather = PyArray_Check(each) ? PyArray_NDIM((PyArrayObject *)each) > 0
                                     : is_device_array(each, "pad_width");
    }
    return gather;
}

static bool check_indices(PyArrayObject *indices, int axis, const gimg_shape *shape) {
    if (!PyArray_ISINTEGER(indices))
        return fail(PyExc_TypeError, "the indices in pad_width must be integers, not %S",
                    PyArray_DESCR(indices));
    bool sparse =
        PyArray_NDIM(indices) == shape->ndim && PyArray_DIM(indices, axis) == PyArray_SIZE(indices);
    return PyArray_NDIM(indices) == 1 || sparse ||
           fail(PyExc_ValueError,
                "the indices in pad_width for axis %d must be 1-D, or vary along that axis alone",
                axis);
}

// A new 1-D int64 array.
static PyObject *parse_indices(PyObject *object, int axis, const gimg_shape *shape) {
    PyArrayObject *given = read_to_host(object, "pad_width");
    PyObject *flat =
        given && check_indices(given, axis, shape) ? PyArray_Flatten(given, NPY_CORDER) : NULL;
    PyArrayObject *indices =
        flat ? (PyArrayObject *)PyArray_Cast((PyArrayObject *)flat, NPY_INT64) : NULL;
    for (npy_intp i = 0; indices && i < PyArray_SIZE(indices); i++) {
        int64_t index = ((int64_t *)PyArray_DATA(indices))[i];
        if (index < 0 || index >= shape->size[axis]) {
            PyErr_Format(PyExc_ValueError,
                         "the indices in pad_width for axis %d must be from 0 to %lld, not %lld",
                         axis, (long long)shape->size[axis] - 1, (long long)index);
            Py_CLEAR(indices);
        }
    }
    Py_XDECREF(flat);
    Py_XDECREF((PyObject *)given);
    return (PyObject *)indices;
}

static bool take_gather(padding *self, PyObject *pad_width) {
    gimg_pad_job *job = &self->rule.job;
    const int ndim = job->padded.ndim = job->shape.ndim;
    if (job->border == GIMG_BORDER_CONSTANT)
        return fail(
            PyExc_ValueError,
            "a tuple of arrays as pad_width is a gather, which needs a mode other than 'constant'");
    if (PyTuple_Size(pad_width) != ndim)
        return fail(PyExc_ValueError,
                    "pad_width must have an array of indices for each of %d axes, not %zd", ndim,
                    PyTuple_Size(pad_width));
    PyObject *axes = PyTuple_New(ndim);
    for (int axis = 0; axes && axis < ndim; axis++) {
        PyObject *indices = parse_indices(PyTuple_GetItem(pad_width, axis), axis, &job->shape);
        if (!indices || PyTuple_SetItem(axes, axis, indices) < 0)
            Py_CLEAR(axes);
        else
            job->padded.size[axis] = PyArray_SIZE((PyArrayObject *)indices);
    }
    if (!configured_keep(&self->base, "pad_width", axes) ||
        !(self->gather = (PyArrayObject *)PyArray_Concatenate(axes, 0)))
        return false;
    job->gather[0] = PyArray_DATA(self->gather);
    for (int axis = 1; axis < ndim; axis++)
        job->gather[axis] = job->gather[axis - 1] + job->padded.size[axis - 1];
    return check_size(&job->padded, "the padded array");
}

static PyObject *pairs_to_python(int ndim, end_values values) {
    PyObject *pairs = PyTuple_New(ndim);
    for (int axis = 0; pairs && axis < ndim; axis++) {
        PyObject *pair =
            Py_BuildValue("NN", number_to_python(values[axis][0][0], values[axis][0][1]),
                          number_to_python(values[axis][1][0], values[axis][1][1]));
        if (!pair || PyTuple_SetItem(pairs, axis, pair) < 0)
            Py_CLEAR(pairs);
    }
    return pairs;
}

static bool take_widths(padding *self, PyObject *pad_width) {
    gimg_pad_job *job = &self->rule.job;
    if (!parse_widths(job, pad_width))
        return false;
    end_values widths = {0};
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        widths[axis][0][0] = job->before[axis];
        widths[axis][1][0] = job->padded.size[axis] - job->shape.size[axis] - job->before[axis];
    }
    return configured_keep(&self->base, "pad_width", pairs_to_python(job->shape.ndim, widths));
}

static bool configure(configured *base, PyObject *args, PyObject *kwargs) {
    padding *self = (padding *)base;
    static char *keywords[] = {"shape",        "pad_width",       "mode",
                               "cuda_options", "constant_values", NULL};
    PyObject *shape, *pad_width, *mode_name = NULL, *cuda_options = NULL, *constant_values = NULL;
    const choice *mode = pad_modes;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO|OOO:Padding", keywords, &shape, &pad_width,
                                     &mode_name, &cuda_options, &constant_values) ||
        !parse_choice(mode_name, "mode", pad_modes, &mode) ||
        !configured_begin(base, shape, cuda_options))
        return false;
    self->rule.job = (gimg_pad_job){.shape = self->base.shape, .border = mode->value};
    int gathers = is_gather(pad_width);
    return gathers >= 0 &&
           (gathers ? take_gather(self, pad_width) : take_widths(self, pad_width)) &&
           configured_keep(&self->base, "mode", PyUnicode_FromString(mode->name)) &&
           parse_constants(&self->rule, constant_values) &&
           (mode->value != GIMG_BORDER_CONSTANT ||
            configured_keep(&self->base, "constant_values",
                            pairs_to_python(self->base.shape.ndim, self->rule.constants)));
}

static int init(configured *self, PyObject *args, PyObject *kwargs) {
    return configured_init(self, args, kwargs, configure);
}

static void dealloc(padding *self) {
    Py_XDECREF((PyObject *)self->gather);
    configured_dealloc(&self->base);
}

static PyObject *pad(padding *self, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image", "output", NULL};
    PyObject *image, *output = NULL, *result = NULL;
    view in = {0}, out = {0};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "O|O:pad", keywords, &image, &output) &&
        configured_require_ready(&self->base) && view_open(&in, image, "image") &&
        require_shape(&in.layout.shape, "image", &self->base.shape) &&
        view_open_output(&out, output, "output"))
        result = run_padding(&self->rule, &in, &out, self->base.cuda_options);
    view_close(&in);
    view_close(&out);
    return result;
}

static PyObject *get_mode(padding *self, void *unused) {
    return self->gather ? PyUnicode_FromString("custom") : configured_get(&self->base, "mode");
}

static PyObject *get_padded_shape(padding *self, void *unused) {
    return configured_require_ready(&self->base) ? shape_to_python(&self->rule.job.padded) : NULL;
}

static PyObject *get_coordinates(padding *self, int axis) {
    const gimg_pad_job *job = &self->rule.job;
    if (!configured_require_ready(&self->base))
        return NULL;
    if (job->shape.ndim != 2 || job->border == GIMG_BORDER_CONSTANT)
        return PyErr_Format(PyExc_AttributeError,
                            "only a 2-D Padding, in a mode other than 'constant', has coordinates");
    PyObject *of_axis =
        PyTuple_GetItem(PyDict_GetItemString(self->base.arguments, "pad_width"), axis);
    if (self->gather)
        return PyArray_NewCopy((PyArrayObject *)of_axis, NPY_CORDER);
    return PyObject_CallMethod(core.hooks, "padded_indices", "LOO",
                               (long long)job->shape.size[axis], of_axis,
                               PyDict_GetItemString(self->base.arguments, "mode"));
}

static PyObject *get_rows(padding *self, void *unused) {
    return get_coordinates(self, 0);
}

static PyObject *get_columns(padding *self, void *unused) {
    return get_coordinates(self, 1);
}

static PyGetSetDef attributes[] = {
    CONFIGURED_ATTRIBUTE("shape", "The shape of the images that it takes."),
    CONFIGURED_ATTRIBUTE("pad_width", "A (before, after) pair per axis, or a gather's indices."),
    {"mode", (getter)get_mode, NULL, "The mode, or 'custom' for a gather.", NULL},
    {"padded_shape", (getter)get_padded_shape, NULL, "The shape of its results.", NULL},

    {"coords_rows", (getter)get_rows, NULL, "In 2-D, the source row of each padded row.", NULL},
    {"coords_cols", (getter)get_columns, NULL, "In 2-D, the source column of each padded column.",
     NULL},
    {NULL},
};

#define CALL_DOC                                                                                   \
    "Adds a margin around an image, as this padding is set up to do.\n\n" CONFIGURED_CALL_DOC      \
    ">>> gimg.Padding((3,), 1, constant_values=9).pad([1, 2, 3])  # or call the padding itself\n"  \
    "array([9, 1, 2, 3, 9])"

static PyMethodDef methods[] = {
    KEYWORD_FUNCTION("pad", pad, "pad($self, image, output=None)\n--\n\n" CALL_DOC),
    CONFIGURED_CALL(pad, CALL_DOC),
    CONFIGURED_PICKLING,
    {NULL},
};

PyDoc_STRVAR(
    doc,
    "Padding(shape, pad_width, mode='constant', cuda_options=None, constant_values=0)\n--\n\n"
    "Adds a margin around arrays of one shape, as np.pad does. Call it with an "
    "image.\n\n" CONFIGURED_SHAPE_DOC "pad_width\n"
    "    One width, a (before, after) pair, a pair for each axis, or a dict by axis. In any\n"
    "    mode but 'constant', a tuple with an integer array for each axis is a gather\n"
    "    instead: out[i, j] = image[rows[i], cols[j]].\n"
    "mode\n"
    "    The margin of an axis that holds abcd: 'constant', 'edge' (aaa|abcd|ddd), 'reflect'\n"
    "    (dcb|abcd|cba), 'symmetric' (cba|abcd|dcb) or 'wrap' (bcd|abcd|abc). These are\n"
    "    NumPy's names, so 'reflect' here is MedianFilter's 'mirror'.\n" CONFIGURED_CUDA_OPTIONS_DOC
    "constant_values\n"
    "    The fill of 'constant': one value, a (before, after) pair, or a pair for each axis.\n\n"
    ">>> padding = gimg.Padding((2, 2), ((0, 1), (1, 0)), 'edge')\n"
    ">>> padding([[1, 2], [3, 4]])\n"
    "array([[1, 1, 2],\n"
    "       [3, 3, 4],\n"
    "       [3, 3, 4]])");

static PyType_Slot slots[] = {
    {Py_tp_doc, (void *)doc},   {Py_tp_new, configured_new},   {Py_tp_init, init},
    {Py_tp_dealloc, dealloc},   {Py_tp_repr, configured_repr}, {Py_tp_call, pad},
    {Py_tp_getset, attributes}, {Py_tp_methods, methods},      {0, NULL},
};

PyType_Spec padding_spec = {"gimg.Padding", sizeof(padding), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};

bool add_supported_modes(PyTypeObject *padding_type) {
    PyObject *names = PyList_New(0);
    for (const choice *mode = pad_modes; names && mode->name; mode++)
        if (strcmp(mode->name, "edges") != 0 &&
            !append_text(names, mode->name)) // nabu lists no alias
            Py_CLEAR(names);
    const bool added =
        names && PyObject_SetAttrString((PyObject *)padding_type, "supported_modes", names) == 0;
    Py_XDECREF(names);
    return added;
}
