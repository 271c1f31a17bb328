#include "arguments/windows.h"
#include "arguments/ndimage.h"
#include "arguments/numbers.h"
#include "base/dtypes.h"
#include "base/shapes.h"

_Static_assert(GIMG_MAX_TAPS == 1 << 22, "the messages name the limit");

static bool check_taps(double taps, const char *name) {
    return (taps >= 1 && taps <= GIMG_MAX_TAPS) ||
           fail(PyExc_ValueError, "%s must have from 1 to 2**22 taps, not %lld", name,
                (long long)fmin(taps, 0x1p62));
}

bool make_window(const gimg_shape *extent, const char *name, int ndim, gimg_border border,
                 gimg_window *window) {
    if (!check_taps((double)gimg_count(extent), name))
        return false;
    for (int axis = 0, leading = ndim - extent->ndim; axis < ndim; axis++) {
        window->extent[axis] = axis < leading ? 1 : extent->size[axis - leading];
        window->before[axis] = window->extent[axis] / 2;
        window->border[axis] = border;
    }
    return true;
}

bool check_cval(gimg_number cval, gimg_dtype dtype, const gimg_window *window, int ndim) {
    return !isnan(cval) || dtype_kind(dtype) == 'f' || !gimg_reads_fill(window, ndim) ||
           fail(PyExc_ValueError, "cval must be a number for an image of %s, not NaN",
                dtype_name(dtype));
}

// Boxes ---------------------------------------------------------------------------------------

static bool parse_whole_side(PyObject *side, PyObject *size, window_style style, int64_t *extent) {
    if (!parse_size(side, "size", INT64_MIN, extent)) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError))
            return false;
        PyErr_Clear();
        return fail(PyExc_TypeError, "size %.200R cannot be interpreted as an integer", side);
    }
    if (*extent < 1 && style == LINE_WINDOW)
        return fail(PyExc_RuntimeError,
                    "incorrect filter size: size must be at least 1, not %.200R", size);
    return *extent >= 1 || fail(*extent < 0 ? PyExc_ValueError : PyExc_RuntimeError,
                                "size must be at least 1 on each axis, not %.200R", size);
}

// As in SciPy, a fraction is dropped, and a side below 2 leaves its axis alone.
static bool parse_any_side(PyObject *side, int64_t *extent) {
    gimg_number number;
    if (!parse_number(side, "size", &number, NULL))
        return false;
    if (!(number < 0x1p63L))
        return fail(PyExc_ValueError, "each size must be one finite number below 2**63, not %.200R",
                    side);
    *extent = number < 1 ? 1 : (int64_t)number;
    return true;
}

static bool parse_box(PyObject *size, window_style style, const axis_list *axes,
                      gimg_window *window) {
    if (!is_given(size) && style != LINE_WINDOW)
        return style == GREY_WINDOW
                   ? fail(PyExc_ValueError, "size, footprint, or structure must be specified")
                   : fail(PyExc_RuntimeError, "no footprint%s provided: give size or footprint",
                          style == RANK_WINDOW ? " or filter size" : "");
    PyObject *sides =
        style == LINE_WINDOW ? PyTuple_Pack(1, size) : per_axis(size, "size", axes->count);
    bool parsed = sides != NULL;
    for (int i = 0; parsed && i < axes->count; i++) {
        PyObject *side = PyTuple_GetItem(sides, i);
        int64_t *extent = &window->extent[axes->at[i]];
        parsed = style == RANK_WINDOW || style == LINE_WINDOW
                     ? parse_whole_side(side, size, style, extent)
                     : parse_any_side(side, extent);
    }
    Py_XDECREF(sides);
    return parsed;
}

// Footprints and structures -------------------------------------------------------------------

// A copy in C order whose axes are in rising order, as the image's are. Sets the window's extent.
static PyArrayObject *lay_on_axes(PyArrayObject *array, int type, const axis_list *axes,
                                  gimg_window *window) {
    npy_intp order[GIMG_MAX_AXES];
    for (int i = 0; i < axes->count; i++) {
        int earlier = 0;
        for (int other = 0; other < axes->count; other++)
            earlier += axes->at[other] < axes->at[i];
        order[earlier] = i;
        window->extent[axes->at[i]] = PyArray_DIM(array, i);
    }
    PyObject *turned = PyArray_Transpose(array, &(PyArray_Dims){order, axes->count});
    PyObject *copy =
        turned ? PyArray_FROM_OTF(turned, type,
                                  NPY_ARRAY_CARRAY | NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSURECOPY)
               : NULL;
    Py_XDECREF(turned);
    return (PyArrayObject *)copy;
}

static bool fail_with_shape(PyObject *type, const char *format, int count, PyArrayObject *array) {
    const gimg_shape own = shape_of(array);
    PyObject *shape = shape_to_python(&own);
    if (shape)
        PyErr_Format(type, format, count, shape);
    Py_XDECREF(shape);
    return false;
}

