// Counts a shape's items, and allocates the parts of a plan.
#include "common/plan.h"

#include <stdlib.h>

int64_t gimg_count(const gimg_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->ndim; axis++)
        count *= shape->size[axis];
    return count;
}

void *gimg_new_setup(gimg_plan *plan, size_t bytes) {
    return plan->setup = calloc(1, bytes);
}

void *gimg_new_table(gimg_plan *plan, size_t bytes) {
    plan->table_bytes = bytes;
    return plan->table = calloc(1, bytes ? bytes : 1);
}

size_t gimg_reserve_scratch(gimg_plan *plan, size_t bytes) {
    enum { ALIGNMENT = 256 };
    const size_t offset = plan->scratch_bytes;
    plan->scratch_bytes += gimg_round_up((int64_t)bytes, ALIGNMENT);
    return offset;
}
