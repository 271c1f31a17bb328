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
    // cancel.
    DEVICE_INLINE Word multiplied_other(Word a, Word b, Word known) const {
        Word other = 0;
#pragma unroll
        for (int shift = 0; shift < int(8 * sizeof(Word)); shift += 32)
            other |=
                Word(multiply_add(uint32_t(known >> shift), minus_one,
                                  multiply_add(uint32_t(a >> shift), one, uint32_t(b >> shift))))
                << shift;
        return other;
    }

    // The same. For 64-bit keys, the longer code would pay only in a loop.
    DEVICE_INLINE Word other(Word a, Word b, Word known) const {
        return sizeof(Word) == 4 ? multiplied_other(a, b, known) : a ^ b ^ known;
    }
};
