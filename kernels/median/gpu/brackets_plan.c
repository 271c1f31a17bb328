// Plans median/brackets: its geometry, its rough time, and a footprint's table.
#include "common/plan.h"
#include "median/median.h"

enum { SIDE = MEDIAN_BRACKET_SIDE, OUTPUTS = SIDE * SIDE, WORD_BITS = 32 };

// The medians of a tile of noise span this share of its region's ranks, over the root of the taps.
// The error of the sample adds the second share.
static const double SPREAD_OF_NOISE = 4, SAMPLING_ERROR = 0.04;

// The model, in instructions for each output: to read a pixel of the region, to sort a bracket or
// the sample, and to walk a bracket with a box or a footprint. A chord is counted in each pass. It
// is fitted to times between those of noise and of a photograph, which takes three times as long.
static const double PIXEL_READ = 14, SORTING = 40, SORTED_BYTE = 105, BOX_WALK = 2200,
                    FOOTPRINT_WALK = 4500, CHORD = 8;
static const double INSTRUCTION = 6e-5; // nanoseconds, at half the rate of a large GPU

// Counts the chords, and lists them unless `offsets` is null.
static int list_chords(const gimg_stencil *stencil, const uint8_t *footprint, int region_width,
                       uint32_t *offsets) {
    int count = 0;
    for (int y = 0; y < stencil->extent[GIMG_Y]; y++) {
        for (int x = 0, length = 0; x < stencil->extent[GIMG_X]; x++) {
            length = *footprint++ ? length % MEDIAN_LONGEST_CHORD + 1 : 0;
            count += length == 1;
            if (offsets && length > 0) {
                offsets[2 * count - 1] = y * region_width + x + 1;
                offsets[2 * count - 2] = offsets[2 * count - 1] - length;
            }
        }
    }
    return count;
}

// On a photograph, the medians of a tile spread further than on noise: along a slope, over the
// share of the region that the tile is. This takes half of that.
static double nanoseconds_of(const median_setup *setup, const median_brackets *brackets,
                             const gimg_target *target) {
    const double pixels = (double)brackets->planes * brackets->height * brackets->width,
                 spread = fmax(SPREAD_OF_NOISE / sqrt(setup->rule.taps),
                               0.5 * SIDE / fmin(brackets->height, brackets->width)),
                 passes = 1.5 + fmin(spread, 1) * pixels / MEDIAN_BRACKET_AIM,
                 sorting = SORTING + SORTED_BYTE * setup->rule.item_size;
    const double instructions =
        sorting + (brackets->chords ? FOOTPRINT_WALK : BOX_WALK) +
        passes * (PIXEL_READ * pixels / OUTPUTS + sorting + CHORD * brackets->chords);
    return INSTRUCTION * instructions * OUTPUTS *
           (double)gimg_max(brackets->tiles, target->multiprocessors) /
           (double)setup->stencil.pixels;
}

double median_size_brackets(const median_setup *setup, const uint8_t *footprint,
                            const gimg_target *target, median_brackets *brackets) {
    const gimg_stencil *stencil = &setup->stencil;
    const bool is_box = setup->rule.taps == stencil->taps;
    const int64_t height = stencil->size[GIMG_Y], width = stencil->size[GIMG_X],
                  rows = gimg_ceil_div(height, SIDE), columns = gimg_ceil_div(width, SIDE);
    *brackets = (median_brackets){.by_tiles = {gimg_make_divider(rows), gimg_make_divider(columns)},
                                  .tiles = stencil->pixels / (height * width) * rows * columns,
                                  .planes = gimg_count_planes(stencil),
                                  .height = stencil->extent[GIMG_Y] + SIDE - 1,
                                  .width = stencil->extent[GIMG_X] + SIDE};
    if (gimg_max(stencil->extent[GIMG_Y], stencil->extent[GIMG_X]) > MEDIAN_LONGEST_BRACKETED ||
        brackets->tiles > INT32_MAX || (!is_box && brackets->planes > 1))
        return INFINITY;
    const double pixels = (double)brackets->planes * brackets->height * brackets->width,
                 needed = SPREAD_OF_NOISE / sqrt(setup->rule.taps) + SAMPLING_ERROR;
    if (!is_box) {
        brackets->chords = list_chords(stencil, footprint, brackets->width, NULL);
        // An odd pitch spreads the rows over the banks.
        brackets->bitmap_pitch = (int)(gimg_ceil_div(stencil->extent[GIMG_X], WORD_BITS) + 2) | 1;
    }
    if (pixels > INT32_MAX ||
        median_bracket_list_bytes(setup->rule.item_size) + median_bracket_window_bytes(brackets) >
            target->shared_bytes)
        return INFINITY;
    brackets->marks = (int)fmax(MEDIAN_BRACKET_THREADS * MEDIAN_BRACKET_AIM / pixels, 1);
    brackets->first_marks = (int)fmin(brackets->marks, ceil(MEDIAN_BRACKET_THREADS * needed));
    return nanoseconds_of(setup, brackets, target);
}

gimg_status median_list_for_brackets(const gimg_stencil *stencil, const uint8_t *footprint,
                                     const median_brackets *brackets, gimg_plan *plan) {
    if (brackets->chords == 0)
        return GIMG_OK;
    const int height = stencil->extent[GIMG_Y], width = stencil->extent[GIMG_X];
    uint32_t *table = gimg_new_table(
        plan, (2 * brackets->chords + height * brackets->bitmap_pitch) * sizeof *table);
    if (!table)
        return GIMG_NO_HOST_MEMORY;
    uint32_t *row = table + 2 * list_chords(stencil, footprint, brackets->width, table);
    for (int y = 0; y < height; y++, row += brackets->bitmap_pitch)
        for (int bit = WORD_BITS + width - 1; bit >= WORD_BITS; bit--)
            row[bit / WORD_BITS] |= (uint32_t)(*footprint++ != 0) << bit % WORD_BITS;
    return GIMG_OK;
}
