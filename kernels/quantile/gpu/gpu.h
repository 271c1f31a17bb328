// The GPU's algorithms for quantiles, with the sizes that their planner needs.
#pragma once

#include "quantile/quantile.h"

enum { QUANTILE_THREADS = 256, QUANTILE_WARPS = QUANTILE_THREADS / 32 };

// quantile/sorted ---------------------------------------------------------------------------------

// The longest line that registers hold.
GIMG_INLINE int quantile_longest_sorted(int item_size) {
    return item_size == 8 ? 32 : 64;
}

// quantile/staged ---------------------------------------------------------------------------------

enum { QUANTILE_STAGED_BITS = 8 }; // of a digit

// What a warp, or a whole thread block, shares while it works on a line.
typedef struct __attribute__((aligned(16))) {
    uint32_t counts[1 << QUANTILE_STAGED_BITS];
    uint64_t of_warps[QUANTILE_WARPS];
} quantile_team_memory;

// It is odd, so that a warp can write one key of each line to different banks.
GIMG_INLINE int64_t quantile_staged_pitch(const quantile_setup *setup) {
    return setup->length | 1;
}

// A key takes at least a word. One line has all of the threads, and several have a warp each.
GIMG_INLINE int64_t quantile_staged_bytes(const quantile_setup *setup, int lines) {
    return (lines > 1 ? QUANTILE_WARPS : 1) * (int64_t)sizeof(quantile_team_memory) +
           lines * quantile_staged_pitch(setup) * gimg_max(setup->keying.item_size, 4);
}

// quantile/passes ---------------------------------------------------------------------------------

enum { QUANTILE_MOST_TOGETHER = QUANTILE_THREADS / 2 }; // each has two ranks, and those a thread

// The search for a line's ranks, between two passes. Ranks whose keys agree so far share a *slot*.
// The counts of the slots follow it in the scratch.
typedef struct __attribute__((aligned(16))) {
    unsigned long long nans;
    int slots;
    uint8_t slot_of[QUANTILE_THREADS];
    uint64_t ranks[QUANTILE_THREADS];    // among the keys of their slot
    uint64_t prefixes[QUANTILE_THREADS]; // the known bits of each slot's keys, in rising order
} quantile_search;

// The bits that a pass finds.
#define QUANTILE_DIGIT_BITS(item_size) ((item_size) <= 2 ? 8 : 11)

GIMG_INLINE int64_t quantile_search_bytes(int item_size, int quantiles) {
    return (int64_t)sizeof(quantile_search) +
           ((2 * (int64_t)sizeof(uint64_t) * quantiles) << QUANTILE_DIGIT_BITS(item_size));
}

GIMG_EXTERN gimg_status quantile_sorted_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status quantile_staged_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status quantile_passes_on_gpu(const void *setup, const gimg_buffers *buffers);
