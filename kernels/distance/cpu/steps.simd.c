// Counts the steps to a site along the first axis, by a sweep down a strip of columns and one up.
#include "distance/cpu/loops.h"

enum { ROWS_PER_CHECKPOINT = 1 << 16 };

// A count that means "no site" stays so.
#define DEFINE_SWEEP(Steps)                                                                        \
    static void sweep_##Steps(const uint8_t *in, Steps *steps, int64_t width, int64_t length,      \
                              int64_t pitch) {                                                     \
        const Steps none = (Steps)-1;                                                              \
        for (int64_t x = 0; x < width; x++)                                                        \
            steps[x] = in[x] ? none : 0;                                                           \
        for (int64_t y = 1; y < length; y++) {                                                     \
            if (y % ROWS_PER_CHECKPOINT == 0 && gimg_checkpoint() != GIMG_OK)                      \
                return;                                                                            \
            _Pragma("GCC ivdep") for (int64_t at = y * pitch; at < y * pitch + width; at++) {      \
                const Steps above = steps[at - pitch] + (steps[at - pitch] != none);               \
                steps[at] = in[at] ? above : 0;                                                    \
            }                                                                                      \
        }                                                                                          \
        for (int64_t y = length - 2; y >= 0; y--) {                                                \
            if (y % ROWS_PER_CHECKPOINT == 0 && y > 0 && gimg_checkpoint() != GIMG_OK)             \
                return;                                                                            \
            _Pragma("GCC ivdep") for (int64_t at = y * pitch; at < y * pitch + width; at++) {      \
                const Steps below = steps[at + pitch] + (steps[at + pitch] != none);               \
                steps[at] = below < steps[at] ? below : steps[at];                                 \
            }                                                                                      \
        }                                                                                          \
    }
DEFINE_SWEEP(uint16_t)
DEFINE_SWEEP(uint32_t)
DEFINE_SWEEP(uint64_t)

void GIMG_SIMD(distance_sweep_strips)(const void *any_strips, int64_t begin, int64_t end,
                                      void *memory) {
    (void)memory;
    const distance_strips *strips = any_strips;
    const int64_t length = strips->setup->first.length;
    const int64_t inner = strips->setup->first.by_inner.divisor;
    const int64_t across = gimg_ceil_div(inner, DISTANCE_STRIP);
    for (int64_t strip = begin; strip < end; strip++) {
        const int64_t column = strip % across * DISTANCE_STRIP;
        const int64_t width = gimg_min(DISTANCE_STRIP, inner - column);
        const int64_t start = strip / across * length * inner + column;
        const uint8_t *in = strips->in + start;
        if (strips->setup->step_size == 2)
            sweep_uint16_t(in, (uint16_t *)strips->steps + start, width, length, inner);
        else if (strips->setup->step_size == 4)
            sweep_uint32_t(in, (uint32_t *)strips->steps + start, width, length, inner);
        else
            sweep_uint64_t(in, (uint64_t *)strips->steps + start, width, length, inner);
    }
}
