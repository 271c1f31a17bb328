// Connected components, and floods. In an input, every item but zero is true, whatever its dtype.
// Neither operation can be narrowed. A GPU takes arrays that can hold fewer than 2^32 runs, and
// answers larger ones with GIMG_NO_DEVICE_MEMORY.
#pragma once

#include "gimg.h"

// Numbers the components from 1, in the C order of their first pixels. One input, which is not
// empty. The outputs are the labels, and the bytes of their int64 count as two int32, since not
// every array library has int64.
typedef struct {
    gimg_dtype dtype;     // real
    gimg_dtype out_dtype; // an integer of 32 or 64 bits that holds any count
    gimg_shape shape;
    gimg_window window;
    const uint8_t *structure; // one flag per tap, symmetric about the output; null for all
} gimg_label_job;
extern const gimg_operation gimg_label;

typedef enum {
    GIMG_FLOOD_TRUE,  // dilates until nothing changes
    GIMG_FLOOD_FALSE, // erodes until nothing changes
    GIMG_FILL_HOLES,  // sets the false pixels that no flood from the border reaches
} gimg_flood_kind;

// The inputs and the output are those of jobs/binary.h. The structure counts as holding its centre.
typedef struct {
    gimg_flood_kind kind;
    gimg_dtype dtype, mask_dtype;
    bool has_mask, border; // not for filling holes
    gimg_shape shape;
    gimg_window window;
    const uint8_t *structure;
} gimg_flood_job;
extern const gimg_operation gimg_flood;
