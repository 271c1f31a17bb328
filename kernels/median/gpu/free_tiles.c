// Sizes a free tile: it doubles whichever side saves the most staging.
#include "median/gpu/free_tiles.h"

#include <math.h>

enum {
    LEAST_COLUMNS = 32,  // so that a warp reads and writes adjacent items
    MOST_OUTPUTS = 4096, // of a tile
    LEAST_TILES = 4,     // for each multiprocessor, unless threads would then idle
    MOST_BYTES = 4 << MEDIAN_SLOT_BITS,
    USUAL_BYTES = 48 << 10 // of shared memory; more is taken only to keep the threads busy
};

// Sets only what the shared memory's size depends on.
static void set_sides(const gimg_stencil *stencil, const int64_t sides[],
                      median_free_tiles *tiles) {
    int64_t outputs = 1, slots = 1;
    tiles->tiles = 1;
    for (int axis = GIMG_X; axis >= stencil->first_axis; axis--) {
        outputs *= sides[axis];
        slots *= sides[axis] + stencil->extent[axis] - 1;
        tiles->tiles *= gimg_ceil_div(stencil->size[axis], sides[axis]);
    }
    // The squarest table has the fewest rows and columns.
    int64_t tile_columns = 1, columns = 1;
    for (int axis = GIMG_X; axis >= stencil->first_axis; axis--) {
        const int64_t side = sides[axis] + stencil->extent[axis] - 1;
        if (axis < GIMG_X && (double)columns * (double)(columns * side) >= (double)slots)
            break;
        columns *= side;
        tile_columns *= sides[axis];
        tiles->column_axis = axis;
    }
    tiles->tile.rows = (int)(outputs / tile_columns);
    tiles->tile.columns = (int)tile_columns;
    tiles->region.rows = (int)gimg_min(slots / columns, GIMG_MAX_TAPS);
    tiles->region.columns = (int)gimg_min(columns, GIMG_MAX_TAPS);
}

// Tiles that overhang the array cost as much as whole ones.
static double slots_per_output(const gimg_stencil *stencil, const median_free_tiles *tiles) {
    return (double)tiles->tiles * tiles->region.rows * tiles->region.columns /
           (double)stencil->pixels;
}

static bool double_a_side(const gimg_stencil *stencil, const gimg_target *target, int64_t sides[],
                          median_free_tiles *tiles) {
    const int outputs = tiles->tile.rows * tiles->tile.columns;
    const bool has_idle_threads = outputs < 2 * MEDIAN_FREE_TILE_THREADS;
    if (!has_idle_threads &&
        (2 * outputs > MOST_OUTPUTS || tiles->tiles < 2 * LEAST_TILES * target->multiprocessors))
        return false;
    const size_t most_bytes =
        gimg_min(has_idle_threads ? MOST_BYTES : USUAL_BYTES, target->shared_bytes);
    double least = INFINITY;
    int best = -1;
    for (int axis = GIMG_X; axis >= stencil->first_axis; axis--) {
        const int64_t side = sides[axis];
        if (side == stencil->size[axis])
            continue;
        sides[axis] = gimg_min(2 * side, stencil->size[axis]);
        set_sides(stencil, sides, tiles);
        sides[axis] = side;
        // Each row and column of the tables costs about as much as two slots.
        const double cost = slots_per_output(stencil, tiles) *
                            (1 + 2.0 / tiles->region.rows + 2.0 / tiles->region.columns);
        if (cost < least && median_free_tile_bytes(tiles) <= most_bytes) {
            least = cost;
            best = axis;
        }
    }
    if (best >= 0)
        sides[best] = gimg_min(2 * sides[best], stencil->size[best]);
    set_sides(stencil, sides, tiles);
    return best >= 0;
}

double median_size_free_tiles(const gimg_stencil *stencil, int slot_bytes,
                              const gimg_target *target, median_free_tiles *tiles) {
    tiles->slot_bytes = slot_bytes;
    int64_t sides[GIMG_MAX_AXES] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int64_t axis = GIMG_X, columns = 1; axis >= stencil->first_axis && columns < LEAST_COLUMNS;
         axis--) {
        const int64_t wanted = gimg_ceil_div(LEAST_COLUMNS, columns);
        sides[axis] = stencil->size[axis] < 2 * wanted ? stencil->size[axis] : wanted;
        columns *= sides[axis];
    }
    set_sides(stencil, sides, tiles);
    if (median_free_tile_bytes(tiles) > (size_t)gimg_min(MOST_BYTES, target->shared_bytes))
        return INFINITY;
    while (double_a_side(stencil, target, sides, tiles)) {
    }
    int64_t items = 1;
    for (int axis = GIMG_X, stride = 1; axis >= stencil->first_axis;
         items *= stencil->size[axis--]) {
        tiles->in_strides[axis] = items;
        const int64_t region_side = sides[axis] + stencil->extent[axis] - 1;
        tiles->tile.by_side[axis] = gimg_make_divider(sides[axis]);
        tiles->region.by_side[axis] = gimg_make_divider(region_side);
        tiles->by_tiles[axis] = gimg_make_divider(gimg_ceil_div(stencil->size[axis], sides[axis]));
        tiles->slot_strides[axis] = stride;
        stride *= (int)region_side;
    }
    tiles->tile.by_columns = gimg_make_divider(tiles->tile.columns);
    tiles->region.by_columns = gimg_make_divider(tiles->region.columns);
    return tiles->tiles <= INT32_MAX ? slots_per_output(stencil, tiles) : INFINITY;
}

void median_set_tile_strides(const gimg_stencil *stencil, const int64_t strides[],
                             median_free_tiles *tiles) {
    for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++) {
        tiles->in_strides[axis] = strides[axis];
        tiles->origin -= gimg_min(strides[axis], 0) * (stencil->size[axis] - 1);
    }
}

int median_slot_offset(const gimg_stencil *stencil, const median_free_tiles *tiles, int tap) {
    int offset = 0;
    for (int axis = GIMG_X; axis >= stencil->first_axis; tap /= stencil->extent[axis--])
        offset += tap % stencil->extent[axis] * tiles->slot_strides[axis];
    return offset * tiles->slot_bytes;
}
