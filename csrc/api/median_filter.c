// gimg.MedianFilter
#include "api/api.h"
#include "api/configured.h"
#include "api/median_job.h"
#include "arguments/numbers.h"
#include "arguments/windows.h"
#include "base/choices.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"

typedef struct {
    configured base;
    gimg_median_job job; // lacks the dtype and shape. Its footprint points into base.arguments
} median_filter;

static const choice modes[] = {
    {"reflect", GIMG_BORDER_REFLECT},   {"nearest", GIMG_BORDER_NEAREST},
    {"replicate", GIMG_BORDER_NEAREST}, {"wrap", GIMG_BORDER_WRAP},
    {"periodic", GIMG_BORDER_WRAP},     {"mirror", GIMG_BORDER_MIRROR},
    {"constant", GIMG_BORDER_CONSTANT}, {NULL, 0},
};

static bool set_window(median_filter *self, const gimg_shape *extent, gimg_border border) {
    int ndim = self->base.shape.ndim;
    if (extent->ndim > ndim || (extent->ndim == 0 && ndim > 0))
        return fail(PyExc_ValueError,
                    "footprint has %d axes, and shape has %d; it may have fewer, down to one",
                    extent->ndim, ndim);
    return make_window(extent, "footprint", ndim, border, &self->job.window);
}

static bool take_sizes(median_filter *self, PyObject *given, PyArrayObject *sizes,
                       gimg_border border) {
    gimg_shape extent;
    if (!parse_shape((PyObject *)sizes, "footprint", &extent))
        return false;
    if (PyArray_NDIM(sizes) == 0) {
        for (extent.ndim = 0; extent.ndim < self->base.shape.ndim; extent.ndim++)
            extent.size[extent.ndim] = extent.size[0];
    }
    for (int axis = 0; axis < extent.ndim; axis++)
        if (extent.size[axis] % 2 == 0)
            return fail(PyExc_ValueError,
                        "footprint must be odd sizes or a boolean mask, not %.200R", given);
    return check_size(&extent, "footprint") && set_window(self, &extent, border) &&
           configured_keep(&self->base, "footprint", shape_to_python(&extent));
}

static bool take_mask(median_filter *self, PyArrayObject *given, gimg_border border) {
    gimg_shape extent = shape_of(given);
    PyArrayObject *numbers = set_window(self, &extent, border)
                                 ? parse_numbers((PyObject *)given, "footprint", (number_rules){0})
                                 : NULL;
    if (!numbers)
        return false;
    const gimg_number *values = PyArray_DATA(numbers);
    int64_t ones = 0, zeros = 0;
    for (int64_t tap = 0; tap < gimg_count(&extent); tap++) {
        ones += values[tap] == 1;
        zeros += values[tap] == 0;
    }
    PyObject *mask = PyArray_Cast(numbers, NPY_BOOL);
    Py_DECREF(numbers);
    if (!configured_keep(&self->base, "footprint", mask))
        return false;
    self->job.footprint = PyArray_DATA((PyArrayObject *)mask);
    return (ones > 0 && ones + zeros == gimg_count(&extent)) ||
           fail(PyExc_ValueError,
                "a footprint mask must hold True and False alone, and some True; not %.200R",
                given);
}

static bool parse_footprint(median_filter *self, PyObject *given, gimg_border border) {
    PyObject *footprint = given ? Py_NewRef(given) : Py_BuildValue("(ii)", 3, 3);
    PyArrayObject *array = footprint ? read_to_host(footprint, "footprint") : NULL;
    bool parsed = array && (PyArray_ISBOOL(array) || PyArray_NDIM(array) > 1
                                ? take_mask(self, array, border)
                                : take_sizes(self, footprint, array, border));
    Py_XDECREF((PyObject *)array);
    Py_XDECREF(footprint);
    return parsed;
}

static bool parse_threshold(median_filter *self, PyObject *threshold, PyObject *abs_diff) {
    gimg_median_job *job = &self->job;
    bool apart = false;
    if (!parse_flag(abs_diff, "abs_diff", &apart) ||
        !configured_keep(&self->base, "abs_diff", PyBool_FromLong(apart)))
        return false;
    if (!is_given(threshold))
        return configured_keep(&self->base, "threshold", Py_NewRef(Py_None));
    if (!parse_number(threshold, "threshold", &job->threshold, NULL))
        return false;
    if (isnan(job->threshold))
        return fail(PyExc_ValueError, "threshold must be a number or None, not NaN");
    job->replace = apart ? GIMG_REPLACE_APART : GIMG_REPLACE_ABOVE;
    return configured_keep(&self->base, "threshold", number_to_python(job->threshold, 0));
}

