// Compiles the loops of quantiles for each size of key.
#include "quantile/cpu/cpu.h"

static void interpolate(double *restrict lows, const double *highs, const double *shares, int count,
                        bool is_mean) {
    for (int i = 0; i < count; i++)
        lows[i] = quantile_between(lows[i], highs[i], shares[i], is_mean);
}

#define Key uint8_t
#define Signed int8_t
#define TYPED(name) name##_8
#include "quantile/cpu/typed_loops.h"

#define Key uint16_t
#define Signed int16_t
#define TYPED(name) name##_16
#include "quantile/cpu/typed_loops.h"

#define Key uint32_t
#define Signed int32_t
#define TYPED(name) name##_32
#include "quantile/cpu/typed_loops.h"

#define Key uint64_t
#define Signed int64_t
#define TYPED(name) name##_64
#include "quantile/cpu/typed_loops.h"

const quantile_loops *GIMG_SIMD(quantile_loops_for)(int item_size) {
    return item_size == 1   ? &loops_8
           : item_size == 2 ? &loops_16
           : item_size == 4 ? &loops_32
                            : &loops_64;
}
