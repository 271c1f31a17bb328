// Chooses the shape of resampling's tiles. It tries sides that are powers of two, estimates the box
// and the count of instructions for each shape, and takes the cheapest, unless the general kernel
// is cheaper still.
#include "resample/resample.h"

enum {
    MOST_SIZE = INT32_MAX / 2, // of any axis, as the kernel indexes along axes in 32 bits
    LONGEST_SPAN = 1000,       // in samples; nearly the longest side that a box may have
    SAMPLED_MATRICES = 16,     // of a stack, spread evenly over it
    NARROWEST_BITS = 4,        // a tile is at least 16 outputs wide, if the rows are
    FEWEST_OUTPUT_BITS = 2,    // a thread has at least 4 outputs, if the tile is large enough
};

// Shared memory and thread blocks.
enum {
    CACHE_BYTES = 19 << 10,  // left to the L1 cache, unless that would rule out the largest box
    MOST_BYTES = 104 << 10,  // for one thread block, however much the device has
    MAPPING_BYTES = 2 << 10, // what a thread block takes besides its box
    MOST_THREAD_BLOCKS = 4,  // of the usual size on a multiprocessor, as registers allow no more
};

// Rough costs, in instructions.
enum {
    THREAD_COST = 300, // for a thread to find its tile, its samples to stage and its outputs
    STAGING_COST = 8,  // for each sample of a box
    OUTPUT_COST = 15,  // for each output, besides its taps
    TAP_COST = 5,
    ROW_COST = 100,         // for each row of a tile, if it ends within a row of the output
    GENERAL_COST = 150,     // for each output of the general kernel, besides its sum
    GENERAL_SUM_FACTOR = 3, // the general kernel's sum, in double, over that of the tiles
    LOW_ORDER_COST = 60,    // the same two for resample/low_order
    LOW_ORDER_SUM_FACTOR = 2,
};
// With room for only three thread blocks, a quarter of the threads that hide latency are missing.
static const double THREE_THREAD_BLOCKS_FACTOR = 1.1;

typedef struct {
    const resample_setup *setup;
    const bool *is_live;
    int shared_bytes;  // for all the thread blocks on a multiprocessor
    int most_capacity; // of one box, in samples
    // The absolute entries of a few of the matrices. If those are on the device, `matrices` is 0.
    int matrices;
    double slopes[SAMPLED_MATRICES][RESAMPLE_TILED_AXES][RESAMPLE_TILED_AXES];
} tile_search;

// Estimates how far a tile's coordinates differ on an axis. A matrix on the device is assumed to be
// a rotation by the worst angle. The estimate may be low: resample_lay_out finds each matrix's true
// box, and leaves the matrix to the general kernel if that does not fit.
static double span_of(const tile_search *search, const resample_tiling *tiling, int axis) {
    double reach[3], most = 0;
    for (int i = 0; i < 3; i++)
        reach[i] = resample_tile_side(tiling, &search->setup->out_shape, i) - 1;
    if (search->matrices == 0)
        return search->is_live[axis]
                   ? sqrt(reach[0] * reach[0] + reach[1] * reach[1] + reach[2] * reach[2])
                   : 0;
    for (int matrix = 0; matrix < search->matrices; matrix++) {
        double span = 0;
        for (int i = 0; i < 3; i++)
            span += reach[i] > 0 ? reach[i] * search->slopes[matrix][axis][tiling->out_axes[i]] : 0;
        most = span > most ? span : most;
    }
    return most;
}

static int thread_blocks_that_fit(const tile_search *search, int64_t box_size) {
    return (int)gimg_min(search->shared_bytes / (4 * box_size + MAPPING_BYTES), MOST_THREAD_BLOCKS);
}

