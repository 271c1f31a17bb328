// Views for operations that read their arrays whole, and sum them up in a few numbers.
#pragma once

#include "arrays/view.h"

// As view_open_numbers, but it refuses complex ones.
bool view_open_reals(view *array, PyObject *object, const char *name);

// Opens an image of real numbers, which may have a unit. One in a store is read into memory.
bool view_open_whole(view *array, PyObject *object, const char *name);

// Gives two views one shape, by NumPy's rules.
bool view_broadcast(view *a, view *b);

// Opens a new NumPy array, as the output for a result that is read on the host.
bool view_open_on_host(view *array, gimg_dtype dtype, const gimg_shape *shape);
