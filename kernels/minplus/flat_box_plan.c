// Plans a flat box. The minimum over a box is separable, so each pass takes some of its axes: one
// or two on a GPU, and as many as fit the cache on the CPU.
#include "common/plan.h"
#include "minplus/flat.h"

#include <stdlib.h>

enum {
    MOST_SEPARABLE_HEIGHT = 129,  // beyond this a tile is mostly halo, and flat_doubling is faster
    MOST_MARCHING_SIDE = 33,      // of the window
    LEAST_MARCHING_ROWS = 32,     // of a tile
    MOST_MARCHING_WINDOWS = 8,    // a tile's height, as a multiple of the window's
    TILES_PER_MULTIPROCESSOR = 6, // of flat_marching: enough to fill it twice
    MOST_CPU_BOX_BYTES = 512 << 10, // of a tile that is three windows long on each axis
};

// Measured costs for each pixel of 32 bits in a full tile, in taps of an add pass.
static const double MARCHING_COST = 48, SEPARABLE_COST = 50, DOUBLING_COST = 80;
static const double SEPARABLE_HALO = 11;     // for each pixel of the halo that it stages
static const double SEPARABLE_BORDERS = 1.2; // the power of its waste: emptier tiles fold more
static const double IDLE_IN_A_LINE = 8;      // what its ends cost flat_doubling, in pixels
static const double COMB_TAP = 1.2, WIDE_COMB_TAP = 3.4; // in multiply-adds of float32

static double in_words(const minplus_flat *pass) {
    return fmax(pass->keying.item_size, 2.5) / 4;
}

// Switches the pass to flat_marching, if that is legal and its tiles would be mostly full.
static bool plan_marching(const gimg_target *target, minplus_flat *pass) {
    const gimg_stencil *stencil = &pass->stencil;
    const int size = pass->keying.item_size, batch_rows = MINPLUS_MARCHING_BATCH_BYTES / size;
    const int height = stencil->extent[GIMG_Y], width = stencil->extent[GIMG_X];
    if (size < 4 || gimg_max(height, width) > MOST_MARCHING_SIDE ||
        stencil->size[GIMG_X] > INT32_MAX / size)
        return false;
    const int stride_x = (MINPLUS_MARCHING_WIDTH - width + 1) / batch_rows * batch_rows;
    const int64_t across = gimg_ceil_div(stencil->size[GIMG_X], stride_x);
    const int64_t share = stencil->pixels / stencil->size[GIMG_X] * across /
                          (TILES_PER_MULTIPROCESSOR * target->multiprocessors);
    // Short tiles keep the GPU's reads close together, but each tile also reads a halo of one
    // window's height.
    const int64_t wanted_height =
        gimg_max(gimg_min(share, MOST_MARCHING_WINDOWS * (int64_t)height), LEAST_MARCHING_ROWS);
    minplus_flat marching = *pass;
    marching.method = MINPLUS_FLAT_MARCHING;
    marching.tile_height =
        (int)gimg_round_up(gimg_even_part(stencil->size[GIMG_Y], wanted_height), batch_rows);
    marching.rows = marching.tile_height + (int)gimg_round_up(height - 1, batch_rows);
    const bool is_mostly_full =
        across * stride_x * marching.tile_height <=
        3 * stencil->size[GIMG_X] * gimg_min(stencil->size[GIMG_Y], marching.tile_height) / 2;
    if (!gimg_takes(target, &gimg_minplus.algorithms[MINPLUS_FLAT_MARCHING], is_mostly_full) ||
        minplus_marching_bytes(&marching) > (size_t)target->shared_bytes ||
        !gimg_make_tiling(stencil, target, 1, marching.tile_height, &marching.tiling))
        return false;
    gimg_space_tiles(&marching.tiling, stride_x);
    marching.cost = MARCHING_COST * in_words(pass);
    *pass = marching;
    return true;
}

// The stencil of the window, with its extent cut to 1 on all axes but those from `first` to `last`.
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

// Tries flat_marching, then flat_separable, for the axes from `first` to `last`: one or two.
static bool plan_tiles(const gimg_minplus_job *job, int first, int last, const gimg_target *target,
                       minplus_flat *pass) {
    if (gimg_max(job->window.extent[first], job->window.extent[last]) > MOST_SEPARABLE_HEIGHT)
        return false;
    pass->method = MINPLUS_FLAT_SEPARABLE;
    pass->stencil = stencil_on(job, first, last);
    if (gimg_count_planes(&pass->stencil) > 1)
        return false;
    if (plan_marching(target, pass))
        return true;
    const int width = pass->stencil.extent[GIMG_X];
    pass->rows = MINPLUS_FLAT_HEIGHT + pass->stencil.extent[GIMG_Y] - 1;
    pass->pitch = (int)gimg_round_up(GIMG_TILE_WIDTH + width - 1, 4);
    if (width > MINPLUS_MOST_SEPARABLE_WIDTH ||
        gimg_max(pass->rows, MINPLUS_FLAT_HEIGHT + 4) > minplus_most_rows(pass, target) ||
        !gimg_make_tiling(&pass->stencil, target, 1, MINPLUS_FLAT_HEIGHT, &pass->tiling))
        return false;
    const double waste = (double)pass->tiling.tiles * MINPLUS_FLAT_HEIGHT * GIMG_TILE_WIDTH /
                         (double)pass->stencil.pixels;
    const double halo =
        (double)pass->rows * pass->pitch / MINPLUS_FLAT_HEIGHT / GIMG_TILE_WIDTH - 1;
    pass->cost =
        (SEPARABLE_COST + SEPARABLE_HALO * halo) * in_words(pass) * pow(waste, SEPARABLE_BORDERS);
    return gimg_takes(target, &gimg_minplus.algorithms[MINPLUS_FLAT_SEPARABLE], true);
}

