// Plans the ramp filter, and tabulates its response. Every window has its weights in closed form.
#include "projector/ramp.h"
#include "common/plan.h"

#include <stdlib.h>

enum { CPU, ROWS, SPECTRA };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"ramp/cpu", ramp_on_cpu},
    [ROWS] = {"ramp/rows", GIMG_LAUNCHER(ramp_by_rows)},
    [SPECTRA] = {"ramp/spectra", GIMG_LAUNCHER(ramp_by_spectra)},
    {NULL, NULL},
};

// The inverse transform of |f| up to half a cycle per pixel, at a distance of `halves` half pixels.
static double plain_ramp(int64_t halves) {
    static const double sines[] = {0, 1, 0, -1}, cosines[] = {1, 0, -1, 0};
    const int64_t quarter_turns = llabs(halves);
    const double angle = M_PI / 2 * (double)quarter_turns;
    if (halves == 0)
        return 0.25;
    return (sines[quarter_turns % 4] + (cosines[quarter_turns % 4] - 1) / angle) / (2 * angle);
}

// A window that is a cosine in frequency averages the ramp on either side.
static double ramp_beside(int64_t distance, int halves) {
    return (plain_ramp(2 * distance - halves) + plain_ramp(2 * distance + halves)) / 2;
}

static double filter_weight(gimg_ramp_window window, int64_t distance) {
    switch (window) {
    case GIMG_RAMP_SHEPP_LOGAN:
        return 2 / (M_PI * M_PI * (1 - 4 * (double)distance * (double)distance));
    case GIMG_RAMP_COSINE:
        return ramp_beside(distance, 1);
    case GIMG_RAMP_HAMMING:
        return 0.54 * plain_ramp(2 * distance) + 0.46 * ramp_beside(distance, 2);
    case GIMG_RAMP_HANN:
        return 0.5 * plain_ramp(2 * distance) + 0.5 * ramp_beside(distance, 2);
    default:
        return plain_ramp(2 * distance);
    }
}

// The response at `first` pixels after a step, and at those that follow. It is the sum of the
// weights up to there. The weights are symmetric and add up to zero, so it is odd about the step's
// edge.
static void tabulate_responses(gimg_ramp_window window, int64_t first, int64_t count,
                               double *responses) {
    double response = -filter_weight(window, 0) / 2;
    for (int64_t distance = 0; distance < gimg_max(first + count, -first); distance++) {
        response += filter_weight(window, distance);
        const int64_t after = distance - first, before = -1 - distance - first;
        if (after >= 0 && after < count)
            responses[after] = response;
        if (before >= 0 && before < count)
            responses[before] = -response;
    }
}

// Each of these sizes the responses, and returns the distance of the first.
static int64_t plan_direct_sum(const ramp_job *job, ramp_setup *setup) {
    setup->response_count = setup->rays + gimg_round_up(setup->columns, RAMP_GROUP);
    return job->first_column - setup->rays;
}

// Two stretches meet at the detector's middle, whichever columns are wanted. So a slice's rounding
// does not depend on the centers of the others.
static int64_t plan_spectra(const ramp_job *job, ramp_setup *setup, gimg_plan *plan) {
    setup->skipped = (int)((job->first_column - setup->rays / 2) & (RAMP_STRETCH - 1));
    setup->in_stretches = (int)gimg_ceil_div(setup->rays, RAMP_STRETCH);
    setup->out_stretches = (int)gimg_ceil_div(setup->skipped + setup->columns, RAMP_STRETCH);
    const int64_t stretches = (int64_t)setup->in_stretches + setup->out_stretches;
    setup->response_count = stretches * RAMP_STRETCH;
    plan->scratch_bytes = (stretches - 1) * RAMP_SPECTRUM_BYTES;
    return job->first_column - setup->skipped - (int64_t)setup->in_stretches * RAMP_STRETCH;
}

enum { FEWEST_TRANSFORMED = 640 }; // rays. For fewer, a direct sum is faster

static gimg_status plan_ramp(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const ramp_job *job = any_job;
    const gimg_projector_job *back = &job->fbp.backprojection;
    const int64_t slices = gimg_count(&back->stack);
    ramp_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup = (ramp_setup){.dtype = back->dtype,
                          .out_dtype = ramp_dtype(back),
                          .rows = slices * back->angles,
                          .angles = back->angles,
                          .rays = back->rays,
                          .columns = job->columns,
                          .pads_with_zeros = job->fbp.pads_with_zeros,
                          .is_half_acquisition = job->fbp.is_half_acquisition};
    const bool transforms = target->device != GIMG_HOST && setup->out_dtype == GIMG_FLOAT32 &&
                            setup->rays >= FEWEST_TRANSFORMED;
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? CPU : transforms ? SPECTRA : ROWS];
    const int64_t first = transforms ? plan_spectra(job, setup, plan) : plan_direct_sum(job, setup);

    const int64_t count = setup->response_count;
    const int64_t centers = setup->is_half_acquisition ? slices : 0;
    double *table = gimg_new_table(plan, (count + back->angles + centers) * sizeof *table);
    if (!table)
        return GIMG_NO_HOST_MEMORY;
    tabulate_responses(job->fbp.window, first, count, table);
    memcpy(table + count, job->fbp.weights, back->angles * sizeof *table);
    for (int64_t slice = 0; slice < centers; slice++)
        table[count + back->angles + slice] = projector_center_of(back, slice);
    return GIMG_OK;
}

const gimg_operation projector_ramp = {
    .plan = plan_ramp, .algorithms = algorithms, .job_bytes = sizeof(ramp_job)};
