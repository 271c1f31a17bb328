// The forest on a GPU. Runs are numbered densely, so that for most images it stays in the L2 cache.
#pragma once

#include "common/gpu/packing.cuh"
#include "label/label.h"

#define FOREST_INLINE static DEVICE_INLINE
using run_index = uint32_t;

FOREST_INLINE int count_bits(gimg_word bits) {
    return __popc(bits);
}
// This may come from the L1 cache, and so be stale. The atomic that follows finds that out.
FOREST_INLINE run_index load_parent(const run_index *parent) {
    return *parent;
}
FOREST_INLINE gimg_word load_bits(const volatile gimg_word *word) {
    return *word;
}
FOREST_INLINE void store_parent(run_index *parent, run_index value) {
    *parent = value;
}
FOREST_INLINE run_index swap_parent(run_index *parent, run_index expected, run_index value) {
    return atomicCAS(parent, expected, value);
}
FOREST_INLINE gimg_word set_bits(gimg_word *word, gimg_word bits) {
    return atomicOr(word, bits);
}
FOREST_INLINE void clear_bits(gimg_word *word, gimg_word bits) {
    atomicAnd(word, ~bits);
}
FOREST_INLINE run_index take_slot(run_index *length) {
    return atomicAdd(length, 1U);
}

#include "label/flood.h"

// Only the GPU knows how many runs there are. So a kernel over them takes no more threads than fill
// the GPU, and each strides on by that many.
GIMG_INLINE int64_t grid_stride(const forest &trees) {
    constexpr int THREADS_IN_A_MULTIPROCESSOR = 2048;
    return int64_t(trees.multiprocessors) * THREADS_IN_A_MULTIPROCESSOR;
}

inline Grid striding_grid(const forest &trees, int64_t most_items) {
    return item_grid(gimg_min(most_items, grid_stride(trees)));
}

inline gimg_status pack_region(const forest &trees, const gimg_buffers &buffers) {
    const label_setup &setup = trees.setup;
    return pack_on_gpu(setup.rows, setup.region, label_region_of(&setup, &buffers), trees.bits,
                       buffers.stream);
}

// Packs the region, and makes each run's parent its root. The bits of `roots` tell which those are,
// or else are cleared.
gimg_status grow_trees(const forest &trees, bool flags_roots, const gimg_buffers &buffers);
// Completes the tally of the roots, and their count.
gimg_status count_roots(const forest &trees, const gimg_buffers &buffers);
