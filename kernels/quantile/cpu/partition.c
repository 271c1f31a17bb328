// quantile/cpu_partition: a thread copies a line, and selects in the copy. Interleaved lines share
// their cache lines, so those are first staged several at a time.
#include "common/cpu/threads.h"
#include "quantile/cpu/cpu.h"

typedef struct {
    quantile_work work;
    int together; // lines in a tile, or 1 for no tile
} partitioning;

static void select_in_line(const quantile_work *work, int64_t line, void *keys, int64_t *ranks) {
    const quantile_setup *setup = work->setup;
    const double *quantiles = work->buffers->table;
    const int64_t numbers =
        setup->length - work->loops->count_above(keys, setup->length, setup->greatest_number);
    for (int i = 0; i < setup->quantile_count; i++) {
        const quantile_place place = quantile_locate(setup, quantiles[i], numbers);
        ranks[2 * i] = place.lower;
        ranks[2 * i + 1] = place.upper;
    }
    quantile_select(work, keys, setup->length, ranks, 2 * setup->quantile_count);
    for (int i = 0; i < setup->quantile_count; i++) {
        const quantile_place place = quantile_locate(setup, quantiles[i], numbers);
        quantile_store(setup, work->buffers->out[0], i, line,
                       gimg_load_bits(keys, place.lower, work->item_size),
                       gimg_load_bits(keys, place.upper, work->item_size), place.share);
    }
}

// The memory holds the ranks, one line, and any tile.
static void select_in_tiles(const void *context, int64_t begin, int64_t end, void *memory) {
    static const gimg_keying AS_THEY_ARE = {0};
    const quantile_work *work = &((const partitioning *)context)->work;
    const int together = ((const partitioning *)context)->together, size = work->item_size;
    const int64_t length = work->setup->length;
    int64_t *ranks = memory;
    char *keys = (char *)(ranks + 2 * work->setup->quantile_count), *tile = keys + length * size;
    for (int64_t first = begin * together; first < end * together; first += together) {
        const int count = (int)gimg_min(together, work->setup->lines - first);
        if (together > 1)
            quantile_stage(work, first, count, tile, together * size);
        for (int lane = 0; lane < count; lane++) {
            if (together > 1)
                work->loops->read(keys, tile + lane * size, together, length, &AS_THEY_ARE);
            else
                quantile_read(work, first, 0, length, keys);
            select_in_line(work, first + lane, keys, ranks);
        }
    }
}

gimg_status quantile_by_partition(const void *any_setup, const gimg_buffers *buffers) {
    const quantile_setup *setup = any_setup;
    const int size = setup->keying.item_size;
    // All threads together hold no more than the input.
    const int64_t most =
        gimg_min(QUANTILE_VECTOR_BYTES / size, setup->lines / buffers->threads - 1);
    const partitioning all = {quantile_begin(setup, buffers),
                              quantile_lines_interleave(setup) && most > 1 ? (int)most : 1};
    const gimg_loop loop = {select_in_tiles, &all, gimg_ceil_div(setup->lines, all.together),
                            QUANTILE_PARTITION_NANOSECONDS * (double)(all.together * setup->length),
                            2 * sizeof(int64_t) * setup->quantile_count +
                                (all.together > 1 ? all.together + 1 : 1) * setup->length * size};
    return gimg_run_loop(&loop, buffers->threads);
}
