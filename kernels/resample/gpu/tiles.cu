// Resampling in tiles, in float32 with 32.32 fixed-point coordinates.
//
// A thread block stages the box of samples that its tile reads in shared memory, where gathering
// taps costs about the same at every angle. The fast loop ignores the rare cases in which the last
// bits of a coordinate matter: at a tie, at a limit, or beside a sample that is not finite. It only
// marks those outputs as in doubt, and they are settled afterwards with SciPy's own arithmetic.
#include "common/gpu/values.cuh"
#include "resample/gpu/tile_edge_cases.cuh"
#include "resample/gpu/tile_layout.h"
#include "resample/gpu/tile_staging.cuh"

namespace {

struct Arguments {
    resample_work work;
    resample_layout layout; // of an inline matrix; others have theirs in work.layouts
    gimg_divider by_tiles;  // of one matrix
    bool aligned;           // whether every quad of samples can be loaded as one vector
};

// Where a thread's next output goes.
struct Cursor {
    char *at;
    int64_t stride;

    DEVICE_INLINE Cursor(const resample_work &work, const Outputs &own)
        : at(static_cast<char *>(work.out) + own.first * work.setup.out_item_size),
          stride(own.stride * work.setup.out_item_size) {}
};

template <int COUNT>
DEVICE_INLINE void store_values(const resample_work &work, Cursor &cursor,
                                const float (&values)[COUNT]) {
    const resample_tiling &tiling = work.setup.tiling;
    auto store = [&](auto item, auto convert) {
#pragma unroll
        for (int i = 0; i < COUNT; i++, advance_global_pointer(cursor.at, cursor.stride))
            *reinterpret_cast<decltype(item) *>(cursor.at) = convert(values[i]);
    };
    auto to_integer = [&](float value) { return round_to_integer(value, tiling.out_range); };
    if (tiling.out_dtype == GIMG_FLOAT32)
        store(float(), [](float value) { return value; });
    else if (tiling.out_dtype == GIMG_UINT16)
        store(uint16_t(), [](float value) { return round_to_uint16(value); });
    else if (tiling.out_dtype == GIMG_FLOAT16)
        store(uint16_t(), [](float value) { return gimg_half_from_float(value); });
    else if (work.setup.out_item_size == 2)
        store(uint16_t(), to_integer);
    else
        store(uint8_t(), to_integer);
}

// Sets a bit in `beyond` for each output that is surely beyond a limit, and in `in_doubt` for each
// that is not surely within the limits.
DEVICE_INLINE void check_limits(const Mapping &map, const Outputs &own, unsigned &beyond,
                                unsigned &in_doubt) {
#pragma unroll 1
    for (const BoxAxis *axis = map.axes; axis < map.axes + RESAMPLE_BOX_AXES; axis++) {
        if (!axis->crosses_limits)
            continue;
        const int64_t change = own.spacing * axis->slopes[0], doubt = axis->doubt;
        int64_t room_below = own.coordinate(*axis, 0) - axis->low;
        const int64_t range = axis->high - axis->low;
#pragma unroll 4
        for (int i = 0; i < own.count; i++, room_below += change) {
            const int64_t room = gimg_min(room_below, range - room_below);
            beyond |= unsigned(room < -doubt) << i;
            in_doubt |= unsigned(room < doubt) << i;
        }
    }
}

// The coordinates of a thread's next output, and their change from one output to the next.
template <int LIVE>
struct Walk {
    static constexpr int FIRST = RESAMPLE_BOX_AXES - LIVE; // the first live axis

    int cell[RESAMPLE_BOX_AXES];
    uint32_t fraction[RESAMPLE_BOX_AXES];
    int64_t change[RESAMPLE_BOX_AXES];
    int pitch[RESAMPLE_BOX_AXES];
    int offset, offset_stride = 0; // in the box, from the axes that are not live

    DEVICE_INLINE Walk(const Mapping &map, const Outputs &own) : offset(map.box_start) {
#pragma unroll
        for (int index = 0; index < RESAMPLE_BOX_AXES; index++) {
            const BoxAxis &axis = map.axes[index];
            const int64_t at = own.coordinate(axis, 0);
            cell[index] = int(at >> 32);
            fraction[index] = uint32_t(at);
            change[index] = unsigned(own.spacing) * axis.slopes[0];
            pitch[index] = index == 2 ? int(sizeof(float)) : axis.pitch;
            if (index < FIRST) {
                offset += cell[index] * axis.pitch;
                offset_stride += int(change[index] >> 32) * axis.pitch;
            }
        }
    }

