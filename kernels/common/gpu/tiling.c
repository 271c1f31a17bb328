// Counts the tiles that cover an array, and refuses shapes that would leave them mostly empty.
#include "common/gpu/tiling.h"

// A tiled kernel is about this many times as fast as a general one, so it still wins when its tiles
// cover up to this many times the array.
enum { TOLERABLE_WASTE = 12 };

bool gimg_make_tiling(const gimg_stencil *stencil, const gimg_target *target, int depth, int height,
                      gimg_tiling *tiling) {
    const int overlap = stencil->size[GIMG_X] % 4 ? 4 : 0;
    tiling->stride_x = GIMG_TILE_WIDTH - overlap;
    const int stride[3] = {depth, height, tiling->stride_x};
    int64_t tiles = stencil->pixels;
    for (int axis = 0; axis < 3; axis++) {
        int64_t size = stencil->size[GIMG_Z + axis];
        if (size > INT32_MAX / 2)
            return false;
        tiling->size[axis] = (int)size;
        tiling->before[axis] = stencil->before[GIMG_Z + axis];
        tiling->border[axis] = stencil->border[GIMG_Z + axis];
        tiling->by_tiles[axis] = gimg_make_divider(
            gimg_ceil_div(gimg_max(axis == 2 ? size - overlap : size, 1), stride[axis]));
        tiles = tiles / size * tiling->by_tiles[axis].divisor;
    }
    tiling->plane_items = stencil->size[GIMG_Y] * stencil->size[GIMG_X];
    if (tiles >= INT32_MAX || stencil->pixels / tiling->plane_items >= INT32_MAX)
        return false;
    tiling->tiles = (int)tiles;
    return tiles == 1 || target->forced ||
           tiles * depth * height * GIMG_TILE_WIDTH <= TOLERABLE_WASTE * stencil->pixels;
}
