#include "arguments/scans.h"

// Angles that lie closer than this, in radians, repeat one direction. It exceeds float32's
// rounding.
static const double SAME_DIRECTION = 1e-5;
// A gap that is this many times as wide as any other is a wedge that was not scanned.
static const double WEDGE_RATIO = 4.5;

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

static direction *before_widest_gap(direction *sorted, int64_t count) {
    direction *widest = sorted;
    for (direction *each = sorted; each < sorted + count; each++)
        widest = each->gap > widest->gap ? each : widest;
    return widest;
}

// The two angles beside a wedge would get half of it each, and streak the image. So it counts as a
// gap of the mean width, and all gaps widen to fill the period.
static void close_any_wedge(direction *sorted, int64_t count, double period) {
    direction *widest = before_widest_gap(sorted, count);
    double second_widest = 0, others = 0;
    for (const direction *each = sorted; each < sorted + count; each++) {
        if (each != widest && each->gap > SAME_DIRECTION) {
            second_widest = fmax(second_widest, each->gap);
            others++;
        }
    }
    if (others == 0 || widest->gap < WEDGE_RATIO * second_widest)
        return;
    const double scanned = period - widest->gap;
    widest->gap = scanned / others;
    const double widening = period / (scanned + widest->gap);
    for (int64_t i = 0; i < count; i++)
        sorted[i].gap *= widening;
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

static bool check_half_acquisition(const gimg_projector_job *job, direction *sorted) {
    int64_t last = 0; // the centers are dense, apart from the axes on which they repeat
    for (int axis = 0; axis < job->stack.ndim; axis++)
        last += (job->stack.size[axis] - 1) * job->center_strides[axis];
    for (int64_t i = 0; i <= last && gimg_count(&job->stack) > 0 && job->rays > 0; i++)
        if (job->centers[i] < 0 || job->centers[i] > (double)(job->rays - 1))
            return fail(PyExc_ValueError,
                        "half_acquisition needs the axis on the detector: center must be from 0 to "
                        "%lld",
                        (long long)job->rays - 1);
    const double gap = before_widest_gap(sorted, job->angles)->gap;
    return gap < M_PI / 2 + SAME_DIRECTION ||
           fail(PyExc_ValueError,
                "half_acquisition needs a whole turn, but theta leaves a gap of %d degrees",
                (int)lrint(gap * 180 / M_PI));
}

double *weigh_scan(const gimg_fbp_job *job) {
    const gimg_projector_job *back = &job->backprojection;
    const double period = job->is_half_acquisition ? 2 * M_PI : M_PI;
    direction *sorted = calloc(back->angles + 1, sizeof *sorted);
    double *weights = calloc(back->angles + 1, sizeof *weights);
    bool valid = check_status(sorted && weights ? GIMG_OK : GIMG_NO_HOST_MEMORY);
    if (sorted && weights) {
        sort_directions(back, period, sorted);
        valid = !job->is_half_acquisition || check_half_acquisition(back, sorted);
        close_any_wedge(sorted, back->angles, period);
        share_gaps(sorted, back->angles, weights);
    }
    free(sorted);
    if (valid)
        return weights;
    free(weights);
    return NULL;
}
