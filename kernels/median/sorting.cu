// Footprints of a few taps, in any number of axes and at any rank: a thread sorts its window in
// registers.
#include "common/launch.cuh"
#include "median/median.h"

#include <type_traits>

namespace {

struct Arguments {
    median_rule rule;
    gimg_stencil stencil;
    gimg_run taps[MEDIAN_FEW_TAPS];
    int64_t displacements[MEDIAN_FEW_TAPS];
    const void *in;
    void *out;
};

// Batcher's merge of the two sorted halves of every STEP-th key in a range of COUNT.
template <int COUNT, int STEP, class Word>
DEVICE_INLINE void merge(Word *keys) {
    if constexpr (2 * STEP < COUNT) {
        merge<COUNT, 2 * STEP>(keys);
        merge<COUNT, 2 * STEP>(keys + STEP);
    }
#pragma unroll
    for (int i = 2 * STEP < COUNT ? STEP : 0; i + STEP < COUNT; i += 2 * STEP) {
        Word low = min(keys[i], keys[i + STEP]);
        keys[i + STEP] = max(keys[i], keys[i + STEP]);
        keys[i] = low;
    }
}

template <int COUNT, class Word>
DEVICE_INLINE void sort(Word *keys) {
    if constexpr (COUNT > 1) {
        sort<COUNT / 2>(keys);
        sort<COUNT / 2>(keys + COUNT / 2);
        merge<COUNT, 1>(keys);
    }
}

// Registers cannot be indexed.
template <int COUNT, class Word>
DEVICE_INLINE Word pick(const Word *keys, int index) {
    if constexpr (COUNT == 1)
        return keys[0];
    else {
        Word low = pick<COUNT / 2>(keys, index), high = pick<COUNT / 2>(keys + COUNT / 2, index);
        return index & COUNT / 2 ? high : low;
    }
}

__device__ __attribute__((noinline)) int64_t fold_tap(const Arguments &args, int64_t pixel,
                                                      int tap) {
    const gimg_position position = gimg_locate(&args.stencil, pixel);
    const int64_t row = gimg_source_row(&args.stencil, &position, &args.taps[tap]);
    return gimg_source_pixel(&args.stencil, row,
                             position.at[GIMG_X] + args.taps[tap].offset[GIMG_X]);
}

template <int COUNT, int SIZE>
__global__ void __launch_bounds__(ITEM_THREADS) sort_windows(ARGUMENTS Arguments args) {
    using Word = std::conditional_t<SIZE == 8, uint64_t, uint32_t>;
    constexpr int SHIFT = 64 - 8 * sizeof(Word);
    const median_rule &rule = args.rule;
    const gimg_stencil &stencil = args.stencil;
    const int64_t pixel = item_index();
    bool inside = true;
    for (int64_t axis = GIMG_X, rest = pixel; axis >= stencil.first_axis; axis--) {
        int64_t first = gimg_split(&rest, &stencil.by_size[axis]) - stencil.before[axis];
        inside &= first >= 0 && first + stencil.extent[axis] <= stencil.size[axis];
    }
    const bool exists = pixel < stencil.pixels;

    Word keys[COUNT] = {};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (i < rule.taps && inside && exists)
            keys[i] = Word(gimg_load_bits(args.in, pixel + args.displacements[i], SIZE));
    // For a pixel near a border, each lane of the warp folds one tap.
    const int lane = int(threadIdx.x) % WARP;
    for (unsigned near = __ballot_sync(ALL_LANES, !inside && exists); near; near &= near - 1) {
        const int owner = __ffs(int(near)) - 1;
        Word bits = 0;
        if (lane < rule.taps)
            bits = Word(
                median_bits_at(&rule, args.in, fold_tap(args, pixel - lane + owner, lane), SIZE));
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            Word handed = __shfl_sync(ALL_LANES, bits, i);
            keys[i] = lane == owner ? handed : keys[i];
        }
    }
    if (!exists)
        return;

#pragma unroll
    for (int i = 0; i < COUNT; i++)
        keys[i] =
            i < rule.taps ? Word(gimg_to_key(keys[i], SIZE, &rule.keying) >> SHIFT) : ~Word(0);
    int wanted = rule.position;
    if (SIZE > 1 && rule.omit_nan) {
        int counted = 0;
#pragma unroll
        for (Word key : keys)
            counted += key <= Word(rule.highest_counted >> SHIFT);
        wanted = median_position(&rule.rank, counted);
    }
    sort<COUNT>(keys);
    median_finish(&rule, args.in, args.out, pixel, uint64_t(pick<COUNT>(keys, wanted)) << SHIFT,
                  SIZE);
}

template <int COUNT>
auto kernel_for(int size) {
    return size == 1   ? sort_windows<COUNT, 1>
           : size == 2 ? sort_windows<COUNT, 2>
           : size == 4 ? sort_windows<COUNT, 4>
                       : sort_windows<COUNT, 8>;
}

} // namespace

gimg_status median_by_sorting(const void *any_setup, const gimg_buffers *buffers) {
    const median_setup &setup = *static_cast<const median_setup *>(any_setup);
    Arguments args = {setup.rule, setup.stencil, {}, {}, buffers->in, buffers->out};
    for (int run = 0, tap = 0; run < setup.run_count; run++) {
        for (int i = 0; i < setup.few_runs[run].length; i++, tap++) {
            args.taps[tap] = setup.few_runs[run];
            args.taps[tap].offset[GIMG_X] += i;
            for (int axis = 0; axis < GIMG_MAX_AXES; axis++)
                args.displacements[tap] = args.displacements[tap] * setup.stencil.size[axis] +
                                          args.taps[tap].offset[axis];
        }
    }
    const int taps = setup.rule.taps, size = setup.rule.item_size;
    static_assert(MEDIAN_FEW_TAPS == WARP);
    return launch(taps <= 8    ? kernel_for<8>(size)
                  : taps <= 16 ? kernel_for<16>(size)
                               : kernel_for<32>(size),
                  item_grid(setup.stencil.pixels), buffers->stream, args);
}
