// Plans computed margins as a chain: it pads with zeros, and then writes each axis's margins in
// place. A step covers the margins of later axes too, which keeps it dense. What it leaves there is
// overwritten when their turn comes.
#include "common/chain.h"
#include "jobs/quantile.h"
#include "margins/fold.h"
#include "margins/strip.h"

enum { WRITE_ON_CPU, WRITE_ON_GPU };
static const gimg_algorithm algorithms[] = {
    [WRITE_ON_CPU] = {"margins/cpu", margins_write_on_cpu},
    [WRITE_ON_GPU] = {"margins/strips", GIMG_LAUNCHER(margins_write_on_gpu)},
    {NULL, NULL},
};
static const gimg_algorithm fold_on_cpu = {"margins/cpu_folds", margins_fold_on_cpu},
                            fold_on_gpu = {"margins/folds", GIMG_LAUNCHER(margins_fold_on_gpu)};

static const gimg_link PADDED = {GIMG_OUTPUT, .at = 0};

// Steps ---------------------------------------------------------------------------------------

// These two take their setup as their job.
static gimg_status plan_strip(const void *job, const gimg_target *target, gimg_plan *plan) {
    margin_strip *strip = gimg_new_setup(plan, sizeof *strip);
    if (!strip)
        return GIMG_NO_HOST_MEMORY;
    *strip = *(const margin_strip *)job;
    if (strip->kind == STRIP_RAMP && target->device != GIMG_HOST)
        gimg_reserve_scratch(plan, sizeof(int));
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? WRITE_ON_CPU : WRITE_ON_GPU];
    return GIMG_OK;
}

static gimg_status plan_fold(const void *job, const gimg_target *target, gimg_plan *plan) {
    margin_fold *fold = gimg_new_setup(plan, sizeof *fold);
    if (!fold)
        return GIMG_NO_HOST_MEMORY;
    *fold = *(const margin_fold *)job;
    plan->algorithm = target->device == GIMG_HOST ? &fold_on_cpu : &fold_on_gpu;
    return GIMG_OK;
}

// The axis that is being padded. Its counts are of whole items, also if they are complex.
typedef struct {
    const gimg_margins_job *job;
    const gimg_target *target;
    gimg_plan *chain;
    gimg_link copy; // has room for the samples of any median
    int axis;
    int64_t outer, length, inner;
    int64_t size, widths[2];
} padded_axis;

static int parts_of(gimg_dtype dtype) {
    return 1 + gimg_is_complex(dtype);
}

// Completes a strip of `width` positions beside its edge, on one side, and adds it to the chain.
static gimg_status add_strip(const padded_axis *along, margin_strip strip, int side, int64_t width,
                             gimg_link repeated) {
    static const gimg_operation operation = {.plan = plan_strip};
    const gimg_dtype dtype = along->job->pad.dtype;
    strip.dtype = gimg_part_dtype(dtype);
    strip.outer = along->outer;
    strip.length = along->length;
    strip.by_inner = gimg_make_divider(along->inner * parts_of(dtype));
    strip.by_width = gimg_make_divider(width);
    strip.first = side ? strip.edge + 1 : strip.edge - width;
    return gimg_add_step(along->chain, along->target, &operation, &strip,
                         (gimg_links){{repeated}, {PADDED}});
}

static int64_t edge_of(const padded_axis *along, int side) {
    return along->widths[0] + side * (along->size - 1);
}

// Ramps and reflections -----------------------------------------------------------------------

static gimg_status add_ramp(const padded_axis *along, int side) {
    const gimg_margins_job *job = along->job;
    margin_strip strip = {STRIP_RAMP, .edge = edge_of(along, side),
                          .mirror = side * (along->length - 1), .ramp_dtype = job->ramp_dtype,
                          .is_complex = gimg_is_complex(job->pad.dtype)};
    for (int part = 0; part < 2; part++)
        strip.end[part] = strip_round(job->ends[along->axis][side][part], job->ramp_dtype);
    for (int axis = job->pad.shape.ndim - 1; axis > along->axis; axis--, strip.later_axes++) {
        strip.later[strip.later_axes].before = job->pad.before[axis];
        strip.later[strip.later_axes].size = job->pad.shape.size[axis];
        strip.later[strip.later_axes].padded = job->pad.padded.size[axis];
    }
    return add_strip(along, strip, side, along->widths[side], (gimg_link){0});
}

