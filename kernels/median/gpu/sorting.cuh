// Finds the wanted key of a window that is sorted in registers.
#pragma once

#include "common/gpu/keys.cuh"
#include "common/gpu/sorting.cuh"
#include "median/median.h"

// The position of the wanted key, for a policy that omits or propagates NaN. `is_nan` must also be
// true for the keys that pad the array to COUNT.
template <int COUNT, class Word, class IsNan>
DEVICE_INLINE int wanted_position(const median_rule &rule, const Word (&keys)[COUNT],
                                  IsNan is_nan) {
    int counted = COUNT;
#pragma unroll
    for (Word key : keys)
        counted -= is_nan(key);
    return median_wanted(&rule, counted);
}
