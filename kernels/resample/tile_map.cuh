// Where a tile of the output lies in the sampled array, in 32.32 fixed point.
#pragma once

#include "common/launch.cuh"
#include "resample/exact.h"

constexpr int64_t ONE = int64_t(1) << 32;
// Below this, double and fixed-point coordinates differ by less than DOUBT / ONE.
constexpr double COORDINATE_LIMIT = 0x1p27;
constexpr uint32_t DOUBT = 1 << 10;
constexpr int LONG_SIDE = 4 * RESAMPLE_THREADS; // too long for a box

// In rising order of what they overrule.
enum Verdict { INSIDE, CROSSES_LIMITS, TOO_LARGE, ALL_FILL, IMPRECISE };

struct Slot {
    // From the start of the box, and with the rounding added that makes the floor a tap's cell.
    int64_t origin, steps[3], low, high;
    int64_t stride;
    int axis_size;
    int first, size, most; // of the box: `most` holds wherever the tile lies
    int pitch;
    uint32_t doubt; // 0 if the coordinates are exact
    Verdict verdict;
};

struct Mapping {
    Slot slots[RESAMPLE_MOST_SLOTS];
    int sides[3]; // of the tile, within the output
    int64_t first_output;
    int64_t first_sample; // what the slots beyond the box add to an index
    Verdict verdict;
};

DEVICE_INLINE bool is_short_binary(double value) {
    return value * 0x1p20 == rint(value * 0x1p20);
}

// Sets the steps. Also notes the place of the tile, which is the same for every slot.
DEVICE_INLINE double find_origin(const resample_task &task, int axis, Slot &slot, Mapping &map) {
    const resample_setup &setup = task.setup;
    const resample_tiling &tiling = setup.tiling;
    const int columns = setup.out_shape.ndim;
    int matrix = int(blockIdx.x), tile = matrix;
#pragma unroll 1
    for (int column = columns - 1; column >= 0 && !setup.matrix_is_inline; column--)
        gimg_split32(&matrix, &tiling.by_tiles[column]);

    double origin = 0, reach = 0;
    bool is_exact = axis < 0 || !resample_is_scaled(&setup) ||
                    is_short_binary(resample_scale(&task, axis).before);
    int64_t output = 0, stride = 1;
    int sides[3] = {1, 1, 1};
#pragma unroll 1
    for (int column = columns; column >= 0; column--) {
        const double entry = axis < 0 ? 0 : resample_matrix_entry(&task, matrix, axis, column);
        int at = 1, side = 1;
        if (column < columns) {
            const int size = int(setup.out_shape.size[column]);
            at = gimg_split32(&tile, &tiling.by_tiles[column]);
#pragma unroll
            for (int i = 0; i < 3; i++) {
                if (tiling.out_axes[i] != column)
                    continue;
                at <<= tiling.bits[i];
                side = sides[i] = min(1 << tiling.bits[i], size - at);
                slot.steps[i] =
                    side > 1 && fabs(entry) < COORDINATE_LIMIT ? llrint(entry * ONE) : 0;
            }
            output += at * stride;
            stride *= size;
        }
        origin += entry * at;
        reach += fabs(entry) * (at + side - 1);
        is_exact &= is_short_binary(entry);
    }
    slot.doubt = is_exact ? 0 : DOUBT;
    slot.verdict = reach < COORDINATE_LIMIT ? INSIDE : IMPRECISE;
    if (threadIdx.x == 0) {
        map.first_output = tile * stride + output;
#pragma unroll
        for (int i = 0; i < 3; i++)
            map.sides[i] = sides[i];
    }
    return origin;
}

DEVICE_INLINE void bound_slot(const resample_setup &setup, int index, const int (&sides)[3],
                              double origin, Slot &slot) {
    const resample_tiling &tiling = setup.tiling;
    const int which = tiling.slot_axes[index];
    const resample_axis axis = which < 0 ? resample_axis{1, 0, 1, 0, -1, 1} : setup.axes[which];
    const bool is_live = index >= RESAMPLE_BOX_AXES - tiling.live && index < RESAMPLE_BOX_AXES;
    const bool is_adjacent = index == tiling.loaded[2];
    auto fixed = [](double at) { return llrint(fmin(fmax(at, -0x1p30), 0x1p30) * ONE); };
    int64_t start = fixed(origin + axis.pad), below = 0, above = 0;
#pragma unroll
    for (int i = 0; i < 3; i++) {
        below += gimg_min(slot.steps[i] * (sides[i] - 1), 0);
        above += gimg_max(slot.steps[i] * (sides[i] - 1), 0);
    }
    if (setup.wraps_beyond && axis.size > 1) { // most tiles lie within one period
        const double period = double(axis.size - 1),
                     turns = floor(double(start + (below + above) / 2) / ONE / period);
        start -= fixed(turns * period);
        slot.doubt = turns != 0 ? DOUBT : slot.doubt;
    }
    const int64_t low = fixed(axis.low), high = fixed(axis.high), lowest = start + below,
                  highest = start + above;
    // Beyond a reflecting border a tie goes the other way, as the coordinate folds before it
    // rounds.
    if ((setup.border == GIMG_BORDER_REFLECT || setup.border == GIMG_BORDER_MIRROR) && is_live &&
        axis.low < -RESAMPLE_MAX_TAPS && (lowest < 0 || highest > (axis.size - 1) * ONE))
        slot.doubt = DOUBT;

    const int taps = is_live ? axis.taps : 1, grain = is_adjacent ? 4 : 1;
    const int64_t shift = (taps % 2 ? ONE / 2 : 0) - resample_taps_before(taps) * ONE;
    const int64_t slack = is_live ? slot.doubt : 0; // for a tie that goes the other way
    slot.first = int((lowest + shift - slack) >> 32) & -grain;
    slot.size = (int((highest + shift + slack) >> 32) - slot.first + taps + grain - 1) & -grain;
    slot.most = resample_box_side(int(gimg_min((above - below + 2 * slack) >> 32, LONG_SIDE)), taps,
                                  is_live, is_adjacent);
    const int64_t to_box = shift - slot.first * ONE;
    slot.origin = start + to_box;
    slot.low = low + to_box;
    slot.high = high + to_box;
    slot.stride = axis.stride;
    slot.axis_size = int(axis.size);
    if (highest + slot.doubt < low || lowest - slot.doubt > high)
        slot.verdict = setup.wraps_beyond ? IMPRECISE : ALL_FILL;
    else if (lowest - slot.doubt < low || highest + slot.doubt > high)
        slot.verdict = CROSSES_LIMITS;
}