    DEVICE_INLINE void advance() {
#pragma unroll
        for (int index = FIRST; index < RESAMPLE_BOX_AXES; index++)
            advance_fixed_point(cell[index], fraction[index], change[index]);
        offset += offset_stride;
    }

    // The weighted sum over the axes from INDEX on, with the first tap at the offset `first`.
    template <int INDEX, int TAPS>
    DEVICE_INLINE float
    sum_taps(int first, const float (&weights)[RESAMPLE_BOX_AXES][SAMPLING_MAX_TAPS]) const {
        if constexpr (INDEX == RESAMPLE_BOX_AXES) {
            return box_at(first);
        } else {
            auto tap = [&](int i) {
                return sum_taps<INDEX + 1, TAPS>(first + i * pitch[INDEX], weights);
            };
            float sum = tap(0);
            if constexpr (TAPS == 2) // in this form, equal samples give exactly their value
                return fmaf(weights[INDEX][1], tap(1) - sum, sum);
            sum = TAPS == 1 ? sum : sum * weights[INDEX][0];
#pragma unroll
            for (int i = 1; i < TAPS; i++)
                sum = fmaf(weights[INDEX][i], tap(i), sum);
            return sum;
        }
    }
};

// Computes and stores the next COUNT outputs. Those with a bit in `beyond` are the fill. Returns a
// bit for each output that is at a tie, or is not finite.
template <gimg_interpolation INTERPOLATION, int COUNT, int LIVE>
DEVICE_INLINE unsigned do_batch(const resample_work &work,
                                const uint32_t (&doubts)[RESAMPLE_BOX_AXES], Walk<LIVE> &walk,
                                Cursor &cursor, unsigned beyond) {
    constexpr int TAPS = INTERPOLATION == GIMG_KEYS ? 4 : INTERPOLATION + 1;
    float values[COUNT], magnitude = 0;
    unsigned doubted = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++, walk.advance()) {
        float weights[RESAMPLE_BOX_AXES][SAMPLING_MAX_TAPS] = {};
        int first = walk.offset;
        bool at_tie = false;
#pragma unroll
        for (int index = walk.FIRST; index < RESAMPLE_BOX_AXES; index++) {
            first += walk.cell[index] * walk.pitch[index];
            sampling_float_weights(INTERPOLATION, float(walk.fraction[index]) * 0x1p-32F,
                                   weights[index]);
            at_tie |= TAPS == 1 && is_near_whole(walk.fraction[index], doubts[index]);
        }
        values[i] = walk.template sum_taps<Walk<LIVE>::FIRST, TAPS>(first, weights);
        doubted |= at_tie ? 1U << i : 0;
        magnitude = i ? magnitude + fabsf(values[i]) : fabsf(values[i]);
    }
    // One test of the summed magnitudes spares the usual batch a test of each output.
    if (beyond || (TAPS > 1 && !(magnitude < INFINITY))) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            doubted |= TAPS > 1 && !(fabsf(values[i]) < INFINITY) ? 1U << i : 0;
            values[i] = beyond >> i & 1 ? work.setup.tiling.fill : values[i];
        }
    }
    store_values(work, cursor, values);
    return doubted;
}

template <gimg_interpolation INTERPOLATION, int LIVE>
DEVICE_INLINE unsigned interpolate(const resample_work &work, const Mapping &map,
                                   const Outputs &own, Walk<LIVE> walk, unsigned beyond) {
    // The loads of a batch of outputs overlap. An output with many taps has enough loads by itself.
    constexpr int BATCH = INTERPOLATION <= GIMG_LINEAR || LIVE == 1 ? 4 : 1;
    const uint32_t doubts[] = {map.axes[0].doubt, map.axes[1].doubt, map.axes[2].doubt};
    Cursor cursor(work, own);
    unsigned doubted = 0;
    int done = 0;
#pragma unroll 1
    for (; done + BATCH <= own.count; done += BATCH)
        doubted |= do_batch<INTERPOLATION, BATCH>(work, doubts, walk, cursor, beyond >> done)
                   << done;
#pragma unroll 1
    for (; BATCH > 1 && done < own.count; done++)
        doubted |= do_batch<INTERPOLATION, 1>(work, doubts, walk, cursor, beyond >> done) << done;
    return doubted;
}

