// Labels, and hash tables of them, whose size follows the number of labels and not their values.
// A label is handled as the bits of its item.
#pragma once

#include "common/items.h"

typedef unsigned long long measure_word; // the type that CUDA's atomics take

// The C++ here is either CUDA's or the emulator's.
#if defined(__CUDA_ARCH__) || (defined(__cplusplus) && !defined(__CUDACC__))
#define MEASURE_ON_GPU 1
#else
#define MEASURE_ON_GPU 0
#endif

typedef struct {
    const void *items; // if null, every pixel has the label 1
    gimg_dtype dtype;
    int64_t count, row_length;
} measure_labels;

static inline measure_labels measure_describe_labels(const gimg_shape *shape, gimg_dtype dtype) {
    const measure_labels labels = {NULL, dtype, gimg_count(shape),
                                   shape->ndim ? shape->size[shape->ndim - 1] : 1};
    return labels;
}

GIMG_INLINE bool measure_is_positive(uint64_t label, gimg_dtype dtype) {
    if (!gimg_is_integer(dtype))
        return gimg_decode(label, dtype) > 0;
    return gimg_decode_whole(label, dtype) > 0;
}

// Makes -0.0 the same as 0.0.
GIMG_INLINE uint64_t measure_unsign_zero(uint64_t bits, gimg_dtype dtype) {
    return !gimg_is_integer(dtype) && bits == 1ULL << (8 * gimg_item_size(dtype) - 1) ? 0 : bits;
}

// Whether some label equals an item of another dtype, and which.
GIMG_INLINE bool measure_as_label(uint64_t item, gimg_dtype from, gimg_dtype to, uint64_t *label) {
    const uint64_t mask = UINT64_MAX >> (64 - 8 * gimg_item_size(to));
    if (!gimg_is_integer(from) || !gimg_is_integer(to)) {
        const double number = gimg_decode(item, from);
        *label = measure_unsign_zero(gimg_encode(number, to) & mask, to);
        return gimg_decode(*label, to) == number;
    }
    const __int128 number = gimg_decode_whole(item, from);
    *label = gimg_clip(number, to) & mask;
    return number == gimg_decode_whole(*label, to);
}

// A key that finds its slot taken goes in the next free one. No key equals `vacant`.
typedef struct {
    measure_word *keys;
    int64_t capacity;
    measure_word vacant;
} measure_table;

// Multiplying by the golden ratio spreads consecutive labels evenly.
GIMG_INLINE int64_t measure_first_slot(const measure_table *table, uint64_t key) {
    const uint64_t hash = (key ^ key >> 32) * 0x9E3779B97F4A7C15;
    return (int64_t)((__uint128_t)hash * (uint64_t)table->capacity >> 64);
}

GIMG_INLINE int64_t measure_next_slot(const measure_table *table, int64_t slot) {
    return slot + 1 < table->capacity ? slot + 1 : 0;
}

// The key's slot, or -1. Some slot is vacant.
GIMG_INLINE int64_t measure_find(const measure_table *table, uint64_t key) {
    for (int64_t slot = measure_first_slot(table, key);; slot = measure_next_slot(table, slot)) {
        const measure_word found = table->keys[slot];
        if (found == key || found == table->vacant)
            return found == key ? slot : -1;
    }
}

// Threads may do this side by side. False if the first `tries` slots hold other keys.
GIMG_INLINE bool measure_insert(const measure_table *table, uint64_t key, int64_t tries) {
    for (int64_t slot = measure_first_slot(table, key); tries-- > 0;
         slot = measure_next_slot(table, slot)) {
        measure_word *place = table->keys + slot;
#if MEASURE_ON_GPU
        measure_word found = *place; // if it is stale, it is vacant
        found = found == table->vacant ? atomicCAS(place, found, (measure_word)key) : found;
#else
        measure_word found = __atomic_load_n(place, __ATOMIC_RELAXED);
        if (found == table->vacant)
            __atomic_compare_exchange_n(place, &found, key, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
#endif
        if (found == key || found == table->vacant)
            return true;
    }
    return false;
}
