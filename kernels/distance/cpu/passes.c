// distance/cpu: shares the steps, each pass and the ending among threads.
#include "common/cpu/threads.h"
#include "distance/cpu/loops.h"
#include "distance/finish.h"

enum { COLUMNS_IN_A_BUNDLE = 16, BUNDLE_PIXELS = 1 << 18 };

static gimg_status count_steps(const distance_setup *setup, const gimg_buffers *buffers) {
    const int64_t inner = setup->first.by_inner.divisor;
    const int64_t count = setup->first.lines / inner * gimg_ceil_div(inner, DISTANCE_STRIP);
    const distance_strips strips = {setup, buffers->in[0], buffers->scratch};
    const gimg_loop loop = {GIMG_SIMD_PICK(distance_sweep_strips), &strips, count,
                            0.5 * (double)setup->count / (double)count, 0};
    return gimg_run_loop(&loop, buffers->threads);
}

static gimg_status run_pass(distance_pass pass, int threads) {
    const int64_t length = pass.axis.length;
    const int64_t columns = gimg_min(COLUMNS_IN_A_BUNDLE, gimg_ceil_div(BUNDLE_PIXELS, length));
    const distance_bundles bundles = {pass, pass.axis.by_inner.divisor > 1 ? columns : 1,
                                      gimg_round_up(length, DISTANCE_OVERRUN) + DISTANCE_OVERRUN};
    const gimg_loop loop = {GIMG_SIMD_PICK(distance_solve_bundles), &bundles,
                            gimg_ceil_div(pass.axis.lines, bundles.lines),
                            3 * (double)(bundles.lines * length),
                            bundles.lines * bundles.pitch * (2 * sizeof(double) + sizeof(int32_t))};
    return gimg_run_loop(&loop, threads);
}

static void finish_pixels(const void *ending, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    for (int64_t pixel = begin; pixel < end; pixel++)
        distance_finish(ending, pixel);
}

gimg_status distance_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    const distance_setup *setup = any_setup;
    GIMG_TRY(count_steps(setup, buffers));
    for (int number = 0; number < setup->pass_count; number++)
        GIMG_TRY(run_pass(distance_pass_of(setup, number, buffers), buffers->threads));
    const distance_ending ending = distance_ending_of(setup, buffers);
    const gimg_loop loop = {finish_pixels, &ending, setup->count, ending.indices ? 10 : 1, 0};
    return ending.distances || ending.indices ? gimg_run_loop(&loop, buffers->threads) : GIMG_OK;
}
