#include "arguments/masks.h"
#include "call/slabs.h"

PyObject *run_on_masks(const call *request, view *image, view *mask) {
    Py_CLEAR(image->unit);
    // As bytes, bools are spared the pass that would make each 0 or 1. A store's slabs are opened
    // anew, and must have the dtype that it has.
    view *const inputs[] = {image, mask};
    for (int i = 0; i < 2 && !has_stored_arrays(request); i++)
        if (view_is_open(inputs[i]) && inputs[i]->layout.dtype == GIMG_BOOL)
            inputs[i]->layout.dtype = GIMG_UINT8;
    return run_call(request);
}
