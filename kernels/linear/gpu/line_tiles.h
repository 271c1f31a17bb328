// The shapes of the tiles in which a GPU stages a pass of lines.
#pragma once

#include "linear/lines.h"

enum { LINEAR_TILE_THREADS = 128 };

// What a tile's shape depends on.
typedef struct {
    linear_view view;
    int height, width; // of the window. A pass along one axis has a width of 0
    int terms, real_size;
} linear_extents;

// Of a linear_pass or of its linear_lines.
#define LINEAR_EXTENTS(pass, has_across)                                                           \
    {                                                                                              \
        (pass)->view, (pass)->down.taps, (has_across) ? (pass)->across.taps : 0, (pass)->terms,    \
            linear_real_size(&(pass)->arithmetic)                                                  \
    }

// linear/strips -------------------------------------------------------------------------------

enum { LINEAR_MOST_STRIP_CHANNELS = LINEAR_TILE_THREADS / LINEAR_GROUP };
// Rows are loaded in aligned quads, so a few slots to each side of one are written too.
enum { LINEAR_STRIP_MARGIN = 3 };

typedef struct {
    int pixels; // of a strip's row
    int staged_items, pitch;
    int ring_groups; // for each term
    int64_t shared_bytes;
} linear_strip;

GIMG_EXTERN linear_strip linear_shape_strip(const linear_extents *extents);

// linear/whole_rows ---------------------------------------------------------------------------

// Either some whole frames, or a *band* of one frame's rows, which is staged with its halo.
typedef struct {
    bool is_band;
    int frames, rows;
    int buffers, slots;       // of each buffer
    int across_map, down_map; // their entries
    int64_t shared_bytes;     // INT64_MAX if no tile is small enough
} linear_rows_tile;

GIMG_EXTERN linear_rows_tile linear_shape_rows_tile(const linear_extents *extents);

// One slot is skipped after every 32, so that threads a power of two apart use different banks.
GIMG_INLINE int linear_slot_of(int item) {
    return item + (item >> 5);
}
