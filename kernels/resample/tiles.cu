// Resampling in tiles, in float32 with 32.32 fixed-point coordinates.
//
// A block stages the box of samples that its tile reads in shared memory. Gathering from there
// costs about the same at every angle. Where the last bits of a coordinate matter, at a tie or a
// limit or beside a sample that is not finite, the output is settled afterwards with SciPy's own
// arithmetic.
#include "resample/tile_box.cuh"
#include "resample/tile_rest.cuh"

namespace {

constexpr int BLOCKS_PER_MULTIPROCESSOR = 4; // more would leave too little L1 for loads in flight

struct Arguments {
    resample_task task;
    bool aligned; // every quad of samples is
};

template <int COUNT>
DEVICE_INLINE void store_values(const resample_task &task, int64_t first, int64_t step, int count,
                                const float (&values)[COUNT]) {
    const resample_tiling &tiling = task.setup.tiling;
    auto store = [&](auto *out, auto convert) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (i < count)
                out[first + i * step] = convert(values[i]);
    };
    // Adding just under a half rounds half away from zero, and cannot carry a smaller value over.
    auto to_integer = [&](float value) {
        float nudged = value + copysignf(0.49999997F, value);
        return value == value ? int(fminf(fmaxf(nudged, tiling.lowest), tiling.highest)) : 0;
    };
    if (tiling.out_dtype == GIMG_FLOAT32)
        store(static_cast<float *>(task.out), [](float value) { return value; });
    else if (tiling.out_dtype == GIMG_FLOAT16)
        store(static_cast<uint16_t *>(task.out),
              [](float value) { return gimg_half_from_float(value); });
    else if (task.setup.out_item_size == 2)
        store(static_cast<uint16_t *>(task.out), to_integer);
    else
        store(static_cast<uint8_t *>(task.out), to_integer);
}

// Sets a bit for each output that lies beyond a limit, and one for each that is in doubt.
DEVICE_INLINE void check_limits(const Mapping &map, const Outputs &own, unsigned &beyond,
                                unsigned &in_doubt) {
#pragma unroll 1
    for (const Slot *slot = map.slots; slot < map.slots + RESAMPLE_BOX_AXES; slot++) {
        if (slot->verdict == INSIDE)
            continue;
        const int64_t step = own.spacing * slot->steps[0], doubt = slot->doubt;
        int64_t room_below = own.coordinate(*slot, 0) - slot->low;
        const int64_t range = slot->high - slot->low;
#pragma unroll 4
        for (int i = 0; i < own.count; i++, room_below += step) {
            const int64_t room = gimg_min(room_below, range - room_below);
            beyond |= unsigned(room < -doubt) << i;
            in_doubt |= unsigned(room < doubt) << i;
        }
    }
}

// A thread's way through its outputs.
struct Walk {
    int64_t at[RESAMPLE_BOX_AXES], step[RESAMPLE_BOX_AXES];
    int pitch[RESAMPLE_BOX_AXES];
    int offset, offset_step; // in the box, from the slots that are not live
    int left;                // outputs, with this one

    // Past the last output it stays put: a branch would keep loads from overlapping.
    template <int LIVE>
    DEVICE_INLINE void advance() {
        if (--left <= 0)
            return;
#pragma unroll
        for (int slot = RESAMPLE_BOX_AXES - LIVE; slot < RESAMPLE_BOX_AXES; slot++)
            at[slot] += step[slot];
        offset += LIVE < RESAMPLE_BOX_AXES ? offset_step : 0;
    }
};

// The weighted sum over the slots from SLOT on.
template <int SLOT, int TAPS>
DEVICE_INLINE float sum_taps(const float *samples, const Walk &walk,
                             const float (&weights)[RESAMPLE_BOX_AXES][RESAMPLE_MAX_TAPS]) {
    if constexpr (SLOT == RESAMPLE_BOX_AXES) {
        return *samples;
    } else {
        auto tap = [&](int i) {
            return sum_taps<SLOT + 1, TAPS>(samples + i * (SLOT == 2 ? 1 : walk.pitch[SLOT]), walk,
                                            weights);
        };
        float sum = tap(0);
        if constexpr (TAPS == 2) // this form keeps a flat image flat
            return fmaf(weights[SLOT][1], tap(1) - sum, sum);
        sum = TAPS == 1 ? sum : sum * weights[SLOT][0];
#pragma unroll
        for (int i = 1; i < TAPS; i++)
            sum = fmaf(weights[SLOT][i], tap(i), sum);
        return sum;
    }
}

