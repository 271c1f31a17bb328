// Plans a resampling. It finds the axes that need interpolation, puts the prefilter first if a
// spline needs coefficients, and chooses the algorithm.
#include "common/chain.h"
#include "jobs/prefilter.h"
#include "resample/rows.h"

#include <float.h>
#include <stdlib.h>

enum { CPU, GENERAL, LOW_ORDER, TILES };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"resample/cpu", resample_on_cpu},
    [GENERAL] = {"resample/general", GIMG_LAUNCHER(resample_general)},
    [LOW_ORDER] = {"resample/low_order", GIMG_LAUNCHER(resample_general)},
    [TILES] = {"resample/tiles", GIMG_LAUNCHER(resample_in_tiles)},
    {NULL, NULL},
};

// What a plan keeps as its setup.
typedef struct {
    resample_setup setup;
    size_t first_byte; // of the sampled array, within the input or a spline's coefficients
} stored_setup;

// The scratch holds the tiles' layouts, and is null if the plan needs none.
resample_work resample_make_work(const void *setup, const gimg_buffers *buffers) {
    const stored_setup *plan = setup;
    const char *in = buffers->in[0]; // null if it is empty
    return (resample_work){plan->setup, in ? in + plan->first_byte : NULL, buffers->out[0],
                           buffers->table ? buffers->table : buffers->in[1], buffers->scratch};
}

// The map ---------------------------------------------------------------------------------------

// Sets one row of setup->matrix: all of it if the map is inline, or else just its offset.
static void plan_row(const gimg_resample_job *job, resample_setup *setup, ptrdiff_t axis) {
    const int columns = job->out_shape.ndim;
    double *row = setup->matrix + axis * (columns + 1);
    row[columns] = job->offsets[axis];
    if (!setup->matrix_is_inline)
        return;
    if (setup->map == GIMG_MAP_SCALES) {
        const gimg_scale scale = setup->scales[axis] =
            job->matrices ? resample_make_scale(job->matrices[axis], job->offsets[axis])
                          : job->scales[axis];
        row[axis] = scale.factor;
        row[columns] = scale.before * scale.factor + scale.after;
    } else {
        const int given = columns + (job->map == GIMG_MAP_MATRICES);
        memcpy(row, job->matrices + axis * given, sizeof(double) * given);
    }
}

static void plan_map(const gimg_resample_job *job, resample_setup *setup) {
    setup->map = job->map == GIMG_MAP_FACTORS && job->matrices ? GIMG_MAP_SCALES : job->map;
    setup->operand_dtype = job->matrices ? GIMG_FLOAT64 : job->operand_dtype;
    setup->matrix_is_inline =
        job->map == GIMG_MAP_SCALES || (job->matrices && job->matrix_count == 1);
    for (int axis = 0; axis < setup->sampled.ndim; axis++)
        plan_row(job, setup, axis);
}

static gimg_status plan_table(const gimg_resample_job *job, const resample_setup *setup,
                              gimg_plan *plan) {
    if (!job->matrices || setup->matrix_is_inline)
        return GIMG_OK;
    if (!gimg_new_table(plan, sizeof(double) * job->matrix_count * (setup->sampled.ndim + 1) *
                                  (job->out_shape.ndim + 1)))
        return GIMG_NO_HOST_MEMORY;
    memcpy(plan->table, job->matrices, plan->table_bytes);
    return GIMG_OK;
}

static bool is_whole(double value) {
    return value == floor(value);
}

static bool is_spline(gimg_interpolation interpolation) {
    return interpolation >= GIMG_SPLINE2 && interpolation <= GIMG_SPLINE5;
}

static bool has_finite_fill(const gimg_resample_job *job) {
    return isfinite((double)job->fill[0]) && isfinite((double)job->fill[1]);
}

// True if skipping interpolation on an axis of whole coordinates can change the result, even for
// finite data. That is so beside a fill that is not finite: a spline's outer taps reach the fill,
// where a single tap reads only the sample.
static bool skipping_shows(const gimg_resample_job *job) {
    return is_spline(job->interpolation) && job->border == GIMG_BORDER_CONSTANT &&
           !has_finite_fill(job);
}

