// Binary morphology. The inputs are an image and, optionally, a mask of its shape. In both, every
// item but zero is true, whatever the dtype. The one output is of bool.
#pragma once

#include "gimg.h"

typedef enum {
    GIMG_BINARY_EROSION,  // whether all taps are true
    GIMG_BINARY_DILATION, // whether any is, with the structure reflected
    GIMG_BINARY_OPENING,  // all the erosions, then all the dilations
    GIMG_BINARY_CLOSING,  // the other way round
    GIMG_HIT_OR_MISS,     // whether the first structure's taps are true, and the second's false
} gimg_binary_composition;

typedef struct {
    gimg_binary_composition composition;
    gimg_dtype dtype, mask_dtype; // real
    bool has_mask;                // if so, a pixel may change only where the mask is true
    bool border;                  // the value beyond the array
    int64_t iterations;           // at least 1
    gimg_shape shape;
    gimg_window windows[2];       // the second is only for hit-or-miss. Their borders are constant
    const uint8_t *structures[2]; // one flag per tap; null for the whole window
} gimg_binary_job;
extern const gimg_operation gimg_binary;
