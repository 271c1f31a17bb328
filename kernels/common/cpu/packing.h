// Packs masks to bits on the CPU, and unpacks them.
#pragma once

#include "common/bits.h"
#include "common/cpu/isa.h"

// From items to words, and from words to bools. A null input is all ones, before any flip.
gimg_status gimg_pack_on_cpu(const gimg_bit_rows *rows, gimg_packing packing, const void *in,
                             void *out, int threads);
gimg_status gimg_unpack_on_cpu(const gimg_bit_rows *rows, const gimg_word *in, gimg_word flip,
                               void *out, int threads);

typedef struct {
    const gimg_bit_rows *rows;
    gimg_packing packing;
    void *items;
    gimg_word *words;
} gimg_packing_loop;

// The work of a gimg_loop over words, whose context is a gimg_packing_loop.
GIMG_SIMD_DECLARE(void, gimg_pack_words, (const void *, int64_t, int64_t, void *));
GIMG_SIMD_DECLARE(void, gimg_unpack_words, (const void *, int64_t, int64_t, void *));
