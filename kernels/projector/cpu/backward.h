// What the CPU's backprojector shares with its vector loops.
#pragma once

#include "projector/projector.h"
#include "sampling/cpu/runs.h"

// A tile is TILE_ROWS runs of pixels. At any angle it reads fewer than TILE_RAYS rays.
enum { TILE_ROWS = 32, TILE_RAYS = RUN_LENGTH + 16 };

typedef struct {
    int64_t slice, top, left;
    int rows, columns;
    double sums[TILE_ROWS][RUN_LENGTH] RUN_ALIGNED;
} projector_tile;

// Adds one angle's term to each sum of a tile.
GIMG_SIMD_DECLARE(void, projector_add_angle,
                  (const projector_work *work, int64_t angle, projector_tile *tile));
