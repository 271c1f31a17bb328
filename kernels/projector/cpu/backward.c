// Backprojection, the adjoint and coverage on the CPU. A thread takes a tile of pixels, and adds
// one angle to all of them at a time. Both kinds of tile add the same terms in the same order.
#include "projector/cpu/backward.h"
#include "common/cpu/threads.h"

enum { ANGLES_BETWEEN_CHECKPOINTS = 64 };

typedef struct {
    projector_work work;
    int lanes, rows, columns; // of a full tile
    int64_t down, across;     // tiles in a slice
} tiled_work;

static void locate_tile(const tiled_work *tiled, int64_t index, projector_tile *tile) {
    const projector_setup *setup = &tiled->work.setup;
    tile->slice = index / tiled->across / tiled->down * tiled->lanes;
    tile->top = index / tiled->across % tiled->down * tiled->rows;
    tile->left = index % tiled->across * tiled->columns;
    tile->slices = (int)gimg_min(tiled->lanes, setup->slices - tile->slice);
    tile->rows = (int)gimg_min(tiled->rows, setup->rows - tile->top);
    tile->columns = (int)gimg_min(tiled->columns, setup->columns - tile->left);
    tile->lanes = tiled->lanes;
    tile->pitch = tiled->lanes * tiled->columns;
}

static void sum_tile(const projector_work *work, projector_tile *tile) {
    memset(tile->sums, 0, tile->rows * tile->pitch * sizeof(double));
    for (int64_t angle = 0; angle < work->setup.job.angles; angle++) {
        if ((angle + 1) % ANGLES_BETWEEN_CHECKPOINTS == 0 && gimg_checkpoint() != GIMG_OK)
            return;
        RUN_CALL(projector_add_angle, work, angle, tile);
    }
    for (int lane = 0; lane < tile->slices; lane++)
        for (int row = 0; row < tile->rows; row++)
            for (int column = 0; column < tile->columns; column++)
                projector_store(work, tile->slice + lane, tile->top + row, tile->left + column,
                                tile->sums[row * tile->pitch + column * tile->lanes + lane]);
}

static void sum_tiles(const void *context, int64_t begin, int64_t end, void *memory) {
    const tiled_work *tiled = context;
    projector_tile *tile = (projector_tile *)((char *)memory + -(uintptr_t)memory % RUN_ALIGNMENT);
    for (int64_t index = begin; index < end; index++) {
        locate_tile(tiled, index, tile);
        sum_tile(&tiled->work, tile);
    }
}

static gimg_status run_tiles(const void *setup, const gimg_buffers *buffers, int lanes, int rows,
                             int columns) {
    const projector_work work = projector_make_work(setup, buffers);
    const gimg_projector_job *job = &work.setup.job;
    const tiled_work tiled = {work,
                              lanes,
                              rows,
                              columns,
                              gimg_ceil_div(job->height, rows),
                              gimg_ceil_div(job->width, columns)};
    const int64_t terms = gimg_min(rows, job->height) *
                          sampling_whole_groups((int)gimg_min(columns, job->width)) *
                          (job->angles + 1);
    const gimg_loop loop = {
        sum_tiles, &tiled, gimg_ceil_div(work.setup.slices, lanes) * tiled.down * tiled.across,
        (double)terms * projector_term_nanoseconds(job), RUN_ALIGNMENT + sizeof(projector_tile)};
    return gimg_run_loop(&loop, buffers->threads);
}

gimg_status backproject_on_cpu(const void *setup, const gimg_buffers *buffers) {
    return run_tiles(setup, buffers, 1, TILE_ROWS, RUN_LENGTH);
}

gimg_status backproject_bundles_on_cpu(const void *setup, const gimg_buffers *buffers) {
    return run_tiles(setup, buffers, PROJECTOR_CPU_BUNDLE, BUNDLE_ROWS, BUNDLE_COLUMNS);
}
