// Strips on the CPU. The inner loop runs over consecutive items, with a copy for each common case.
#include "common/cpu/threads.h"
#include "margins/strip.h"

enum { BATCH = 4096 }; // items of the strip, in one item of the parallel loop
static const double ITEM_NANOSECONDS = 1;

typedef struct {
    const margin_strip *strip;
    const gimg_buffers *buffers;
    int64_t items;
    bool has_level;
} strip_args;

// Ramps are computed in double here.
GIMG_INLINE void write_items(const strip_args *args, int64_t begin, int64_t end, strip_kind kind,
                             gimg_dtype dtype) {
    const margin_strip strip = *args->strip; // which no store can change
    const void *const repeated = args->buffers->in[0];
    void *const padded = args->buffers->out[0];
    const bool has_level = args->has_level;
    const int size = gimg_item_size(dtype);
    for (int64_t count; begin < end; begin += count) {
        int64_t outer = begin;
        const int64_t inner = gimg_split(&outer, &strip.by_inner),
                      depth = gimg_split(&outer, &strip.by_width), position = strip.first + depth;
        const int64_t first = strip_index(&strip, outer, position, inner);
#define WRITE_RUN(available, position, inner)                                                      \
    count = gimg_min(end - begin, available);                                                      \
    _Pragma("GCC ivdep") for (int64_t i = 0; i < count; i++)                                       \
        gimg_store_bits(padded, first + i, size,                                                   \
                        strip_item(&strip, repeated, padded, outer, position, inner, has_level,    \
                                   kind, dtype, GIMG_FLOAT64))
        if (strip.by_inner.divisor == 1) {
            WRITE_RUN(strip.by_width.divisor - depth, position + i, 0);
        } else {
            WRITE_RUN(strip.by_inner.divisor - inner, position, inner + i);
        }
#undef WRITE_RUN
    }
}

static void write_batches(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const strip_args *args = context;
    const margin_strip *strip = args->strip;
    const gimg_dtype dtype = strip->dtype;
    const int size = gimg_item_size(dtype);
    const bool wraps = strip->kind == STRIP_ODD && gimg_is_integer(dtype) && dtype != GIMG_BOOL;
    const bool ramps = strip->kind == STRIP_RAMP && strip->ramp_dtype == GIMG_FLOAT64;
    begin *= BATCH;
    end = gimg_min(end * BATCH, args->items);
#define WRITE(kind, dtype) write_items(args, begin, end, kind, dtype)
#define WRITE_BY_SIZE(kind)                                                                        \
    size == 1   ? WRITE(kind, GIMG_UINT8)                                                          \
    : size == 2 ? WRITE(kind, GIMG_UINT16)                                                         \
    : size == 4 ? WRITE(kind, GIMG_UINT32)                                                         \
                : WRITE(kind, GIMG_UINT64)
    if (strip->kind == STRIP_REPEAT)
        WRITE_BY_SIZE(STRIP_REPEAT);
    else if (wraps)
        WRITE_BY_SIZE(STRIP_ODD);
    else if (strip->kind == STRIP_ODD && dtype == GIMG_FLOAT32)
        WRITE(STRIP_ODD, GIMG_FLOAT32);
    else if (strip->kind == STRIP_ODD && dtype == GIMG_FLOAT64)
        WRITE(STRIP_ODD, GIMG_FLOAT64);
    else if (ramps && dtype == GIMG_UINT8)
        WRITE(STRIP_RAMP, GIMG_UINT8);
    else if (ramps && dtype == GIMG_UINT16)
        WRITE(STRIP_RAMP, GIMG_UINT16);
    else if (ramps && dtype == GIMG_FLOAT32)
        WRITE(STRIP_RAMP, GIMG_FLOAT32);
    else if (ramps && dtype == GIMG_FLOAT64)
        WRITE(STRIP_RAMP, GIMG_FLOAT64);
    else
        for (; begin < end; begin++)
            strip_write(strip, args->buffers->in[0], args->buffers->out[0], begin, args->has_level);
#undef WRITE_BY_SIZE
#undef WRITE
}

gimg_status margins_write_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const margin_strip *strip = setup;
    const int64_t lines = strip->outer * strip->by_inner.divisor;
    strip_args args = {strip, buffers, lines * strip->by_width.divisor, false};
    for (int64_t line = 0; strip->kind == STRIP_RAMP && line < lines && !args.has_level; line++)
        args.has_level = strip_is_level(strip, buffers->out[0], line);
    const gimg_loop loop = {write_batches, &args, gimg_ceil_div(args.items, BATCH),
                            ITEM_NANOSECONDS * BATCH, 0};
    return gimg_run_loop(&loop, buffers->threads);
}
