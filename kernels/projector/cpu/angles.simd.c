// Adds one angle to a tile of a backprojection. The rays that the tile reads are first copied as
// doubles, with zeros beyond the detector, so that the loops over pixels need no tests.
// In a bundle, a pixel's position and weights serve a vector of slices, and no tap is gathered.
#include "projector/cpu/backward.h"

enum { BUNDLE = PROJECTOR_CPU_BUNDLE };

typedef struct {
    projector_rotation to_rays, to_image;
    double first_ray;
    bool is_finite; // every ray of a bundle, which spares it the tests of weights
    double rays[TILE_RAYS * BUNDLE] RUN_ALIGNED; // a bundle's slices are interleaved
} staged_angle;

// Pixel i of a run reads the staged rays from first[i] on.
typedef struct {
    int first[RUN_LENGTH];
    double weights[SAMPLING_MAX_TAPS][RUN_LENGTH];
} RUN_ALIGNED run_taps;

static void stage_rays(const projector_work *work, int64_t angle, const projector_tile *tile,
                       staged_angle *staged) {
    enum { MARGIN = SAMPLING_MAX_TAPS / 2 + 1, CACHE_LINE = 64 };
    const gimg_projector_job *job = &work->setup.job;
    const int size = gimg_item_size(job->dtype);
    const projector_map map = staged->to_rays.x;
    const double down = map.down * (tile->rows - 1);
    const double across = map.across * (sampling_whole_groups(tile->columns) - 1);
    const double corner = projector_coordinate(map, (double)tile->top, (double)tile->left);
    staged->first_ray = floor(corner + fmin(down, 0) + fmin(across, 0)) - MARGIN;
    const int count = (int)(fabs(down) + fabs(across)) + 2 * MARGIN + 2;
    memset(staged->rays, 0, count * tile->lanes * sizeof(double));
    const int64_t wanted = (int64_t)staged->first_ray - job->first_ray;
    const int64_t first = gimg_max(wanted, 0), end = gimg_min(wanted + count, job->rays);
    for (int lane = 0; lane < tile->slices && first < end; lane++) {
        const int64_t index = ((tile->slice + lane) * job->angles + angle) * job->rays + first;
        double loaded[TILE_RAYS], *const to = staged->rays + (first - wanted) * tile->lanes + lane;
        const char *const from = (const char *)work->in + index * size;
        RUN_CALL(gimg_load_doubles, from, job->dtype, tile->lanes == 1 ? to : loaded,
                 (int)(end - first));
        // The next angle's rays are about the same ones, but too far on for the hardware to guess.
        for (int64_t byte = 0; angle + 1 < job->angles && byte < (end - first) * size + CACHE_LINE;
             byte += CACHE_LINE)
            __builtin_prefetch(from + job->rays * size + byte);
        for (int64_t ray = 0; tile->lanes > 1 && ray < end - first; ray++)
            to[ray * BUNDLE] = loaded[ray];
    }
    int64_t not_finite = 0;
    for (int i = 0; tile->lanes > 1 && i < count * BUNDLE; i++)
        not_finite |= staged->rays[i] - staged->rays[i] != 0;
    staged->is_finite = !not_finite;
}

GIMG_INLINE void find_backprojected_taps(gimg_interpolation interpolation,
                                         const staged_angle *staged, double row, double left,
                                         int count, run_taps *run) {
    const int taps = sampling_tap_count(interpolation);
    const projector_map map = staged->to_rays.x;
    const double first_cell = staged->first_ray + sampling_taps_before(taps);
    FOR_RUN (i, count) {
        const double at = projector_coordinate(map, row, left + i) + sampling_rounding(taps);
        const double cell = sampling_floor(at);
        double weights[SAMPLING_MAX_TAPS];
        sampling_weights(interpolation, at - cell, weights);
        run->first[i] = (int)(cell - first_cell);
        for (int tap = 0; tap < taps; tap++)
            run->weights[tap][i] = weights[tap];
    }
}

// As projector_first_tap, in a form that vectorises with any instruction set.
GIMG_INLINE double first_tap(double at, int taps) {
    return sampling_floor(at + sampling_rounding(taps)) - sampling_taps_before(taps);
}

