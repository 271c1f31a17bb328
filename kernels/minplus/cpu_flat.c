// Flat passes on the CPU: lines by van Herk's method, and chords.
#include "common/threads.h"
#include "minplus/flat.h"

// The loops over keys of one width. Counts and distances are in keys.
typedef struct {
    void (*load)(const minplus_flat *pass, void *keys, const void *items, int64_t count);
    void (*store)(const minplus_flat *pass, void *items, const void *keys, int64_t count);
    void (*fill)(void *keys, uint64_t key, int64_t count);
    // `to` may be the same as `a`, with `b` after it.
    void (*least)(void *to, const void *a, const void *b, int64_t count);
    // The running minima of keys that lie `distance` apart: forwards, and backwards in place.
    void (*scan)(void *forwards, void *keys, int64_t count, int64_t distance);
} key_loops;

#define LEAST(a, b) ((a) < (b) ? (a) : (b))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_LOOPS(Key)                                                                          \
    static void load_##Key(const minplus_flat *pass, void *keys, const void *items,                \
                           int64_t count) {                                                        \
        const gimg_keying keying = pass->keying;                                                   \
        const uint64_t flip = pass->flip;                                                          \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Key *)keys)[i] =                                                                     \
                gimg_to_key(((const Key *)items)[i] ^ flip, sizeof(Key), &keying) >>               \
                (64 - 8 * sizeof(Key));                                                            \
    }                                                                                              \
    static void store_##Key(const minplus_flat *pass, void *items, const void *keys,               \
                            int64_t count) {                                                       \
        const gimg_keying keying = pass->keying;                                                   \
        const uint64_t flip = pass->flip, lower = pass->lower, upper = pass->upper;                \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint64_t key = (uint64_t)((const Key *)keys)[i] << (64 - 8 * sizeof(Key));             \
            key = key < lower ? lower : LEAST(key, upper);                                         \
            ((Key *)items)[i] = gimg_from_key(key, sizeof(Key), &keying) ^ flip;                   \
        }                                                                                          \
    }                                                                                              \
    static void fill_##Key(void *keys, uint64_t key, int64_t count) {                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Key *)keys)[i] = key >> (64 - 8 * sizeof(Key));                                      \
    }                                                                                              \
    static void least_##Key(void *to, const void *a, const void *b, int64_t count) {               \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Key *)to)[i] = LEAST(((const Key *)a)[i], ((const Key *)b)[i]);                      \
    }                                                                                              \
    static void scan_##Key(void *forwards, void *keys, int64_t count, int64_t distance) {          \
        Key *ahead = forwards, *behind = keys;                                                     \
        if (distance == 1) {                                                                       \
            Key least = behind[0];                                                                 \
            for (int64_t i = 0; i < count; i++)                                                    \
                ahead[i] = least = LEAST(least, behind[i]);                                        \
            least = behind[count - 1];                                                             \
            for (int64_t i = count - 1; i >= 0; i--)                                               \
                behind[i] = least = LEAST(least, behind[i]);                                       \
            return;                                                                                \
        }                                                                                          \
        memcpy(ahead, behind, distance * sizeof(Key));                                             \
        for (int64_t i = distance; i < count; i += distance)                                       \
            least_##Key(ahead + i, ahead + i - distance, behind + i, distance);                    \
        for (int64_t i = count - 2 * distance; i >= 0; i -= distance)                              \
            least_##Key(behind + i, behind + i, behind + i + distance, distance);                  \
    }                                                                                              \
    static const key_loops loops_##Key = {load_##Key, store_##Key, fill_##Key, least_##Key,        \
                                          scan_##Key};
DEFINE_LOOPS(uint8_t)
DEFINE_LOOPS(uint16_t)
DEFINE_LOOPS(uint32_t)
DEFINE_LOOPS(uint64_t)
// NOLINTEND(bugprone-macro-parentheses)

