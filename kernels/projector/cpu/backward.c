// Backprojection, the adjoint and coverage on the CPU. A thread takes a tile of pixels, and adds
// one angle to all of them at a time.
#include "projector/cpu/backward.h"
#include "common/cpu/threads.h"

enum { ANGLES_BETWEEN_CHECKPOINTS = 64 };

static void sum_tile(const projector_work *work, int64_t index, projector_tile *tile) {
    const gimg_projector_job *job = &work->setup.job;
    const int64_t across = gimg_ceil_div(job->width, RUN_LENGTH);
    const int64_t down = gimg_ceil_div(job->height, TILE_ROWS);
    tile->slice = index / across / down;
    tile->top = index / across % down * TILE_ROWS;
    tile->left = index % across * RUN_LENGTH;
    tile->rows = (int)gimg_min(TILE_ROWS, job->height - tile->top);
    tile->columns = (int)gimg_min(RUN_LENGTH, job->width - tile->left);
    memset(tile->sums, 0, tile->rows * sizeof tile->sums[0]);
    for (int64_t angle = 0; angle < job->angles; angle++) {
        if ((angle + 1) % ANGLES_BETWEEN_CHECKPOINTS == 0 && gimg_checkpoint() != GIMG_OK)
            return;
        RUN_CALL(projector_add_angle, work, angle, tile);
    }
    for (int row = 0; row < tile->rows; row++)
        for (int column = 0; column < tile->columns; column++)
            projector_store(work, tile->slice, tile->top + row, tile->left + column,
                            tile->sums[row][column]);
}

static void sum_tiles(const void *work, int64_t begin, int64_t end, void *memory) {
    projector_tile *tile = (projector_tile *)((char *)memory + -(uintptr_t)memory % RUN_ALIGNMENT);
    for (int64_t index = begin; index < end; index++)
        sum_tile(work, index, tile);
}

gimg_status backproject_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const projector_work work = projector_make_work(setup, buffers);
    const gimg_projector_job *job = &work.setup.job;
    const int64_t tiles =
        gimg_ceil_div(job->height, TILE_ROWS) * gimg_ceil_div(job->width, RUN_LENGTH);
    const int64_t terms = gimg_min(TILE_ROWS, job->height) *
                          sampling_whole_groups((int)gimg_min(RUN_LENGTH, job->width)) *
                          (job->angles + 1);
    const gimg_loop loop = {sum_tiles, &work, work.setup.slices * tiles,
                            (double)terms * projector_term_nanoseconds(job),
                            RUN_ALIGNMENT + sizeof(projector_tile)};
    return gimg_run_loop(&loop, buffers->threads);
}
