// The comparisons that networks on a GPU are made of. Some are computed by arithmetic, because the
// unit that takes minima and maxima is the bottleneck.
#pragma once

#include "common/gpu/launch.cuh"
#include "common/gpu/ptx.cuh"

// Keys gives the type Word, and its min and max.
template <class Keys>
struct Comparisons {
    using Word = typename Keys::Word;

    // These are kernel arguments, so that the compiler cannot turn multiplying by them into adding.
    uint32_t one = 1, minus_one = ~0U;

    // From Hopper on, a min or max of three values compiles to one instruction.
    DEVICE_INLINE Word min(Word a, Word b) const { return Keys::min(a, b); }
    DEVICE_INLINE Word max(Word a, Word b) const { return Keys::max(a, b); }
    DEVICE_INLINE Word min(Word a, Word b, Word c) const { return min(min(a, b), c); }
    DEVICE_INLINE Word max(Word a, Word b, Word c) const { return max(max(a, b), c); }
    DEVICE_INLINE Word middle(Word a, Word b, Word c, Word lowest, Word highest) const {
        return a ^ b ^ c ^ lowest ^ highest;
    }

    // Whichever of a and b is not `known`: the max if the min is known, and the reverse. It
    // computes a + b - known on the multiplier, which is otherwise idle. Carries between lanes
    // cancel. It has no loop over a word's halves, as nvcc would unroll thousands of copies,
    // slowly.
    DEVICE_INLINE uint32_t multiplied_other(uint32_t a, uint32_t b, uint32_t known) const {
        return multiply_add(known, minus_one, multiply_add(a, one, b));
    }
    DEVICE_INLINE uint64_t multiplied_other(uint64_t a, uint64_t b, uint64_t known) const {
        const uint64_t low = multiplied_other(uint32_t(a), uint32_t(b), uint32_t(known));
        const uint64_t high =
            multiplied_other(uint32_t(a >> 32), uint32_t(b >> 32), uint32_t(known >> 32));
        return low | high << 32;
    }

    // The same. For 64-bit keys, the longer code would pay only in a loop.
    DEVICE_INLINE Word other(Word a, Word b, Word known) const {
        if constexpr (sizeof(Word) == 4)
            return multiplied_other(a, b, known);
        else
            return a ^ b ^ known;
    }
};