// An item of work is a tile: `height` positions on one axis by `width` along the next.
typedef struct {
    const minplus_flat *pass;
    const gimg_buffers *buffers;
    const key_loops *loops;
    int64_t size; // of a key
    int64_t height, width, tiles_down, tiles_across;
} flat_task;

static flat_task make_task(const minplus_flat *pass, const gimg_buffers *buffers) {
    static const key_loops *const by_size[] = {
        [1] = &loops_uint8_t, [2] = &loops_uint16_t, [4] = &loops_uint32_t, [8] = &loops_uint64_t};
    return (flat_task){.pass = pass,
                       .buffers = buffers,
                       .loops = by_size[pass->keying.item_size],
                       .size = pass->keying.item_size};
}

static void load_keys(const flat_task *task, char *keys, int64_t index, int64_t count) {
    if (index == GIMG_OUTSIDE)
        task->loops->fill(keys, task->pass->outside, count);
    else
        task->loops->load(task->pass, keys, (const char *)task->buffers->in + index * task->size,
                          count);
}

static void store_keys(const flat_task *task, int64_t index, const char *keys, int64_t count) {
    task->loops->store(task->pass, (char *)task->buffers->out + index * task->size, keys, count);
}

// Loads `count` positions from `first` on, with the border, of `lanes` neighbouring lines.
static void load_lines(const flat_task *task, char *keys, const minplus_line *line, int64_t start,
                       int64_t first, int64_t count, int64_t lanes) {
    for (int64_t at = first, length; at < first + count; at += length) {
        const int64_t folded = gimg_fold(at, line->size, line->border);
        const bool follow_on = folded == at && at >= 0 && lanes == line->stride;
        length = follow_on ? gimg_min(first + count, line->size) - at : 1;
        load_keys(task, keys + (at - first) * lanes * task->size,
                  folded == GIMG_OUTSIDE ? folded : start + folded * line->stride, length * lanes);
    }
}

// Cut into blocks as long as the window, a line has each window as one block's end and the next
// one's start.
static void do_lines(const void *context, int64_t begin, int64_t end, void *workspace) {
    const flat_task *task = context;
    const minplus_line *line = &task->pass->line;
    for (int64_t tile = begin; tile < end; tile++) {
        const int64_t lane = tile % task->tiles_across * task->width,
                      first = tile / task->tiles_across % task->tiles_down * task->height,
                      start =
                          tile / task->tiles_across / task->tiles_down * line->size * line->stride +
                          lane;
        const int64_t lanes = gimg_min(task->width, line->stride - lane),
                      pitch = lanes * task->size;
        const int64_t outputs = gimg_min(task->height, line->size - first),
                      inputs = outputs + line->extent - 1;
        char *ends = workspace, *starts = ends + inputs * pitch;
        load_lines(task, ends, line, start, first - line->before, inputs, lanes);
        for (int64_t block = 0; block < inputs; block += line->extent)
            task->loops->scan(starts + block * pitch, ends + block * pitch,
                              gimg_min(line->extent, inputs - block) * lanes, lanes);
        task->loops->least(ends, ends, starts + (line->extent - 1) * pitch, outputs * lanes);
        const int64_t together = lanes == line->stride ? outputs : 1;
        for (int64_t at = 0; at < outputs; at += together)
            store_keys(task, start + (first + at) * line->stride, ends + at * pitch,
                       together * lanes);
    }
}

gimg_status minplus_lines_on_cpu(const minplus_flat *pass, const gimg_buffers *buffers) {
    enum { CACHED_BYTES = 256 << 10, CACHE_LINE = 64 };
    const minplus_line *line = &pass->line;
    flat_task task = make_task(pass, buffers);
    task.height = minplus_even_part(line->size, 8 * line->extent + 4096 / line->stride + 64);
    const int64_t inputs = task.height + line->extent - 1;
    task.width =
        minplus_even_part(line->stride, gimg_max(CACHED_BYTES / inputs, CACHE_LINE) / task.size);
    task.tiles_down = gimg_ceil_div(line->size, task.height);
    task.tiles_across = gimg_ceil_div(line->stride, task.width);
    gimg_loop loop = {do_lines, &task,
                      line->lines / line->stride * task.tiles_down * task.tiles_across,
                      3 * (double)(inputs * task.width), 2 * inputs * task.width * task.size};
    return gimg_run_loop(&loop, buffers->threads);
}

