// What the CPU's backprojector shares with its vector loops.
#pragma once

#include "projector/projector.h"
#include "sampling/cpu/runs.h"

// A tile of one slice is TILE_ROWS runs of pixels. At any angle it reads fewer than TILE_RAYS rays.
enum { TILE_ROWS = 32, TILE_RAYS = RUN_LENGTH + 16 };
// A tile of a bundle has fewer pixels, so that its sums stay in the nearest cache.
enum { BUNDLE_ROWS = 16, BUNDLE_COLUMNS = 32 };

typedef struct {
    int64_t slice, top, left;
    int rows, columns, slices;
    // A row has a sum for each column, or in a bundle, PROJECTOR_CPU_BUNDLE sums for each.
    int pitch, lanes;
    double sums[TILE_ROWS * RUN_LENGTH] RUN_ALIGNED;
} projector_tile;
_Static_assert(BUNDLE_ROWS *BUNDLE_COLUMNS *PROJECTOR_CPU_BUNDLE <= TILE_ROWS * RUN_LENGTH,
               "a bundle's sums must fit");

// Adds one angle's term to each sum of a tile.
GIMG_SIMD_DECLARE(void, projector_add_angle,
                  (const projector_work *work, int64_t angle, projector_tile *tile));