static bool configure(configured *base, PyObject *args, PyObject *kwargs) {
    median_filter *self = (median_filter *)base;
    static char *keywords[] = {"shape",    "footprint", "mode",       "threshold", "cuda_options",
                               "abs_diff", "cval",      "nan_policy", NULL};
    PyObject *shape, *footprint = NULL, *mode_name = NULL, *threshold = NULL, *cuda_options = NULL,
                     *abs_diff = NULL, *cval = NULL, *policy_name = NULL;
    const choice *mode = modes;
    gimg_median_job job = {.rank = {.is_percentile = true, .percentile = 50}};
    const char *nan_policy;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|OOOOO$OO:MedianFilter", keywords, &shape,
                                     &footprint, &mode_name, &threshold, &cuda_options, &abs_diff,
                                     &cval, &policy_name) ||
        !parse_choice(mode_name, "mode", modes, &mode) ||
        !(nan_policy = parse_nan_policy(policy_name, &job)) ||
        !configured_begin(base, shape, cuda_options))
        return false;
    self->job = job;
    return parse_footprint(self, footprint, mode->value) &&
           configured_keep(&self->base, "mode", PyUnicode_FromString(mode->name)) &&
           parse_threshold(self, threshold, abs_diff) &&
           parse_number(cval, "cval", &self->job.fill, NULL) &&
           configured_keep(&self->base, "cval", number_to_python(self->job.fill, 0)) &&
           configured_keep(&self->base, "nan_policy", PyUnicode_FromString(nan_policy));
}

static int init(configured *self, PyObject *args, PyObject *kwargs) {
    return configured_init(self, args, kwargs, configure);
}

static PyObject *medfilt2(median_filter *self, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image", "output", NULL};
    PyObject *image, *output = NULL, *result = NULL;
    view in = {0}, out = {0};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "O|O:medfilt2", keywords, &image, &output) &&
        configured_require_ready(&self->base) && view_open(&in, image, "image") &&
        require_real(in.layout.dtype, "image") &&
        require_shape(&in.layout.shape, "image", &self->base.shape) &&
        view_open_output(&out, output, "output"))
        result = run_median(self->job, &in, &out, in.layout.dtype, self->base.cuda_options);
    view_close(&in);
    view_close(&out);
    return result;
}

static PyGetSetDef attributes[] = {
    CONFIGURED_ATTRIBUTE("shape", "The shape of the images that it takes."),
    CONFIGURED_ATTRIBUTE("footprint", "The window's sizes, or its mask."),
    CONFIGURED_ATTRIBUTE("mode", "The border mode."),
    CONFIGURED_ATTRIBUTE("threshold", "The threshold, or None."),
    CONFIGURED_ATTRIBUTE("abs_diff", "Whether the threshold applies on both sides of the median."),
    {NULL},
};

#define CALL_DOC                                                                                   \
    "Replaces pixels by the medians of their windows, as this filter is set up to "                \
    "do.\n\n" CONFIGURED_CALL_DOC                                                                  \
    ">>> gimg.MedianFilter((5,), 3).medfilt2([1, 4, 90, 3, 5])  # or call the filter itself\n"     \
    "array([1, 4, 4, 5, 5])"

static PyMethodDef methods[] = {
    KEYWORD_FUNCTION("medfilt2", medfilt2, "medfilt2($self, image, output=None)\n--\n\n" CALL_DOC),
    CONFIGURED_CALL(medfilt2, CALL_DOC),
    CONFIGURED_PICKLING,
    {NULL},
};

PyDoc_STRVAR(
    doc, "MedianFilter(shape, footprint=(3, 3), mode='reflect', threshold=None, cuda_options=None, "
         "abs_diff=False, *, cval=0, nan_policy='omit')\n--\n\n"
         "An exact median filter for arrays of one shape. Call it with an "
         "image.\n\n" CONFIGURED_SHAPE_DOC "footprint\n"
         "    The window: odd sizes, one odd size for all axes, or a boolean mask. It lies on\n"
         "    the last axes, so a 2-D footprint filters each frame of a stack.\n"
         "mode\n"
         "    What lies beyond the ends of an axis that holds abcd: 'reflect' (cba|abcd|dcb),\n"
         "    'mirror' (dcb|abcd|cba), 'nearest' or 'replicate' (aaa|abcd|ddd), 'wrap' or\n"
         "    'periodic' (bcd|abcd|abc), or `cval` for 'constant'.\n"
         "threshold\n"
         "    Replaces a pixel x only where x >= median + threshold. None replaces all "
         "pixels.\n" CONFIGURED_CUDA_OPTIONS_DOC "abs_diff\n"
         "    Changes the threshold's test to abs(x - median) > threshold, for dark pixels too.\n"
         "cval\n"
         "    The value beyond the ends in mode 'constant'.\n"
         "nan_policy\n"
         "    'omit' leaves NaN out of each window, and replaces pixels that are not finite\n"
         "    whatever the threshold. 'propagate' gives NaN where a window holds one, and\n"
         "    'largest' sorts NaN last.\n\n"
         ">>> remove_spikes = gimg.MedianFilter((5,), 3, threshold=10)\n"
         ">>> remove_spikes([1, 4, 90, 3, 5])\n"
         "array([1, 4, 4, 3, 5])");

static PyType_Slot slots[] = {
    {Py_tp_doc, (void *)doc},
    {Py_tp_new, configured_new},
    {Py_tp_init, init},
    {Py_tp_dealloc, configured_dealloc},
    {Py_tp_repr, configured_repr},
    {Py_tp_call, medfilt2},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec median_filter_spec = {"gimg.MedianFilter", sizeof(median_filter), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
