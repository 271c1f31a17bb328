// linear/cpu_lines: filters a staged tile down its columns, and then across.
#include "linear/cpu/tiles.h"

#include <stdlib.h>

enum { STAGED, DOWN, SUMS };                     // the buffers; each term has sums of its own
enum { LONG_ROW = 256, MOST_CACHED_ROWS = 129 }; // for sum_down to pay
enum { RADIX = 4 };                              // of the sums of a box

typedef struct {
    const linear_planned_line *line;
    int64_t stride;
    int64_t *offsets; // of the taps, unless it is a box
} placed_line;

typedef struct {
    const linear_lines *setup;
    const char *weights;
    placed_line across, down;
} pass;

// Turns the values, in place, into the sums of 4, 16, 64... neighbours. Each digit of the count of
// taps takes so many of those. So the cost grows with the logarithm, and nothing is subtracted.
static void sum_box(const linear_tiles *tiles, const placed_line *box, void *sums, void *values,
                    int64_t count) {
    double weights[RADIX], weight = box->line->box_weight;
    int64_t offsets[RADIX], span = box->stride, taken = 0;
    int64_t valid = count + (box->line->taps - 1) * box->stride;
    for (int left = box->line->taps; left > 0; left /= RADIX, span *= RADIX, weight = 1) {
        for (int i = 0; i < RADIX; i++) {
            linear_put(&tiles->arithmetic, weights, i, weight);
            offsets[i] = i * span;
        }
        if (left % RADIX > 0)
            linear_sum_taps(
                tiles, sums, (char *)values + taken * linear_real_size(&tiles->arithmetic),
                (linear_taps){left % RADIX, offsets, .weights = weights}, count, taken > 0);
        taken += left % RADIX * span;
        valid -= (RADIX - 1) * span;
        if (left >= RADIX)
            linear_sum_taps(tiles, values, values,
                            (linear_taps){RADIX, offsets, .weights = weights}, valid, false);
    }
}

// Returns where the sums are. A box spoils the values.
static void *filter(const linear_tile *tile, const pass *given, const placed_line *placed, int term,
                    void *sums, void *values, int64_t count) {
    const linear_tiles *tiles = tile->tiles;
    const linear_planned_line *line = placed->line;
    const char *weights =
        given->weights + (size_t)line->first_weight[term] * linear_real_size(&tiles->arithmetic);
    const gimg_dtype dtype = linear_dtype_of(tiles->arithmetic.precision);
    if (line->taps == 1 && given->setup->terms == 1 && gimg_load(weights, 0, dtype) == 1)
        return values;
    const linear_taps taps = {line->taps, placed->offsets, weights,
                              !line->is_box && linear_is_slope(weights, dtype, line->taps)};
    if (line->is_box)
        sum_box(tiles, placed, sums, values, count);
    else if (placed == &given->down && tiles->pitch >= LONG_ROW && line->taps <= MOST_CACHED_ROWS)
        linear_loops_of(tiles)->sum_down(sums, values, taps, tile->rows, tiles->pitch);
    else
        linear_sum_taps(tiles, sums, values, taps, count, false);
    return sums;
}

static void *filter_tile(const linear_tile *tile, const void *context, const void *in) {
    const pass *given = context;
    void *staged = linear_buffer(tile, STAGED), *sums = NULL;
    linear_stage_tile(tile, in, tile->frame, staged);
    for (int term = 0; term < given->setup->terms; term++) {
        void *earlier = sums;
        void *rows = filter(tile, given, &given->down, term, linear_buffer(tile, DOWN), staged,
                            tile->rows * tile->tiles->pitch);
        linear_loops_of(tile->tiles)
            ->divide(rows, given->setup->early_divisor, tile->rows * tile->tiles->pitch);
        sums = filter(tile, given, &given->across, term, linear_buffer(tile, SUMS + term), rows,
                      tile->span);
        if (earlier)
            linear_loops_of(tile->tiles)
                ->join(sums, earlier, given->setup->arithmetic.join, tile->span);
    }
    return sums;
}

static linear_side side_of(const linear_planned_line *line) {
    return (linear_side){line->taps, line->before, line->border};
}

static int listed_taps(const linear_planned_line *line) {
    return line->is_box ? 0 : line->taps;
}

static placed_line place(const linear_planned_line *line, int64_t stride, int64_t *offsets) {
    for (int tap = 0; tap < listed_taps(line); tap++)
        offsets[tap] = tap * stride;
    return (placed_line){line, stride, offsets};
}

gimg_status linear_lines_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const linear_lines *setup = any_setup;
    const int across = listed_taps(&setup->across), down = listed_taps(&setup->down);
    linear_tiles tiles = {setup->arithmetic,
                          setup->view,
                          side_of(&setup->down),
                          side_of(&setup->across),
                          SUMS + setup->terms,
                          .taps = setup->terms *
                                  ((across ?: LINEAR_SHORT_BOX) + (down ?: LINEAR_SHORT_BOX))};
    linear_size_tiles(&tiles);
    int64_t *offsets = malloc((across + down + 1) * sizeof *offsets);
    if (!offsets)
        return GIMG_NO_HOST_MEMORY;
    const pass given = {setup, buffers->table ?: &setup->weights,
                        place(&setup->across, setup->view.channels, offsets),
                        place(&setup->down, tiles.pitch, offsets + across)};
    const gimg_status status = linear_run_tiles(&tiles, filter_tile, &given, buffers);
    free(offsets);
    return status;
}