// Whether every coordinate on an axis is known to be whole, and at most `reach` beyond its ends.
static bool maps_to_samples(const gimg_resample_job *job, const resample_setup *setup, int axis,
                            double reach) {
    const double *matrices = setup->matrix_is_inline ? setup->matrix : job->matrices;
    // A scale adds `before` first. Unless that is a multiple of a half, the sum may be rounded, and
    // the coordinates not whole, even though the entries of the matrix are.
    if (!matrices || (setup->map == GIMG_MAP_SCALES && !is_whole(2 * setup->scales[axis].before)))
        return false;
    const int columns = job->out_shape.ndim;
    for (int64_t matrix = 0; matrix < job->matrix_count; matrix++) {
        const double *row = matrices + (matrix * (job->shape.ndim + 1) + axis) * (columns + 1);
        double lowest = row[columns], highest = lowest;
        for (int column = 0; column < columns; column++) {
            const double span = row[column] * (double)(job->out_shape.size[column] - 1);
            const double start = row[column] * setup->out_start[column];
            if ((span != 0 || start != 0 || skipping_shows(job)) && !is_whole(row[column]))
                return false;
            lowest += start;
            highest += start;
            *(span < 0 ? &lowest : &highest) += span;
        }
        if (!is_whole(row[columns]) || lowest < -reach ||
            highest > (double)(job->shape.size[axis] - 1) + reach)
            return false;
    }
    return true;
}

// The sampled array -----------------------------------------------------------------------------

static const gimg_shape *held_shape(const gimg_resample_job *job) {
    return job->held.shape.ndim ? &job->held.shape : &job->shape;
}

static bool pads_for_prefilter(const gimg_resample_job *job) {
    return is_spline(job->interpolation) && job->prefilter &&
           (job->border == GIMG_BORDER_CONSTANT || job->border == GIMG_BORDER_NEAREST);
}

// Gives an axis one tap wherever that has the same result as interpolating it.
static void plan_taps(const gimg_resample_job *job, resample_setup *setup) {
    const int taps = gimg_count(&job->shape) ? sampling_tap_count(job->interpolation) : 1;
    const bool passes_through_samples = job->prefilter || !is_spline(job->interpolation);
    // Near the far end of the padding, the spline no longer passes through the padded samples.
    const double reach = pads_for_prefilter(job) && !skipping_shows(job)
                             ? GIMG_PREFILTER_PADDING - sampling_taps_before(taps)
                             : INFINITY;
    setup->sampled.interpolation = GIMG_NEAREST;
    for (int axis = 0; axis < setup->sampled.ndim; axis++) {
        const bool single = taps == 1 || job->apart[axis] ||
                            (passes_through_samples && !job->keeps_taps[axis] &&
                             maps_to_samples(job, setup, axis, reach));
        setup->sampled.axes[axis].taps = single ? 1 : taps;
        if (!single)
            setup->sampled.interpolation = job->interpolation;
    }
}

// With listed coordinates, an array of up to this many items gets coefficients in double. Such sums
// are in double anyway, so that is free while the array stays in cache. The spline then passes
// through float32 samples to the last bit, as SciPy's does.
enum { FEW_COEFFICIENTS = 1 << 16 };

static gimg_dtype coefficient_dtype(const gimg_resample_job *job, const resample_setup *setup) {
    const double fill = job->border == GIMG_BORDER_CONSTANT
                            ? hypot(setup->sampled.fill[0], setup->sampled.fill[1])
                            : 0;
    const bool narrow =
        gimg_fits_float(gimg_part_dtype(job->dtype)) &&
        gimg_fits_float(gimg_part_dtype(job->out_dtype)) && (fill <= FLT_MAX || !isfinite(fill)) &&
        (job->map != GIMG_MAP_COORDINATES || gimg_count(&job->shape) > FEW_COEFFICIENTS);
    if (gimg_is_complex(job->dtype) || (fill != 0 && setup->sampled.fill[1] != 0))
        return narrow ? GIMG_COMPLEX64 : GIMG_COMPLEX128;
    return narrow ? GIMG_FLOAT32 : GIMG_FLOAT64;
}

