// Reads the jumps of a row, for both of the GPU's ramp filters.
#pragma once

#include "common/gpu/values.cuh"
#include "projector/ramp.h"

// Loads the rays `step` apart from `first` on, with the padding beyond the row.
template <class T, int COUNT>
DEVICE_INLINE void load_rays(const ramp_work &work, int64_t row, int64_t slice, int first, int step,
                             T (&values)[COUNT]) {
    const ramp_setup &setup = work.setup;
    const int rays = int(setup.rays), size = gimg_item_size(setup.dtype);
    const char *const start = static_cast<const char *>(work.in) + row * rays * size;
    const char *address[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        address[i] = start + unsigned(min(max(first + i * step, 0), rays - 1) * size);
    load_values(setup.dtype, address, values);
    if (setup.is_half_acquisition) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] *= T(ramp_share(first + i * step, work.centers[slice], rays));
    }
    if (setup.pads_with_zeros) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = unsigned(first + i * step) < unsigned(rays) ? values[i] : 0;
    }
}

// The jumps onto those rays.
template <class T, int COUNT>
DEVICE_INLINE void load_jumps(const ramp_work &work, int64_t row, int64_t slice, int first,
                              int step, T (&jumps)[COUNT]) {
    T from[COUNT];
    load_rays(work, row, slice, first, step, jumps);
    load_rays(work, row, slice, first - 1, step, from);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        jumps[i] -= from[i];
}
