// The setup of the projectors, and the definition of their results.
//
// Each output is a sum of *terms*. Forward, a term is one sample of the image on a ray. Backward,
// it is what one angle gives a pixel. This header computes terms in double, and the GPU's tuned
// kernels fall back on it for any sum that comes out infinite or NaN.
#pragma once

#include "common/divider.h"
#include "common/items.h"
#include "jobs/projector.h"
#include "sampling/coordinates.h"
#include "sampling/weights.h"

typedef struct {
    gimg_projector_job job;        // without its angles and centers, which are the table
    int64_t slices, rows, columns; // of the output
    bool has_one_center;           // for all slices
    bool in_double;                // the GPU's kernels sum in double, not float

    // For projection in tiles. The scratch holds `planes` partial sums for each ray of a batch.
    int tile_height, planes;
    int64_t tiles_down, tiles_across;
    int64_t batch_slices, batch_angles;
} projector_setup;

// A setup with its buffers, in a form that a kernel can take.
typedef struct {
    projector_setup setup;
    const void *in, *addend;
    void *out;
    const gimg_angle *theta;
    const double *centers;
} projector_work;

static inline projector_work projector_make_work(const void *any_setup,
                                                 const gimg_buffers *buffers) {
    const projector_setup *setup = (const projector_setup *)any_setup;
    const gimg_angle *theta = (const gimg_angle *)buffers->table;
    projector_work work = {*setup,         buffers->in[0],
                           buffers->in[1], buffers->out[0],
                           theta,          (const double *)(theta + setup->job.angles)};
    return work;
}

static inline bool projector_needs_double(const gimg_projector_job *job) {
    return !gimg_fits_float(job->dtype) || job->out_dtype == GIMG_FLOAT64;
}

// The center of a slice, which is counted in C order.
static inline double projector_center_of(const gimg_projector_job *job, int64_t slice) {
    const double *center = job->centers;
    for (int axis = job->stack.ndim - 1; axis >= 0; axis--) {
        center += slice % job->stack.size[axis] * job->center_strides[axis];
        slice /= job->stack.size[axis];
    }
    return *center;
}

// Geometry --------------------------------------------------------------------------------------

// Place (i, j) of one grid has the coordinate origin + i * down + j * across on an axis of another.
typedef struct {
    double down, across, origin;
} projector_map;

// One grid is the image. The other has a column for each ray, and a row for each step along them.
typedef struct {
    projector_map y, x;
} projector_rotation;

// This and projector_turn round as tomo.rotate does, so that a tie picks the same pixel in both.
GIMG_INLINE double projector_coordinate(projector_map map, double i, double j) {
    return gimg_add_product(gimg_add_product(map.origin, i, map.down), j, map.across);
}

// The rotation that takes (row, from) to (row, to).
GIMG_INLINE projector_rotation projector_turn(double cosine, double sine, double row, double from,
                                              double to) {
    const projector_map y = {cosine, sine, 0}, x = {-sine, cosine, 0};
    const projector_rotation rotation = {
        {y.down, y.across, row - projector_coordinate(y, row, from)},
        {x.down, x.across, to - projector_coordinate(x, row, from)}};
    return rotation;
}

GIMG_INLINE double projector_center(const projector_work *work, int64_t slice) {
    return work->centers[work->setup.has_one_center ? 0 : slice];
}

// From a step and a ray to the image.
GIMG_INLINE projector_rotation projector_to_image(const projector_work *work, int64_t slice,
                                                  int64_t angle) {
    const double *pivot = work->setup.job.pivot;
    return projector_turn(work->theta[angle].cosine, -work->theta[angle].sine, pivot[0],
                          projector_center(work, slice), pivot[1]);
}

// From a pixel to a step and a ray.
GIMG_INLINE projector_rotation projector_to_rays(const projector_work *work, int64_t slice,
                                                 int64_t angle) {
    const double *pivot = work->setup.job.pivot;
    return projector_turn(work->theta[angle].cosine, work->theta[angle].sine, pivot[0], pivot[1],
                          projector_center(work, slice));
}

