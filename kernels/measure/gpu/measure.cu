// measure/runs: a thread keeps its own tally of one slot, and merges that into a copy of the
// tallies, with atomics, when it comes to another slot.
#include "measure/gpu/runs.cuh"
#include "measure/steps.h"

namespace {

constexpr int FEW_AXES = 3; // tallies of more need many more registers

struct Pass {
    measure_state state;
    Walk walk;
};

DEVICE_INLINE void merge_atomically(measure_rule rule, measure_word *word, measure_word other) {
    if (rule == MEASURE_ADD)
        atomicAdd(word, other);
    else if (rule == MEASURE_ADD_DOUBLES)
        atomicAdd(reinterpret_cast<double *>(word), gimg_double_from_bits(other));
    else
        atomicMax(word, other);
}

template <measure_kind KIND, int AXES>
struct Tally {
    static constexpr int WIDTH = MEASURE_WIDTH(KIND, AXES);
    static constexpr bool IS_GUIDED = KIND == MEASURE_DEVIATIONS || KIND == MEASURE_POSITIONS ||
                                      KIND == MEASURE_DIGITS || KIND == MEASURE_NEXT_KEY;
    const measure_state &state;
    measure_word *const copy;
    int64_t slot = -1;
    measure_word words[WIDTH] = {}, guide[2] = {};

    // A word that this job does not use is zero, and so is never written.
    DEVICE_INLINE void hand_over() {
#pragma unroll
        for (int word = 0; word < WIDTH; word++) {
            if (words[word])
                merge_atomically(measure_rule_of(KIND, word),
                                 copy + slot * state.setup.pitch + word, words[word]);
            words[word] = 0;
        }
    }

    DEVICE_INLINE void move_to(int64_t next) {
        if (slot >= 0)
            hand_over();
        slot = next;
#pragma unroll
        for (int word = 0; IS_GUIDED && word < 2; word++)
            guide[word] = state.guides[slot * GUIDE_WORDS + word];
    }

    // The commonest dtypes get loops of their own.
    DEVICE_INLINE void add(int64_t start, int length) {
        const gimg_dtype dtype = state.setup.job.dtype;
        if constexpr (KIND == MEASURE_BINS)
            measure_add_bins({KIND, dtype, AXES, &state, guide, start, length},
                             copy + slot * state.setup.pitch);
        else if (dtype == GIMG_FLOAT32 && KIND != MEASURE_WHOLE_SUMS)
            measure_add_run({KIND, GIMG_FLOAT32, AXES, &state, guide, start, length}, words);
        else if (dtype == GIMG_UINT16)
            measure_add_run({KIND, GIMG_UINT16, AXES, &state, guide, start, length}, words);
        else
            measure_add_run({KIND, dtype, AXES, &state, guide, start, length}, words);
    }

    // Within a large label, all lanes end on one slot, and one hands over for all.
    DEVICE_INLINE void finish() {
        if (__all_sync(ALL_LANES, slot == __shfl_sync(ALL_LANES, slot, 0)) && slot >= 0) {
#pragma unroll 1
            for (int apart = WARP / 2; apart > 0; apart /= 2)
#pragma unroll
                for (int word = 0; word < WIDTH; word++)
                    measure_merge(measure_rule_of(KIND, word), &words[word],
                                  __shfl_xor_sync(ALL_LANES, words[word], apart));
            slot = threadIdx.x % WARP == 0 ? slot : -1;
        }
        if (slot >= 0)
            hand_over();
    }
};

template <measure_kind KIND, int AXES>
__global__ void __launch_bounds__(ITEM_THREADS) tally_runs(ARGUMENTS Pass pass) {
    const measure_state &state = pass.state;
    const unsigned copy = unsigned(item_index() / WARP) % unsigned(state.setup.copies);
    Tally<KIND, AXES> tally = {state, state.tallies + copy * state.setup.copy_pitch};
    uint64_t last_label = 0;
    int64_t slot = measure_slot_of(&state, last_label);
    for_each_run(state.labels, pass.walk, slot >= 0,
                 [&](uint64_t label, int64_t start, int length) {
                     if (label != last_label)
                         slot = measure_slot_of(&state, last_label = label);
                     if (slot < 0)
                         return;
                     if (slot != tally.slot)
                         tally.move_to(slot);
                     tally.add(start, length);
                 });
    tally.finish();
}

template <measure_kind KIND>
auto kernel_for(int axes) {
    constexpr bool HAS_AXES = KIND == MEASURE_MOMENTS || KIND == MEASURE_REGIONS;
    constexpr int MOST_AXES = HAS_AXES ? GIMG_MAX_AXES : FEW_AXES;
    return axes <= FEW_AXES ? tally_runs<KIND, FEW_AXES> : tally_runs<KIND, MOST_AXES>;
}

gimg_status launch_pass(const measure_state *state, const gimg_buffers *buffers) {
#define NAME_KERNEL(kind) kernel_for<kind>(state->setup.axes),
    void (*const kernels[])(Pass) = {MEASURE_KINDS(NAME_KERNEL)};
    const Pass pass = {*state, plan_walk(state->labels, buffers->multiprocessors)};
    return launch(kernels[state->kind], item_grid(pass.walk.threads), buffers->stream, pass);
}

struct Step {
    measure_state state;
    measure_step step;
    int64_t items;
};

__global__ void do_step(ARGUMENTS Step step) {
    if (item_index() < step.items)
        measure_do_step(&step.state, step.step, item_index());
}

gimg_status launch_step(const measure_state *state, measure_step step, int64_t items,
                        const gimg_buffers *buffers) {
    return launch(do_step, item_grid(items), buffers->stream, Step{*state, step, items});
}

} // namespace

gimg_status measure_on_gpu(const void *setup, const gimg_buffers *buffers) {
    return measure_in_passes(static_cast<const measure_setup *>(setup), buffers,
                             {launch_step, launch_pass});
}
