// Prepares the lines of a separable filter: their weights, their order, and the precision.
#include "linear/separable.h"

#include <stdlib.h>

// Rounding may have left the two halves of a slope a last bit apart.
static void restore_slope(double *weights, int64_t taps) {
    for (int64_t tap = 0; tap < taps / 2; tap++)
        weights[taps - 1 - tap] = -weights[tap];
    weights[taps / 2] = 0;
}

// A line that is over twice as long as its axis reads pixels again and again. This adds up the
// weights of the taps that read the same one, so that the cost stops growing.
static gimg_status fold_long_line(linear_separable *lines, int axis) {
    gimg_window *window = &lines->job.filter.window;
    const int64_t size = lines->job.filter.shape.size[axis], taps = window->extent[axis],
                  before = window->before[axis];
    const gimg_border border = window->border[axis];
    // A box is cheap at any length, until it is folded.
    const int64_t most = lines->job.weights[axis] ? 2 * size + 1 : 4 * size + LINEAR_SHORT_BOX;
    if (taps <= most || !lines->has_one_border)
        return GIMG_OK;
    const int64_t period = border == GIMG_BORDER_WRAP      ? size
                           : border == GIMG_BORDER_REFLECT ? 2 * size
                           : border == GIMG_BORDER_MIRROR  ? gimg_max(2 * size - 2, 1)
                                                           : 0;
    const double **kinds[] = {&lines->job.weights[axis], &lines->job.derivatives[axis]};
    const int last_kind = lines->job.join != GIMG_NO_JOIN;
    // A slope stays one. In an even period its two end slots then read the same pixel.
    const bool keeps_slope =
        before == taps / 2 && linear_is_slope(*kinds[last_kind], GIMG_FLOAT64, taps);
    if (period) {
        window->before[axis] = keeps_slope ? period / 2 : before % period;
        window->extent[axis] = keeps_slope ? period / 2 * 2 + 1 : period;
    } else {
        window->before[axis] = gimg_min(before, size);
        window->extent[axis] = window->before[axis] + 1 + gimg_min(taps - 1 - before, size);
    }
    for (int line = 0; line <= last_kind; line++) {
        double *sums = lines->folded[axis][line] = calloc(window->extent[axis], sizeof *sums);
        if (!sums)
            return GIMG_NO_HOST_MEMORY;
        for (int64_t slot = 0, last = window->extent[axis] - 1; slot <= last; slot++) {
            // With no period, the end slots also take all the taps beyond them.
            const int64_t own = slot + before - window->before[axis];
            const int64_t first = period     ? own % period
                                  : slot > 0 ? own
                                             : 0,
                          end = period || slot == last ? taps : own + 1;
            long double sum = 0;
            for (int64_t tap = first; tap < end; tap += period ?: 1)
                sum += *kinds[line] ? (*kinds[line])[tap] : lines->box_weights[axis];
            sums[slot] = (double)(period && last == period && slot % period == 0 ? sum / 2 : sum);
        }
        if (keeps_slope && line == last_kind)
            restore_slope(sums, window->extent[axis]);
        *kinds[line] = sums;
    }
    return GIMG_OK;
}

double linear_line_sum(const linear_separable *lines, int axis) {
    const double *weights = lines->job.weights[axis];
    double sum = 0;
    for (int64_t tap = 0; tap < lines->job.filter.window.extent[axis]; tap++)
        sum += weights ? weights[tap] : lines->box_weights[axis];
    return sum;
}

// Whether float32 would lose too many digits over a line.
static bool is_long(int64_t taps, double gain_over_largest) {
    return taps > LINEAR_FLOAT_LINE || gain_over_largest > LINEAR_FLOAT_EQUALS;
}

// A mean is summed with a weight that is a power of two, and so exact, and is then divided.
static void survey_mean(linear_separable *lines, int axis, linear_survey *survey) {
    const double taps = (double)lines->job.filter.window.extent[axis];
    lines->box_weights[axis] = ldexp(1, -2 - ilogb(taps));
    *(gimg_is_integer(lines->job.filter.dtype) ? &lines->divisor : &lines->divisors[axis]) *=
        taps * lines->box_weights[axis];
    survey->gain *= taps;
    survey->divisor *= taps;
}