static void stage_piece(const flat_task *task, const gimg_position *corner, int tap, char *table) {
    const minplus_flat *pass = task->pass;
    const gimg_stencil *stencil = &pass->stencil;
    const minplus_line line = {
        .size = stencil->size[GIMG_X], .border = stencil->border[GIMG_X], .stride = 1};
    gimg_run run = gimg_run_from(stencil, tap);
    for (int y = 0; y < pass->rows; y++, run.offset[GIMG_Y]++, table += pass->pitch * task->size) {
        const int64_t row = gimg_source_row(stencil, corner, &run);
        if (row == GIMG_OUTSIDE)
            load_keys(task, table, row, pass->pitch);
        else
            load_lines(task, table, &line, row, corner->at[GIMG_X] + run.offset[GIMG_X],
                       pass->pitch, 1);
    }
}

static void do_chords(const void *context, int64_t begin, int64_t end, void *workspace) {
    const flat_task *task = context;
    const minplus_flat *pass = task->pass;
    const minplus_chord_step *steps = task->buffers->table;
    const int64_t height = pass->stencil.size[GIMG_Y], width = pass->stencil.size[GIMG_X];
    const int64_t size = task->size, pitch = pass->pitch * size;
    char *table = workspace, *best = table + pass->rows * pitch;
    for (int64_t tile = begin; tile < end; tile++) {
        const int64_t x = tile % task->tiles_across * task->width,
                      y = tile / task->tiles_across % task->tiles_down * task->height,
                      first =
                          (tile / task->tiles_across / task->tiles_down * height + y) * width + x;
        const int64_t rows = gimg_min(task->height, height - y),
                      columns = gimg_min(task->width, width - x);
        const gimg_position corner = gimg_locate(&pass->stencil, first);
        task->loops->fill(best, UINT64_MAX, rows * pass->pitch);
        for (const minplus_chord_step *step = steps; step < steps + pass->steps; step++) {
            if (step->action == MINPLUS_STAGE)
                stage_piece(task, &corner, step->first, table);
            if (step->action == MINPLUS_JOIN)
                task->loops->least(table, table, table + step->first * size, step->second);
            for (int64_t at = 0; step->action == MINPLUS_TAKE && at < rows * pitch; at += pitch) {
                task->loops->least(best + at, best + at, table + at + step->first * size, columns);
                task->loops->least(best + at, best + at, table + at + step->second * size, columns);
            }
        }
        for (int64_t row = 0; row < rows; row++)
            store_keys(task, first + row * width, best + row * pitch, columns);
    }
}

gimg_status minplus_chords_on_cpu(const minplus_flat *pass, const gimg_buffers *buffers) {
    const int64_t height = pass->stencil.size[GIMG_Y], width = pass->stencil.size[GIMG_X];
    flat_task task = make_task(pass, buffers);
    task.height = pass->tile_height;
    task.width = MINPLUS_CPU_FLAT_WIDTH;
    task.tiles_down = gimg_ceil_div(height, task.height);
    task.tiles_across = gimg_ceil_div(width, task.width);
    gimg_loop loop = {do_chords, &task,
                      pass->stencil.pixels / height / width * task.tiles_down * task.tiles_across,
                      (double)(task.height * task.width) * (3 + 0.3 * pass->steps),
                      (pass->rows + task.height) * pass->pitch * task.size};
    return gimg_run_loop(&loop, buffers->threads);
}
