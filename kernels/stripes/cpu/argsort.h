// A stable sort of positions by their keys.
#pragma once

#include "common/portable.h"

enum { ARGSORT_WIDEST_DIGIT = 11, ARGSORT_POSITION_BITS = 64 - 2 * ARGSORT_WIDEST_DIGIT };

typedef struct {
    const uint64_t *keys;
    uint64_t *spare; // as many as there are keys
    int64_t places[2][1 << ARGSORT_WIDEST_DIGIT];
} argsort_memory;

// Equal keys keep their order. It returns early if gimg_checkpoint fails.
void stripes_argsort(uint64_t *positions, int64_t count, argsort_memory *memory);
