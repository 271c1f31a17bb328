// What the CPU's ramp filter shares with its vector loop.
#pragma once

#include "common/cpu/isa.h"
#include "projector/ramp.h"

// Sets sums[o] to the sum over i of jumps[i] * responses[o + i].
GIMG_SIMD_DECLARE(void, ramp_sum_group,
                  (const double *jumps, int64_t count, const double *responses, double *sums));
