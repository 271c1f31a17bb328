// Narrows a resampling job to a block of its result, and to the box of the input that the block
// reads.
//
// It finds the block's extreme coordinates on each axis, widens them by the taps and the
// prefilter's run-in, and folds that range by the border. The job keeps the whole call's map and
// indices, so its coordinates round exactly as they would uncut.
#include "resample/exact.h"

typedef struct {
    double least, greatest; // both NaN if they are unknown
} extremes;

// The block's coordinates ------------------------------------------------------------------------

static void include(extremes *range, double at) {
    range->least = at < range->least ? at : range->least;
    range->greatest = at > range->greatest ? at : range->greatest;
}

// The least or greatest coordinate that one matrix gives on an axis. It lies at a corner of the
// block even after SciPy's roundings, as rounding is monotonic.
static double corner(const resample_work *work, int64_t matrix, int axis, bool greatest) {
    const resample_setup *setup = &work->setup;
    const int columns = setup->out_shape.ndim;
    double at = resample_matrix_entry(work, matrix, axis, columns);
    for (int column = 0; column < columns; column++) {
        const double entry = resample_matrix_entry(work, matrix, axis, column);
        const int64_t far = (entry > 0) == greatest ? setup->out_shape.size[column] - 1 : 0;
        const double index = setup->out_start[column] + (double)far;
        if (resample_is_scaled(setup) && column == axis)
            return sampling_coordinate(setup->scales[axis], index);
        at = gimg_add_product(at, index, entry);
    }
    return at;
}

static extremes find_extremes(const gimg_resample_job *job, const resample_work *work, int axis) {
    const extremes unknown = {NAN, NAN};
    if (job->map == GIMG_MAP_COORDINATES && job->knows_extremes)
        return (extremes){job->least[axis], job->greatest[axis]};
    if (!job->matrices && job->map != GIMG_MAP_SCALES)
        return unknown;
    extremes range = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < 2 * job->matrix_count; i++) {
        const double at = corner(work, i / 2, axis, i % 2);
        if (isnan(at))
            return unknown;
        include(&range, at);
    }
    return range;
}

static double load_coordinate(const gimg_layout *operand, const char *item) {
    const int size = gimg_item_size(operand->dtype);
    uint64_t bits = 0;
    memcpy(&bits, item, size);
    if (operand->dtype == GIMG_BOOL)
        return bits != 0;
    return gimg_decode(operand->swapped ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits,
                       operand->dtype);
}

// The extremes of a block's listed coordinates on one axis. Those that are not finite read no
// sample, so they do not count.
static extremes scan(const gimg_layout *operand, const gimg_box *block, int axis) {
    const int last = block->shape.ndim - 1;
    const int64_t *strides = operand->strides + 1, width = block->shape.size[last];
    extremes range = {INFINITY, -INFINITY};
    for (int64_t row = gimg_count(&block->shape) / width - 1; row >= 0; row--) {
        const char *items = (const char *)operand->data + axis * operand->strides[0];
        for (int64_t i = last - 1, rest = row; i >= 0; rest /= block->shape.size[i--])
            items += (block->start[i] + rest % block->shape.size[i]) * strides[i];
        for (int64_t x = block->start[last]; x < block->start[last] + width; x++) {
            const double at = load_coordinate(operand, items + x * strides[last]);
            if (isfinite(at))
                include(&range, at);
        }
    }
    return range.least <= range.greatest ? range : (extremes){0, 0};
}

void resample_survey(void *any_job, const gimg_box *block, const gimg_layout *operand) {
    gimg_resample_job *job = any_job;
    job->knows_extremes = job->map == GIMG_MAP_COORDINATES;
    for (int axis = 0; job->knows_extremes && axis < job->shape.ndim; axis++) {
        const extremes range = scan(operand, block, axis);
        job->least[axis] = range.least;
        job->greatest[axis] = range.greatest;
    }
}

// The samples that they read ----------------------------------------------------------------------

// Padding, folding and fixed point each round a coordinate. Up to FARTHEST, they move it by less
// than SLACK.
static const double SLACK = 0x1p-8, FARTHEST = 0x1p42;

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static int64_t clip(int64_t index, int64_t size) {
    return gimg_min(gimg_max(index, 0), size - 1);
}

static int64_t first_tap(const sampling_axis *axis, double at) {
    return (int64_t)floor(at + sampling_rounding(axis->taps)) - sampling_taps_before(axis->taps);
}

// Holds the samples from `first` to `last`. The other hold_ functions take a range of taps that may
// lie beyond the axis, and leave the axis whole if they need all of it.
static void hold(sampling_axis *axis, int64_t first, int64_t last) {
    axis->first = first;
    axis->held = last - first + 1;
    axis->to_held = -first;
}

// The box may start in any period. It takes one that overlaps the axis, on the side where the taps
// are, as taps outside the box take a slower path.
static void hold_wrapped(sampling_axis *axis, int64_t first, int64_t last) {
    if (last - first + 1 >= axis->size)
        return;
    hold(axis, first, last);
    axis->first -= axis->size * floor_div(first < 0 ? last : first, axis->size);
}

// A reflecting border extends the axis by images of it, every other one reversed. If the taps cross
// from one image to the next, the box must include the end at which they turn. If they start in a
// reversed image, to_held sends them to a reversed image of the box.
static void hold_reflected(sampling_axis *axis, gimg_border border, int64_t first, int64_t last) {
    const int repeat = border == GIMG_BORDER_REFLECT;
    const int64_t size = axis->size, image = floor_div(first, size - 1 + repeat);
    const int64_t turns = floor_div(last, size - 1 + repeat) - image;
    if (turns > 1)
        return;
    const bool reversed = image & 1;
    const int64_t from = gimg_fold(first, size, border), to = gimg_fold(last, size, border);
    hold(axis, turns && reversed ? 0 : gimg_min(from, to),
         turns && !reversed ? size - 1 : gimg_max(from, to));
    axis->to_held = (reversed ? axis->first - from - repeat : from - axis->first) - first;
}

