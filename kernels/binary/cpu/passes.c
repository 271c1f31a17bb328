// Runs the passes of binary morphology on the CPU.
#include "binary/cpu/pass.h"
#include "common/cpu/packing.h"
#include "common/cpu/threads.h"

#include <string.h>

static const double WORD_NANOSECONDS = 0.3, ROW_NANOSECONDS = 8; // for each chord

enum { LONG_PITCH = 12 }; // from this many words, it is faster to go along the rows

static gimg_status run_pass(const binary_loop *context, int threads) {
    const gimg_bit_rows *rows = &context->setup->rows;
    const int64_t pitch = rows->pitch.divisor;
    const double chords = context->pass.chord_count + 2;
    gimg_loop loop = {GIMG_SIMD_PICK(binary_filter_rows), context, rows->words,
                      chords * (WORD_NANOSECONDS + ROW_NANOSECONDS / (double)pitch), 0};
    if (pitch < LONG_PITCH && rows->size[0].divisor > 2 * pitch)
        loop = (gimg_loop){GIMG_SIMD_PICK(binary_filter_columns), context, rows->words / pitch,
                           chords * (double)pitch, 0};
    return gimg_run_loop(&loop, threads);
}

gimg_status binary_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const binary_setup *setup = any_setup;
    const gimg_bit_rows *rows = &setup->rows;
    gimg_word *image = buffers->scratch, *spare = image + rows->words;
    gimg_word *mask = setup->has_mask ? spare + rows->words : NULL;
    GIMG_TRY(gimg_pack_on_cpu(rows, (gimg_packing){setup->dtype, 0, setup->border}, buffers->in[0],
                              image, buffers->threads));
    if (setup->has_mask)
        GIMG_TRY(gimg_pack_on_cpu(rows, (gimg_packing){setup->mask_dtype, 0, 0}, buffers->in[1],
                                  mask, buffers->threads));
    for (const binary_pass *pass = setup->passes; pass < setup->passes + setup->pass_count;
         pass++) {
        for (int64_t left = pass->repeats; left > 0; left--) {
            const binary_loop context = {setup, *pass, image, mask, spare};
            GIMG_TRY(run_pass(&context, buffers->threads));
            if (left > 1 && memcmp(image, spare, rows->words * sizeof *image) == 0)
                break; // nor would the rest change anything
            spare = image;
            image = context.out;
        }
    }
    return gimg_unpack_on_cpu(rows, image, 0, buffers->out[0], buffers->threads);
}