// A margin wider than the axis takes several rounds. Each reflects the whole periods that are known
// so far about the new edges, as NumPy does, so that floats round alike.
static gimg_status add_odd_reflections(const padded_axis *along) {
    const int repeats_edge = along->job->pad.border == GIMG_BORDER_REFLECT;
    const int64_t period = along->size - 1 + repeats_edge;
    int64_t left[2] = {along->widths[0], along->widths[1]};
    while (left[0] > 0 || left[1] > 0) {
        const int64_t known =
            (along->length - left[0] - left[1] - 1 + repeats_edge) / period * period;
        for (int side = 0; side < 2; side++) {
            const int64_t width = gimg_min(known, left[side]);
            const int64_t edge = side ? along->length - 1 - left[side] : left[side];
            const margin_strip strip = {STRIP_ODD, .edge = edge,
                                        .mirror = 2 * edge + (side ? repeats_edge : -repeats_edge)};
            if (width > 0)
                GIMG_TRY(add_strip(along, strip, side, width, (gimg_link){0}));
            left[side] -= width;
        }
    }
    return GIMG_OK;
}

// Statistics ----------------------------------------------------------------------------------

// `count` consecutive positions, from `first`, of each line, in an array of (outer, length, inner).
typedef struct {
    gimg_link array;
    gimg_dtype dtype;
    int64_t length, first, count;
} samples;

// Reduces the samples to one for each line, of the job's dtype. Sums are kept as doubles.
static gimg_status add_folds(const padded_axis *along, gimg_margin_rule rule, samples *from) {
    static const gimg_operation operation = {.plan = plan_fold};
    const bool sums = rule == GIMG_MARGIN_MEAN;
    const gimg_dtype dtype = along->job->pad.dtype, result = sums ? gimg_part_dtype(dtype) : dtype;
    const int64_t inner = along->inner * (sums ? parts_of(dtype) : 1), total = from->count;
    from->array.skipped += from->first * along->inner * gimg_item_size(from->dtype);
    from->dtype = sums ? gimg_part_dtype(from->dtype) : dtype;
    do {
        const int64_t count = gimg_max(gimg_ceil_div(from->count, FOLD_MOST_ROWS), 1);
        const margin_fold fold = {.rule = rule,
                                  .dtype = from->dtype,
                                  .out_dtype = sums && count > 1 ? GIMG_FLOAT64 : result,
                                  .spans = along->outer,
                                  .stride = from->length * inner,
                                  .items = from->count * inner,
                                  .by_columns = gimg_make_divider(count * inner),
                                  .divisor = count > 1 ? 1 : (double)total};
        const gimg_link folded =
            gimg_add_temporary(along->chain, along->outer * count * inner, fold.out_dtype);
        GIMG_TRY(gimg_add_step(along->chain, along->target, &operation, &fold,
                               (gimg_links){{from->array}, {folded}}));
        *from = (samples){folded, fold.out_dtype, count, 0, count};
    } while (from->count > 1);
    return GIMG_OK;
}

// Reduces the samples to one float for each line.
static gimg_status add_median(const padded_axis *along, samples *from) {
    const gimg_shape dense = {3, {along->outer, from->count, along->inner}};
    const gimg_pad_job crop = {from->dtype,
                               {3, {along->outer, from->length, along->inner}},
                               dense,
                               .before = {0, -from->first}};
    const gimg_quantile_job median = {.shape = dense,
                                      .dtype = from->dtype,
                                      .out_dtype =
                                          gimg_is_integer(from->dtype) ? GIMG_FLOAT64 : from->dtype,
                                      .out_axes = {0, GIMG_REDUCED, 1},
                                      .quantile_count = 1,
                                      .quantiles = &(double){0.5},
                                      .method = GIMG_QUANTILE_MEAN};
    const gimg_link medians =
        gimg_add_temporary(along->chain, along->outer * along->inner, median.out_dtype);
    GIMG_TRY(gimg_add_step(along->chain, along->target, &gimg_pad, &crop,
                           (gimg_links){{from->array}, {along->copy}}));
    *from = (samples){medians, median.out_dtype, 1, 0, 1};
    return gimg_add_step(along->chain, along->target, &gimg_quantile, &median,
                         (gimg_links){{along->copy}, {medians}});
}

