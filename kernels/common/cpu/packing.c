#include "common/cpu/packing.h"
#include "common/cpu/threads.h"

static const double BYTE_NANOSECONDS = 0.1;

gimg_status gimg_pack_on_cpu(const gimg_bit_rows *rows, gimg_packing packing, const void *in,
                             void *out, int threads) {
    const gimg_packing_loop context = {rows, packing, (void *)in, out};
    const double nanoseconds = BYTE_NANOSECONDS * GIMG_WORD_BITS * gimg_dtype_size(packing.dtype);
    return gimg_run_loop(
        &(gimg_loop){GIMG_SIMD_PICK(gimg_pack_words), &context, rows->words, nanoseconds, 0},
        threads);
}

gimg_status gimg_unpack_on_cpu(const gimg_bit_rows *rows, const gimg_word *in, gimg_word flip,
                               void *out, int threads) {
    const gimg_packing_loop context = {rows, {GIMG_BOOL, flip, 0}, out, (gimg_word *)in};
    return gimg_run_loop(&(gimg_loop){GIMG_SIMD_PICK(gimg_unpack_words), &context, rows->words,
                                      BYTE_NANOSECONDS * GIMG_WORD_BITS, 0},
                         threads);
}
