// The vector loops of distance/cpu. Each is the work of a gimg_loop.
#pragma once

#include "common/cpu/isa.h"
#include "distance/distance.h"

enum { DISTANCE_STRIP = 1024 }; // columns whose steps are counted together

// An item is a strip of adjacent columns.
typedef struct {
    const distance_setup *setup;
    const uint8_t *in;
    void *steps;
} distance_strips;

// An item is a bundle of lines, which a thread copies to its memory. That holds the values of each
// line, then the results, then the choices.
typedef struct {
    distance_pass pass;
    int64_t lines, pitch;
} distance_bundles;

GIMG_SIMD_DECLARE(void, distance_sweep_strips,
                  (const void *strips, int64_t begin, int64_t end, void *memory));
GIMG_SIMD_DECLARE(void, distance_solve_bundles,
                  (const void *bundles, int64_t begin, int64_t end, void *memory));