int resample_run_in(const gimg_resample_job *job, const resample_setup *setup) {
    return job->prefilter && is_spline(setup->sampled.interpolation)
               ? gimg_prefilter_run_in((int)job->interpolation, coefficient_dtype(job, setup))
               : 0;
}

// Coefficients that the caller gives are still converted if they are not floats. That spares the
// kernels of each spline order a case for every dtype.
static bool needs_coefficients(const gimg_resample_job *job, const resample_setup *setup) {
    const bool is_float = gimg_part_dtype(job->dtype) >= GIMG_FLOAT32;
    return is_spline(setup->sampled.interpolation) && (job->prefilter || !is_float);
}

static gimg_prefilter_job describe_prefilter(const gimg_resample_job *job,
                                             const resample_setup *setup) {
    gimg_prefilter_job filter = {.dtype = job->dtype,
                                 .out_dtype = coefficient_dtype(job, setup),
                                 .shape = *held_shape(job),
                                 .whole = job->shape,
                                 .order = (int)job->interpolation,
                                 .border = job->border,
                                 .padding = pads_for_prefilter(job) ? GIMG_PREFILTER_PADDING : 0,
                                 .pads_with_fill = job->border == GIMG_BORDER_CONSTANT &&
                                                   setup->sampled.fill_is_finite,
                                 .fill = {setup->sampled.fill[0], setup->sampled.fill[1]}};
    for (int axis = 0; axis < setup->sampled.ndim; axis++)
        filter.filtered[axis] = job->prefilter && setup->sampled.axes[axis].taps > 1;
    return filter;
}

// Changes the setup to sample the prefilter's output, and returns that output's shape.
static gimg_shape sample_coefficients(const gimg_prefilter_job *filter, stored_setup *plan) {
    resample_setup *setup = &plan->setup;
    gimg_shape stored = filter->shape;
    setup->sampled.dtype = filter->out_dtype;
    // If the fill is not finite, the prefilter pads with edge values instead. Taps must not read
    // those, so the sampled array is then just the part within the padding.
    const bool hides_padding = filter->border == GIMG_BORDER_CONSTANT && !filter->pads_with_fill;
    for (int axis = 0; axis < setup->sampled.ndim; axis++) {
        const int padding = filter->filtered[axis] ? filter->padding : 0;
        stored.size[axis] += 2 * padding;
        plan->first_byte *= stored.size[axis];
        plan->first_byte += hides_padding ? padding * gimg_item_size(setup->sampled.dtype) : 0;
        setup->sampled.axes[axis].pad = hides_padding ? 0 : padding;
        setup->sampled.axes[axis].size += hides_padding ? 0 : 2 * padding;
        setup->sampled.axes[axis].held += hides_padding ? 0 : 2 * padding;
    }
    return stored;
}

// Sets the strides and the limits. `strides` is null for a dense array.
static void plan_axes(const gimg_resample_job *job, const gimg_shape *stored,
                      const int64_t strides[], resample_setup *setup) {
    int64_t stride = 1;
    for (int index = setup->sampled.ndim - 1; index >= 0; stride *= stored->size[index--]) {
        sampling_axis *axis = &setup->sampled.axes[index];
        const double margin = job->beyond != GIMG_BEYOND_BORDER     ? 0
                              : job->border == GIMG_BORDER_CONSTANT ? axis->taps / 2.0
                                                                    : DBL_MAX;
        axis->stride = strides ? strides[index] : stride;
        axis->low = -margin;
        axis->high = (double)(axis->size - 1) + margin;
    }
}

// The algorithm ---------------------------------------------------------------------------------

static bool suits_low_order(const resample_setup *setup, const gimg_shape *stored) {
    const sampling_array *sampled = &setup->sampled;
    if (sampled->interpolation > GIMG_LINEAR || gimg_is_complex(setup->out_dtype) ||
        (setup->map == GIMG_MAP_COORDINATES && setup->operand_dtype < GIMG_FLOAT32) ||
        sampled->ndim == 0 || setup->out_shape.ndim == 0 || gimg_count(stored) == 0)
        return false;
    int live = 0;
    int64_t span = 0;
    for (int axis = 0; axis < sampled->ndim; axis++) {
        live += sampled->axes[axis].taps > 1;
        span += (stored->size[axis] - 1) * llabs(sampled->axes[axis].stride);
        if (gimg_max(span, sampled->axes[axis].size) >= INT32_MAX)
            return false;
    }
    const int active = resample_count_active(setup);
    // A double would lose the last digits of a 64-bit integer that is only copied.
    const bool copies_exactly =
        gimg_item_size(sampled->dtype) < 8 || sampled->dtype == setup->out_dtype;
    return active <= RESAMPLE_LOW_ORDER_TRACKS && (live > 0 ? active <= live + 1 : copies_exactly);
}

