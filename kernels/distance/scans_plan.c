// Lists the neighbours that a scan has passed when it comes to a pixel.
#include "common/plan.h"
#include "distance/scans.h"

gimg_status distance_plan_scans(const gimg_distance_job *job, gimg_plan *plan) {
    const gimg_shape *shape = &job->shape;
    int taps = 1;
    for (int axis = 0; axis < shape->ndim; axis++)
        taps *= 3;
    scan_setup *setup = gimg_new_setup(plan, sizeof *setup);
    scan_neighbour *neighbours = gimg_new_table(plan, taps / 2 * sizeof *neighbours);
    if (!setup || !neighbours)
        return GIMG_NO_HOST_MEMORY;
    *setup = (scan_setup){.shape = *shape,
                          .count = gimg_count(shape),
                          .has_distances = job->has_distances,
                          .has_indices = job->has_indices};
    for (int axis = 0; axis < shape->ndim; axis++)
        setup->by_size[axis] = gimg_make_divider(shape->size[axis]);
    plan->scratch_bytes = job->has_distances ? 0 : setup->count * sizeof(int32_t);

    for (int tap = 0; tap < taps / 2; tap++) {
        scan_neighbour neighbour = {0};
        int64_t stride = 1;
        int moved_axes = 0;
        for (int axis = shape->ndim - 1, rest = tap; axis >= 0; axis--, rest /= 3) {
            const int move = rest % 3 - 1;
            neighbour.offset += move * stride;
            neighbour.edges |= scan_edges(axis, move == -1, move == 1);
            moved_axes += move != 0;
            stride *= shape->size[axis];
        }
        if (job->structure ? job->structure[tap]
                           : job->metric == GIMG_CHESSBOARD || moved_axes == 1)
            neighbours[setup->neighbour_count++] = neighbour;
    }
    return GIMG_OK;
}
