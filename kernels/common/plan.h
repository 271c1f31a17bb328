// Helpers for planners. What they allocate is zeroed, and belongs to the plan.
#pragma once

#include "common/portable.h"

static const double GIMG_LAUNCH_NANOSECONDS = 3000; // that one more kernel adds to a plan

GIMG_EXTERN void *gimg_new_setup(gimg_plan *plan, size_t bytes);
GIMG_EXTERN void *gimg_new_table(gimg_plan *plan, size_t bytes);

// Adds an aligned part to the scratch, and returns its offset.
GIMG_EXTERN size_t gimg_reserve_scratch(gimg_plan *plan, size_t bytes);

// Whether to take an algorithm that is legal for the job. `pays` says whether the planner expects
// it to be the fastest; a test that forces an algorithm overrules that.
static inline bool gimg_takes(const gimg_target *target, const gimg_algorithm *algorithm,
                              bool pays) {
    return target->forced ? target->forced == algorithm : pays;
}
