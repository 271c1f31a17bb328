// Plans flat passes: a box as a few passes along its axes, and any other footprint as chords.
#include "minplus/flat.h"
#include "common/plan.h"

enum {
    MOST_TILE_BYTES = 100 << 10, // two blocks then share a multiprocessor
    MOST_BOX_HEIGHT = 129,       // beyond this a tile is mostly halo, and lines are faster
    MOST_PIECE_WIDTH = 33,
    MOST_BAND_SIDE = 33,
    MOST_CPU_BOX_BYTES = 512 << 10, // of a tile that is three windows long on each axis
    ENOUGH_BANDS = 800,             // to fill a large GPU twice
};

// NaN stands for `otherwise`.
static uint64_t key_of(const gimg_minplus_job *job, const minplus_flat *pass, gimg_number value,
                       uint64_t otherwise) {
    const int size = pass->keying.item_size;
    const gimg_item item = gimg_make_item(job->dtype, value, 0);
    return isnan(value)
               ? otherwise
               : gimg_to_key(gimg_load_bits(&item, 0, size) ^ pass->flip, size, &pass->keying);
}

static minplus_flat start_pass(const gimg_minplus_job *job) {
    minplus_flat pass = {.keying = gimg_make_keying(job->dtype),
                         .tile_height = MINPLUS_FLAT_HEIGHT};
    if (job->take_max)
        pass.flip = gimg_is_integer(job->dtype) ? UINT64_MAX
                                                : UINT64_C(1) << (8 * pass.keying.item_size - 1);
    // The top key of a float is a NaN, but that of a bool is no value.
    const gimg_number top = !gimg_is_integer(job->dtype) ? NAN
                            : job->take_max              ? gimg_lowest(job->dtype)
                                                         : gimg_highest(job->dtype);
    pass.lower = key_of(job, &pass, job->take_max ? job->upper : job->lower, 0);
    pass.upper = key_of(job, &pass, job->take_max ? job->lower : job->upper,
                        key_of(job, &pass, top, UINT64_MAX));
    pass.outside = key_of(job, &pass, job->fill, UINT64_MAX);
    return pass;
}

// The most rows that a tile on a GPU can stage, each with its entries in the map of the border.
static int most_rows(const minplus_flat *pass, const gimg_target *target) {
    const int word = (int)gimg_max(pass->keying.item_size, 4);
    return (int)(gimg_min(target->shared_bytes, MOST_TILE_BYTES) - (4 << 10)) /
           (pass->pitch * word + 16);
}

// Takes the pass's stencil in bands, if those are the faster.
static bool plan_bands(const gimg_target *target, minplus_flat *pass) {
    const gimg_stencil *stencil = &pass->stencil;
    const int size = pass->keying.item_size, step_rows = MINPLUS_BAND_STEP_BYTES / size;
    const int height = stencil->extent[GIMG_Y], width = stencil->extent[GIMG_X];
    if (size < 4 || gimg_max(height, width) > MOST_BAND_SIDE ||
        stencil->size[GIMG_X] > INT32_MAX / size)
        return false;
    const int step = (MINPLUS_BAND_WIDTH - width + 1) / step_rows * step_rows;
    const int64_t across = gimg_ceil_div(stencil->size[GIMG_X], step);
    const int64_t share = stencil->pixels / stencil->size[GIMG_X] * across / ENOUGH_BANDS;
    // Short bands keep the GPU's reads closer together, but each reads a window's height in vain.
    const int64_t wanted_height = gimg_max(gimg_min(share, 8 * (int64_t)height), 32);
    minplus_flat bands = *pass;
    bands.method = MINPLUS_BANDS;
    bands.tile_height =
        (int)gimg_round_up(gimg_even_part(stencil->size[GIMG_Y], wanted_height), step_rows);
    bands.rows = bands.tile_height + (int)gimg_round_up(height - 1, step_rows);
    if (across * step * bands.tile_height >
            3 * stencil->size[GIMG_X] * gimg_min(stencil->size[GIMG_Y], bands.tile_height) / 2 ||
        minplus_band_bytes(&bands) > (size_t)target->shared_bytes ||
        !gimg_make_tiling(stencil, 1, bands.tile_height, &bands.tiling))
        return false;
    minplus_space_tiles(&bands.tiling, step);
    *pass = bands;
    return true;
}

// The stencil of the window's part on some neighbouring axes.
static gimg_stencil stencil_on(const gimg_minplus_job *job, int first, int last) {
    gimg_window window = job->window;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        if (axis < first || axis > last) {
            window.extent[axis] = 1;
            window.before[axis] = 0;
        }
    }
    return gimg_make_stencil(&job->shape, &window);
}

