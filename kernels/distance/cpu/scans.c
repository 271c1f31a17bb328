// distance/cpu_scans: the two scans, on one thread, as each pixel needs the one before it.
#include "distance/scans.h"

enum { PIXELS_PER_CHECKPOINT = 1 << 14 };

static gimg_status scan(const scan_arrays *arrays) {
    const gimg_shape *shape = &arrays->setup.shape;
    int64_t at[GIMG_MAX_AXES] = {0};
    uint32_t edges = 0;
    for (int axis = 0; axis < shape->ndim; axis++)
        edges |= scan_edges(axis, true, shape->size[axis] == 1);
    for (int64_t position = 0; position < arrays->setup.count; position++) {
        if (position % PIXELS_PER_CHECKPOINT == 0)
            GIMG_TRY(gimg_checkpoint());
        scan_visit(arrays, position, edges);
        for (int axis = shape->ndim - 1, carries = true; axis >= 0 && carries; axis--) {
            carries = ++at[axis] == shape->size[axis];
            at[axis] = carries ? 0 : at[axis];
            edges &= ~scan_edges(axis, true, true);
            edges |= scan_edges(axis, carries, at[axis] == shape->size[axis] - 1);
        }
    }
    return GIMG_OK;
}

gimg_status distance_scan_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const scan_arrays forward = scan_arrays_of(setup, buffers, false),
                      backward = scan_arrays_of(setup, buffers, true);
    GIMG_TRY(scan(&forward));
    return scan(&backward);
}
