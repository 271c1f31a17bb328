// The forest on the CPU, and the loops over it.
#pragma once

#include "common/cpu/isa.h"
#include "label/label.h"

#define FOREST_INLINE GIMG_INLINE
typedef int64_t run_index;

// NOLINTBEGIN(readability-non-const-parameter): the builtins do write
FOREST_INLINE int count_bits(gimg_word bits) {
    return __builtin_popcount(bits);
}
FOREST_INLINE run_index load_parent(const run_index *parent) {
    return __atomic_load_n(parent, __ATOMIC_RELAXED);
}
FOREST_INLINE void store_parent(run_index *parent, run_index value) {
    __atomic_store_n(parent, value, __ATOMIC_RELAXED);
}
FOREST_INLINE run_index swap_parent(run_index *parent, run_index expected, run_index value) {
    return __sync_val_compare_and_swap(parent, expected, value);
}
FOREST_INLINE gimg_word load_bits(const gimg_word *word) {
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}
FOREST_INLINE gimg_word set_bits(gimg_word *word, gimg_word bits) {
    return __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}
// NOLINTEND(readability-non-const-parameter)

// One thread works through a flood's queues.
FOREST_INLINE void clear_bits(gimg_word *word, gimg_word bits) {
    *word &= ~bits;
}
FOREST_INLINE run_index take_slot(run_index *length) {
    return (*length)++;
}

#include "label/flood.h"

// The context of each loop.
typedef struct {
    forest trees;
    void *labels;
} forest_loop;

#define FOREST_DECLARE_LOOP(name)                                                                  \
    GIMG_SIMD_DECLARE(void, name, (const void *, int64_t, int64_t, void *))
FOREST_DECLARE_LOOP(label_count_starts); // over chunks; the rest are over words
FOREST_DECLARE_LOOP(label_join_words);
FOREST_DECLARE_LOOP(label_paint_words);
FOREST_DECLARE_LOOP(flood_mark_roots);
FOREST_DECLARE_LOOP(flood_words);
