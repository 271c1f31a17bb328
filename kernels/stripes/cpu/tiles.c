// The sort and the restore on the CPU. A thread takes a tile of a few whole columns, and stages
// them as lines, so that it reads and writes the sinogram in whole cache lines.
#include "common/cpu/threads.h"
#include "stripes/cpu/argsort.h"
#include "stripes/stripes.h"

enum { CACHE_LINE = 64, TILE_ROW_BYTES = 128, MOST_TILE_BYTES = 1 << 20, ROWS_AHEAD = 16 };

typedef struct {
    const stripes_setup *setup;
    const gimg_buffers *buffers;
    int64_t columns, tiles_across, pitch; // the pitch is in items
} tiling;

typedef struct {
    int64_t slice, first_column, columns;
    int64_t first_item; // of its lines
} tile;

static tiling make_tiling(const stripes_setup *setup, const gimg_buffers *buffers) {
    const int size = setup->item_size;
    // An odd count of cache lines keeps the staged lines out of one another's sets in the cache.
    const int64_t line_bytes = (gimg_ceil_div(setup->angles * size, CACHE_LINE) | 1) * CACHE_LINE;
    const int64_t columns = gimg_min(gimg_min(TILE_ROW_BYTES / size, setup->width),
                                     gimg_max(MOST_TILE_BYTES / line_bytes, 1));
    return (tiling){setup, buffers, columns, gimg_ceil_div(setup->width, columns),
                    line_bytes / size};
}

static tile nth_tile(const tiling *tiles, int64_t index) {
    const stripes_setup *setup = tiles->setup;
    const int64_t slice = index / tiles->tiles_across,
                  first = index % tiles->tiles_across * tiles->columns;
    return (tile){slice, first, gimg_min(tiles->columns, setup->width - first),
                  (slice * setup->width + first) * setup->angles};
}

GIMG_INLINE void stage_columns(const tiling *tiles, tile at, char *restrict staged, int size) {
    const gimg_layout *columns = &tiles->setup->columns;
    const int64_t across = columns->strides[columns->shape.ndim - 2],
                  down = columns->strides[columns->shape.ndim - 1];
    const int64_t angles = tiles->setup->angles, pitch = tiles->pitch;
    const char *first = (const char *)tiles->buffers->in[0] + at.first_column * across;
    for (int axis = columns->shape.ndim - 3; axis >= 0; at.slice /= columns->shape.size[axis--])
        first += at.slice % columns->shape.size[axis] * columns->strides[axis];
    for (int64_t angle = 0; angle < angles; angle++) {
        // Rows lie too far apart for the hardware to fetch them ahead.
        const char *ahead = first + gimg_min(angle + ROWS_AHEAD, angles - 1) * down;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + at.columns / 2 * across);
        __builtin_prefetch(ahead + (at.columns - 1) * across);
        for (int64_t column = 0; column < at.columns; column++)
            memcpy(staged + (column * pitch + angle) * size, first + angle * down + column * across,
                   size);
    }
}

// A thread's memory holds an argsort_memory, three words for each angle, and the staged lines.
GIMG_INLINE void sort_tile(const tiling *tiles, tile at, argsort_memory *memory, int size) {
    const stripes_setup setup = *tiles->setup;
    uint64_t *const keys = (uint64_t *)(memory + 1), *const positions = keys + setup.angles;
    memory->keys = keys;
    memory->spare = positions + setup.angles;
    char *line = (char *)(memory->spare + setup.angles);
    void *const sorted = tiles->buffers->out[0], *const order = tiles->buffers->out[1];
    stage_columns(tiles, at, line, size);
    for (int64_t column = 0; column < at.columns; column++, line += tiles->pitch * size) {
        for (int64_t angle = 0; angle < setup.angles; angle++) {
            keys[angle] = stripes_key(&setup, gimg_load_bits(line, angle, size), size);
            positions[angle] = angle;
        }
        stripes_argsort(positions, setup.angles, memory);
        for (int64_t rank = 0, item = at.first_item + column * setup.angles; rank < setup.angles;
             rank++, item++) {
            gimg_store_bits(sorted, item, size,
                            gimg_load_bits(line, (int64_t)positions[rank], size));
            gimg_store_bits(order, item, setup.order_size, positions[rank]);
        }
    }
}

GIMG_INLINE void restore_tile(const tiling *tiles, tile at, char *restrict staged, int size) {
    const stripes_setup setup = *tiles->setup;
    const void *const lines = tiles->buffers->in[0], *const order = tiles->buffers->in[1];
    const int64_t pitch = tiles->pitch;
    for (int64_t column = 0, item = at.first_item; column < at.columns; column++)
        for (int64_t rank = 0; rank < setup.angles; rank++, item++)
            gimg_store_bits(staged,
                            column * pitch + (int64_t)gimg_load_bits(order, item, setup.order_size),
                            size, gimg_load_bits(lines, item, size));
    const int64_t down = setup.width * size;
    char *const first =
        (char *)tiles->buffers->out[0] + at.slice * setup.angles * down + at.first_column * size;
    for (int64_t angle = 0; angle < setup.angles; angle++) {
        const char *ahead = first + gimg_min(angle + ROWS_AHEAD, setup.angles - 1) * down;
        __builtin_prefetch(ahead, 1);
        __builtin_prefetch(ahead + at.columns / 2 * size, 1);
        __builtin_prefetch(ahead + (at.columns - 1) * size, 1);
        for (int64_t column = 0; column < at.columns; column++)
            memcpy(first + angle * down + column * size, staged + (column * pitch + angle) * size,
                   size);
    }
}

// A constant size makes the copy of one item a plain move.
#define DEFINE_LOOP(name, work)                                                                    \
    static void name(const void *context, int64_t begin, int64_t end, void *memory) {              \
        const tiling *tiles = context;                                                             \
        const int size = tiles->setup->item_size;                                                  \
        for (int64_t index = begin; index < end; index++) {                                        \
            const tile at = nth_tile(tiles, index);                                                \
            size == 1   ? work(tiles, at, memory, 1)                                               \
            : size == 2 ? work(tiles, at, memory, 2)                                               \
            : size == 4 ? work(tiles, at, memory, 4)                                               \
                        : work(tiles, at, memory, 8);                                              \
        }                                                                                          \
    }
DEFINE_LOOP(sort_tiles, sort_tile)
DEFINE_LOOP(restore_tiles, restore_tile)

// Completes a loop whose time is that of one item, and whose memory lacks the staged lines.
static gimg_status run_tiles(gimg_loop loop, const stripes_setup *setup,
                             const gimg_buffers *buffers) {
    const tiling tiles = make_tiling(setup, buffers);
    loop.context = &tiles;
    loop.items = setup->slices * tiles.tiles_across;
    loop.item_nanoseconds *= (double)(tiles.columns * setup->angles);
    loop.memory_bytes += tiles.columns * tiles.pitch * setup->item_size;
    return gimg_run_loop(&loop, buffers->threads);
}

gimg_status stripes_sort_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const stripes_setup *setup = any_setup;
    return run_tiles(
        (gimg_loop){sort_tiles, .item_nanoseconds = STRIPES_SORT_NANOSECONDS,
                    .memory_bytes = sizeof(argsort_memory) + 3 * setup->angles * sizeof(uint64_t)},
        setup, buffers);
}

gimg_status stripes_restore_on_cpu(const void *setup, const gimg_buffers *buffers) {
    return run_tiles((gimg_loop){restore_tiles, .item_nanoseconds = STRIPES_RESTORE_NANOSECONDS},
                     setup, buffers);
}