// A window that is about centred already holds every pixel that a reflection shows it.
static gimg_border simplest_border(gimg_border border, int64_t before, int64_t after) {
    const bool only_repeats = border == GIMG_BORDER_REFLECT
                                  ? llabs(before - after) <= 1
                                  : border == GIMG_BORDER_MIRROR && before == after;
    return only_repeats ? GIMG_BORDER_NEAREST : border;
}

bool minplus_lay_combs(const minplus_flat *pass, gimg_combs *combs) {
    const minplus_line *line = &pass->line;
    const gimg_shape shape = {3, {line->lines / line->stride, line->size, line->stride}};
    const gimg_window window = {{1, line->extent, 1}, {0, line->before}, {[1] = line->border}};
    return line->extent <= GIMG_MOST_COMB_TAPS && gimg_lay_combs(&shape, &window, NULL, combs);
}

static void choose_for_gpu_line(const gimg_target *target, minplus_flat *pass) {
    const minplus_line *line = &pass->line;
    const int size = pass->keying.item_size;
    pass->method = MINPLUS_FLAT_DOUBLING;
    pass->cost =
        DOUBLING_COST * fmax(in_words(pass), 1) * (1 + IDLE_IN_A_LINE / (double)line->size);
    gimg_combs combs;
    if (!minplus_lay_combs(pass, &combs))
        return;
    const double cost = gimg_comb_nanoseconds(&combs, size, (int)line->extent,
                                              size < 8 ? COMB_TAP : WIDE_COMB_TAP) /
                        MINPLUS_TAP_NANOSECONDS / (double)(line->lines * line->size);
    if (gimg_takes(target, &gimg_minplus.algorithms[MINPLUS_FLAT_COMBS], cost < pass->cost)) {
        pass->method = MINPLUS_FLAT_COMBS;
        pass->cost = cost;
    }
}

static minplus_flat plan_line(const gimg_minplus_job *job, int axis, const gimg_target *target,
                              minplus_flat pass) {
    // Taps further out than twice the axis's size only repeat pixels, so the window is cut there.
    const int64_t size = job->shape.size[axis], given = job->window.before[axis];
    const int64_t before = gimg_min(given, 2 * size),
                  after = gimg_min(job->window.extent[axis] - 1 - given, 2 * size);
    pass.method = MINPLUS_CPU_FLAT_LINE;
    pass.line = (minplus_line){size,   before + 1 + after,
                               before, simplest_border(job->window.border[axis], before, after),
                               1,      gimg_count(&job->shape) / size};
    while (++axis < job->shape.ndim)
        pass.line.stride *= job->shape.size[axis];
    if (target->device != GIMG_HOST)
        choose_for_gpu_line(target, &pass);
    return pass;
}

// Plans one pass over the axis `last`, and the one before if that pays. Returns the first.
static int plan_gpu_box(const gimg_minplus_job *job, const gimg_target *target, int last,
                        minplus_flat *pass) {
    const minplus_flat start = *pass, line = plan_line(job, last, target, start);
    for (int first = (int)gimg_max(last - 1, 0); first <= last; first++) {
        const bool takes_two = first < last && job->window.extent[first] > 1;
        *pass = start;
        if (plan_tiles(job, first, last, target, pass) &&
            (target->forced ||
             pass->cost < line.cost + (takes_two ? plan_line(job, first, target, start).cost : 0)))
            return first;
    }
    *pass = line;
    return last;
}

// Plans one pass over as many axes, ending at `last`, as keep a tile small. Returns the first.
static int plan_cpu_box(const gimg_minplus_job *job, const gimg_target *target, int last,
                        minplus_flat *pass) {
    int first = last + 1;
    for (double bytes = pass->keying.item_size; first > 0; first--) {
        const int64_t extent = job->window.extent[first - 1];
        bytes *= (double)extent * (extent > 1 ? 3 : 1);
        if (bytes > MOST_CPU_BOX_BYTES)
            break;
    }
    if (first >= last || minplus_is_forced(target, MINPLUS_CPU_FLAT_LINE)) {
        *pass = plan_line(job, last, target, *pass);
        return last;
    }
    pass->method = MINPLUS_CPU_FLAT_BOX;
    pass->stencil = stencil_on(job, first, last);
    return first;
}

int minplus_plan_box(const gimg_minplus_job *job, const gimg_target *target,
                     minplus_flat passes[GIMG_MAX_AXES]) {
    int count = 0;
    for (int axis = job->shape.ndim - 1; axis >= 0; axis--) {
        if (job->window.extent[axis] == 1)
            continue;
        minplus_flat *pass = &passes[count++];
        *pass = minplus_start_flat(job);
        axis = (target->device == GIMG_HOST ? plan_cpu_box : plan_gpu_box)(job, target, axis, pass);
    }
    return count;
}
