// gimg._core._pad_margins, behind the modes of gimg.pad that compute new values.
#include "jobs/margins.h"
#include "api/api.h"
#include "api/pad.h"
#include "arguments/numbers.h"
#include "base/dtypes.h"
#include "call/call.h"

enum { ODD_WITH_EDGE = -1 };
static const choice modes[] = {
    {"linear_ramp", GIMG_MARGIN_RAMP}, {"reflect", GIMG_MARGIN_ODD},
    {"symmetric", ODD_WITH_EDGE},      {"mean", GIMG_MARGIN_MEAN},
    {"median", GIMG_MARGIN_MEDIAN},    {"minimum", GIMG_MARGIN_MINIMUM},
    {"maximum", GIMG_MARGIN_MAXIMUM},  {NULL, 0},
};

static bool parse_lengths(PyObject *stat_length, gimg_margins_job *job) {
    const gimg_shape *shape = &job->pad.shape;
    const char kind = dtype_kind(job->pad.dtype);
    const bool gives_nan = (job->rule == GIMG_MARGIN_MEAN || job->rule == GIMG_MARGIN_MEDIAN) &&
                           (kind == 'f' || kind == 'c');
    end_values lengths = {0};
    if (job->rule == GIMG_MARGIN_MEDIAN && !require_real(job->pad.dtype, "in mode 'median', array"))
        return false;
    if (is_given(stat_length) &&
        !parse_ends(stat_length, "stat_length", shape->ndim, false, lengths))
        return false;
    for (int i = 0; i < 2 * shape->ndim; i++) {
        const gimg_number length =
            is_given(stat_length) ? rintl(lengths[i / 2][i % 2][0]) : INFINITY;
        if (!(length >= 0))
            return fail(PyExc_ValueError, "stat_length must hold counts from 0 up, not %.200R",
                        stat_length);
        const int64_t before = job->pad.before[i / 2],
                      after = job->pad.padded.size[i / 2] - shape->size[i / 2] - before;
        if (length == 0 && !gives_nan && (i % 2 ? after : before) > 0)
            return fail(PyExc_ValueError, "stat_length of 0 yields no value for padding");
        const int64_t size = shape->size[i / 2];
        job->lengths[i / 2][i % 2] = (int64_t)fminl(length, size);
    }
    return true;
}

// np.linspace computes in the float that its two ends promote to. np.pad hands it one end value, or
// one pair, with the dtype that they have. Others become Python's numbers, which promote nothing.
static bool choose_ramp_dtype(PyArrayObject *ends, gimg_margins_job *job) {
    const bool has_dtype =
        PyArray_SIZE(ends) == 1 ||
        (PyArray_SIZE(ends) == 2 && PyArray_DIM(ends, PyArray_NDIM(ends) - 1) == 2);
    PyArray_Descr *own = dtype_to_numpy(job->pad.dtype);
    PyArray_Descr *common =
        own ? PyArray_PromoteTypes(own, has_dtype ? PyArray_DESCR(ends) : own) : NULL;
    const int type = common ? common->type_num : NPY_NOTYPE;
    job->ramp_dtype = type == NPY_HALF                          ? GIMG_FLOAT16
                      : type == NPY_FLOAT || type == NPY_CFLOAT ? GIMG_FLOAT32
                                                                : GIMG_FLOAT64;
    Py_XDECREF((PyObject *)own);
    Py_XDECREF((PyObject *)common);
    return type != NPY_NOTYPE;
}

static bool parse_ramps(PyObject *given, gimg_margins_job *job) {
    const int ndim = job->pad.shape.ndim;
    end_values ends = {0};
    PyArrayObject *numbers = read_numbers(given, "end_values", (number_rules){0});
    bool parsed = numbers && parse_ends((PyObject *)numbers, "end_values", ndim, true, ends) &&
                  choose_ramp_dtype(numbers, job);
    Py_XDECREF((PyObject *)numbers);
    for (int i = 0; parsed && i < 2 * ndim; i++) {
        const gimg_number *parts = ends[i / 2][i % 2];
        parsed = check_fill(job->pad.dtype, parts, "end_values");
        job->ends[i / 2][i % 2][0] = (double)parts[0];
        job->ends[i / 2][i % 2][1] = (double)parts[1];
    }
    return parsed;
}

static PyObject *pad_margins(PyObject *module, PyObject *args) {
    PyObject *array, *pad_width, *mode_name, *argument, *result = NULL;
    const choice *mode = modes;
    view in = {0};
    if (PyArg_UnpackTuple(args, "_pad_margins", 4, 4, &array, &pad_width, &mode_name, &argument) &&
        parse_choice(mode_name, "mode", modes, &mode) && view_open(&in, array, "array")) {
        const bool repeats_edge = mode->value == ODD_WITH_EDGE;
        gimg_margins_job job = {
            .pad = {.dtype = in.layout.dtype,
                    .shape = in.layout.shape,
                    .border = repeats_edge ? GIMG_BORDER_REFLECT : GIMG_BORDER_MIRROR},
            .rule = repeats_edge ? GIMG_MARGIN_ODD : mode->value};
        if (parse_widths(&job.pad, pad_width) &&
            (job.rule == GIMG_MARGIN_ODD ||
             (job.rule == GIMG_MARGIN_RAMP ? parse_ramps : parse_lengths)(argument, &job)))
            result =
                run_call(&(call){&gimg_margins, &job, .in[0].array = &in,
                                 .out[0] = {.dtype = job.pad.dtype, .shape = &job.pad.padded}});
    }
    view_close(&in);
    return result;
}

PyMethodDef margin_functions[] = {
    {"_pad_margins", pad_margins, METH_VARARGS,
     "_pad_margins(array, pad_width, mode, argument, /)\n--\n\n"
     "`argument` is the mode's end_values or stat_length. Reflections are odd."},
    {NULL},
};
