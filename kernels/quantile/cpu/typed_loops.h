// The loops for one size of key. loops.simd.c includes this once for each, with these set: Key,
// which is unsigned, its signed twin Signed, and TYPED(name), which adds the size to a name.

enum { TYPED(BITS) = 8 * sizeof(Key) };

GIMG_INLINE Key TYPED(flip_negative)(Key word, gimg_keying keying) {
    return word ^
           ((Key)((Signed)word >> (TYPED(BITS) - 1)) & (Key)(keying.flip >> (64 - TYPED(BITS))));
}

GIMG_INLINE Key TYPED(key_of)(Key item, gimg_keying keying) {
    return TYPED(flip_negative)(item, keying) + (Key)(keying.offset >> (64 - TYPED(BITS)));
}

static void TYPED(read)(void *restrict keys, const void *items, int64_t stride, int64_t count,
                        const gimg_keying *keying) {
    if (stride == 1)
        for (int64_t i = 0; i < count; i++)
            ((Key *)keys)[i] = TYPED(key_of)(((const Key *)items)[i], *keying);
    else
        for (int64_t i = 0; i < count; i++)
            ((Key *)keys)[i] = TYPED(key_of)(((const Key *)items)[i * stride], *keying);
}

static void TYPED(gather)(void *restrict keys, const void *items, const int64_t *offsets,
                          int64_t count, const gimg_keying *keying) {
    for (int64_t i = 0; i < count; i++)
        ((Key *)keys)[i] = TYPED(key_of)(((const Key *)items)[offsets[i]], *keying);
}

static void TYPED(restore)(void *restrict keys, int64_t count, const gimg_keying *keying) {
    const Key offset = (Key)(keying->offset >> (64 - TYPED(BITS)));
    for (int64_t i = 0; i < count; i++)
        ((Key *)keys)[i] = TYPED(flip_negative)(((Key *)keys)[i] - offset, *keying);
}

static int64_t TYPED(count_above)(const void *keys, int64_t count, uint64_t limit) {
    int64_t above = 0;
    for (int64_t i = 0; i < count && (Key)limit != (Key)-1; i++)
        above += ((const Key *)keys)[i] > (Key)limit;
    return above;
}

static void TYPED(find_bins)(uint16_t *restrict found, const void *keys, int64_t count,
                             quantile_bins bins) {
    const uint64_t inner_bins = bins.count - 2;
    const Key lowest = (Key)bins.lowest, most = inner_bins < (Key)-1 ? (Key)inner_bins : (Key)-1;
    for (int64_t i = 0; i < count; i++) {
        const Key key = ((const Key *)keys)[i], steps = (Key)(key - lowest) >> bins.shift;
        found[i] = key < lowest ? 0 : (uint16_t)((steps < most ? steps : most) + 1);
    }
}

// It swaps at every step, as a branch would be mispredicted at every other.
static int64_t TYPED(partition)(void *any_keys, int64_t count, uint64_t pivot) {
    Key *keys = any_keys;
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        const Key key = keys[i];
        keys[i] = keys[front];
        keys[front] = key;
        front += key <= (Key)pivot;
    }
    return front;
}

GIMG_INLINE void TYPED(order_rows)(Key *restrict low, Key *restrict high, int vectors) {
    enum { LANES = QUANTILE_VECTOR_BYTES / sizeof(Key) };
    for (int i = 0; i < vectors * LANES; i++) {
        const Key a = low[i], b = high[i];
        low[i] = a < b ? a : b;
        high[i] = a < b ? b : a;
    }
}

// Batcher's merge exchange, which is a sorting network for any count. Each round leaves sorted the
// rows that are `apart` apart.
static void TYPED(sort_columns)(void *keys, int rows, int pitch, int vectors) {
    Key *const tile = keys;
    const int step = pitch / (int)sizeof(Key);
    const int widest = rows > 1 ? 1 << (31 - __builtin_clz(rows - 1)) : 0;
    for (int apart = widest; apart > 0; apart /= 2) {
        for (int span = 2 * widest; span > apart; span /= 2) {
            const bool is_first = span == 2 * widest;
            const int distance = is_first ? apart : span - apart;
            for (int row = 0; row + distance < rows; row++)
                if (!(row & apart) == is_first)
                    TYPED(order_rows)(tile + row * step, tile + (row + distance) * step, vectors);
        }
    }
}

static const quantile_loops TYPED(loops) = {TYPED(read),         TYPED(gather),    TYPED(restore),
                                            TYPED(count_above),  TYPED(find_bins), TYPED(partition),
                                            TYPED(sort_columns), interpolate};

#undef Key
#undef Signed
#undef TYPED
