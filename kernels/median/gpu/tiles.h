// The geometry of median/sorted_tiles and median/counted_tiles, whose tiles may span any axes.
//
// A tile and its region are each seen as a table. Its columns run over the axes from `column_axis`
// on, and its rows over the others. A thread block locates each row and column once.
#pragma once

#include "common/stencil.h"

enum { MEDIAN_TILE_THREADS = 256 };
// The most taps that are sorted in registers, for keys of up to 32 bits and of 64.
enum { MEDIAN_MOST_SORTED = 81, MEDIAN_MOST_LONG_SORTED = 49 };

typedef struct {
    gimg_divider by_side[GIMG_MAX_AXES], by_columns;
    int rows, columns;
} median_table;

typedef struct {
    median_table tile, region;
    int column_axis;
    int slot_strides[GIMG_MAX_AXES];
    gimg_divider by_tiles[GIMG_MAX_AXES];
    int64_t tiles;
    bool counts; // rather than sorts. The plan's table then lists each tap's offset, in bytes
    int slot_bytes;
    int offsets[MEDIAN_MOST_SORTED];
} median_tiles;

// Where a row or a column of a table lies: its item in the array, and then MEDIAN_SLOT_BITS for its
// slot. One sum thus joins a row and a column. It is negative if it lies outside the array.
typedef int64_t median_place;
enum { MEDIAN_SLOT_BITS = 16 };

GIMG_INLINE size_t median_places_bytes(const median_tiles *tiles) {
    return sizeof(median_place) *
           (tiles->tile.rows + tiles->tile.columns + tiles->region.rows + tiles->region.columns);
}

GIMG_INLINE size_t median_tile_bytes(const median_tiles *tiles) {
    return median_places_bytes(tiles) +
           (size_t)tiles->region.rows * tiles->region.columns * tiles->slot_bytes;
}

// Chooses the tile's sides. Returns the slots that are staged for each output, or infinity if no
// tile fits.
GIMG_EXTERN double median_size_tiles(const gimg_stencil *stencil, int item_size,
                                     const gimg_target *target, median_tiles *tiles);
GIMG_EXTERN void median_list_offsets(const gimg_stencil *stencil, const uint8_t *footprint,
                                     const median_tiles *tiles, int offsets[]);