// Sets the box's axes and capacity, and the number of threads. Returns the cost of staging one box,
// or infinity if none fits.
static double choose_box(const tile_search *search, resample_tiling *tiling) {
    const resample_setup *setup = search->setup;
    const int last = setup->sampled.ndim - 1,
              taps = sampling_tap_count(setup->sampled.interpolation);
    int sides[RESAMPLE_BOX_AXES] = {1, 1, 1}, index = RESAMPLE_BOX_AXES;
    tiling->axis_count = RESAMPLE_BOX_AXES;
    tiling->in_axes[0] = tiling->in_axes[1] = -1;
    for (int live = 1; live >= 0; live--) {
        for (int axis = last; axis >= 0; axis--) {
            if (search->is_live[axis] != live)
                continue;
            const double span = span_of(search, tiling, axis);
            if (!live && span == 0 && axis != last) {
                tiling->in_axes[tiling->axis_count++] = axis;
                continue;
            }
            if (index == 0 || !(span < LONGEST_SPAN))
                return INFINITY;
            tiling->in_axes[--index] = axis;
            sides[index] = resample_box_side((int)(span + 1e-3), taps, live);
            if (axis == last)
                sides[index] = resample_side_in_quads(
                    sides[index], live || setup->sampled.axes[axis].held > sides[index] ? 3 : 0);
            tiling->loaded[2] = axis == last ? index : tiling->loaded[2];
        }
    }
    const int one = (tiling->loaded[2] + 1) % 3, other = (tiling->loaded[2] + 2) % 3;
    tiling->loaded[0] = sides[one] > sides[other] ? one : other;
    tiling->loaded[1] = sides[one] > sides[other] ? other : one;

    const int64_t size = (int64_t)sides[0] * (sides[1] * (sides[2] | 1) + 1);
    if (size > search->most_capacity ||
        sides[tiling->loaded[1]] * sides[tiling->loaded[2]] > RESAMPLE_LARGEST_PLANE)
        return INFINITY;
    // Ask for spare room, as long as no fewer thread blocks then fit. It lets a layout pad its
    // pitches against bank conflicts, and leaves an eighth more for matrices that were not sampled.
    const int64_t roomy = (int64_t)sides[0] * (sides[1] * ((sides[2] - 1) | 31) + 63) * 9 / 8;
    const int thread_blocks = thread_blocks_that_fit(search, size);
    tiling->capacity = (int)gimg_min((search->shared_bytes / thread_blocks - MAPPING_BYTES) / 4,
                                     gimg_min(roomy, search->most_capacity));
    tiling->thread_bits = RESAMPLE_THREAD_BITS + (thread_blocks <= 2);
    return (double)STAGING_COST * sides[0] * sides[1] * sides[2];
}

// The cost of computing one output.
static double sum_cost(const resample_setup *setup, int live) {
    double taps = 1;
    for (int axis = 0; axis < live; axis++)
        taps *= sampling_tap_count(setup->sampled.interpolation);
    return OUTPUT_COST + TAP_COST * taps;
}

// Completes a tiling whose sides are set, and returns its cost for each output. Tiles that overhang
// the output cost as much as full ones.
static double cost_of(const tile_search *search, resample_tiling *tiling) {
    double tiles = 1;
    const gimg_shape *shape = &search->setup->out_shape;
    for (int i = 0; i < 3; i++) {
        const int64_t size = tiling->out_axes[i] < 0 ? 1 : shape->size[tiling->out_axes[i]];
        if (tiling->bits[i] > 0 && (1 << tiling->bits[i]) >= 2 * size)
            return INFINITY;
        tiles *= (double)(((size - 1) >> tiling->bits[i]) + 1) / (double)size;
    }
    const int outputs = (int)gimg_max(1 << (tiling->bits[0] + tiling->bits[1] + tiling->bits[2]),
                                      1 << (RESAMPLE_THREAD_BITS + FEWEST_OUTPUT_BITS));
    // A narrow tile stores parts of cache lines, unless its rows are whole and so follow each
    // other.
    const int64_t width = 1 << tiling->bits[2];
    const double storing = width >= shape->size[shape->ndim - 1] ? 0 : ROW_COST / (double)width;
    const double staging = choose_box(search, tiling);
    return tiles *
           ((THREAD_COST << tiling->thread_bits) + staging +
            outputs * (sum_cost(search->setup, tiling->live) + storing)) *
           (thread_blocks_that_fit(search, tiling->capacity) == 3 ? THREE_THREAD_BLOCKS_FACTOR : 1);
}

// Tries all sides for a choice of out_axes, and keeps in `best` any tiling that costs less than
// `least`.
static void try_sizes(const tile_search *search, resample_tiling tiling, resample_tiling *best,
                      double *least) {
    for (int last = 0; last <= RESAMPLE_THREAD_BITS; last++) {
        if (last < NARROWEST_BITS && 1 << last < search->setup->out_shape.size[tiling.out_axes[2]])
            continue;
        for (int middle = 0; middle <= (tiling.out_axes[1] < 0 ? 0 : RESAMPLE_THREAD_BITS - last);
             middle++) {
            for (int each = FEWEST_OUTPUT_BITS; each <= RESAMPLE_OUTPUT_BITS; each++) {
                tiling.bits[0] = (int)gimg_min(RESAMPLE_THREAD_BITS - last - middle + each,
                                               RESAMPLE_THREAD_BITS);
                tiling.bits[1] = middle;
                tiling.bits[2] = last;
                const double cost = cost_of(search, &tiling);
                if (cost < *least) {
                    *least = cost;
                    *best = tiling;
                }
            }
        }
    }
}

// Chooses the two axes that a tile spans besides the last: those along which the most live
// coordinates change. Of equals, it takes the later axes.
static void choose_out_axes(const tile_search *search, int chosen[2]) {
    const resample_setup *setup = search->setup;
    int scores[2] = {0, 0};
    chosen[0] = chosen[1] = -1;
    for (int out_axis = setup->out_shape.ndim - 2; out_axis >= 0; out_axis--) {
        int score = setup->out_shape.size[out_axis] > 1;
        for (int axis = 0; score && axis < setup->sampled.ndim; axis++)
            score += search->is_live[axis] && search->slopes[0][axis][out_axis] != 0;
        const int place = score > scores[0] ? 0 : 1;
        if (score <= scores[1])
            continue;
        scores[1] = scores[0];
        chosen[1] = chosen[0];
        scores[place] = score;
        chosen[place] = out_axis;
    }
}