// A window on two axes, or with `first` equal to `last` on one, if tiles can take it.
static bool plan_tiles(const gimg_minplus_job *job, int first, int last, const gimg_target *target,
                       minplus_flat *pass) {
    if (gimg_max(job->window.extent[first], job->window.extent[last]) > MOST_BOX_HEIGHT)
        return false;
    pass->method = MINPLUS_BOXES;
    pass->stencil = stencil_on(job, first, last);
    if (minplus_planes(&pass->stencil) > 1)
        return false;
    if (plan_bands(target, pass))
        return true;
    const int width = pass->stencil.extent[GIMG_X];
    pass->rows = MINPLUS_FLAT_HEIGHT + pass->stencil.extent[GIMG_Y] - 1;
    pass->pitch = (int)gimg_round_up(GIMG_TILE_WIDTH + width - 1, 4);
    return width <= MINPLUS_BOX_WIDTH &&
           gimg_max(pass->rows, MINPLUS_FLAT_HEIGHT + 4) <= most_rows(pass, target) &&
           gimg_make_tiling(&pass->stencil, 1, MINPLUS_FLAT_HEIGHT, &pass->tiling) &&
           (int64_t)pass->tiling.tiles * MINPLUS_FLAT_HEIGHT * GIMG_TILE_WIDTH <=
               4 * pass->stencil.pixels;
}

static void plan_line(const gimg_minplus_job *job, int axis, bool on_host, minplus_flat *pass) {
    // Within twice its length on either side, every border shows all that it has.
    const int64_t size = job->shape.size[axis], given = job->window.before[axis];
    const int64_t before = gimg_min(given, 2 * size),
                  after = gimg_min(job->window.extent[axis] - 1 - given, 2 * size);
    pass->method = on_host ? MINPLUS_CPU_LINES : MINPLUS_LINES;
    pass->line = (minplus_line){size,   before + 1 + after,
                                before, job->window.border[axis],
                                1,      gimg_count(&job->shape) / size};
    while (++axis < job->shape.ndim)
        pass->line.stride *= job->shape.size[axis];
}

// Takes as many axes up to `last` as leave a tile little halo, and returns the first of them.
static int plan_cpu_box(const gimg_minplus_job *job, int last, minplus_flat *pass) {
    int first = last + 1;
    for (double bytes = pass->keying.item_size; first > 0; first--) {
        const int64_t extent = job->window.extent[first - 1];
        bytes *= (double)extent * (extent > 1 ? 3 : 1);
        if (bytes > MOST_CPU_BOX_BYTES)
            break;
    }
    if (first >= last) {
        plan_line(job, last, true, pass);
        return last;
    }
    pass->method = MINPLUS_CPU_BOXES;
    pass->stencil = stencil_on(job, first, last);
    return first;
}

int minplus_plan_box(const gimg_minplus_job *job, const gimg_target *target,
                     minplus_flat passes[GIMG_MAX_AXES]) {
    const bool on_host = target->device == GIMG_HOST;
    int count = 0;
    for (int axis = job->shape.ndim - 1; axis >= 0; axis--) {
        if (job->window.extent[axis] == 1)
            continue;
        minplus_flat *pass = &passes[count++];
        *pass = start_pass(job);
        if (on_host)
            axis = plan_cpu_box(job, axis, pass);
        else if (axis > 0 && plan_tiles(job, axis - 1, axis, target, pass))
            axis--;
        else if (!plan_tiles(job, axis, axis, target, pass))
            plan_line(job, axis, false, pass);
    }
    return count;
}

typedef struct {
    const minplus_flat *pass;
    minplus_chord_step *steps; // null to count them
    int count;
    double accesses; // to the table, for each output
} chord_list;

static void add_step(chord_list *list, minplus_chord_step step, double accesses) {
    if (list->steps)
        list->steps[list->count] = step;
    list->count++;
    list->accesses += accesses;
}

// Lists the chords of a piece of the window, shortest first. `first` is its first tap.
static void list_piece(chord_list *list, const gimg_number *weights, int first, int height,
                       int width) {
    const minplus_flat *pass = list->pass;
    const int pitch = pass->pitch, row_taps = pass->stencil.extent[GIMG_X];
    const double area = (double)pass->rows * pitch / pass->tile_height / GIMG_TILE_WIDTH;
    // The table holds runs of `held` pixels, or nothing yet.
    for (int wanted = 1, held = 0; wanted <= height; wanted *= 2) {
        for (int x = 0; x < width; x++) {
            for (int y = 0, length = 0; y <= height; y++) {
                if (y < height && weights[first + y * row_taps + x] < INFINITY) {
                    length++;
                    continue;
                }
                if (length / wanted == 1) {
                    if (held == 0)
                        add_step(list, (minplus_chord_step){MINPLUS_STAGE, first, pitch}, 4 * area);
                    for (held += held == 0; held < wanted; held *= 2)
                        add_step(list,
                                 (minplus_chord_step){MINPLUS_JOIN, held * pitch,
                                                      (pass->rows - 2 * held + 1) * pitch},
                                 3 * area);
                    add_step(list,
                             (minplus_chord_step){MINPLUS_TAKE, (y - length) * pitch + x,
                                                  (y - held) * pitch + x},
                             2);
                }
                length = 0;
            }
        }
    }
}

