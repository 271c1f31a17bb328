// A *chain* is a plan whose *steps* are the plans of other operations, run one after another.
//
// A planner adds temporaries and steps, then ends the chain. The chain's scratch holds the
// temporaries, followed by one area that each step in turn uses as its own scratch. The steps'
// tables are joined into one.
#pragma once

#include "common/plan.h"

// An array that a step reads or writes. A zeroed link is an absent array.
typedef struct {
    enum { GIMG_NO_ARRAY, GIMG_INPUT, GIMG_OUTPUT, GIMG_TEMPORARY } kind;
    size_t at;         // which input or output of the chain, or an offset in its scratch
    ptrdiff_t skipped; // the bytes before the part that the step sees
} gimg_link;

typedef struct {
    gimg_link in[GIMG_MAX_INPUTS], out[GIMG_MAX_OUTPUTS];
} gimg_links;

gimg_link gimg_add_temporary(gimg_plan *chain, int64_t items, gimg_dtype dtype);
gimg_status gimg_add_step(gimg_plan *chain, const gimg_target *target,
                          const gimg_operation *operation, const void *job, gimg_links links);
// The chain reports the algorithm of step number `main_step` as its own.
gimg_status gimg_end_chain(gimg_plan *chain, const gimg_target *target, int main_step);
