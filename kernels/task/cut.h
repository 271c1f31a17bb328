// How a task on host arrays is cut into a grid of blocks.
#pragma once

#include "task/block.h"

typedef struct {
    gimg_shape side; // of a block
    int64_t blocks;
    bool surveys;
    double waste;           // what the blocks move, over what one would
    size_t workspace_bytes; // of the block that needs most
    gimg_block sample;      // planned; the whole result if there is one block
} gimg_cut;

// Finds blocks whose workspace is within the limit, or else returns GIMG_OVER_LIMIT. While it costs
// little, it goes on to `steps` blocks and to the size that is fastest. The caller frees the
// sample's plan in any case.
gimg_status gimg_choose_cut(const gimg_task *task, size_t limit, int steps, gimg_cut *cut);
