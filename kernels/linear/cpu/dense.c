// linear/cpu_dense: any weights. A tile is staged anew for each plane of the window.
#include "linear/dense.h"
#include "common/plan.h"
#include "linear/cpu/tiles.h"

enum { STAGED, SUMS, BUFFERS };

// The table has the taps that are not zero: where each plane's taps start, their offsets, and their
// weights.
typedef struct {
    linear_tiles tiles;
    gimg_stencil stencil;
    int down_axis; // frames and planes lie on the axes before it
    int planes, taps;
} dense_setup;

typedef struct {
    const dense_setup *setup;
    const int64_t *starts;
} pass;

// The frame that a plane of the window reads, or GIMG_OUTSIDE.
static int64_t source_frame(const dense_setup *setup, int64_t frame, int plane) {
    const gimg_stencil *stencil = &setup->stencil;
    int64_t source = 0, stride = 1;
    for (int axis = setup->down_axis - 1; axis >= stencil->first_axis; axis--) {
        const int64_t own = gimg_split(&frame, &stencil->by_size[axis]);
        const int64_t at = gimg_fold(own + plane % stencil->extent[axis] - stencil->before[axis],
                                     stencil->size[axis], stencil->border[axis]);
        if (at == GIMG_OUTSIDE)
            return GIMG_OUTSIDE;
        source += at * stride;
        stride *= stencil->size[axis];
        plane /= stencil->extent[axis];
    }
    return source;
}

static void *filter_tile(const linear_tile *tile, const void *context, const void *in) {
    const dense_setup *setup = ((const pass *)context)->setup;
    const int64_t *starts = ((const pass *)context)->starts, *offsets = starts + setup->planes + 1;
    const char *weights = (const char *)(offsets + setup->taps);
    const linear_loops *loops = linear_loops_of(tile->tiles);
    void *staged = linear_buffer(tile, STAGED), *sums = linear_buffer(tile, SUMS);
    if (setup->taps == 0)
        loops->fill(sums, 0, tile->span);
    for (int plane = 0; plane < setup->planes; plane++) {
        const int64_t first = starts[plane];
        const linear_taps taps = {(int)(starts[plane + 1] - first), offsets + first,
                                  .weights = weights + first * loops->size};
        if (taps.count == 0)
            continue;
        linear_stage_tile(tile, in, source_frame(setup, tile->frame, plane), staged);
        linear_sum_taps(tile->tiles, sums, staged, taps, tile->span, first > 0);
    }
    return sums;
}

gimg_status linear_dense_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const pass given = {any_setup, buffers->table};
    return linear_run_tiles(&given.setup->tiles, filter_tile, &given, buffers);
}

static linear_side side_of(const gimg_stencil *stencil, int axis) {
    return (linear_side){stencil->extent[axis], stencil->before[axis], stencil->border[axis]};
}

gimg_status linear_plan_cpu_dense(const linear_dense *dense, gimg_plan *plan) {
    const gimg_stencil *stencil = &dense->stencil;
    const bool has_channels =
        stencil->extent[GIMG_X] == 1 && stencil->size[GIMG_X] <= LINEAR_MOST_CPU_CHANNELS;
    const int down = GIMG_Y - has_channels, across = down + 1, width = stencil->extent[across];
    const int plane_taps = stencil->extent[down] * width;
    dense_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup =
        (dense_setup){.stencil = *stencil, .down_axis = down, .planes = stencil->taps / plane_taps};
    for (int tap = 0; tap < stencil->taps; tap++)
        setup->taps += dense->weights[tap] != 0;
    linear_view view = {
        0, stencil->size[down], stencil->size[across], has_channels ? stencil->size[GIMG_X] : 1,
        0, stencil->size[down]};
    view.frames = stencil->pixels / (view.height * view.width * view.channels);
    setup->tiles = (linear_tiles){dense->arithmetic,        view,    side_of(stencil, down),
                                  side_of(stencil, across), BUFFERS, .taps = setup->taps};
    linear_size_tiles(&setup->tiles);

    int64_t *starts =
        gimg_new_table(plan, (setup->planes + 1 + 2 * (size_t)setup->taps) * sizeof *starts);
    if (!starts)
        return GIMG_NO_HOST_MEMORY;
    int64_t *offsets = starts + setup->planes + 1, listed = 0;
    for (int tap = 0; tap < stencil->taps; tap++) {
        if (dense->weights[tap] != 0) {
            offsets[listed] =
                tap % plane_taps / width * setup->tiles.pitch + tap % width * view.channels;
            linear_put(&dense->arithmetic, offsets + setup->taps, listed++,
                       linear_dense_weight(dense, tap));
        }
        starts[tap / plane_taps + 1] = listed;
    }
    plan->algorithm = &linear_algorithms[LINEAR_CPU_DENSE];
    return GIMG_OK;
}
