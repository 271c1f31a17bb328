// A *free tile* may span any axes, so it suits any array: thin ones, or small patches. Its region
// is staged whole, and a tap is then one offset from an output's slot.
//
// A tile and its region are each seen as a table. Its columns run over the axes from `column_axis`
// on, and its rows over the others. A thread block locates each row and column once.
#pragma once

#include "common/stencil.h"

enum { MEDIAN_FREE_TILE_THREADS = 256 };

typedef struct {
    gimg_divider by_side[GIMG_MAX_AXES], by_columns;
    int rows, columns;
} median_tile_table;

typedef struct {
    median_tile_table tile, region;
    int column_axis;
    int slot_strides[GIMG_MAX_AXES];
    // Of the input, in items. Its pixels are counted from the lowest in memory, which lies `origin`
    // before the first.
    int64_t in_strides[GIMG_MAX_AXES], origin;
    gimg_divider by_tiles[GIMG_MAX_AXES];
    int64_t tiles;
    int slot_bytes;
} median_free_tiles;

// Where a row or a column of a table lies: its item in the array, and then MEDIAN_SLOT_BITS for its
// slot. One sum thus joins a row and a column. It is negative if it lies outside the array.
typedef int64_t median_place;
enum { MEDIAN_SLOT_BITS = 16 };

// The slots follow the places in shared memory, aligned for any type.
GIMG_INLINE int median_places_bytes(const median_free_tiles *tiles) {
    const int places =
        tiles->tile.rows + tiles->tile.columns + tiles->region.rows + tiles->region.columns;
    return (int)sizeof(median_place) * (places + places % 2);
}

GIMG_INLINE size_t median_free_tile_bytes(const median_free_tiles *tiles) {
    return median_places_bytes(tiles) +
           (size_t)tiles->region.rows * tiles->region.columns * tiles->slot_bytes;
}

// Measured nanoseconds on a large GPU, for each slot and each output, besides the work on the taps.
static const double MEDIAN_SLOT_STAGED = 1e-3, MEDIAN_FREE_TILE_OUTPUT = 4.5e-3;
// Sizing takes the host this many nanoseconds, so it pays only where a tile may save as many.
static const double MEDIAN_SIZING_TILES = 2000;

// Chooses the tile's sides. Returns the slots that are staged for each output, or infinity if no
// tile fits.
GIMG_EXTERN double median_size_free_tiles(const gimg_stencil *stencil, int slot_bytes,
                                          const gimg_target *target, median_free_tiles *tiles);
// For an input that is not dense.
GIMG_EXTERN void median_set_tile_strides(const gimg_stencil *stencil, const int64_t strides[],
                                         median_free_tiles *tiles);
// A tap's distance from its window's first, in bytes.
GIMG_EXTERN int median_slot_offset(const gimg_stencil *stencil, const median_free_tiles *tiles,
                                   int tap);
