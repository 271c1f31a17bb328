// Sorts a few keys in registers, by Batcher's odd-even merge sort.
#pragma once

#include "common/gpu/comparisons.cuh"

// Orders the pairs of keys that lie STRIDE apart, from FIRST on. A loop compiles half as fast.
template <int FIRST, int STRIDE, int COUNT, class Compare, class Word>
DEVICE_INLINE void order_pairs(const Compare &compare, Word *keys) {
    if constexpr (FIRST + STRIDE < COUNT) {
        const Word a = keys[FIRST], b = keys[FIRST + STRIDE];
        keys[FIRST] = compare.min(a, b);
        // Mixing the two ways to a maximum keeps both the comparison unit and the multiplier busy.
        if constexpr (FIRST / STRIDE % 3 != 0)
            keys[FIRST + STRIDE] = compare.other(a, b, keys[FIRST]);
        else
            keys[FIRST + STRIDE] = compare.max(a, b);
        order_pairs<FIRST + 2 * STRIDE, STRIDE, COUNT>(compare, keys);
    }
}

// Batcher's merge of the two sorted halves of every STRIDE-th key in a range of SPAN. Only the
// first COUNT of the range exist. The others would sort last and never move, so they need no
// comparisons.
template <int SPAN, int STRIDE, int COUNT, class Compare, class Word>
DEVICE_INLINE void merge(const Compare &compare, Word *keys) {
    if constexpr (2 * STRIDE < SPAN && COUNT > STRIDE) {
        merge<SPAN, 2 * STRIDE, COUNT>(compare, keys);
        merge<SPAN, 2 * STRIDE, COUNT - STRIDE>(compare, keys + STRIDE);
    }
    order_pairs<(2 * STRIDE < SPAN ? STRIDE : 0), STRIDE, COUNT>(compare, keys);
}

// The greatest power of two below a count of at least 2.
constexpr __host__ __device__ int first_half(int count) {
    int half = 1;
    while (2 * half < count)
        half *= 2;
    return half;
}

template <int COUNT, class Compare, class Word>
DEVICE_INLINE void sort(const Compare &compare, Word *keys) {
    if constexpr (COUNT > 1) {
        constexpr int HALF = first_half(COUNT);
        sort<HALF>(compare, keys);
        sort<COUNT - HALF>(compare, keys + HALF);
        merge<2 * HALF, 1, COUNT>(compare, keys);
    }
}

// Returns keys[index] by a tree of selections, as registers cannot be indexed.
template <int COUNT, class Word>
DEVICE_INLINE Word pick(const Word *keys, int index) {
    if constexpr (COUNT == 1) {
        return keys[0];
    } else {
        constexpr int HALF = first_half(COUNT);
        Word low = pick<HALF>(keys, index), high = pick<COUNT - HALF>(keys + HALF, index);
        return index & HALF ? high : low;
    }
}