static void list_chords(chord_list *list, const gimg_number *weights, int piece_width) {
    const gimg_stencil *stencil = &list->pass->stencil;
    const int height = stencil->extent[GIMG_Y], width = stencil->extent[GIMG_X];
    const int piece_height = list->pass->rows - list->pass->tile_height + 1;
    for (int plane = 0; plane < stencil->taps; plane += height * width)
        for (int top = 0; top < height; top += piece_height)
            for (int left = 0; left < width; left += piece_width)
                list_piece(list, weights, plane + top * width + left,
                           (int)gimg_min(piece_height, height - top),
                           (int)gimg_min(piece_width, width - left));
}

// Counts the chords along an axis, and lists them unless `chords` is null.
static int find_cpu_chords(const gimg_stencil *stencil, const gimg_number *weights, int axis,
                           minplus_chord *chords) {
    const int extent = stencil->extent[axis], apart = gimg_tap_stride(stencil, axis);
    int count = 0;
    for (int line = 0; line < stencil->taps / extent; line++) {
        int tap = line / apart * apart * extent + line % apart;
        for (int at = 0, length = 0; at <= extent; at++, tap += apart) {
            if (at < extent && weights[tap] < INFINITY) {
                length++;
                continue;
            }
            if (length > 0 && chords)
                chords[count] = (minplus_chord){tap - length * apart, length};
            count += length > 0;
            length = 0;
        }
    }
    return count;
}

static gimg_status plan_cpu_chords(const gimg_number *weights, double cost, minplus_flat *pass,
                                   gimg_plan *plan) {
    const gimg_stencil *stencil = &pass->stencil;
    pass->method = MINPLUS_CPU_CHORDS;
    for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++) {
        const int count = find_cpu_chords(stencil, weights, axis, NULL);
        const double reads = 2.0 * count + 6 * log2(stencil->extent[axis]);
        if (reads < cost) {
            cost = reads;
            pass->steps = count;
            pass->chord_axis = axis;
        }
    }
    if (pass->steps == 0)
        return GIMG_OK;
    minplus_chord *chords = gimg_new_table(plan, pass->steps * sizeof *chords);
    if (!chords)
        return GIMG_NO_HOST_MEMORY;
    find_cpu_chords(stencil, weights, pass->chord_axis, chords);
    return GIMG_OK;
}

gimg_status minplus_plan_chords(const gimg_minplus_job *job, const gimg_target *target, double cost,
                                minplus_flat *pass, gimg_plan *plan) {
    *pass = start_pass(job);
    pass->stencil = gimg_make_stencil(&job->shape, &job->window);
    if (target->device == GIMG_HOST)
        return plan_cpu_chords(job->weights, cost, pass, plan);
    pass->method = MINPLUS_CHORDS;
    const gimg_stencil *stencil = &pass->stencil;
    const int piece_width = (int)gimg_even_part(stencil->extent[GIMG_X], MOST_PIECE_WIDTH);
    pass->pitch = (int)gimg_round_up(GIMG_TILE_WIDTH + piece_width - 1, 4);
    const int most_height = most_rows(pass, target) - MINPLUS_FLAT_HEIGHT + 1;
    if (most_height < 8 || !gimg_make_tiling(stencil, 1, MINPLUS_FLAT_HEIGHT, &pass->tiling))
        return GIMG_OK;
    pass->rows = pass->tile_height - 1 + (int)gimg_even_part(stencil->extent[GIMG_Y], most_height);

    chord_list list = {.pass = pass};
    list_chords(&list, job->weights, piece_width);
    const double work = (double)pass->tiling.tiles * MINPLUS_FLAT_HEIGHT * GIMG_TILE_WIDTH /
                        (double)stencil->pixels * (double)gimg_max(pass->keying.item_size, 2) / 2;
    if (list.accesses * work >= cost)
        return GIMG_OK;
    pass->steps = list.count;
    list = (chord_list){pass, gimg_new_table(plan, pass->steps * sizeof *list.steps), 0, 0};
    if (!list.steps)
        return GIMG_NO_HOST_MEMORY;
    list_chords(&list, job->weights, piece_width);
    return GIMG_OK;
}
