// The outputs of a tile that its fast loop cannot finish: those in doubt, and all of them if the
// box is too large for shared memory.
#pragma once

#include "resample/tile_map.cuh"

DEVICE_INLINE void store_value(const resample_task &task, int64_t output, float value) {
    if (task.setup.tiling.out_dtype == GIMG_FLOAT32) // which may be the bits of an integer
        static_cast<float *>(task.out)[output] = value;
    else
        resample_store_any(task.out, output, task.setup.out_dtype, value);
}

// Whether a NaN among an output's taps has weight, wherever exactly the coordinates lie.
DEVICE_INLINE bool meets_nan(const resample_setup &setup, const Mapping &map, const Outputs &own,
                             int i, const float *box) {
    int sides[RESAMPLE_BOX_AXES];
#pragma unroll
    for (int slot = 0; slot < RESAMPLE_BOX_AXES; slot++) {
        const int64_t at = own.coordinate(map.slots[slot], i);
        const bool is_live = slot >= RESAMPLE_BOX_AXES - setup.tiling.live;
        if (is_live && is_near_whole(at, DOUBT))
            return false;
        box += (at >> 32) * map.slots[slot].pitch;
        sides[slot] = is_live ? resample_tap_count(setup.interpolation) : 1;
    }
#pragma unroll 1
    for (int row = 0; row < sides[0] * sides[1]; row++)
#pragma unroll 1
        for (int x = 0; x < sides[2]; x++)
            if (isnan(box[row / sides[1] * map.slots[0].pitch +
                          row % sides[1] * map.slots[1].pitch + x]))
                return !isinf(setup.tiling.fill);
    return false;
}

// Mends an output that is in doubt. False if it must be computed anew.
DEVICE_INLINE bool settle(const resample_task &task, const Mapping &map, const Outputs &own, int i,
                          bool is_finite, const float *box) {
    const resample_setup &setup = task.setup;
    const bool rounds = setup.interpolation == GIMG_NEAREST;
    const int64_t output = own.first + i * own.step;
    int64_t row = output;
    const auto x = double(gimg_split(&row, &setup.by_out_size[setup.out_shape.ndim - 1]));
    int offset = 0;
#pragma unroll 1
    for (int index = 0; index < RESAMPLE_BOX_AXES; index++) {
        const Slot &slot = map.slots[index];
        const int64_t rough = own.coordinate(slot, i);
        int cell = int(rough >> 32);
        if (rough - slot.doubt < slot.low || rough + slot.doubt > slot.high ||
            (rounds && is_near_whole(rough, slot.doubt))) {
            const int which = setup.tiling.slot_axes[index];
            const resample_axis &axis = setup.axes[which];
            const double at =
                resample_coordinate(resample_map_row(&task, which, row), x) + axis.pad;
            const bool beyond = at < axis.low || at > axis.high;
            if (beyond && !setup.wraps_beyond) {
                resample_copy(&task, output, &setup.fill_item, 0);
                return true;
            }
            cell = int(floor(at + 0.5)) - slot.first;
            if (setup.wraps_beyond || (rounds && (at < 0 || at > double(axis.size - 1))))
                return false;
        }
        offset += cell * slot.pitch;
    }
    if (rounds)
        store_value(task, output, box[offset]);
    return rounds || is_finite || meets_nan(setup, map, own, i, box);
}

// Sums an output's taps straight from the array. False if it is in doubt.
DEVICE_INLINE bool gather(const resample_task &task, const Mapping &map, const Outputs &own,
                          int i) {
    const resample_setup &setup = task.setup;
    float weights[RESAMPLE_BOX_AXES][RESAMPLE_MAX_TAPS];
    int64_t offsets[RESAMPLE_BOX_AXES][RESAMPLE_MAX_TAPS];
    int taps[RESAMPLE_BOX_AXES];
#pragma unroll
    for (int index = 0; index < RESAMPLE_BOX_AXES; index++) {
        const Slot &slot = map.slots[index];
        const bool is_live = index >= RESAMPLE_BOX_AXES - setup.tiling.live;
        const gimg_interpolation interpolation = is_live ? setup.interpolation : GIMG_NEAREST;
        const int64_t at = own.coordinate(slot, i);
        if (interpolation == GIMG_NEAREST && is_near_whole(at, slot.doubt))
            return false;
        taps[index] = resample_tap_count(interpolation);
        resample_float_weights(interpolation, fraction_of(at), weights[index]);
#pragma unroll 1
        for (int tap = 0; tap < taps[index]; tap++)
            offsets[index][tap] =
                gimg_fold(slot.first + (at >> 32) + tap, slot.axis_size, setup.border) *
                slot.stride;
    }
    float sum = 0;
#pragma unroll 1
    for (int z = 0; z < taps[0]; z++) {
#pragma unroll 1
        for (int y = 0; y < taps[1]; y++) {
            float row = 0;
#pragma unroll 2
            for (int x = 0; x < taps[2]; x++) {
                const int64_t index =
                    map.first_sample + offsets[0][z] + offsets[1][y] + offsets[2][x];
                const float sample = (offsets[0][z] | offsets[1][y] | offsets[2][x]) < 0
                                         ? setup.tiling.fill
                                     : setup.tiling.dtype == GIMG_FLOAT32
                                         ? static_cast<const float *>(task.in)[index]
                                         : float(resample_load_any(task.in, index, setup.dtype));
                if (setup.interpolation == GIMG_NEAREST) {
                    store_value(task, own.first + i * own.step, sample);
                    return true;
                }
                row = fmaf(weights[2][x], sample, row);
            }
            sum = fmaf(weights[0][z] * weights[1][y], row, sum);
        }
    }
    store_value(task, own.first + i * own.step, sum);
    return fabsf(sum) < INFINITY;
}

// Does the outputs that have a bit in `rest`. Out of line, so that its registers are not the tile's
// concern.
static __device__ __attribute__((noinline)) void
do_rest(const resample_task &task, unsigned rest, unsigned near_limits, unsigned not_finite) {
    const Mapping &map = *shared_memory<Mapping>();
    const Outputs own = find_outputs(task.setup.tiling, map);
    for (; rest; rest &= rest - 1) {
        const int i = __ffs(int(rest)) - 1;
        const bool done =
            map.verdict <= CROSSES_LIMITS
                ? settle(task, map, own, i, !(not_finite >> i & 1),
                         reinterpret_cast<const float *>(&map + 1))
                : map.verdict == TOO_LARGE && !(near_limits >> i & 1) && gather(task, map, own, i);
        if (!done)
            resample_exactly(&task, own.first + i * own.step);
    }
}
