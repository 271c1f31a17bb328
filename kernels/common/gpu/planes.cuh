// Finds where a tile reads for one plane of its window. Planes may lie along any number of axes,
// while staging folds only the last three, so the earlier ones are folded here.
#pragma once

#include "common/gpu/tiles.cuh"

// The corner of the box that a tile reads for the taps of a plane from (top, left) on.
DEVICE_INLINE Corner locate_piece(const gimg_stencil &stencil, Corner at, int plane, int top,
                                  int left) {
    at.y += top - stencil.before[GIMG_Y];
    at.x += left - stencil.before[GIMG_X];
    if (stencil.taps == stencil.extent[GIMG_Y] * stencil.extent[GIMG_X])
        return at;
    int frame = 0, stride = 1;
    at.z += plane % stencil.extent[GIMG_Z] - stencil.before[GIMG_Z];
    plane /= stencil.extent[GIMG_Z];
#pragma unroll 1
    for (int axis = GIMG_Z - 1; axis >= stencil.first_axis; axis--) {
        int index = gimg_split32(&at.frame, &stencil.by_size[axis]) + plane % stencil.extent[axis] -
                    stencil.before[axis];
        index = int(gimg_fold(index, stencil.size[axis], stencil.border[axis]));
        if (index == GIMG_OUTSIDE)
            return {GIMG_OUTSIDE, 0, at.y, at.x};
        frame += index * stride;
        stride *= int(stencil.size[axis]);
        plane /= stencil.extent[axis];
    }
    return {frame, at.z, at.y, at.x};
}