// Adds an axis to the survey, with the greater gain of its weights and its derivative.
static void survey_axis(linear_separable *lines, int axis, linear_survey *survey) {
    const gimg_separable_job *job = &lines->job;
    const int64_t taps = job->filter.window.extent[axis];
    const double *kinds[] = {job->weights[axis], job->derivatives[axis]};
    double gain = kinds[0] ? 0 : 1;
    lines->divisors[axis] = 1;
    if (!kinds[0])
        survey_mean(lines, axis, survey);
    for (int kind = 0; kind < 2 && kinds[kind]; kind++) {
        linear_survey own = {.are_whole = true, .gain = 1};
        survey->need_double |= is_long(taps, linear_survey_line(&own, kinds[kind], taps));
        survey->need_double |= own.need_double;
        survey->are_whole &= own.are_whole;
        gain = own.gain <= gain ? gain : own.gain;
    }
    survey->gain *= gain;
    // The first axis also makes room for the sum of the terms. One small tap needs no room.
    const int terms = job->join != GIMG_NO_JOIN && axis == job->axes[0] ? job->axis_count : 1;
    lines->headrooms[axis] = taps * terms == 1 && gain <= 1 ? 1 : linear_headroom_for(gain * terms);
    survey->headroom *= lines->headrooms[axis];
}

static int compare_axes(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

// From the outermost, which sections cut. Axes of one item cannot be cut and so follow it, unless
// that would part the last two.
static void sort_axes(gimg_separable_job *job) {
    int *axes = job->axes, first = 0;
    qsort(axes, job->axis_count, sizeof *axes, compare_axes);
    while (first < job->axis_count && job->filter.shape.size[axes[first]] == 1)
        first++;
    if (first + 2 < job->axis_count) {
        const int single = axes[0];
        axes[0] = axes[first];
        axes[first] = single;
    }
}

gimg_status linear_prepare_lines(linear_separable *lines) {
    gimg_separable_job *job = &lines->job;
    lines->divisor = 1;
    gimg_linear_filter given = job->filter;
    const bool has_terms = job->join != GIMG_NO_JOIN;
    linear_survey survey = {.are_whole = !has_terms, .gain = 1, .divisor = 1, .headroom = 1};
    bool keeps_fill = !has_terms;
    lines->has_one_border = true;
    for (int i = 0; i < job->axis_count; i++)
        lines->has_one_border &=
            !has_terms || given.window.border[job->axes[i]] == given.window.border[job->axes[0]];
    for (const int *axis = job->axes; axis < job->axes + job->axis_count; axis++) {
        survey_axis(lines, *axis, &survey);
        keeps_fill &= !job->weights[*axis] || fabs(linear_line_sum(lines, *axis) - 1) < 0x1p-48;
        // Folded weights beyond 2^53 are rounded, and integers with whole weights must be exact.
        if (!gimg_is_integer(given.dtype) || !job->weights[*axis] || !survey.are_whole ||
            survey.gain < 0x1p53)
            GIMG_TRY(fold_long_line(lines, *axis));
        // Folding gives a mean weights of its own.
        survey.need_double |=
            lines->folded[*axis][0] && given.window.extent[*axis] > LINEAR_FLOAT_EQUALS;
    }
    for (int i = 0; has_terms && i < job->axis_count; i++) // its border serves the other axes too
        given.window.extent[job->axes[i]]++;
    lines->arithmetic = linear_choose_arithmetic(&given, &survey);
    if (lines->arithmetic.headroom == 1)
        memset(lines->headrooms, 0, sizeof lines->headrooms);
    lines->keeps_order =
        !keeps_fill && (lines->arithmetic.fill[0] != 0 || lines->arithmetic.fill[1] != 0);
    if (!lines->keeps_order)
        sort_axes(job);
    return GIMG_OK;
}

void linear_free_lines(linear_separable *lines) {
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++) {
        free(lines->folded[axis][0]);
        free(lines->folded[axis][1]);
    }
}
