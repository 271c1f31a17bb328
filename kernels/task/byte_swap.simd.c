// From AVX2 on, each of these loops is one shuffle for a vector.
#include "task/byte_swap.h"

#include <string.h>

#define SWAP_EACH(bits)                                                                            \
    for (int64_t i = 0; i < count; i++) {                                                          \
        uint##bits##_t number;                                                                     \
        memcpy(&number, from + i * sizeof number, sizeof number);                                  \
        number = __builtin_bswap##bits(number);                                                    \
        memcpy(to + i * sizeof number, &number, sizeof number);                                    \
    }

void GIMG_SIMD(gimg_swap_bytes)(char *restrict to, const char *restrict from, int64_t count,
                                int size) {
    if (size == 2) {
        SWAP_EACH(16)
    } else if (size == 4) {
        SWAP_EACH(32)
    } else {
        SWAP_EACH(64)
    }
}