static bool parse_footprint(PyArrayObject *given, window_style style, const axis_list *axes,
                            filter_window *parsed) {
    // Both halves are wordings that SciPy's callers match.
    if (PyArray_NDIM(given) != axes->count)
        return fail(PyExc_RuntimeError,
                    "footprint.ndim (%d) must match len(axes) (%d), just as a sequence argument "
                    "must have length equal to input rank",
                    PyArray_NDIM(given), axes->count);
    if (!(parsed->footprint = lay_on_axes(given, NPY_BOOL, axes, &parsed->window)))
        return false;
    const npy_intp taps = PyArray_CountNonzero(parsed->footprint);
    if (taps == 0)
        return fail_with_shape(style == RANK_WINDOW ? PyExc_RuntimeError : PyExc_ValueError,
                               "footprint must have some True, and has %d in shape %R", 0, given);
    if (taps == PyArray_SIZE(given))
        Py_CLEAR(parsed->footprint);
    return !parsed->footprint || check_taps((double)PyArray_SIZE(given), "footprint");
}

static bool check_structure(PyArrayObject *heights, PyArrayObject *footprint, int count) {
    if (PyArray_NDIM(heights) != count || PyArray_SIZE(heights) == 0)
        return fail_with_shape(
            PyExc_RuntimeError,
            "structure must have len(axes) (%d) axes, none of them empty, not shape %R", count,
            heights);
    if (!footprint || PyArray_SAMESHAPE(footprint, heights))
        return true;
    const gimg_shape wanted = shape_of(footprint), own = shape_of(heights);
    return require_shape(&own, "structure, like the footprint,", &wanted) ||
           raise_as_runtime_error();
}

static bool parse_taps(const window_arguments *given, window_style style, const axis_list *axes,
                       filter_window *parsed) {
    PyArrayObject *footprint = NULL, *heights = NULL;
    bool done = true;
    if (is_given(given->footprint))
        done =
            (!is_given(given->size) ||
             PyErr_WarnEx(PyExc_UserWarning, "ignoring size because footprint is set", 2) == 0) &&
            (footprint = read_numbers(given->footprint, "footprint", (number_rules){0})) &&
            parse_footprint(footprint, style, axes, parsed);
    if (done && is_given(given->structure))
        done = (heights = parse_numbers(given->structure, "structure", TAP_NUMBERS)) &&
               check_structure(heights, footprint, axes->count) &&
               (parsed->heights = lay_on_axes(heights, NPY_LONGDOUBLE, axes, &parsed->window));
    Py_XDECREF((PyObject *)footprint);
    Py_XDECREF((PyObject *)heights);
    return done;
}

static bool parse_weights(PyObject *object, window_style style, const axis_list *axes,
                          filter_window *parsed) {
    const number_rules rules = {.may_be_complex = true, .most_bits = TAP_NUMBERS.most_bits};
    PyArrayObject *given = parse_numbers(object, "weights", rules);
    if (given && PyArray_NDIM(given) == axes->count && PyArray_SIZE(given) > 0)
        parsed->weights = lay_on_axes(given, PyArray_ISCOMPLEX(given) ? NPY_CDOUBLE : NPY_DOUBLE,
                                      axes, &parsed->window);
    else if (given && (style == LINE_WINDOW || PyArray_NDIM(given) == axes->count))
        fail_with_shape(
            PyExc_RuntimeError,
            "no filter weights given: they must have ndim %d and some items, not shape %R",
            axes->count, given);
    else if (given) // a wording that SciPy's callers match
        PyErr_Format(PyExc_RuntimeError, "weights.ndim (%d) must match len(axes) (%d)",
                     PyArray_NDIM(given), axes->count);
    Py_XDECREF((PyObject *)given);
    return parsed->weights;
}

// Origins and modes ---------------------------------------------------------------------------

static bool parse_origin(PyObject *origin, int axis, gimg_window *window) {
    const int64_t lowest = -(window->extent[axis] / 2), highest = lowest + window->extent[axis] - 1;
    int64_t shift = 0;
    if (!parse_integer(origin, "origin", INT64_MIN, &shift))
        return false;
    window->before[axis] = (shift < lowest || shift > highest ? 0 : shift) - lowest;
    return (shift >= lowest && shift <= highest) ||
           fail(PyExc_ValueError,
                "invalid origin: on axis %d it must be from %lld to %lld, not %.200R", axis,
                (long long)lowest, (long long)highest, origin);
}

