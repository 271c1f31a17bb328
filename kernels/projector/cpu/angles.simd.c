// Adds one angle to a tile of a backprojection. The rays that the tile reads are first copied as
// doubles, with zeros beyond the detector, so that the loops over pixels need no tests.
#include "projector/cpu/backward.h"

typedef struct {
    projector_rotation to_rays, to_image;
    double first_ray;
    double rays[TILE_RAYS];
} staged_angle;

static void stage_rays(const projector_work *work, int64_t angle, const projector_tile *tile,
                       staged_angle *staged) {
    enum { MARGIN = SAMPLING_MAX_TAPS / 2 + 1 };
    const gimg_projector_job *job = &work->setup.job;
    const projector_map map = staged->to_rays.x;
    const double down = map.down * (tile->rows - 1);
    const double across = map.across * (sampling_whole_groups(tile->columns) - 1);
    const double corner = projector_coordinate(map, (double)tile->top, (double)tile->left);
    staged->first_ray = floor(corner + fmin(down, 0) + fmin(across, 0)) - MARGIN;
    const int count = (int)(fabs(down) + fabs(across)) + 2 * MARGIN + 2;
    memset(staged->rays, 0, count * sizeof(double));
    const int64_t wanted = (int64_t)staged->first_ray - job->first_ray;
    const int64_t first = gimg_max(wanted, 0), end = gimg_min(wanted + count, job->rays);
    if (first >= end)
        return;
    const int64_t index = (tile->slice * job->angles + angle) * job->rays + first;
    RUN_CALL(gimg_load_doubles, (const char *)work->in + index * gimg_item_size(job->dtype),
             job->dtype, staged->rays + (first - wanted), (int)(end - first));
}

// Adds a weighted ray, unless its weight is zero: then it must not spread a NaN.
GIMG_INLINE double add_ray(double sum, double weight, double ray) {
    return sum + (weight != 0 ? weight * ray : 0);
}

// Copies each pixel's taps side by side, as a scalar loop does that faster than a vector's gather.
#define DEFINE_GATHER(taps)                                                                        \
    static RUN_SCALAR void gather_##taps(const double *rays, const int *first, double *values,     \
                                         int count) {                                              \
        _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < sampling_whole_groups(count); i++)       \
            memcpy(values + (taps)*i, rays + first[i], (taps) * sizeof(double));                   \
    }
DEFINE_GATHER(1)
DEFINE_GATHER(2)
DEFINE_GATHER(4)

GIMG_INLINE void backproject_run(gimg_interpolation interpolation, const staged_angle *staged,
                                 double row, double left, double *sums, int count) {
    const int taps = sampling_tap_count(interpolation);
    const projector_map map = staged->to_rays.x;
    const double first_cell = staged->first_ray + sampling_taps_before(taps);
    double fraction[RUN_LENGTH] RUN_ALIGNED, values[4 * RUN_LENGTH] RUN_ALIGNED;
    int first[RUN_LENGTH] RUN_ALIGNED;
    FOR_RUN (i, count) {
        const double at = projector_coordinate(map, row, left + i) + sampling_rounding(taps);
        const double cell = sampling_floor(at);
        fraction[i] = at - cell;
        first[i] = (int)(cell - first_cell);
    }
    (taps == 1 ? gather_1 : taps == 2 ? gather_2 : gather_4)(staged->rays, first, values, count);
    FOR_RUN (i, count) {
        double weight[SAMPLING_MAX_TAPS], sum = sums[i];
        sampling_weights(interpolation, fraction[i], weight);
        for (int tap = 0; tap < taps; tap++)
            sum = add_ray(sum, weight[tap], values[taps * i + tap]);
        sums[i] = sum;
    }
}

// As projector_first_tap, in a form that vectorises with any instruction set.
GIMG_INLINE double first_tap(double at, int taps) {
    return sampling_floor(at + sampling_rounding(taps)) - sampling_taps_before(taps);
}

GIMG_INLINE void adjoint_run(gimg_interpolation interpolation, const staged_angle *staged,
                             double row, double left, double *sums, int count) {
    const int taps = PROJECTOR_TAPS(GIMG_PROJECT_ADJOINT, interpolation);
    const projector_rotation to_rays = staged->to_rays, to_image = staged->to_image;
    double first_step[RUN_LENGTH] RUN_ALIGNED, first_ray[RUN_LENGTH] RUN_ALIGNED;
    double values[RUN_LENGTH] RUN_ALIGNED;
    int first[RUN_LENGTH] RUN_ALIGNED;
    FOR_RUN (i, count) {
        first_step[i] = first_tap(projector_coordinate(to_rays.y, row, left + i), taps);
        first_ray[i] = first_tap(projector_coordinate(to_rays.x, row, left + i), taps);
        first[i] = (int)(first_ray[i] - staged->first_ray);
    }
    for (int tap = 0; tap < taps; tap++) {
        gather_1(staged->rays + tap, first, values, count);
        FOR_RUN (i, count) {
            double weight = 0;
#pragma GCC unroll 6
            for (int step = 0; step < taps; step++)
                weight += projector_sample_weight(interpolation, to_image, first_step[i] + step,
                                                  first_ray[i] + tap, row, left + i);
            sums[i] = add_ray(sums[i], weight, values[i]);
        }
    }
}

GIMG_INLINE void add_rays(gimg_projection kind, gimg_interpolation interpolation,
                          const staged_angle *staged, projector_tile *tile) {
    const double top = (double)tile->top, left = (double)tile->left;
    for (int row = 0; row < tile->rows; row++) {
        if (kind == GIMG_BACKPROJECT)
            backproject_run(interpolation, staged, top + row, left, tile->sums[row], tile->columns);
        else
            adjoint_run(interpolation, staged, top + row, left, tile->sums[row], tile->columns);
    }
}

static void add_coverage(const gimg_projector_job *job, projector_rotation to_rays,
                         projector_tile *tile) {
    const double top = (double)tile->top, left = (double)tile->left;
    const double height = (double)job->height, rays = (double)job->rays;
    for (int row = 0; row < tile->rows; row++) {
        FOR_RUN (i, tile->columns)
            tile->sums[row][i] += projector_covers(height, rays, to_rays, top + row, left + i);
    }
}

void GIMG_SIMD(projector_add_angle)(const projector_work *work, int64_t angle,
                                    projector_tile *tile) {
    const gimg_projector_job *job = &work->setup.job;
    staged_angle staged;
    staged.to_rays = projector_to_rays(work, tile->slice, angle);
    staged.to_image = projector_to_image(work, tile->slice, angle);
    if (job->kind == GIMG_COVERAGE) {
        add_coverage(job, staged.to_rays, tile);
        return;
    }
    stage_rays(work, angle, tile, &staged);
    if (job->interpolation == GIMG_NEAREST)
        add_rays(job->kind, GIMG_NEAREST, &staged, tile);
    else if (job->interpolation == GIMG_LINEAR)
        add_rays(job->kind, GIMG_LINEAR, &staged, tile);
    else
        add_rays(job->kind, GIMG_KEYS, &staged, tile);
}
