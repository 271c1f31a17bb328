#include "arguments/scans.h"

// Angles that lie closer than this, in radians, repeat one direction. It exceeds float32's
// rounding.
static const double SAME_DIRECTION = 1e-5;
// The angles beside a gap can stand in for about this much of it. More would streak the image.
static const double WIDEST_BRIDGE = 10 * M_PI / 180;
// Unless the caller decides, a half acquisition has no gap wider than this in its whole turn, and
// an axis that is farther from the detector's middle than this share of the width.
static const double WHOLE_TURN_GAP = 5 * M_PI / 180, OFF_MIDDLE = 0.1;

typedef struct {
    double radians, gap; // the gap is to the next direction, round the circle
    int64_t index;
} direction;

static int compare_directions(const void *one, const void *other) {
    const direction *a = one, *b = other;
    return a->radians != b->radians ? (a->radians > b->radians) - (a->radians < b->radians)
                                    : (a->index > b->index) - (a->index < b->index);
}

static void sort_directions(const gimg_projector_job *job, double period, direction *sorted) {
    for (int64_t i = 0; i < job->angles; i++) {
        // The shift keeps the seam away from angle 0, which a scan often repeats.
        const double radians = atan2(job->theta[i].sine, job->theta[i].cosine) + SAME_DIRECTION / 2;
        sorted[i] = (direction){radians - period * floor(radians / period), .index = i};
    }
    qsort(sorted, job->angles, sizeof *sorted, compare_directions);
    for (int64_t i = 0; i < job->angles; i++)
        sorted[i].gap = (i + 1 < job->angles ? sorted[i + 1].radians : sorted[0].radians + period) -
                        sorted[i].radians;
}

static double widest_gap(const direction *sorted, int64_t count) {
    double widest = 0;
    for (int64_t i = 0; i < count; i++)
        widest = fmax(widest, sorted[i].gap);
    return widest;
}

// The next gap between distinct directions, in steps of 1 or -1 round the circle.
static double gap_beside(const direction *sorted, int64_t count, int64_t from, int step) {
    for (int64_t distance = 1; distance < count; distance++) {
        const double gap = sorted[(from + count + step * distance) % count].gap;
        if (gap > SAME_DIRECTION)
            return gap;
    }
    return 0;
}

// A gap too wide to bridge, and wider than those beside it, is a wedge that was not scanned. It is
// narrowed, and all gaps then widen to fill the period.
static void close_wedges(direction *sorted, int64_t count, double period) {
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (sorted[i].gap > WIDEST_BRIDGE) {
            const double beside =
                fmax(gap_beside(sorted, count, i, -1), gap_beside(sorted, count, i, 1));
            sorted[i].gap = fmin(sorted[i].gap, fmax(WIDEST_BRIDGE, beside));
        }
        total += sorted[i].gap;
    }
    for (int64_t i = 0; i < count; i++)
        sorted[i].gap *= period / total;
}

// A direction gets half of the gap on each side. Angles that repeat it share that equally.
static void share_gaps(const direction *sorted, int64_t count, double *weights) {
    for (int64_t first = 0, end = 0; first < count; first = end) {
        double share = 0;
        for (; end < count && sorted[end].radians - sorted[first].radians < SAME_DIRECTION; end++)
            share += (sorted[(end + count - 1) % count].gap + sorted[end].gap) / 2;
        for (int64_t i = first; i < end; i++)
            weights[sorted[i].index] = share / (double)(end - first);
    }
}

// How far the farthest axis lies from the detector's middle, in columns.
static double farthest_axis(const gimg_projector_job *job) {
    int64_t last = 0; // the centers are dense, apart from the axes on which they repeat
    for (int axis = 0; axis < job->stack.ndim; axis++)
        last += (job->stack.size[axis] - 1) * job->center_strides[axis];
    double farthest = 0;
    for (int64_t i = 0; i <= last && gimg_count(&job->stack) > 0; i++)
        farthest = fmax(farthest, fabs(job->centers[i] - (double)(job->rays - 1) / 2));
    return farthest;
}

static bool has_axes_on_detector(const gimg_projector_job *job) {
    return job->rays == 0 || farthest_axis(job) <= (double)(job->rays - 1) / 2;
}

static bool looks_like_half_acquisition(const gimg_projector_job *job, direction *sorted) {
    if (farthest_axis(job) <= OFF_MIDDLE * (double)job->rays || !has_axes_on_detector(job))
        return false;
    sort_directions(job, 2 * M_PI, sorted);
    return widest_gap(sorted, job->angles) < WHOLE_TURN_GAP + SAME_DIRECTION;
}

static bool check_half_acquisition(const gimg_projector_job *job, const direction *sorted) {
    if (!has_axes_on_detector(job))
        return fail(
            PyExc_ValueError,
            "half_acquisition needs the axis on the detector: center must be from 0 to %lld",
            (long long)job->rays - 1);
    const double gap = widest_gap(sorted, job->angles);
    return gap < M_PI / 2 + SAME_DIRECTION ||
           fail(PyExc_ValueError,
                "half_acquisition needs a whole turn, but theta leaves a gap of %d degrees",
                (int)lrint(gap * 180 / M_PI));
}

double *weigh_scan(gimg_fbp_job *job, bool detects_half) {
    const gimg_projector_job *back = &job->backprojection;
    direction *sorted = calloc(back->angles + 1, sizeof *sorted);
    double *weights = calloc(back->angles + 1, sizeof *weights);
    bool valid = check_status(sorted && weights ? GIMG_OK : GIMG_NO_HOST_MEMORY);
    if (sorted && weights) {
        if (detects_half)
            job->is_half_acquisition = looks_like_half_acquisition(back, sorted);
        const double period = job->is_half_acquisition ? 2 * M_PI : M_PI;
        sort_directions(back, period, sorted);
        valid = !job->is_half_acquisition || check_half_acquisition(back, sorted);
        close_wedges(sorted, back->angles, period);
        share_gaps(sorted, back->angles, weights);
    }
    free(sorted);
    if (valid)
        return weights;
    free(weights);
    return NULL;
}