template <int LIVE>
DEVICE_INLINE unsigned compute_outputs(const resample_work &work, const Mapping &map,
                                       const Outputs &own, unsigned beyond) {
    const Walk<LIVE> walk(map, own);
    switch (work.setup.sampled.interpolation) {
    case GIMG_NEAREST:
        return interpolate<GIMG_NEAREST>(work, map, own, walk, beyond);
    case GIMG_LINEAR:
        return interpolate<GIMG_LINEAR>(work, map, own, walk, beyond);
    case GIMG_SPLINE2:
        return interpolate<GIMG_SPLINE2>(work, map, own, walk, beyond);
    case GIMG_SPLINE3:
        return interpolate<GIMG_SPLINE3>(work, map, own, walk, beyond);
    case GIMG_SPLINE4:
        return interpolate<GIMG_SPLINE4>(work, map, own, walk, beyond);
    case GIMG_SPLINE5:
        return interpolate<GIMG_SPLINE5>(work, map, own, walk, beyond);
    default:
        return interpolate<GIMG_KEYS>(work, map, own, walk, beyond);
    }
}

__global__ void __launch_bounds__(2 << RESAMPLE_THREAD_BITS, 2)
    resample_tiles(ARGUMENTS Arguments args) {
    const resample_work &work = args.work;
    const resample_tiling &tiling = work.setup.tiling;
    Mapping &map = *shared_memory<Mapping>();
    int matrix = int(blockIdx.x);
    const int tile = gimg_split32(&matrix, &args.by_tiles);
    if (work.layouts && work.layouts[matrix].box_size == 0)
        return;
    if (threadIdx.x < WARP)
        map_tile(work.setup, work.layouts ? work.layouts[matrix] : args.layout, tile, matrix, map);
    __syncthreads();
    const Verdict verdict = map.verdict;
    if (verdict != ALL_FILL) {
        stage_box(work, map, args.aligned);
        __syncthreads();
    }
    const Outputs own = find_outputs(tiling, map, int(threadIdx.x));
    if (verdict == ALL_FILL) {
        Cursor cursor(work, own);
        int done = 0;
#pragma unroll 1
        for (; done + 4 <= own.count; done += 4)
            store_values(work, cursor, {tiling.fill, tiling.fill, tiling.fill, tiling.fill});
#pragma unroll 1
        for (; done < own.count; done++)
            store_values(work, cursor, {tiling.fill});
        return;
    }
    unsigned beyond = 0, near_limits = 0;
    if (verdict == CROSSES_LIMITS)
        check_limits(map, own, beyond, near_limits);
    const unsigned doubted = tiling.live == 2   ? compute_outputs<2>(work, map, own, beyond)
                             : tiling.live == 3 ? compute_outputs<3>(work, map, own, beyond)
                                                : compute_outputs<1>(work, map, own, beyond);
    const unsigned in_doubt = (doubted | near_limits) & ~beyond & ((1U << own.count) - 1);
    if (__ballot_sync(ALL_LANES, in_doubt != 0))
        settle_all(work, in_doubt, doubted);
}

// A thread lays out one matrix.
__global__ void lay_out_matrices(ARGUMENTS resample_work work) {
    if (item_index() * work.setup.tiling.matrix_outputs < work.setup.outputs)
        resample_lay_out(&work, item_index(), work.layouts + item_index());
}

} // namespace

gimg_status resample_in_tiles(const void *any_setup, const gimg_buffers *buffers) {
    Arguments args;
    args.work = resample_make_work(any_setup, buffers);
    const resample_setup &setup = args.work.setup;
    args.aligned = uintptr_t(args.work.in) % (4 * gimg_item_size(setup.sampled.dtype)) == 0;
    for (int axis = 0; axis < setup.sampled.ndim - 1; axis++)
        args.aligned &= setup.sampled.axes[axis].stride % 4 == 0;
    const int64_t matrices = setup.outputs / setup.tiling.matrix_outputs;
    args.by_tiles = gimg_make_divider(setup.tiling.tiles / matrices);
    args.layout = {};
    if (args.work.layouts)
        GIMG_TRY(launch(lay_out_matrices, item_grid(matrices), buffers->stream, args.work));
    else
        resample_lay_out(&args.work, 0, &args.layout);
    const int box_size = args.work.layouts ? setup.tiling.capacity : args.layout.box_size;
    if (box_size > 0)
        GIMG_TRY(launch(resample_tiles,
                        {setup.tiling.tiles, 1 << setup.tiling.thread_bits,
                         sizeof(Mapping) + box_size * sizeof(float)},
                        buffers->stream, args));
    // The general kernel does the matrices that tiles cannot take. If the layouts are on the GPU,
    // the host cannot tell whether there are any, so it always launches it.
    return args.work.layouts || box_size == 0 ? resample_launch_general(&args.work, buffers)
                                              : GIMG_OK;
}