// From `first` up to `end`.
typedef struct {
    int64_t first, end;
} projector_range;

// Narrows a range of steps to those at which two rays, or any between them, may reach an axis.
GIMG_INLINE void projector_clip_steps(projector_map map, double ray, double other_ray, int64_t size,
                                      double *first, double *last) {
    const double reach = 2.5; // beyond any tap
    const double one = projector_coordinate(map, 0, ray);
    const double other = projector_coordinate(map, 0, other_ray);
    const double slope = fabs(map.down) > 1e-100 ? map.down : 1e-100;
    const double low = (-reach - fmax(one, other)) / slope;
    const double high = ((double)(size - 1) + reach - fmin(one, other)) / slope;
    *first = fmax(*first, fmin(low, high));
    *last = fmin(*last, fmax(low, high));
}

// The steps outside of which some neighbouring rays find only zeros.
GIMG_INLINE projector_range projector_steps(const gimg_projector_job *job,
                                            projector_rotation to_image, int64_t ray, int count) {
    const double last_ray = (double)(ray + count - 1);
    double first = -INFINITY, last = INFINITY;
    projector_clip_steps(to_image.y, (double)ray, last_ray, job->height, &first, &last);
    projector_clip_steps(to_image.x, (double)ray, last_ray, job->width, &first, &last);
    const bool meets = first <= last;
    const projector_range steps = {meets ? (int64_t)ceil(first) : 0,
                                   meets ? (int64_t)floor(last) + 1 : 0};
    return steps;
}

// Weights ---------------------------------------------------------------------------------------

// Defines `name`, the weight of a linear or cubic interpolation for a pixel at some distance.
#define PROJECTOR_DEFINE_FALLOFF(name, weights, Real)                                              \
    GIMG_INLINE Real name(gimg_interpolation interpolation, Real distance) {                       \
        const Real rest = 1 - distance;                                                            \
        if (interpolation == GIMG_LINEAR)                                                          \
            return rest > 0 ? rest : 0;                                                            \
        const Real near = weights##_near(GIMG_KEYS, distance, rest);                               \
        const Real far = (Real)0.75 * rest * (1 + rest) * (1 + rest);                              \
        return distance < 1 ? near : distance < 2 ? far : 0;                                       \
    }
PROJECTOR_DEFINE_FALLOFF(projector_falloff, sampling_weights, double)
PROJECTOR_DEFINE_FALLOFF(projector_float_falloff, sampling_float_weights, float)

// The weight that a sample at the coordinate `at` gives to an index of one axis.
GIMG_INLINE double projector_weight(gimg_interpolation interpolation, double at, double index) {
    if (interpolation == GIMG_NEAREST)
        return (at + 0.5 >= index) & (at + 0.5 < index + 1) ? 1 : 0;
    return projector_falloff(interpolation, fabs(at - index));
}

// The weight that the sample at one step of one ray gives to a pixel.
GIMG_INLINE double projector_sample_weight(gimg_interpolation interpolation,
                                           projector_rotation to_image, double step, double ray,
                                           double row, double column) {
    return projector_weight(interpolation, projector_coordinate(to_image.y, step, ray), row) *
           projector_weight(interpolation, projector_coordinate(to_image.x, step, ray), column);
}

// How many rays a pixel reads at one angle. In the adjoint, those are all whose samples give the
// pixel weight. Such samples lie in a turned square, which is up to 1.42 times as wide as its side.
#define PROJECTOR_TAPS(kind, interpolation)                                                        \
    ((interpolation) == GIMG_KEYS ? 4 + 2 * ((kind) == GIMG_PROJECT_ADJOINT)                       \
                                  : (int)(interpolation) + 1 + ((kind) == GIMG_PROJECT_ADJOINT))