// Returns false unless float32 holds both dtypes exactly, or the items are 32 bits and only copied.
static bool choose_dtypes(const resample_setup *setup, resample_tiling *tiling) {
    const bool copies = setup->sampled.interpolation == GIMG_NEAREST;
    const bool as_bits =
        copies && setup->sampled.dtype == setup->out_dtype && setup->out_item_size == 4;
    tiling->dtype = as_bits ? GIMG_FLOAT32 : setup->sampled.dtype;
    tiling->out_dtype = as_bits ? GIMG_FLOAT32 : setup->out_dtype;
    if (!gimg_fits_float(tiling->dtype) || !gimg_fits_float(tiling->out_dtype))
        return false;
    // With one tap the fill is only copied. It is then taken in the output's dtype, so that it is
    // not rounded twice.
    tiling->fill = (float)(copies ? gimg_load(&setup->fill_item, 0, tiling->out_dtype)
                                  : setup->sampled.fill[0]);
    if (as_bits)
        memcpy(&tiling->fill, &setup->fill_item, sizeof tiling->fill);
    tiling->out_range = gimg_int_range_of(tiling->out_dtype);
    return true;
}

bool resample_plan_tiles(resample_setup *setup, const bool is_live[], const double *matrices,
                         int64_t matrix_count, const gimg_target *target) {
    const int ndim = setup->sampled.ndim, columns = setup->out_shape.ndim;
    resample_tiling tiling = {.out_axes[2] = columns - 1};
    if (setup->map == GIMG_MAP_COORDINATES || setup->sampled.wraps_beyond || ndim == 0 ||
        columns == 0 || gimg_max(ndim, columns) > RESAMPLE_TILED_AXES ||
        !choose_dtypes(setup, &tiling))
        return false;
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++) {
        if ((axis < ndim &&
             (setup->sampled.axes[axis].size == 0 || setup->sampled.axes[axis].size > MOST_SIZE)) ||
            (axis < columns && setup->out_shape.size[axis] > MOST_SIZE))
            return false;
        tiling.live += axis < ndim && is_live[axis];
    }

    tile_search search;
    search.setup = setup;
    search.is_live = is_live;
    const int most_bytes = (int)gimg_min(target->shared_bytes, MOST_BYTES);
    search.shared_bytes = (int)gimg_max(target->shared_bytes - CACHE_BYTES, most_bytes);
    search.most_capacity = (most_bytes - MAPPING_BYTES) / 4;
    search.matrices = matrices ? (int)gimg_min(matrix_count, SAMPLED_MATRICES) : 0;
    memset(search.slopes[0], 0, sizeof search.slopes[0]);
    for (int sample = 0; sample < search.matrices; sample++) {
        const double *matrix = matrices + sample * (matrix_count - 1) /
                                              gimg_max(search.matrices - 1, 1) * (ndim + 1) *
                                              (columns + 1);
        for (int entry = 0; entry < ndim * columns; entry++)
            search.slopes[sample][entry / columns][entry % columns] =
                fabs(matrix[entry + entry / columns]);
    }

    // The cost to beat is that of the general kernel, which stages nothing and has no overhang.
    double least = target->forced ? INFINITY
                   : setup->is_low_order
                       ? LOW_ORDER_COST + LOW_ORDER_SUM_FACTOR * sum_cost(setup, tiling.live)
                       : GENERAL_COST + GENERAL_SUM_FACTOR * sum_cost(setup, tiling.live);
    int chosen[2];
    choose_out_axes(&search, chosen);
    resample_tiling best = {.axis_count = 0};
    for (int turn = 0; turn < 2 && chosen[turn] >= 0; turn++) {
        tiling.out_axes[0] = chosen[turn];
        tiling.out_axes[1] = chosen[1 - turn];
        try_sizes(&search, tiling, &best, &least);
    }
    if (best.axis_count == 0)
        return false;

    best.tiles = matrix_count;
    for (int64_t axis = columns - 1, stride = 1; axis >= 0;
         stride *= setup->out_shape.size[axis--]) {
        int side = 1;
        for (int i = 0; i < 3; i++) {
            side <<= best.out_axes[i] == axis ? best.bits[i] : 0;
            best.out_strides[i] = best.out_axes[i] == axis ? stride : best.out_strides[i];
        }
        const int64_t tiles = gimg_ceil_div(setup->out_shape.size[axis], side);
        best.by_tiles[columns - 1 - axis] = gimg_make_divider(tiles);
        best.tile_strides[columns - 1 - axis] = side * stride;
        best.tiles *= tiles;
    }
    best.matrix_outputs = setup->outputs / matrix_count;
    setup->tiling = best;
    return best.tiles <= INT32_MAX;
}
