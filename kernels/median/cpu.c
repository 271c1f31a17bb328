// The median on the CPU, for any window.
//
// A tile and its halo, the *region*, are sorted once, and each pixel is replaced by its rank. A
// window is then a set of ranks, one bit each. Sliding it flips only the bits along its edges, and
// the search for the wanted rank starts where the last one ended.
#include "common/threads.h"
#include "median/median.h"

typedef struct {
    const median_setup *setup;
    const median_region *region;
    const gimg_buffers *buffers;
} layout;

typedef struct {
    uint64_t *keys;   // by position
    uint64_t *window; // a bit per rank
    uint32_t *order;  // the positions, by rank
    uint32_t *ranks;  // by position
    uint32_t counted; // ranks from here up are omitted
    int size, below;  // of the window: its counted ranks, and those in the words before `word`
    uint32_t word;
} ranked;

static size_t window_bytes(const layout *tiles) {
    return (tiles->region->pixels / 64 + 1) * 8;
}

// Steps to the next position within `limits`, with one axis held. False after the last.
static bool advance(int64_t *at, const int *limits, int held_axis) {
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
        for (int64_t x = left; x < left + tiles->region->size[GIMG_X]; x++)
            *keys++ = median_key_at(&tiles->setup->rule, tiles->buffers->in,
                                    gimg_source_pixel(stencil, row, x));
    } while (advance(at, tiles->region->size, GIMG_X));
}

// The tile of a huge window takes seconds, so its steps look out for an interruption.
static bool must_stop(const layout *tiles) {
    return tiles->region->pixels > 1 << 16 && gimg_checkpoint() != GIMG_OK;
}

// A radix sort, a byte at a time. False if it was interrupted.
static bool rank_keys(const layout *tiles, ranked *pixels) {
    const median_rule *rule = &tiles->setup->rule;
    const uint32_t count = (uint32_t)tiles->region->pixels;
    uint32_t *order = pixels->order, *spare = pixels->ranks;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    for (int shift = 64 - 8 * rule->item_size; shift < 64; shift += 8) {
        if (must_stop(tiles))
            return false;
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
    return true;
}

// Adds taps to the window if `change` is 1, and removes them if it is -1.
GIMG_INLINE void flip(ranked *pixels, int64_t position, const uint32_t *taps, int count,
                      int spacing, int change) {
    int size = 0, below = 0;
    const uint32_t *ranks = pixels->ranks + position, counted = pixels->counted,
                   word = pixels->word;
    for (int i = 0; i < count; i++) {
        uint32_t rank = ranks[taps[i * spacing]];
        pixels->window[rank / 64] ^= UINT64_C(1) << rank % 64;
        size += rank < counted;
        below += rank / 64 < word;
    }
    pixels->size += change * size;
    pixels->below += change * below;
}

GIMG_INLINE uint64_t select_key(ranked *pixels, int wanted) {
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

static void filter_tile(const layout *tiles, const gimg_position *corner, ranked *pixels) {
    const median_rule *rule = &tiles->setup->rule;
    const gimg_stencil *stencil = &tiles->setup->stencil;
    const int slide = tiles->region->slide_axis;
    const uint32_t *taps = tiles->buffers->table;
    int outputs[GIMG_MAX_AXES];
    int64_t stride[GIMG_MAX_AXES], at[GIMG_MAX_AXES] = {0};
    for (int axis = GIMG_X; axis >= 0; axis--) {
        outputs[axis] =
            (int)gimg_min(tiles->region->tile[axis], stencil->size[axis] - corner->at[axis]);
        stride[axis] = axis == GIMG_X ? 1 : stride[axis + 1] * stencil->size[axis + 1];
    }
    do {
        int64_t position = 0, pixel = 0;
        for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++) {
            position += at[axis] * tiles->region->stride[axis];
            pixel += (corner->at[axis] + at[axis]) * stride[axis];
        }
        memset(pixels->window, 0, window_bytes(tiles));
        pixels->size = pixels->below = 0;
        flip(pixels, position, taps, rule->taps, 1, 1);
        for (int64_t left = outputs[slide];; pixel += stride[slide]) {
            int wanted = pixels->size == rule->taps ? rule->position
                                                    : median_position(&rule->rank, pixels->size);
            median_finish(rule, tiles->buffers->in, tiles->buffers->out, pixel,
                          select_key(pixels, wanted), rule->item_size);
            if (--left == 0)
                break;
            flip(pixels, position, taps + rule->taps, tiles->region->edge_taps, 2, -1);
            flip(pixels, position, taps + rule->taps + 1, tiles->region->edge_taps, 2, 1);
            position += tiles->region->stride[slide];
        }
    } while (advance(at, outputs, slide) && !must_stop(tiles));
}

static void filter_tiles(const void *context, int64_t begin, int64_t end, void *workspace) {
    const layout *tiles = context;
    ranked pixels = {.keys = workspace};
    pixels.window = pixels.keys + tiles->region->pixels;
    pixels.order = (uint32_t *)((char *)pixels.window + window_bytes(tiles));
    pixels.ranks = pixels.order + tiles->region->pixels;
    for (int64_t tile = begin; tile < end; tile++) {
        gimg_position corner;
        for (int64_t axis = GIMG_X, rest = tile; axis >= 0; axis--) {
            int64_t across =
                gimg_ceil_div(tiles->setup->stencil.size[axis], tiles->region->tile[axis]);
            corner.at[axis] = rest % across * tiles->region->tile[axis];
            rest /= across;
        }
        load_keys(tiles, &corner, pixels.keys);
        if (rank_keys(tiles, &pixels))
            filter_tile(tiles, &corner, &pixels);
    }
}

gimg_status median_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const median_setup *setup = any_setup;
    layout tiles = {setup, &setup->region, buffers};
    gimg_loop loop = {filter_tiles, &tiles, setup->region.tiles,
                      30.0 * (double)setup->region.pixels,
                      16 * setup->region.pixels + window_bytes(&tiles)};
    return gimg_run_loop(&loop, buffers->threads);
}