// The floor of a coordinate plus this is the first of the `taps` indices that lie nearest to it.
GIMG_INLINE double projector_first_tap_offset(int taps) {
    return 1 - taps / 2.0;
}

GIMG_INLINE double projector_first_tap(double at, int taps) {
    return floor(at + sampling_rounding(taps)) - sampling_taps_before(taps);
}

// Terms -----------------------------------------------------------------------------------------

GIMG_INLINE double projector_sample(const projector_work *work, int64_t slice, double y, double x) {
    const gimg_projector_job *job = &work->setup.job;
    const int taps = sampling_tap_count(job->interpolation);
    const int64_t top = (int64_t)projector_first_tap(y, taps);
    const int64_t left = (int64_t)projector_first_tap(x, taps);
    double sum = 0;
    GIMG_ROLL
    for (int64_t row = gimg_max(top, 0); row < gimg_min(top + taps, job->height); row++) {
        const int64_t start = (slice * job->height + row) * job->width;
        GIMG_ROLL
        for (int64_t column = gimg_max(left, 0); column < gimg_min(left + taps, job->width);
             column++) {
            const double weight = projector_weight(job->interpolation, y, (double)row) *
                                  projector_weight(job->interpolation, x, (double)column);
            if (weight != 0) // or it could spread a NaN
                sum += weight * gimg_load(work->in, start + column, job->dtype);
        }
    }
    return sum;
}

// Backward, the weight that a pixel gives to one ray.
GIMG_INLINE double projector_ray_weight(const projector_work *work, int64_t slice, int64_t angle,
                                        double ray, double row, double column) {
    const gimg_projector_job *job = &work->setup.job;
    const projector_rotation to_rays = projector_to_rays(work, slice, angle);
    if (job->kind == GIMG_BACKPROJECT)
        return projector_weight(job->interpolation, projector_coordinate(to_rays.x, row, column),
                                ray);
    const projector_rotation to_image = projector_to_image(work, slice, angle);
    const int steps = PROJECTOR_TAPS(job->kind, job->interpolation);
    const double first = projector_first_tap(projector_coordinate(to_rays.y, row, column), steps);
    double weight = 0;
    GIMG_ROLL
    for (int step = 0; step < steps; step++)
        weight +=
            projector_sample_weight(job->interpolation, to_image, first + step, ray, row, column);
    return weight;
}

// 1 if a turned frame of (height, rays) covers a pixel, or else 0.
GIMG_INLINE double projector_covers(double height, double rays, projector_rotation to_rays,
                                    double row, double column) {
    const double y = projector_coordinate(to_rays.y, row, column) + 0.5;
    const double x = projector_coordinate(to_rays.x, row, column) + 0.5;
    return (y >= 0 && y < height ? 1.0 : 0.0) * (x >= 0 && x < rays ? 1.0 : 0.0);
}

GIMG_INLINE double projector_backward_term(const projector_work *work, int64_t slice, int64_t angle,
                                           double row, double column) {
    const gimg_projector_job *job = &work->setup.job;
    const projector_rotation to_rays = projector_to_rays(work, slice, angle);
    if (job->kind == GIMG_COVERAGE)
        return projector_covers((double)job->height, (double)job->rays, to_rays, row, column);
    const int taps = PROJECTOR_TAPS(job->kind, job->interpolation);
    const int64_t start = (slice * job->angles + angle) * job->rays;
    const int64_t first =
        (int64_t)projector_first_tap(projector_coordinate(to_rays.x, row, column), taps) -
        job->first_ray;
    double sum = 0;
    GIMG_ROLL
    for (int64_t ray = gimg_max(first, 0); ray < gimg_min(first + taps, job->rays); ray++) {
        const double weight =
            projector_ray_weight(work, slice, angle, (double)(job->first_ray + ray), row, column);
        if (weight != 0)
            sum += weight * gimg_load(work->in, start + ray, job->dtype);
    }
    return sum;
}

