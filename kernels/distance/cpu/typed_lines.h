// A pass over a bundle of lines. lines.simd.c includes this once for each type of value, and `kind`
// is always a constant.

GIMG_INLINE void TYPED(load_line)(distance_kind kind, const distance_pass *pass, int64_t start,
                                  int64_t stride, Value *restrict values) {
    const int length = (int)pass->axis.length, size = pass->step_size;
    const double spacing = pass->step_spacing;
    const void *in = pass->in;
    if (size == 0) {
        for (int x = 0; x < length; x++)
            values[x] = ((const Value *)in)[start + x * stride];
    } else if (size == 2) {
        for (int x = 0; x < length; x++) {
            const int steps = ((const uint16_t *)in)[start + x * stride];
            values[x] = steps == UINT16_MAX ? FAR : COST(steps, spacing);
        }
    } else {
        for (int x = 0; x < length; x++) {
            const uint64_t steps = gimg_load_bits(in, start + x * stride, size);
            values[x] = steps == distance_no_steps(size) ? FAR : COST(steps, spacing);
        }
    }
}

GIMG_INLINE void TYPED(store_line)(distance_kind kind, const distance_pass *pass, int64_t start,
                                   int64_t stride, const Value *restrict results) {
    const int length = (int)pass->axis.length;
    void *out = pass->out;
    if (!pass->is_last)
        for (int x = 0; x < length; x++)
            ((Value *)out)[start + x * stride] = results[x] < FAR ? results[x] : FAR;
    else if (kind >= DISTANCE_TAXICAB)
        for (int x = 0; x < length; x++)
            ((int32_t *)out)[start + x * stride] = results[x] < FAR ? (int32_t)results[x] : -1;
    else
        for (int x = 0; x < length; x++)
            ((double *)out)[start + x * stride] = ROOT(results[x]);
}

// The choice of pixel x, which lies from `low` to `high`.
GIMG_INLINE int TYPED(choose)(distance_kind kind, const Value *values, double spacing, int x,
                              int low, int high) {
    // No pixel is chosen that costs more to reach than the value here.
    const double here = (double)values[x];
    const double reach = kind >= DISTANCE_TAXICAB ? here : sqrt(here) / spacing + 1;
    if (reach < high - low && x + reach >= low && x - reach <= high) {
        low = (int)gimg_max(low, x - (int64_t)reach - 1);
        high = (int)gimg_min(high, x + (int64_t)reach + 1);
    }
    if (high - low > LONG_SEARCH && gimg_checkpoint() != GIMG_OK)
        return low;
    Key least = KEY(JOIN(values[low], COST(x - low, spacing)));
    for (int i = low; i <= high; i++) {
        const Key key = KEY(JOIN(values[i], COST(x - i, spacing)));
        least = key < least ? key : least;
    }
    uint32_t choice = high;
    for (int i = low; i <= high; i++) {
        const uint32_t misses = KEY(JOIN(values[i], COST(x - i, spacing))) != least;
        choice = (i | -misses) < choice ? i | -misses : choice;
    }
    return (int)choice;
}

// Tries each pixel from `low` to `high` for all the pixels of a leaf.
GIMG_INLINE void TYPED(solve_leaf)(distance_kind kind, const Value *values, double spacing,
                                   int first, int low, int high, Value *restrict results,
                                   int32_t *restrict choices, bool keeps_choices) {
    Value best[LEAF];
    int32_t chosen[LEAF];
    for (int x = 0; x < LEAF; x++) {
        best[x] = JOIN(values[low], COST(first - low + x, spacing));
        chosen[x] = low;
    }
    for (int i = low + 1; i <= high; i++) {
        const Value value = values[i];
        if (value >= FAR)
            continue;
#pragma GCC unroll 4 // so that it is vectorised first, and only then unrolled
        for (int x = 0; x < LEAF; x++) {
            const Value tried = JOIN(value, COST(first - i + x, spacing));
            chosen[x] = keeps_choices && tried < best[x] ? i : chosen[x];
            best[x] = tried < best[x] ? tried : best[x];
        }
    }
    memcpy(results + first, best, sizeof best);
    if (keeps_choices)
        memcpy(choices + first, chosen, (LEAF - 1) * sizeof *chosen);
}

GIMG_INLINE void TYPED(solve_line)(distance_kind kind, const distance_pass *pass,
                                   const Value *values, Value *results, int32_t *choices) {
    const int last = (int)pass->axis.length - 1;
    const double spacing = pass->axis.spacing;
    for (int64_t gap = 1 << (31 - __builtin_clz(last + 1)); gap >= LEAF; gap /= 2)
        for (int64_t x = gap - 1; x <= last; x += 2 * gap)
            choices[x] =
                TYPED(choose)(kind, values, spacing, (int)x, x >= gap ? choices[x - gap] : 0,
                              x + gap <= last ? choices[x + gap] : last);
    for (int first = 0; first <= last; first += LEAF) {
        const int low = first > 0 ? choices[first - 1] : 0;
        const int high = first + LEAF - 1 <= last ? choices[first + LEAF - 1] : last;
        if (pass->choices)
            TYPED(solve_leaf)(kind, values, spacing, first, low, high, results, choices, true);
        else
            TYPED(solve_leaf)(kind, values, spacing, first, low, high, results, choices, false);
    }
}

// All lines are loaded before any is solved, while the cache holds the rows that they share. Only
// a constant stride of 1 lets the loads and stores be vectorised.
GIMG_INLINE void TYPED(solve_bundle)(distance_kind kind, const distance_bundles *bundles,
                                     int64_t bundle, void *memory) {
    const distance_pass own = bundles->pass, *pass = &own; // a copy, which no store can change
    const int64_t first = bundle * bundles->lines, pitch = bundles->pitch;
    const int64_t lines = gimg_min(bundles->lines, pass->axis.lines - first);
    const int64_t stride = distance_stride(pass);
    Value *values = memory, *results = values + lines * pitch;
    int32_t *choices = (int32_t *)(results + lines * pitch);
    for (int64_t line = 0; line < lines; line++) {
        const int64_t start = distance_line_start(pass, first + line);
        if (stride == 1)
            TYPED(load_line)(kind, pass, start, 1, values + line * pitch);
        else
            TYPED(load_line)(kind, pass, start, stride, values + line * pitch);
    }
    for (int64_t at = 0; at < lines * pitch; at += pitch)
        TYPED(solve_line)(kind, pass, values + at, results + at, choices + at);
    for (int64_t line = 0; line < lines; line++) {
        const int64_t start = distance_line_start(pass, first + line);
        if (pass->out && stride == 1)
            TYPED(store_line)(kind, pass, start, 1, results + line * pitch);
        else if (pass->out)
            TYPED(store_line)(kind, pass, start, stride, results + line * pitch);
        for (int64_t x = 0; pass->choices && x < pass->axis.length; x++)
            pass->choices[start + x * stride] = choices[line * pitch + x];
    }
}

#undef Value
#undef Key
#undef TYPED
#undef FAR
#undef COST
#undef JOIN
#undef KEY
#undef ROOT