// For fewer outputs of a low order, planning tiles takes longer than they could save.
enum { FEWEST_TILED = 1 << 18 };
// With up to so many channels, low_order beats tiles, as a pixel's channels share their
// coordinates.
enum { MOST_COPIED_CHANNELS = 4, MOST_INTERPOLATED_CHANNELS = 3 };

static bool plan_tiles(const gimg_resample_job *job, const gimg_target *target,
                       resample_setup *setup) {
    bool is_live[GIMG_MAX_AXES], any = false;
    for (int axis = 0; axis < setup->sampled.ndim; axis++) {
        is_live[axis] = setup->sampled.interpolation == GIMG_NEAREST
                            ? !job->apart[axis] && !maps_to_samples(job, setup, axis, INFINITY)
                            : setup->sampled.axes[axis].taps > 1;
        // A matrix on the GPU most often turns just the last axes. Tiles assume so, and check it
        // there.
        if (!job->matrices && !setup->matrix_is_inline &&
            setup->sampled.interpolation <= GIMG_LINEAR)
            is_live[axis] &= axis >= setup->sampled.ndim - RESAMPLE_BOX_AXES;
        is_live[axis] |= !any && axis == setup->sampled.ndim - 1;
        any |= is_live[axis];
    }
    const int last = setup->sampled.ndim - 1;
    if (last < 0 || setup->sampled.axes[last].stride != 1)
        return false;
    const int most_channels = setup->sampled.interpolation == GIMG_NEAREST ? MOST_COPIED_CHANNELS
                              : setup->matrix_is_inline ? MOST_INTERPOLATED_CHANNELS
                                                        : 0;
    const bool has_few_channels = !is_live[last] && setup->sampled.axes[last].size <= most_channels;
    return gimg_takes(target, &algorithms[TILES],
                      !setup->is_low_order ||
                          (setup->outputs >= FEWEST_TILED && !has_few_channels)) &&
           resample_plan_tiles(setup, is_live,
                               setup->matrix_is_inline ? setup->matrix : job->matrices,
                               job->matrix_count, target);
}

void resample_describe(const gimg_resample_job *job, resample_setup *setup) {
    *setup = (resample_setup){
        .sampled = {.ndim = job->shape.ndim,
                    .dtype = job->dtype,
                    .border = job->border,
                    .wraps_beyond = job->beyond == GIMG_BEYOND_WRAP,
                    .fill_is_finite = has_finite_fill(job),
                    .fill = {(double)job->fill[0], (double)job->fill[1]}},
        .out_dtype = job->out_dtype,
        .out_item_size = gimg_item_size(job->out_dtype),
        .out_shape = job->out_shape,
        .outputs = job->matrix_count * gimg_count(&job->out_shape),
        .fill_item = gimg_make_item(job->out_dtype, job->fill[0], job->fill[1]),
    };
    for (int axis = 0; axis < job->out_shape.ndim; axis++) {
        setup->by_out_size[axis] = gimg_make_divider(job->out_shape.size[axis]);
        setup->out_start[axis] = (double)job->out_start[axis];
    }
    for (int axis = 0; axis < setup->sampled.ndim; axis++)
        setup->sampled.axes[axis] = (sampling_axis){.size = job->shape.size[axis],
                                                    .first = job->held.start[axis],
                                                    .held = held_shape(job)->size[axis],
                                                    .to_held = job->to_held[axis]};
    plan_map(job, setup);
    plan_taps(job, setup);
}

// The operation ---------------------------------------------------------------------------------

// The job of the sampling alone, which may be the second step of a chain.
typedef struct {
    const gimg_resample_job *job;
    stored_setup plan;
    gimg_shape stored;      // of the array in memory, with any padding
    const int64_t *strides; // null if it is dense
} described_job;

