#include "linear/gpu/line_tiles.h"

linear_strip linear_shape_strip(const linear_extents *extents) {
    const int channels = (int)extents->view.channels, halo = (int)gimg_max(extents->width - 1, 0);
    linear_strip strip = {.pixels = LINEAR_MOST_STRIP_CHANNELS / channels * LINEAR_GROUP};
    strip.staged_items = (strip.pixels + halo) * channels;
    strip.pitch = (strip.staged_items + 2 * LINEAR_STRIP_MARGIN) | 1; // odd, against bank conflicts
    strip.ring_groups = 1 + (int)gimg_ceil_div(extents->height - 1, LINEAR_GROUP);
    const int64_t ring_items =
        (int64_t)extents->terms * strip.ring_groups * (LINEAR_TILE_THREADS + 1);
    strip.shared_bytes = (strip.pitch + ring_items) * LINEAR_GROUP * extents->real_size +
                         (int64_t)(strip.staged_items * sizeof(int64_t));
    return strip;
}

enum { USUAL_ITEMS = LINEAR_TILE_THREADS * LINEAR_GROUP }; // a group for each thread
enum { MOST_BUFFER_BYTES = 32 << 10, ROWS_FOR_A_HALO_ROW = 3 };

linear_rows_tile linear_shape_rows_tile(const linear_extents *extents) {
    const linear_view *view = &extents->view;
    const int64_t items = view->width * view->channels, halo = extents->height - 1,
                  most_rows = MOST_BUFFER_BYTES / extents->real_size / items;
    linear_rows_tile tile = {.is_band = view->rows < view->height || view->height > most_rows,
                             .frames = 1,
                             .buffers = 1 + extents->terms,
                             .shared_bytes = INT64_MAX};
    const int64_t grouped_rows = gimg_round_up(view->rows, LINEAR_GROUP);
    if (tile.is_band) {
        const int64_t wanted =
            gimg_max(USUAL_ITEMS / items, gimg_max(ROWS_FOR_A_HALO_ROW * halo, LINEAR_GROUP));
        tile.rows = (int)(gimg_min(gimg_min(wanted, grouped_rows), most_rows - halo) /
                          LINEAR_GROUP * LINEAR_GROUP);
        if (tile.rows < gimg_min(gimg_max(halo, 1), grouped_rows))
            return tile;
        tile.slots = linear_slot_of((int)((tile.rows + halo) * items));
    } else {
        tile.rows = (int)view->rows;
        tile.frames = (int)gimg_max(USUAL_ITEMS / (grouped_rows * items), 1);
        tile.slots = linear_slot_of((int)(items * tile.rows * tile.frames));
        tile.down_map = (int)(grouped_rows + halo);
    }
    if (extents->width > 0)
        tile.across_map = (int)gimg_round_up(view->width, LINEAR_GROUP) + extents->width - 1;
    tile.shared_bytes = (int64_t)tile.buffers * tile.slots * extents->real_size +
                        (int64_t)((tile.across_map + tile.down_map) * sizeof(int));
    return tile;
}
