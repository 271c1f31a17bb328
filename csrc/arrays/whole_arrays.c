#include "arrays/whole_arrays.h"
#include "arrays/host_arrays.h"
#include "base/dtypes.h"
#include "base/shapes.h"

bool view_open_reals(view *array, PyObject *object, const char *name) {
    return view_open_numbers(array, object, name) && require_real(array->layout.dtype, name);
}

bool view_open_whole(view *array, PyObject *object, const char *name) {
    if (!view_open(array, object, name))
        return false;
    if (!array->is_stored)
        return require_real(array->layout.dtype, name);
    view_close(array);
    return view_open_reals(array, object, name);
}

static int64_t size_from_end(const gimg_shape *shape, int from_end) {
    return from_end <= shape->ndim ? shape->size[shape->ndim - from_end] : 1;
}

static void stretch(gimg_layout *layout, const gimg_shape *shape) {
    const gimg_layout own = *layout;
    layout->shape = *shape;
    for (int axis = 0, from_end = shape->ndim; from_end > 0; axis++, from_end--)
        layout->strides[axis] =
            size_from_end(&own.shape, from_end) == 1 ? 0 : own.strides[own.shape.ndim - from_end];
}

bool view_broadcast(view *a, view *b) {
    const gimg_shape *first = &a->layout.shape, *second = &b->layout.shape;
    gimg_shape shape = first->ndim > second->ndim ? *first : *second;
    for (int axis = 0, from_end = shape.ndim; from_end > 0; axis++, from_end--) {
        const int64_t one = size_from_end(first, from_end), other = size_from_end(second, from_end);
        if (one != other && one != 1 && other != 1)
            return require_shape(second, b->name, first);
        shape.size[axis] = one == 1 ? other : one;
    }
    stretch(&a->layout, &shape);
    stretch(&b->layout, &shape);
    return check_size(&shape, a->name);
}

bool view_open_on_host(view *array, gimg_dtype dtype, const gimg_shape *shape) {
    PyObject *made = (PyObject *)new_host_array(dtype, shape);
    const bool opened = made && view_open(array, made, "the result");
    array->joined = made;
    return opened;
}
