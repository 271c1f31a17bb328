#include "resample/rows.h"

static bool varies_along_rows(const resample_setup *setup, int axis) {
    const int last = setup->out_shape.ndim - 1;
    if (resample_is_scaled(setup))
        return axis == last;
    return !setup->matrix_is_inline || setup->matrix[axis * (last + 2) + last] != 0;
}

gimg_status resample_prepare_rows(const void *any_setup, const gimg_buffers *buffers,
                                  resample_rows *rows) {
    GIMG_TRY(resample_prepare(any_setup, buffers, &rows->task));
    const resample_setup *setup = &rows->task.setup;
    enum { INTERPOLATED, VARYING, FIXED };
    int placed = 0;
    rows->planes = 1;
    for (int kind = INTERPOLATED; kind <= FIXED; kind++) {
        rows->count = placed ? placed : 1;
        for (int axis = setup->ndim - 1; axis >= 0; axis--) {
            resample_slot slot = {setup->axes[axis], axis, varies_along_rows(setup, axis)};
            if (kind != (slot.axis.taps > 1 ? INTERPOLATED : slot.varies ? VARYING : FIXED))
                continue;
            slot.axis.stride *= gimg_item_size(setup->dtype);
            rows->planes *= placed >= 2 ? slot.axis.taps : 1;
            rows->slots[placed++] = slot;
        }
    }
    return GIMG_OK;
}
