// How tiled filters on a GPU divide an array into tiles, for one thread block each.
#pragma once

#include "common/stencil.h"

// Narrow enough for a stack of small frames, wide enough for whole memory transactions.
enum { GIMG_TILE_WIDTH = 64 };

// Tiles cover the last three axes: z, y and x. A *frame* is one position on all earlier axes.
typedef struct {
    int size[3], before[3];
    gimg_border border[3];
    gimg_divider by_tiles[3]; // by the number of tiles along each axis
    uint64_t plane_items;     // on the last two axes
    int tiles;
    // From one tile to the next along x. If the array's rows are not whole quads, tiles overlap by
    // a quad, so that their stores can be aligned.
    int stride_x;
} gimg_tiling;

// Fails if the array is too large for 32-bit tile arithmetic, or fills too little of its tiles.
GIMG_EXTERN bool gimg_make_tiling(const gimg_stencil *stencil, const gimg_target *target, int depth,
                                  int height, gimg_tiling *tiling);

// Changes the stride between tiles along x, and counts the tiles again.
static inline void gimg_space_tiles(gimg_tiling *tiling, int stride_x) {
    tiling->tiles /= (int)tiling->by_tiles[2].divisor;
    tiling->stride_x = stride_x;
    tiling->by_tiles[2] = gimg_make_divider(gimg_ceil_div(tiling->size[2], stride_x));
    tiling->tiles *= (int)tiling->by_tiles[2].divisor;
}
