// Planning blocks, and what their workspaces hold.
#pragma once

#include "task/layout.h"

// These two need an operation with `narrow`. With `surveys`, it reads the block's share of the
// second input, to shrink the first by it.
gimg_status gimg_find_part(const gimg_task *task, const gimg_box *box, bool surveys,
                           gimg_part *part);
gimg_status gimg_plan_block(const gimg_task *task, const gimg_box *box, bool surveys,
                            gimg_block *block);

// Plans a job for the block's part, with its axes as they are.
gimg_status gimg_plan_job(const gimg_task *task, const void *job, gimg_block *block);
// The same, in the order of axes that costs least.
gimg_status gimg_plan_in_best_order(const gimg_task *task, const void *job, gimg_block *block);
// Plans a whole block anew, if it reads a strided input and a copy of that would be faster.
gimg_status gimg_weigh_copying(const gimg_task *task, gimg_block *block);

// The box of the task's array with an index that a part holds.
gimg_box gimg_box_of(const gimg_task *task, const gimg_part *part, int array);
// Whether writing the outputs may destroy an input.
bool gimg_overwrites_input(const gimg_task *task);