static gimg_status plan_described(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const described_job *described = any_job;
    const gimg_resample_job *job = described->job;
    stored_setup *own = gimg_new_setup(plan, sizeof *own);
    if (!own)
        return GIMG_NO_HOST_MEMORY;
    *own = described->plan;
    resample_setup *setup = &own->setup;
    GIMG_TRY(plan_table(job, setup, plan));
    plan_axes(job, &described->stored, described->strides, setup);
    setup->is_low_order =
        suits_low_order(setup, &described->stored) && target->forced != &algorithms[GENERAL];
    const bool in_tiles = target->device != GIMG_HOST && plan_tiles(job, target, setup);
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? CPU
                                  : in_tiles                  ? TILES
                                  : setup->is_low_order       ? LOW_ORDER
                                                              : GENERAL];
    if (in_tiles && !setup->matrix_is_inline)
        plan->scratch_bytes = job->matrix_count * sizeof(resample_layout);
    return GIMG_OK;
}

static void describe(const gimg_resample_job *job, const int64_t strides[],
                     described_job *described) {
    described->job = job;
    described->plan.first_byte = 0;
    described->stored = *held_shape(job);
    described->strides = strides;
    resample_describe(job, &described->plan.setup);
}

// Higher orders take so long that a copy hardly shows.
static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    const gimg_resample_job *job = any_job;
    if (job->interpolation > GIMG_LINEAR)
        return GIMG_OK;
    described_job described;
    describe(job, strides, &described);
    return plan_described(&described, target, plan);
}

// A spline that needs coefficients is a chain of two steps: the prefilter, and then the sampling.
static gimg_status plan_resample(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    static const gimg_operation sampler = {.plan = plan_described};
    const gimg_resample_job *job = any_job;
    described_job described;
    describe(job, NULL, &described);
    if (!needs_coefficients(job, &described.plan.setup))
        return plan_described(&described, target, plan);

    const gimg_prefilter_job filter = describe_prefilter(job, &described.plan.setup);
    described.stored = sample_coefficients(&filter, &described.plan);
    const gimg_link coefficients =
        gimg_add_temporary(plan, gimg_count(&described.stored), filter.out_dtype);
    GIMG_TRY(gimg_add_step(plan, target, &gimg_prefilter, &filter,
                           (gimg_links){{{GIMG_INPUT, .at = 0}}, {coefficients}}));
    GIMG_TRY(gimg_add_step(
        plan, target, &sampler, &described,
        (gimg_links){{coefficients, {GIMG_INPUT, .at = 1}}, {{GIMG_OUTPUT, .at = 0}}}));
    return gimg_end_chain(plan, target, 1);
}

double resample_output_nanoseconds(const resample_setup *setup) {
    static const double AXIS = 0.7, TAP = 0.27; // measured with AVX-512
    double taps = 1 + gimg_is_complex(setup->out_dtype);
    for (int axis = 0; axis < setup->sampled.ndim; axis++)
        taps *= setup->sampled.axes[axis].taps;
    return AXIS * setup->sampled.ndim + TAP * taps;
}

static double cpu_nanoseconds(const void *job) {
    resample_setup setup;
    resample_describe(job, &setup);
    const gimg_prefilter_job filter = describe_prefilter(job, &setup);
    return (double)setup.outputs * resample_output_nanoseconds(&setup) +
           (needs_coefficients(job, &setup) ? gimg_prefilter.cpu_nanoseconds(&filter) : 0);
}

// Listed coordinates with more axes than the input are a stack of patches, and no warp of it.
static bool is_scattered(const void *any_job) {
    const gimg_resample_job *job = any_job;
    return job->matrix_count > 1 ||
           (job->map == GIMG_MAP_COORDINATES && job->out_shape.ndim > job->shape.ndim);
}

const gimg_operation gimg_resample = {.plan = plan_resample,
                                      .algorithms = algorithms,
                                      .job_bytes = sizeof(gimg_resample_job),
                                      .cpu_nanoseconds = cpu_nanoseconds,
                                      .narrow = resample_narrow,
                                      .is_scattered = is_scattered,
                                      .survey = resample_survey,
                                      .plan_strided = plan_strided};