// A warp reads along a slanted line. With each pitch one off a multiple of the 32 banks, on the
// right side, its steps on all axes add up, and few lanes meet in a bank.
DEVICE_INLINE bool choose_pitches(const resample_tiling &tiling, Slot *slots) {
    auto padded = [&](int slot, int least) {
        const int bank = slot < RESAMPLE_BOX_AXES - tiling.live                  ? 11
                         : (slots[slot].steps[2] < 0) == (slots[2].steps[2] < 0) ? 1
                                                                                 : -1;
        return least + ((bank - least) & (WARP - 1));
    };
    auto fits = [&](int pitch) {
        slots[1].pitch = pitch;
        slots[0].pitch = padded(0, pitch * slots[1].most);
        return int64_t(slots[0].pitch) * slots[0].most <= tiling.capacity;
    };
    slots[2].pitch = 1;
    return slots[tiling.loaded[1]].most * slots[tiling.loaded[2]].most <= 4 * RESAMPLE_THREADS &&
           slots[tiling.loaded[0]].most < LONG_SIDE &&
           ((tiling.live > 1 && fits(padded(1, slots[2].most))) || fits(slots[2].most | 1));
}

// For the block's first warp, as many GPUs are slow at doubles. A lane does a slot.
DEVICE_INLINE void map_tile(const resample_task &task, Mapping &map) {
    const resample_tiling &tiling = task.setup.tiling;
    const int lane = int(threadIdx.x);
    Slot slot = {};
    double origin = 0;
    if (lane < tiling.slot_count)
        origin = find_origin(task, tiling.slot_axes[lane], slot, map);
    __syncwarp();
    if (lane < tiling.slot_count) {
        if (slot.verdict == INSIDE)
            bound_slot(task.setup, lane, map.sides, origin, slot);
        map.slots[lane] = slot;
    }
    __syncwarp();
    if (lane > 0)
        return;
    int verdict = choose_pitches(tiling, map.slots) ? INSIDE : TOO_LARGE;
    map.first_sample = 0;
#pragma unroll 1
    for (int index = 0; index < tiling.slot_count; index++) {
        const Slot &each = map.slots[index];
        verdict = max(verdict, int(each.verdict));
        if (index < RESAMPLE_BOX_AXES || verdict >= ALL_FILL)
            continue;
        // Its one coordinate is whole, so it is in doubt only if it has wrapped onto a limit.
        const int64_t at = gimg_fold(each.first, each.axis_size, task.setup.border);
        verdict = each.verdict == CROSSES_LIMITS ? IMPRECISE
                  : at == GIMG_OUTSIDE           ? ALL_FILL
                                                 : verdict;
        map.first_sample += at * each.stride;
    }
    map.verdict = Verdict(verdict);
}

// A thread's outputs: every `spacing`-th along the tile's first axis.
struct Outputs {
    int position[3], spacing, count;
    int64_t first, step;

    DEVICE_INLINE int64_t coordinate(const Slot &slot, int i) const {
        return slot.origin + (position[0] + i * spacing) * slot.steps[0] +
               position[1] * slot.steps[1] + position[2] * slot.steps[2];
    }
};

DEVICE_INLINE Outputs find_outputs(const resample_tiling &tiling, const Mapping &map) {
    const int thread = int(threadIdx.x), last = tiling.bits[2], across = tiling.bits[1] + last;
    Outputs own = {
        {thread >> across, (thread & ((1 << across) - 1)) >> last, thread & ((1 << last) - 1)},
        RESAMPLE_THREADS >> across,
        0,
        map.first_output,
        0};
    own.step = own.spacing * tiling.out_strides[0];
    own.count = int((unsigned(map.sides[0] - own.position[0] + own.spacing - 1) << across) /
                    RESAMPLE_THREADS);
#pragma unroll
    for (int i = 0; i < 3; i++) {
        own.first += own.position[i] * tiling.out_strides[i];
        own.count = own.position[i] < map.sides[i] ? own.count : 0;
    }
    return own;
}

DEVICE_INLINE bool is_near_whole(int64_t coordinate, uint32_t doubt) {
    return uint32_t(coordinate) + doubt < 2 * doubt;
}

DEVICE_INLINE float fraction_of(int64_t coordinate) {
    return float(uint32_t(coordinate)) * 0x1p-32F;
}
