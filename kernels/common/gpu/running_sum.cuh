// A sum over the lanes of a warp, up to and with the calling one.
#pragma once

#include "common/gpu/launch.cuh"

template <class Count>
DEVICE_INLINE Count running_sum(Count value, int lane) {
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const Count earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane >= distance ? earlier : 0;
    }
    return value;
}