GIMG_INLINE void find_adjoint_taps(gimg_interpolation interpolation, const staged_angle *staged,
                                   double row, double left, int count, run_taps *run) {
    const int taps = PROJECTOR_TAPS(GIMG_PROJECT_ADJOINT, interpolation);
    const projector_rotation to_rays = staged->to_rays, to_image = staged->to_image;
    double first_step[RUN_LENGTH] RUN_ALIGNED, first_ray[RUN_LENGTH] RUN_ALIGNED;
    FOR_RUN (i, count) {
        first_step[i] = first_tap(projector_coordinate(to_rays.y, row, left + i), taps);
        first_ray[i] = first_tap(projector_coordinate(to_rays.x, row, left + i), taps);
        run->first[i] = (int)(first_ray[i] - staged->first_ray);
    }
    for (int tap = 0; tap < taps; tap++) {
        FOR_RUN (i, count) {
            double weight = 0;
#pragma GCC unroll 6
            for (int step = 0; step < taps; step++)
                weight += projector_sample_weight(interpolation, to_image, first_step[i] + step,
                                                  first_ray[i] + tap, row, left + i);
            run->weights[tap][i] = weight;
        }
    }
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

// Here and below, a ray of weight zero is left out, or it could spread a NaN.
GIMG_INLINE void add_to_slice(int taps, const run_taps *run, const double *rays, double *sums,
                              int count) {
    const int together = taps == 2 || taps == 4 ? taps : 1;
    double values[4 * RUN_LENGTH] RUN_ALIGNED;
    for (int from = 0; from < taps; from += together) {
        (together == 1   ? gather_1
         : together == 2 ? gather_2
                         : gather_4)(rays + from, run->first, values, count);
        FOR_RUN (i, count) {
            double sum = sums[i];
            for (int tap = 0; tap < together; tap++) {
                const double weight = run->weights[from + tap][i];
                sum += weight != 0 ? weight * values[together * i + tap] : 0;
            }
            sums[i] = sum;
        }
    }
}

GIMG_INLINE void add_to_bundle(int taps, const run_taps *run, const double *rays, double *sums,
                               int count, bool is_finite) {
    typedef double vector __attribute__((vector_size(GIMG_VECTOR_BYTES)));
    enum { VECTORS = BUNDLE * sizeof(double) / sizeof(vector) };
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < sampling_whole_groups(count); i++) {
        const vector *own = (const vector *)rays + (ptrdiff_t)run->first[i] * VECTORS;
#pragma GCC unroll 4
        for (int part = 0; part < VECTORS; part++) {
            vector sum = ((vector *)sums)[i * VECTORS + part];
#pragma GCC unroll 6
            for (int tap = 0; tap < taps; tap++)
                if (is_finite || run->weights[tap][i] != 0)
                    sum += run->weights[tap][i] * own[tap * VECTORS + part];
            ((vector *)sums)[i * VECTORS + part] = sum;
        }
    }
}

GIMG_INLINE void add_rays(gimg_projection kind, gimg_interpolation interpolation,
                          const staged_angle *staged, projector_tile *tile) {
    const int taps = PROJECTOR_TAPS(kind, interpolation), count = tile->columns;
    const double top = (double)tile->top, left = (double)tile->left;
    for (int row = 0; row < tile->rows; row++) {
        double *const sums = tile->sums + row * tile->pitch;
        run_taps run;
        if (kind == GIMG_BACKPROJECT)
            find_backprojected_taps(interpolation, staged, top + row, left, count, &run);
        else
            find_adjoint_taps(interpolation, staged, top + row, left, count, &run);
        if (tile->lanes == 1)
            add_to_slice(taps, &run, staged->rays, sums, count);
        else if (staged->is_finite)
            add_to_bundle(taps, &run, staged->rays, sums, count, true);
        else
            add_to_bundle(taps, &run, staged->rays, sums, count, false);
    }
}

static void add_coverage(const gimg_projector_job *job, projector_rotation to_rays,
                         projector_tile *tile) {
    const double top = (double)tile->top, left = (double)tile->left;
    const double height = (double)job->height, rays = (double)job->rays;
    for (int row = 0; row < tile->rows; row++) {
        FOR_RUN (i, tile->columns)
            tile->sums[row * tile->pitch + i] +=
                projector_covers(height, rays, to_rays, top + row, left + i);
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
    // Constants give each kind and interpolation its own loops.
#define CASE(KIND, INTERPOLATION)                                                                  \
    if (job->kind == (KIND) && job->interpolation == (INTERPOLATION))                              \
    add_rays(KIND, INTERPOLATION, &staged, tile)
    CASE(GIMG_BACKPROJECT, GIMG_NEAREST);
    CASE(GIMG_BACKPROJECT, GIMG_LINEAR);
    CASE(GIMG_BACKPROJECT, GIMG_KEYS);
    CASE(GIMG_PROJECT_ADJOINT, GIMG_NEAREST);
    CASE(GIMG_PROJECT_ADJOINT, GIMG_LINEAR);
    CASE(GIMG_PROJECT_ADJOINT, GIMG_KEYS);
#undef CASE
}
