// Blocks that are less than the whole result.
#pragma once

#include "task/layout.h"

// With `surveys`, the operation reads the block's share of the operand, to shrink the input by it.
gimg_status gimg_find_part(const gimg_task *task, const gimg_box *box, bool surveys,
                           gimg_part *part);
gimg_status gimg_plan_block(const gimg_task *task, const gimg_box *box, bool surveys,
                            gimg_block *block);

static inline const gimg_box *gimg_box_of(const gimg_part *part, gimg_role role) {
    return role == GIMG_IN ? &part->in : role == GIMG_OUT ? &part->out : &part->operand;
}
