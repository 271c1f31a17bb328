// One pass of binary morphology on the CPU.
#pragma once

#include "binary/binary.h"
#include "common/cpu/isa.h"

typedef struct {
    const binary_setup *setup;
    binary_pass pass;
    const gimg_word *in, *mask;
    gimg_word *out;
} binary_loop;

// The work of a gimg_loop whose context is a binary_loop: over words, and over rows.
GIMG_SIMD_DECLARE(void, binary_filter_rows, (const void *, int64_t, int64_t, void *));
GIMG_SIMD_DECLARE(void, binary_filter_columns, (const void *, int64_t, int64_t, void *));
