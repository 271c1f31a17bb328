// Helpers for planners. What they allocate is zeroed, and belongs to the plan.
#pragma once

#include "common/portable.h"

GIMG_EXTERN void *gimg_new_setup(gimg_plan *plan, size_t bytes);
GIMG_EXTERN void *gimg_new_table(gimg_plan *plan, size_t bytes);