// The sum for one output. One that is NaN stays so, and can stop.
GIMG_RARELY double projector_sum(const projector_work *work, int64_t slice, int64_t row,
                                 int64_t column) {
    const gimg_projector_job *job = &work->setup.job;
    double sum = 0;
    if (job->kind != GIMG_PROJECT) {
        for (int64_t angle = 0; angle < job->angles && sum == sum; angle++)
            sum += projector_backward_term(work, slice, angle, (double)row, (double)column);
        return sum;
    }
    const projector_rotation to_image = projector_to_image(work, slice, row);
    const projector_range steps = projector_steps(job, to_image, column, 1);
    for (int64_t step = steps.first; step < steps.end && sum == sum; step++)
        sum += projector_sample(work, slice,
                                projector_coordinate(to_image.y, (double)step, (double)column),
                                projector_coordinate(to_image.x, (double)step, (double)column));
    return sum;
}

GIMG_INLINE void projector_store(const projector_work *work, int64_t slice, int64_t row,
                                 int64_t column, double sum) {
    const gimg_projector_job *job = &work->setup.job;
    const int64_t index = (slice * work->setup.rows + row) * work->setup.columns + column;
    const double addend = work->addend ? gimg_load(work->addend, index, job->out_dtype) : 0;
    gimg_store(work->out, index, job->out_dtype, addend + job->factor * sum);
}

// Algorithms ------------------------------------------------------------------------------------

// The time for one term, on one thread of the CPU.
static inline double projector_term_nanoseconds(const gimg_projector_job *job) {
    const bool is_cubic = job->interpolation == GIMG_KEYS;
    if (job->kind == GIMG_PROJECT)
        return is_cubic ? 5 : 2;
    if (job->kind == GIMG_PROJECT_ADJOINT)
        return is_cubic ? 30 : 4;
    return is_cubic ? 2 : 0.6;
}

enum { PROJECT_TILE_WIDTH = 128 };
// A staged tile has a halo of this many pixels on each side. The pitch is the one that gives the
// fewest bank conflicts when a warp reads a rotated patch.
enum { PROJECT_HALO = 4, PROJECT_PITCH = 140 };

GIMG_INLINE size_t project_tile_bytes(const projector_setup *setup) {
    return (size_t)(setup->tile_height + 2 * PROJECT_HALO) * PROJECT_PITCH *
           (4 << setup->in_double);
}

// Backward on a GPU, a tile is a square. A *bundle* is as many slices as one load from shared
// memory can serve, with one sample of each.
enum { BACKPROJECT_TILE_SIDE = 32, BACKPROJECT_BUNDLE_BYTES = 16, BACKPROJECT_STAGED_ANGLES = 16 };
// A linear backprojection in float may take two loads: the slices, and the shared memory of that.
enum { BACKPROJECT_WIDE_BUNDLE = 8, BACKPROJECT_WIDE_BYTES = 56 << 10 };
enum { PROJECTOR_CPU_BUNDLE = 8 }; // slices, whose doubles fill a cache line

static inline int projector_bundle_slices(const gimg_projector_job *job,
                                          const gimg_target *target) {
    return target->device == GIMG_HOST
               ? PROJECTOR_CPU_BUNDLE
               : BACKPROJECT_BUNDLE_BYTES / (4 << projector_needs_double(job));
}

// For any job that starts with a gimg_projector_job.
GIMG_EXTERN void projector_narrow(void *job, const gimg_box *block, gimg_part *part);
GIMG_EXTERN int projector_slices_together(const void *job, const gimg_target *target);

GIMG_EXTERN gimg_status project_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status backproject_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status backproject_bundles_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status projector_general_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status project_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status backproject_slices_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status backproject_bundles_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status backproject_wide_bundles_on_gpu(const void *setup,
                                                        const gimg_buffers *buffers);
