// The ramp filter on the CPU. A thread takes a row at a time.
#include "projector/cpu/ramp.h"
#include "common/cpu/threads.h"

enum { GROUPS_BETWEEN_CHECKPOINTS = 256 };

// A ray beyond the row is padding.
static double load_ray(const ramp_work *work, int64_t row, int64_t ray) {
    const ramp_setup *setup = &work->setup;
    const int64_t nearest = gimg_max(0, gimg_min(ray, setup->rays - 1));
    if (setup->pads_with_zeros && ray != nearest)
        return 0;
    const double value = gimg_load(work->in, row * setup->rays + nearest, setup->dtype);
    return setup->is_half_acquisition
               ? value * ramp_share((double)ray, work->centers[row / setup->angles], setup->rays)
               : value;
}

// From the last to the first.
static void find_jumps(const ramp_work *work, int64_t row, double *jumps) {
    double before = load_ray(work, row, -1);
    for (int64_t ray = 0; ray <= work->setup.rays; ray++) {
        const double value = load_ray(work, row, ray);
        jumps[work->setup.rays - ray] = value - before;
        before = value;
    }
}

static void filter_row(const ramp_work *work, int64_t row, double *jumps) {
    const ramp_setup *setup = &work->setup;
    const double weight = work->weights[row % setup->angles];
    find_jumps(work, row, jumps);
    for (int64_t first = 0; first < setup->columns; first += RAMP_GROUP) {
        if ((first / RAMP_GROUP + 1) % GROUPS_BETWEEN_CHECKPOINTS == 0 &&
            gimg_checkpoint() != GIMG_OK)
            return;
        double sums[RAMP_GROUP];
        GIMG_SIMD_PICK(ramp_sum_group)(jumps, setup->rays + 1, work->responses + first, sums);
        for (int i = 0; i < gimg_min(RAMP_GROUP, setup->columns - first); i++)
            gimg_store(work->out, row * setup->columns + first + i, setup->out_dtype,
                       weight * sums[i]);
    }
}

static void filter_rows(const void *work, int64_t begin, int64_t end, void *memory) {
    for (int64_t row = begin; row < end; row++)
        filter_row(work, row, memory);
}

gimg_status ramp_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const ramp_work work = ramp_make_work(setup, buffers);
    const int64_t jumps = work.setup.rays + 1;
    const double terms = (double)jumps * (double)gimg_round_up(work.setup.columns, RAMP_GROUP);
    const gimg_loop loop = {filter_rows, &work, work.setup.rows, terms * RAMP_TERM_NANOSECONDS,
                            jumps * sizeof(double)};
    return gimg_run_loop(&loop, buffers->threads);
}