static gimg_status add_statistics(const padded_axis *along, gimg_margin_rule rule,
                                  const int64_t lengths[2]) {
    const gimg_dtype dtype = along->job->pad.dtype;
    samples found = {0};
    for (int side = 0; side < 2; side++) {
        if (along->widths[side] == 0)
            continue;
        if (!found.count || lengths[0] < along->size || lengths[1] < along->size) {
            const int64_t start = along->widths[0] + side * (along->size - lengths[side]);
            found = (samples){PADDED, dtype, along->length, start, lengths[side]};
            if (rule == GIMG_MARGIN_MEDIAN && found.count > 0)
                GIMG_TRY(add_median(along, &found));
            // The mean of one median rounds it to the dtype.
            GIMG_TRY(
                add_folds(along, rule == GIMG_MARGIN_MEDIAN ? GIMG_MARGIN_MEAN : rule, &found));
        }
        const margin_strip strip = {STRIP_REPEAT, .edge = edge_of(along, side)};
        GIMG_TRY(add_strip(along, strip, side, along->widths[side], found.array));
    }
    return GIMG_OK;
}

// The chain -----------------------------------------------------------------------------------

static gimg_status add_axis(const padded_axis *along) {
    const gimg_margins_job *job = along->job;
    if (job->rule == GIMG_MARGIN_RAMP) {
        for (int side = 0; side < 2; side++)
            if (along->widths[side] > 0)
                GIMG_TRY(add_ramp(along, side));
        return GIMG_OK;
    }
    if (job->rule != GIMG_MARGIN_ODD)
        return add_statistics(along, job->rule, job->lengths[along->axis]);
    // One item has no reflection, and NumPy repeats it.
    return along->size > 1 ? add_odd_reflections(along)
                           : add_statistics(along, GIMG_MARGIN_MAXIMUM, (int64_t[]){1, 1});
}

static int64_t most_median_samples(const gimg_margins_job *job) {
    const gimg_shape *padded = &job->pad.padded;
    int64_t most = 0;
    for (int axis = 0; job->rule == GIMG_MARGIN_MEDIAN && axis < padded->ndim; axis++)
        if (padded->size[axis] > job->pad.shape.size[axis])
            most = gimg_max(most, gimg_count(padded) / padded->size[axis] *
                                      gimg_max(job->lengths[axis][0], job->lengths[axis][1]));
    return most;
}

static gimg_status plan_margins(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_margins_job *job = any_job;
    gimg_pad_job zeros = job->pad;
    zeros.border = GIMG_BORDER_CONSTANT;
    GIMG_TRY(gimg_add_step(plan, target, &gimg_pad, &zeros,
                           (gimg_links){{{GIMG_INPUT, .at = 0}}, {PADDED}}));
    padded_axis along = {job, target, plan, .outer = 1, .inner = gimg_count(&zeros.padded)};
    along.copy = gimg_add_temporary(plan, most_median_samples(job), zeros.dtype);
    for (; along.axis < zeros.shape.ndim; along.axis++, along.outer *= along.length) {
        along.length = zeros.padded.size[along.axis];
        along.inner /= along.length;
        along.size = zeros.shape.size[along.axis];
        along.widths[0] = zeros.before[along.axis];
        along.widths[1] = along.length - along.size - along.widths[0];
        GIMG_TRY(add_axis(&along));
    }
    return gimg_end_chain(plan, target, plan->step_count - 1);
}

// As for plain padding, host arrays are done before they could cross the bus.
static double cpu_nanoseconds(const void *any_job) {
    const gimg_margins_job *job = any_job;
    return gimg_pad.cpu_nanoseconds(&job->pad);
}

const gimg_operation gimg_margins = {.plan = plan_margins,
                                     .algorithms = algorithms,
                                     .job_bytes = sizeof(gimg_margins_job),
                                     .cpu_nanoseconds = cpu_nanoseconds};
