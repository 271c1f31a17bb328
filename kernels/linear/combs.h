// linear/combs, which serves both small dense windows and short lines.
#pragma once

#include "common/gpu/combs.h"
#include "linear/linear.h"

typedef struct {
    linear_arithmetic arithmetic;
    gimg_combs combs;
    // Taps are summed in *parts* to keep digits, and those are then added. With the same parts as
    // another algorithm, combs give the same bits. This has each part's end at its first tap.
    uint8_t part_ends[GIMG_MOST_COMB_TAPS];
    union {
        float floats[GIMG_MOST_COMB_TAPS];
        double doubles[GIMG_MOST_COMB_TAPS];
    } weights;
} linear_combs;

// Returns null if the host has no memory. The caller fills in the taps.
GIMG_EXTERN linear_combs *linear_take_combs(const linear_arithmetic *arithmetic,
                                            const gimg_combs *combs, gimg_plan *plan);
GIMG_EXTERN gimg_status linear_on_combs(const void *setup, const gimg_buffers *buffers);
