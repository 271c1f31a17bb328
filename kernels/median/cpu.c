// The median on the CPU, for any window.
//
// A tile and its halo, the *region*, are sorted once, and each pixel is replaced by its rank. A
// window is then a set of ranks, one bit each. Sliding it flips only the bits along its edges, and
// the search for the wanted rank starts where the last one ended.
#include "common/threads.h"
#include "median/median.h"

#include <stdlib.h>

typedef struct {
    const median_setup *setup;
    const gimg_buffers *buffers;
    int slide_axis;
    int64_t tile[GIMG_MAX_AXES], region[GIMG_MAX_AXES], region_stride[GIMG_MAX_AXES];
    int64_t region_pixels;
    // Offsets into the region: the footprint's taps, and those at each end along slide_axis.
    uint32_t *taps, *leading, *trailing;
    int edge_taps;
} layout;

typedef struct {
    uint64_t *keys;   // by position
    uint64_t *window; // a bit per rank
    uint32_t *order;  // the positions, by rank
    uint32_t *ranks;  // by position
    uint32_t counted; // ranks from here up are omitted
    int size, below;  // of the window: its counted ranks, and those in the words before `word`
    uint32_t word;
} region;

static size_t window_bytes(const layout *tiles) {
    return (tiles->region_pixels / 64 + 1) * 8;
}

