// quantile/cpu_network: many short lines go through a sorting network side by side, one to a lane.
#include "common/cpu/doubles.h"
#include "common/cpu/threads.h"
#include "quantile/cpu/cpu.h"

enum { CACHED_BYTES = 24 << 10, LEAST_VECTORS = 2 };

typedef struct {
    quantile_work work;
    int lanes, pitch; // of a tile's rows. The pitch is in bytes
} tiling;

// A thread's memory. Its tile follows.
typedef struct {
    int numbers[QUANTILE_MOST_LANES];
    uint64_t picked[2][QUANTILE_MOST_LANES]; // room for the lower keys and the upper, of any size
    double values[2][QUANTILE_MOST_LANES], shares[QUANTILE_MOST_LANES];
} lane_arrays;

static uint64_t key_at(const tiling *tiles, const char *tile, int64_t row, int lane) {
    return gimg_load_bits(tile + row * tiles->pitch, lane, tiles->work.item_size);
}

// Of a sorted tile, where any NaN is last.
static void count_numbers(const tiling *tiles, const char *tile, int count, int *numbers) {
    const quantile_setup *setup = tiles->work.setup;
    for (int lane = 0; lane < count; lane++) {
        int found = (int)setup->length;
        while (found > 0 && key_at(tiles, tile, found - 1, lane) > setup->greatest_number)
            found--;
        numbers[lane] = found;
    }
}

static void pick_rows(const tiling *tiles, const char *tile, int count, double quantile,
                      lane_arrays *own) {
    const quantile_setup *setup = tiles->work.setup;
    const quantile_place place = quantile_locate(setup, quantile, setup->length);
    memcpy(own->picked[0], tile + place.lower * tiles->pitch, count * tiles->work.item_size);
    memcpy(own->picked[1], tile + place.upper * tiles->pitch, count * tiles->work.item_size);
    for (int lane = 0; lane < count; lane++)
        own->shares[lane] = place.share;
}

// Corrects the picks of the lines that hold NaN.
static void pick_again(const tiling *tiles, const char *tile, int count, double quantile,
                       lane_arrays *own) {
    const quantile_setup *setup = tiles->work.setup;
    const int size = tiles->work.item_size;
    for (int lane = 0; lane < count; lane++) {
        if (own->numbers[lane] == setup->length)
            continue;
        const quantile_place place = quantile_locate(setup, quantile, own->numbers[lane]);
        gimg_store_bits(own->picked[0], lane, size, key_at(tiles, tile, place.lower, lane));
        gimg_store_bits(own->picked[1], lane, size, key_at(tiles, tile, place.upper, lane));
        own->shares[lane] = place.share;
    }
}

// As quantile_store does, with vectors.
static void store_picks(const quantile_work *work, lane_arrays *own, int count, void *out) {
    const quantile_setup *setup = work->setup;
    for (int side = 0; side < 2; side++)
        work->loops->restore(own->picked[side], count, &setup->keying);
    if (gimg_picks_an_item(setup->method)) {
        memcpy(out, own->picked[0], count * work->item_size);
        return;
    }
    GIMG_SIMD_PICK(gimg_load_doubles)(own->picked[0], setup->dtype, own->values[0], count);
    GIMG_SIMD_PICK(gimg_load_doubles)(own->picked[1], setup->dtype, own->values[1], count);
    work->loops->interpolate(own->values[0], own->values[1], own->shares, count,
                             setup->method == GIMG_QUANTILE_MEAN);
    GIMG_SIMD_PICK(gimg_store_doubles)(out, setup->out_dtype, own->values[0], count);
}

static void sort_tiles(const void *context, int64_t begin, int64_t end, void *memory) {
    const tiling *tiles = context;
    const quantile_work *work = &tiles->work;
    const quantile_setup *setup = work->setup;
    const double *quantiles = work->buffers->table;
    lane_arrays *own = memory;
    char *tile = (char *)gimg_round_up((intptr_t)(own + 1), QUANTILE_VECTOR_BYTES);
    const char *last_row = tile + (setup->length - 1) * tiles->pitch;
    for (int64_t first = begin * tiles->lanes; first < end * tiles->lanes; first += tiles->lanes) {
        const int count = (int)gimg_min(tiles->lanes, setup->lines - first);
        quantile_stage(work, first, count, tile, tiles->pitch);
        work->loops->sort_columns(
            tile, (int)setup->length, tiles->pitch,
            (int)gimg_ceil_div(count * work->item_size, QUANTILE_VECTOR_BYTES));
        const bool has_nan = work->loops->count_above(last_row, count, setup->greatest_number) > 0;
        if (has_nan)
            count_numbers(tiles, tile, count, own->numbers);
        for (int i = 0; i < setup->quantile_count; i++) {
            pick_rows(tiles, tile, count, quantiles[i], own);
            if (has_nan)
                pick_again(tiles, tile, count, quantiles[i], own);
            store_picks(work, own, count,
                        (char *)work->buffers->out[0] +
                            (i * setup->lines + first) * gimg_item_size(setup->out_dtype));
        }
    }
}

double quantile_network_nanoseconds(const quantile_setup *setup) {
    static const double VECTOR_COMPARED = 2, ITEM_READ = 0.3, ITEM_GATHERED = 1;
    const double levels = log2((double)setup->length),
                 lanes = fmin((double)setup->lines,
                              (double)QUANTILE_VECTOR_BYTES / setup->keying.item_size);
    return (quantile_lines_interleave(setup) ? ITEM_READ : ITEM_GATHERED) +
           VECTOR_COMPARED * levels * levels / 4 / lanes;
}

gimg_status quantile_by_network(const void *any_setup, const gimg_buffers *buffers) {
    const quantile_setup *setup = any_setup;
    const int lanes_in_a_vector = QUANTILE_VECTOR_BYTES / setup->keying.item_size;
    const int vectors =
        (int)gimg_min(gimg_max(CACHED_BYTES / QUANTILE_VECTOR_BYTES / setup->length, LEAST_VECTORS),
                      QUANTILE_MOST_LANES / lanes_in_a_vector);
    // An odd pitch spreads the rows over the cache's sets.
    const tiling tiles = {quantile_begin(setup, buffers), vectors * lanes_in_a_vector,
                          (vectors | 1) * QUANTILE_VECTOR_BYTES};
    const gimg_loop loop = {
        sort_tiles, &tiles, gimg_ceil_div(setup->lines, tiles.lanes),
        quantile_network_nanoseconds(setup) * (double)(tiles.lanes * setup->length),
        sizeof(lane_arrays) + QUANTILE_VECTOR_BYTES + setup->length * tiles.pitch};
    return gimg_run_loop(&loop, buffers->threads);
}