static bool parse_placing(const window_arguments *given, window_style style, const axis_list *axes,
                          filter_window *parsed) {
    const bool is_line = style == LINE_WINDOW;
    const bool skips_short_sides =
        (style == MIN_MAX_WINDOW || style == GREY_WINDOW) && !parsed->footprint && !parsed->heights;
    gimg_window *window = &parsed->window;
    PyObject *origins =
        is_line ? PyTuple_Pack(1, given->origin) : per_axis(given->origin, "origin", axes->count);
    PyObject *modes = !origins  ? NULL
                      : is_line ? PyTuple_Pack(1, given->mode)
                                : per_axis(given->mode, "mode", axes->count);
    bool done = modes != NULL;
    for (int i = 0; done && i < axes->count; i++) {
        const int axis = axes->at[i];
        done = ((skips_short_sides && window->extent[axis] == 1) ||
                parse_origin(PyTuple_GetItem(origins, i), axis, window)) &&
               parse_filter_mode(PyTuple_GetItem(modes, i), &window->border[axis]);
    }
    Py_XDECREF(origins);
    Py_XDECREF(modes);
    return done;
}

bool parse_window(const window_arguments *given, window_style style, int ndim,
                  filter_window *parsed) {
    axis_list *axes = &parsed->axes;
    axes->count = 1;
    for (int axis = 0; axis < ndim; axis++) {
        parsed->window.extent[axis] = 1;
        parsed->window.border[axis] = GIMG_BORDER_REFLECT;
    }
    const bool is_box = !is_given(given->footprint) && !is_given(given->structure);
    return (style == LINE_WINDOW ? parse_axis(given->axes, ndim, axes->at)
                                 : parse_axes(given->axes, ndim, axes)) &&
           (given->weights ? parse_weights(given->weights, style, axes, parsed)
            : is_box       ? parse_box(given->size, style, axes, &parsed->window)
                           : parse_taps(given, style, axes, parsed)) &&
           (style != RANK_WINDOW || check_taps(gimg_count_taps(&parsed->window, ndim), "size")) &&
           parse_placing(given, style, axes, parsed);
}

// Structures of masks -------------------------------------------------------------------------

static PyArrayObject *make_cross(int ndim) {
    const npy_intp sides[GIMG_MAX_AXES] = {3, 3, 3, 3, 3, 3, 3, 3};
    PyArrayObject *cross = (PyArrayObject *)PyArray_ZEROS(ndim, sides, NPY_BOOL, false);
    if (!cross)
        return NULL;
    npy_bool *centre = (npy_bool *)PyArray_DATA(cross) + PyArray_SIZE(cross) / 2;
    *centre = true;
    for (int axis = 0; axis < ndim; axis++)
        centre[PyArray_STRIDE(cross, axis)] = centre[-PyArray_STRIDE(cross, axis)] = true;
    return cross;
}

static bool take_structure(PyArrayObject *given, const char *name, filter_window *parsed) {
    const int count = parsed->axes.count;
    if (PyArray_NDIM(given) != count) // with the wordings that SciPy's callers match
        return fail(PyExc_RuntimeError,
                    "%s and input must have same dimensionality: %s.ndim (%d) must match len(axes) "
                    "(%d)",
                    name, name, PyArray_NDIM(given), count);
    if (PyArray_SIZE(given) == 0)
        return fail(PyExc_RuntimeError, "%s must not be empty", name);
    if (!PyArray_ISNUMBER(given))
        return fail(PyExc_TypeError, "%s must be numeric, not of %S", name, PyArray_DESCR(given));
    if (!(parsed->footprint = lay_on_axes(given, NPY_BOOL, &parsed->axes, &parsed->window)))
        return false;
    if (!memchr(PyArray_DATA(parsed->footprint), 0, PyArray_SIZE(given)))
        Py_CLEAR(parsed->footprint);
    return true;
}

bool parse_structure(PyObject *structure, const char *name, PyObject *origin, PyObject *axes,
                     int ndim, filter_window *parsed) {
    const axis_list *list = &parsed->axes;
    for (int axis = 0; axis < ndim; axis++)
        parsed->window.extent[axis] = 1;
    if (!parse_axes(axes, ndim, &parsed->axes))
        return false;
    PyArrayObject *given =
        is_given(structure) ? read_numbers(structure, name, TAP_NUMBERS) : make_cross(list->count);
    PyObject *origins = NULL;
    bool done = given && take_structure(given, name, parsed) &&
                (!origin || (origins = per_axis(origin, "origin", list->count)));
    for (int i = 0; done && i < list->count; i++)
        done = parse_origin(origins ? PyTuple_GetItem(origins, i) : NULL, list->at[i],
                            &parsed->window);
    Py_XDECREF((PyObject *)given);
    Py_XDECREF(origins);
    return done;
}

void close_window(filter_window *parsed) {
    Py_CLEAR(parsed->footprint);
    Py_CLEAR(parsed->heights);
    Py_CLEAR(parsed->weights);
}