// For SciPy's "wrap", in which coordinates repeat with the period size - 1, but taps are mirrored.
static void hold_in_period(sampling_axis *axis, extremes range, int run_in) {
    const int64_t period = axis->size - 1;
    const int64_t turn = floor_div((int64_t)floor(range.least), period);
    const int64_t turns = floor_div((int64_t)floor(range.greatest), period) - turn;
    const int64_t first = first_tap(axis, range.least) - turn * period;
    const int64_t last = first_tap(axis, range.greatest) + axis->taps - 1 - turn * period;
    if (turns == 0)
        hold_reflected(axis, GIMG_BORDER_MIRROR, first - run_in, last + run_in);
    else if (turns == 1 && run_in == 0) // a prefilter cannot run across the seam
        hold_wrapped(axis, gimg_min(first, period - axis->taps) - (turn < 0) * axis->size,
                     gimg_max(last, period + axis->taps) + 1 - (turn < 0) * axis->size);
}

static void narrow_axis(const gimg_resample_job *job, sampling_axis *axis, extremes range,
                        int run_in) {
    if (axis->size == 1 || isnan(range.least))
        return;
    const bool clamps = job->border == GIMG_BORDER_CONSTANT || job->border == GIMG_BORDER_NEAREST;
    const double last_sample = (double)(axis->size - 1);
    const bool is_inside = range.least >= 0 && range.greatest <= last_sample;
    const double slack = is_inside && job->beyond == GIMG_BEYOND_WRAP ? 0 : SLACK;
    if (clamps || job->beyond == GIMG_BEYOND_FILL)
        range = (extremes){fmin(fmax(range.least, 0), last_sample),
                           fmin(fmax(range.greatest, 0), last_sample)};
    range = (extremes){range.least - slack, range.greatest + slack};
    if (range.least < -FARTHEST || range.greatest > FARTHEST)
        return;
    const int64_t first = first_tap(axis, range.least) - run_in;
    const int64_t last = first_tap(axis, range.greatest) + axis->taps - 1 + run_in;
    if (clamps)
        hold(axis, clip(first, axis->size), clip(last, axis->size));
    else if (job->border == GIMG_BORDER_WRAP)
        hold_wrapped(axis, first, last);
    else if (job->beyond == GIMG_BEYOND_WRAP && !is_inside)
        hold_in_period(axis, range, run_in);
    else
        hold_reflected(axis, job->border, first, last);
}

// The job ---------------------------------------------------------------------------------------

// Makes a block interpolate every axis that the whole call does, even if its own coordinates there
// are whole. Otherwise results would depend on the cut, as a spline spreads a NaN along just the
// axes that it interpolates.
static void keep_taps(gimg_resample_job *job) {
    resample_setup whole;
    resample_describe(job, &whole);
    for (int axis = 0; axis < job->shape.ndim; axis++)
        job->keeps_taps[axis] = whole.sampled.axes[axis].taps > 1;
}

static void narrow_output(gimg_resample_job *job, const gimg_box *block, gimg_part *part) {
    const int columns = job->out_shape.ndim, stacked = block->shape.ndim - columns;
    part->out = *block;
    for (int column = 0; column < columns; column++)
        job->out_start[column] += block->start[stacked + column];
    memcpy(job->out_shape.size, block->shape.size + stacked, columns * sizeof(int64_t));
    if (job->map == GIMG_MAP_COORDINATES) {
        memcpy(part->in[1].start + 1, block->start, columns * sizeof(int64_t));
        memcpy(part->in[1].shape.size + 1, job->out_shape.size, columns * sizeof(int64_t));
    }
    if (!stacked)
        return;
    job->matrix_count = block->shape.size[0];
    if (job->matrices) {
        job->matrices += block->start[0] * (job->shape.ndim + 1) * (columns + 1);
    } else {
        part->in[1].start[0] = block->start[0];
        part->in[1].shape.size[0] = job->matrix_count;
    }
}

void resample_narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_resample_job *job = any_job;
    if (job->interpolation >= GIMG_SPLINE2 && job->interpolation <= GIMG_SPLINE5)
        keep_taps(job);
    narrow_output(job, block, part);
    if (gimg_count(&job->shape) == 0)
        return;
    resample_work work = {.operand = job->matrices};
    resample_describe(job, &work.setup);
    const int run_in = resample_run_in(job, &work.setup);
    job->held.shape.ndim = job->shape.ndim;
    for (int index = 0; index < job->shape.ndim; index++) {
        const sampling_axis before = work.setup.sampled.axes[index];
        sampling_axis axis = before;
        narrow_axis(job, &axis, find_extremes(job, &work, index), axis.taps > 1 ? run_in : 0);
        // If the job was narrowed before, its input holds only the earlier box. The new box is
        // counted from that, and if it does not lie within it, the earlier one stays.
        int64_t start = axis.first - before.first;
        if (before.held < before.size) {
            start = gimg_fold(start, axis.size, GIMG_BORDER_WRAP);
            if (start + axis.held > before.held) {
                axis = before;
                start = 0;
            }
        }
        part->in[0].start[index] = start;
        part->in[0].shape.size[index] = job->held.shape.size[index] = axis.held;
        job->held.start[index] = axis.first;
        job->to_held[index] = axis.to_held;
    }
}