// Returns a bit for each output that is at a tie, or is not finite.
template <int LIVE, gimg_interpolation INTERPOLATION>
DEVICE_INLINE unsigned interpolate(const resample_task &task, const Mapping &map,
                                   const Outputs &own, Walk walk, unsigned beyond) {
    constexpr int TAPS = INTERPOLATION == GIMG_KEYS ? 4 : INTERPOLATION + 1,
                  FIRST = RESAMPLE_BOX_AXES - LIVE;
    constexpr int GROUP = TAPS <= 2 ? 4 : LIVE * TAPS <= 8 ? 2 : 1; // outputs whose loads overlap
    const float *box = reinterpret_cast<const float *>(&map + 1);
    const uint32_t doubts[] = {map.slots[0].doubt, map.slots[1].doubt, map.slots[2].doubt};
    unsigned in_doubt = 0;
    int64_t output = own.first;
#pragma unroll 1
    for (int done = 0; done < own.count; done += GROUP, output += GROUP * own.step) {
        float values[GROUP];
        unsigned doubted = 0;
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            float weights[RESAMPLE_BOX_AXES][RESAMPLE_MAX_TAPS];
            int offset = LIVE < RESAMPLE_BOX_AXES ? walk.offset : 0;
            bool at_tie = false;
#pragma unroll
            for (int slot = FIRST; slot < RESAMPLE_BOX_AXES; slot++) {
                offset += int(walk.at[slot] >> 32) * (slot == 2 ? 1 : walk.pitch[slot]);
                resample_float_weights(INTERPOLATION, fraction_of(walk.at[slot]), weights[slot]);
                at_tie |= is_near_whole(walk.at[slot], doubts[slot]);
            }
            values[i] = sum_taps<FIRST, TAPS>(box + offset, walk, weights);
            doubted |= (TAPS == 1 ? at_tie : !(fabsf(values[i]) < INFINITY)) ? 1U << i : 0;
            walk.advance<LIVE>();
        }
        in_doubt |= doubted << done;
        if (beyond) {
#pragma unroll
            for (int i = 0; i < GROUP; i++)
                values[i] = beyond >> done >> i & 1 ? task.setup.tiling.fill : values[i];
        }
        store_values(task, output, own.step, own.count - done, values);
    }
    return in_doubt;
}

template <int LIVE>
DEVICE_INLINE unsigned compute_outputs(const resample_task &task, const Mapping &map,
                                       const Outputs &own, unsigned beyond) {
    Walk walk = {};
    walk.left = own.count;
#pragma unroll
    for (int index = 0; index < RESAMPLE_BOX_AXES; index++) {
        const Slot &slot = map.slots[index];
        walk.at[index] = own.coordinate(slot, 0);
        walk.step[index] = own.spacing * slot.steps[0];
        walk.pitch[index] = slot.pitch;
        if (index < RESAMPLE_BOX_AXES - LIVE) {
            walk.offset += int(walk.at[index] >> 32) * slot.pitch;
            walk.offset_step += int(walk.step[index] >> 32) * slot.pitch;
        }
    }
    switch (task.setup.interpolation) {
    case GIMG_NEAREST:
        return interpolate<LIVE, GIMG_NEAREST>(task, map, own, walk, beyond);
    case GIMG_LINEAR:
        return interpolate<LIVE, GIMG_LINEAR>(task, map, own, walk, beyond);
    case GIMG_SPLINE2:
        return interpolate<LIVE, GIMG_SPLINE2>(task, map, own, walk, beyond);
    case GIMG_SPLINE3:
        return interpolate<LIVE, GIMG_SPLINE3>(task, map, own, walk, beyond);
    case GIMG_SPLINE4:
        return interpolate<LIVE, GIMG_SPLINE4>(task, map, own, walk, beyond);
    case GIMG_SPLINE5:
        return interpolate<LIVE, GIMG_SPLINE5>(task, map, own, walk, beyond);
    default:
        return interpolate<LIVE, GIMG_KEYS>(task, map, own, walk, beyond);
    }
}

__global__ void __launch_bounds__(RESAMPLE_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    resample_tiles(ARGUMENTS Arguments args) {
    const resample_task &task = args.task;
    const resample_tiling &tiling = task.setup.tiling;
    Mapping &map = *shared_memory<Mapping>();
    if (threadIdx.x < WARP)
        map_tile(task, map);
    __syncthreads();
    const Verdict verdict = map.verdict;
    if (verdict <= CROSSES_LIMITS) {
        stage_box(reinterpret_cast<float *>(&map + 1), task, map, args.aligned);
        __syncthreads();
    }
    const Outputs own = find_outputs(tiling, map);
    if (own.count == 0)
        return;
    unsigned beyond = 0, near_limits = 0, doubted = 0, rest = 0;
    if (verdict == CROSSES_LIMITS || verdict == TOO_LARGE)
        check_limits(map, own, beyond, near_limits);
    if (verdict <= CROSSES_LIMITS) {
        doubted = tiling.live == 2   ? compute_outputs<2>(task, map, own, beyond)
                  : tiling.live == 3 ? compute_outputs<3>(task, map, own, beyond)
                                     : compute_outputs<1>(task, map, own, beyond);
        rest = doubted | near_limits;
    } else {
        const float fills[] = {tiling.fill, tiling.fill, tiling.fill, tiling.fill};
#pragma unroll 1
        for (int done = 0; done < own.count && (verdict == ALL_FILL || beyond); done += 4)
            store_values(task, own.first + done * own.step, own.step, own.count - done, fills);
        rest = verdict == ALL_FILL ? 0 : ~0U;
    }
    rest &= ~(task.setup.wraps_beyond ? 0 : beyond) & ((1U << own.count) - 1);
    if (rest)
        do_rest(task, rest, near_limits, doubted);
}

} // namespace

gimg_status resample_in_tiles(const void *any_setup, const gimg_buffers *buffers) {
    Arguments args;
    GIMG_TRY(resample_prepare(any_setup, buffers, &args.task));
    const resample_setup &setup = args.task.setup;
    args.aligned = uintptr_t(args.task.in) % (4 * gimg_item_size(setup.dtype)) == 0;
    for (int axis = 0; axis < setup.ndim - 1; axis++)
        args.aligned &= setup.axes[axis].stride % 4 == 0;
    return launch(resample_tiles,
                  {setup.tiling.tiles, RESAMPLE_THREADS,
                   sizeof(Mapping) + setup.tiling.capacity * sizeof(float)},
                  buffers->stream, args);
}
