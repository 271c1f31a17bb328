// For operations that read a strided array where it lies.
#pragma once

#include "common/portable.h"

// The stride of the axes from `begin` up to `end`, taken as one. Clears `merges` if they have none.
static inline int64_t gimg_merged_stride(const int64_t sizes[], const int64_t strides[], int begin,
                                         int end, bool *merges) {
    int64_t stride = 1, count = 1;
    for (int axis = end - 1; axis >= begin; count *= sizes[axis--]) {
        stride = count == 1 ? strides[axis] : stride;
        *merges &= sizes[axis] == 1 || strides[axis] == stride * count;
    }
    return stride;
}
