// The loops for one type of value. loops.simd.c includes this once for each, with these set: Real,
// TYPED(name), which adds the type to a name, and MULTIPLY_ADD for its vectors.

typedef Real TYPED(vector) __attribute__((vector_size(GIMG_VECTOR_BYTES), aligned(1)));

static void TYPED(load)(void *values, const void *items, gimg_dtype dtype, int64_t count) {
    TYPED(gimg_load_values)(items, dtype, values, count);
}

static void TYPED(fill)(void *values, double value, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((Real *)values)[i] = (Real)value;
}

// `step` is 1 to take the taps in order, or -1 to go back from the first.
GIMG_INLINE void TYPED(sum_group)(TYPED(vector) sums[VECTORS], const Real *values,
                                  const int64_t *offsets, const Real *weights, int taps, int step) {
    for (int i = 0; i < VECTORS; i++)
        sums[i] = weights[0] * ((const TYPED(vector) *)(values + offsets[0]))[i];
    for (int tap = step; tap != taps * step; tap += step) {
        const TYPED(vector) weight = weights[tap] - (TYPED(vector)){0},
                            *read = (const TYPED(vector) *)(values + offsets[tap]);
        for (int i = 0; i < VECTORS; i++)
            sums[i] = MULTIPLY_ADD(weight, read[i], sums[i]);
    }
}

enum { TYPED(BATCH) = sizeof(TYPED(vector)) / sizeof(Real) * VECTORS };

GIMG_INLINE void TYPED(sum_batch)(Real *sums, const Real *values, linear_taps taps, bool adds) {
    TYPED(vector) *out = (TYPED(vector) *)sums;
    for (int first = 0; first < taps.count; first += MOST_IN_A_TOTAL) {
        const int end = (int)gimg_min(first + MOST_IN_A_TOTAL, taps.count);
        TYPED(vector) total[VECTORS] = {0}, part[VECTORS];
        for (int tap = first; tap < end; tap += LINEAR_GROUP) {
            TYPED(sum_group)
            (part, values, taps.offsets + tap, (const Real *)taps.weights + tap,
             (int)gimg_min(LINEAR_GROUP, end - tap), 1);
            for (int i = 0; i < VECTORS; i++)
                total[i] += part[i];
        }
        for (int i = 0; i < VECTORS; i++)
            out[i] = adds || first > 0 ? out[i] + total[i] : total[i];
    }
}

// Each group of taps is followed by its mirror image, which rounds alike. So the two cancel exactly
// where the image is flat.
GIMG_INLINE void TYPED(sum_slope)(Real *sums, const Real *values, linear_taps taps) {
    const Real *const weights = taps.weights;
    const int middle = taps.count / 2;
    TYPED(vector) total[VECTORS], part[VECTORS];
    TYPED(sum_group)(total, values, taps.offsets + middle, weights + middle, 1, 1); // 0, or NaN
    for (int low = 0; low < middle; low += LINEAR_GROUP) {
        const int high = taps.count - 1 - low, count = (int)gimg_min(LINEAR_GROUP, middle - low);
        TYPED(sum_group)(part, values, taps.offsets + low, weights + low, count, 1);
        for (int i = 0; i < VECTORS; i++)
            total[i] += part[i];
        TYPED(sum_group)(part, values, taps.offsets + high, weights + high, count, -1);
        for (int i = 0; i < VECTORS; i++)
            total[i] += part[i];
    }
    for (int i = 0; i < VECTORS; i++)
        ((TYPED(vector) *)sums)[i] = total[i];
}

static void TYPED(sum)(void *sums, const void *values, linear_taps taps, int64_t count, bool adds) {
    for (int64_t at = 0; at < count; at += TYPED(BATCH))
        if (taps.is_slope)
            TYPED(sum_slope)((Real *)sums + at, (const Real *)values + at, taps);
        else
            TYPED(sum_batch)((Real *)sums + at, (const Real *)values + at, taps, adds);
}

static void TYPED(sum_down)(void *sums, const void *values, linear_taps taps, int64_t rows,
                            int64_t pitch) {
    for (int64_t left = 0; left < pitch; left += TYPED(BATCH))
        for (int64_t at = left; at < rows * pitch; at += pitch)
            if (taps.is_slope)
                TYPED(sum_slope)((Real *)sums + at, (const Real *)values + at, taps);
            else
                TYPED(sum_batch)((Real *)sums + at, (const Real *)values + at, taps, false);
}

static void TYPED(join)(void *any_sums, const void *any_earlier, gimg_join join, int64_t count) {
    Real *restrict sums = any_sums;
    const Real *restrict earlier = any_earlier;
    if (join == GIMG_JOIN_MAGNITUDE && earlier) {
        for (int64_t i = 0; i < count; i++)
            sums[i] = TYPED(linear_magnitude)(earlier[i], sums[i]);
    } else if (join == GIMG_JOIN_MAGNITUDE) {
        for (int64_t i = 0; i < count; i++)
            sums[i] = (Real)fabs((double)sums[i]);
    } else if (earlier) {
        for (int64_t i = 0; i < count; i++)
            sums[i] += earlier[i];
    }
}

static void TYPED(divide)(void *sums, double divisor, int64_t count) {
    for (int64_t i = 0; divisor != 1 && i < count; i++)
        ((Real *)sums)[i] /= (Real)divisor;
}

static void TYPED(store)(void *items, void *any_sums, const linear_arithmetic *arithmetic,
                         int64_t count) {
    Real *const sums = any_sums, headroom = (Real)arithmetic->headroom;
    const bool is_bool = arithmetic->out_dtype == GIMG_BOOL;
    TYPED(divide)(sums, arithmetic->divisor, count);
    for (int64_t i = 0; headroom > 1 && i < count; i++)
        sums[i] = TYPED(linear_restore)(sums[i], headroom);
    for (int64_t i = 0; is_bool && i < count; i++)
        sums[i] = sums[i] != 0;
    TYPED(gimg_store_values)(items, arithmetic->out_dtype, sums, count);
}

static const linear_loops TYPED(loops) = {sizeof(Real),  TYPED(load),     TYPED(fill),
                                          TYPED(sum),    TYPED(sum_down), TYPED(join),
                                          TYPED(divide), TYPED(store)};

#undef Real
#undef TYPED
#undef MULTIPLY_ADD