// Steps to the next position within `limits`, with one axis held. False after the last.
static bool advance(int64_t *at, const int64_t *limits, int held_axis) {
    for (int axis = GIMG_X; axis >= 0; axis--) {
        if (axis == held_axis)
            continue;
        if (++at[axis] < limits[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

static void load_keys(const layout *tiles, const gimg_position *corner, uint64_t *keys) {
    const gimg_stencil *stencil = &tiles->setup->stencil;
    int64_t at[GIMG_MAX_AXES] = {0};
    do {
        gimg_run run;
        for (int axis = 0; axis < GIMG_MAX_AXES; axis++)
            run.offset[axis] = (int)at[axis] - stencil->before[axis];
        int64_t row = gimg_source_row(stencil, corner, &run),
                left = corner->at[GIMG_X] + run.offset[GIMG_X];
        for (int64_t x = left; x < left + tiles->region[GIMG_X]; x++)
            *keys++ = median_key_at(&tiles->setup->rule, tiles->buffers->in,
                                    gimg_source_pixel(stencil, row, x));
    } while (advance(at, tiles->region, GIMG_X));
}

// A radix sort, a byte at a time.
static void rank_keys(const median_rule *rule, region *pixels, uint32_t count) {
    uint32_t *order = pixels->order, *spare = pixels->ranks;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    for (int shift = 64 - 8 * rule->item_size; shift < 64; shift += 8) {
        uint32_t starts[257] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(pixels->keys[i] >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            spare[starts[pixels->keys[order[i]] >> shift & 255]++] = order[i];
        uint32_t *sorted = spare;
        spare = order;
        order = sorted;
    }
    pixels->order = order;
    pixels->ranks = spare;
    pixels->counted = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        pixels->ranks[order[rank]] = rank;
        pixels->counted += pixels->keys[rank] <= rule->highest_counted;
    }
}

// Adds taps to the window if `change` is 1, and removes them if it is -1.
GIMG_INLINE void flip(region *pixels, int64_t position, const uint32_t *taps, int count,
                      int change) {
    int size = 0, below = 0;
    const uint32_t *ranks = pixels->ranks + position, counted = pixels->counted,
                   word = pixels->word;
    for (int i = 0; i < count; i++) {
        uint32_t rank = ranks[taps[i]];
        pixels->window[rank / 64] ^= UINT64_C(1) << rank % 64;
        size += rank < counted;
        below += rank / 64 < word;
    }
    pixels->size += change * size;
    pixels->below += change * below;
}

GIMG_INLINE uint64_t select_key(region *pixels, int wanted) {
    while (pixels->below > wanted)
        pixels->below -= __builtin_popcountll(pixels->window[--pixels->word]);
    for (int bits;
         pixels->below + (bits = __builtin_popcountll(pixels->window[pixels->word])) <= wanted;
         pixels->word++)
        pixels->below += bits;
    uint64_t bits = pixels->window[pixels->word];
    for (int skipped = pixels->below; skipped < wanted; skipped++)
        bits &= bits - 1;
    return pixels->keys[pixels->order[pixels->word * 64 + __builtin_ctzll(bits)]];
}

static void filter_tile(const layout *tiles, const gimg_position *corner, region *pixels) {
    const median_rule *rule = &tiles->setup->rule;
    const gimg_stencil *stencil = &tiles->setup->stencil;
    const int slide = tiles->slide_axis, full_position = median_position(&rule->rank, rule->taps);
    int64_t outputs[GIMG_MAX_AXES], stride[GIMG_MAX_AXES], at[GIMG_MAX_AXES] = {0};
    for (int axis = GIMG_X; axis >= 0; axis--) {
        outputs[axis] = gimg_min(tiles->tile[axis], stencil->size[axis] - corner->at[axis]);
        stride[axis] = axis == GIMG_X ? 1 : stride[axis + 1] * stencil->size[axis + 1];
    }
    do {
        int64_t position = 0, pixel = 0;
        for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++) {
            position += at[axis] * tiles->region_stride[axis];
            pixel += (corner->at[axis] + at[axis]) * stride[axis];
        }
        memset(pixels->window, 0, window_bytes(tiles));
        pixels->size = pixels->below = 0;
        flip(pixels, position, tiles->taps, rule->taps, 1);
        for (int64_t left = outputs[slide];; pixel += stride[slide]) {
            int wanted = pixels->size == rule->taps ? full_position
                                                    : median_position(&rule->rank, pixels->size);
            median_finish(rule, tiles->buffers->in, tiles->buffers->out, pixel,
                          select_key(pixels, wanted));
            if (--left == 0)
                break;
            flip(pixels, position, tiles->trailing, tiles->edge_taps, -1);
            position += tiles->region_stride[slide];
            flip(pixels, position, tiles->leading, tiles->edge_taps, 1);
        }
    } while (advance(at, outputs, slide));
}

static void filter_tiles(const void *context, int64_t begin, int64_t end, void *workspace) {
    const layout *tiles = context;
    region pixels = {.keys = workspace};
    pixels.window = pixels.keys + tiles->region_pixels;
    pixels.order = (uint32_t *)((char *)pixels.window + window_bytes(tiles));
    pixels.ranks = pixels.order + tiles->region_pixels;
    for (int64_t tile = begin; tile < end; tile++) {
        gimg_position corner;
        for (int64_t axis = GIMG_X, rest = tile; axis >= 0; axis--) {
            int64_t across = gimg_ceil_div(tiles->setup->stencil.size[axis], tiles->tile[axis]);
            corner.at[axis] = rest % across * tiles->tile[axis];
            rest /= across;
        }
        load_keys(tiles, &corner, pixels.keys);
        rank_keys(&tiles->setup->rule, &pixels, (uint32_t)tiles->region_pixels);
        filter_tile(tiles, &corner, &pixels);
    }
}

// A larger tile sorts less halo per pixel, but spreads a window's ranks more thinly.
static void choose_tile(layout *tiles, const gimg_stencil *stencil) {
    tiles->slide_axis = GIMG_X;
    for (int axis = GIMG_Y; axis >= 0; axis--)
        if (stencil->extent[axis] > stencil->extent[tiles->slide_axis])
            tiles->slide_axis = axis;
    const int64_t limit =
        gimg_min(gimg_max(1 << 12, 16 * (int64_t)stencil->taps), 2 * (int64_t)GIMG_MAX_TAPS);
    tiles->region_pixels = stencil->taps;
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++) {
        tiles->tile[axis] = 1;
        tiles->region[axis] = stencil->extent[axis];
    }
    for (int turn = 0; turn < GIMG_MAX_AXES; turn++) {
        int axis = (tiles->slide_axis + GIMG_MAX_AXES - turn) % GIMG_MAX_AXES;
        int64_t halo = stencil->extent[axis] - 1, others = tiles->region_pixels / (halo + 1);
        int64_t wanted =
            turn == 0 ? gimg_max(3 * halo, stencil->taps > halo + 1 ? 64 : 256) : 2 * halo + 1;
        tiles->tile[axis] = gimg_min(gimg_min(wanted, stencil->size[axis]), limit / others - halo);
        tiles->region[axis] = tiles->tile[axis] + halo;
        tiles->region_pixels = others * tiles->region[axis];
    }
    tiles->region_stride[GIMG_X] = 1;
    for (int axis = GIMG_Y; axis >= 0; axis--)
        tiles->region_stride[axis] = tiles->region_stride[axis + 1] * tiles->region[axis + 1];
}

// `covered` has a zeroed flag per pixel of the region, and room for one more step on each side.
static void list_taps(layout *tiles, uint8_t *covered) {
    const gimg_stencil *stencil = &tiles->setup->stencil;
    const gimg_run *runs = tiles->buffers->table;
    int count = 0;
    for (const gimg_run *run = runs; run < runs + tiles->setup->run_count; run++) {
        int64_t start = 0;
        for (int axis = 0; axis < GIMG_MAX_AXES; axis++)
            start += (run->offset[axis] + stencil->before[axis]) * tiles->region_stride[axis];
        for (int i = 0; i < run->length; i++)
            covered[tiles->taps[count++] = (uint32_t)(start + i)] = 1;
    }
    const int64_t step = tiles->region_stride[tiles->slide_axis];
    for (int i = 0, leading = 0; i < count; i++) {
        if (!covered[tiles->taps[i] - step])
            tiles->trailing[tiles->edge_taps++] = tiles->taps[i];
        if (!covered[tiles->taps[i] + step])
            tiles->leading[leading++] = tiles->taps[i];
    }
}

gimg_status median_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const median_setup *setup = any_setup;
    layout tiles = {.setup = setup, .buffers = buffers};
    choose_tile(&tiles, &setup->stencil);
    const size_t taps = setup->rule.taps, step = tiles.region_stride[tiles.slide_axis];
    tiles.taps = calloc(3 * taps * sizeof *tiles.taps + tiles.region_pixels + 2 * step, 1);
    if (!tiles.taps)
        return GIMG_NO_HOST_MEMORY;
    tiles.leading = tiles.taps + taps;
    tiles.trailing = tiles.leading + taps;
    list_taps(&tiles, (uint8_t *)(tiles.trailing + taps) + step);

    gimg_loop loop = {filter_tiles, &tiles, 1, 30.0 * (double)tiles.region_pixels,
                      16 * tiles.region_pixels + window_bytes(&tiles)};
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++)
        loop.items *= gimg_ceil_div(setup->stencil.size[axis], tiles.tile[axis]);
    gimg_status status = gimg_run_loop(&loop, buffers->threads);
    free(tiles.taps);
    return status;
}
