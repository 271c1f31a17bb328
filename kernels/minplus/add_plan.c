// Chooses the method of an add pass and its type of sum, by comparing rough costs.
#include "common/plan.h"
#include "minplus/add.h"

// Measured costs for each pixel, in taps.
static const double STAGING = 20;   // of one plane of a window
static const double WIDER_BYTE = 8; // to stage and store each byte of an item beyond the first
static const double UNSTAGED_TAP = 2.5, MARCHING_TAP = 1.4, UNSTAGED_SETUP = 60; // add_unstaged
// What a patch along the last axis multiplies the cost by, as a warp's loads are then scattered.
static const double SCATTERED_LOADS = 2;
// A tap of add_combs, against one of a linear filter: its load, and its sum for each unit of cost.
static const double COMB_LOAD = 0.75, COMB_SUM = 0.22;
// The cost of add_unrolled over that of add_in_pieces.
static const double UNROLLED_COST = 0.7;
// Unrolling is worth this share of STAGING in idle taps. The second is for items of 8 bytes.
static const double IDLE_TAPS = 0.7, WIDE_IDLE_TAPS = 0.3;
// The most that tiles may cover, as a multiple of the array.
static const double MOST_ITERATED_WASTE = 2.5, MOST_CUBE_WASTE = 2;
// With more taps than this, misaligned stores are too small a part of the time to matter.
enum { MOST_TAPS_TO_ALIGN_STORES = 80 };

static bool has_long_integers(const gimg_minplus_job *job) {
    return gimg_is_integer(job->dtype) && gimg_item_size(job->dtype) == 8;
}

// The narrowest type of sum, which the methods with 2-D tiles use.
static minplus_sum tile_sum(const gimg_minplus_job *job) {
    static const minplus_sum by_size[] = {
        [1] = MINPLUS_PAIRS, [2] = MINPLUS_INT32, [4] = MINPLUS_UINT32, [8] = MINPLUS_UINT64};
    return gimg_is_integer(job->dtype)   ? by_size[gimg_item_size(job->dtype)]
           : gimg_fits_float(job->dtype) ? MINPLUS_FLOAT
                                         : MINPLUS_DOUBLE;
}

// A type of sum that takes any weights as they are.
static minplus_sum plain_sum(const gimg_minplus_job *job) {
    return has_long_integers(job)         ? MINPLUS_INT128
           : !gimg_fits_float(job->dtype) ? MINPLUS_DOUBLE
           : gimg_is_integer(job->dtype)  ? MINPLUS_INT32
                                          : MINPLUS_FLOAT;
}

// Sets the lift that leaves no weight negative, and returns whether sums can then keep the items'
// width. The tap with the lowest weight then adds 0 and cannot overflow, so a sum that overflows is
// never the least. That holds only if no border can skip this tap.
static bool lift_weights(const gimg_minplus_job *job, minplus_add *pass) {
    gimg_number lift = 0;
    for (int tap = 0; tap < pass->stencil.taps; tap++)
        lift = job->weights[tap] < -lift ? -job->weights[tap] : lift;
    pass->lift = (uint64_t)lift;
    gimg_number headroom = job->take_max ? job->upper - gimg_lowest(job->dtype)
                                         : gimg_highest(job->dtype) - job->lower;
    return lift == 0 || (!minplus_skips_taps(job) && lift <= headroom);
}

// The factor by which a length grows when it is rounded up to whole parts.
static double waste(int64_t length, int64_t part) {
    return (double)gimg_round_up(length, part) / (double)length;
}

// Lays add_unstaged's patches on the two axes that waste least, and returns the method's cost.
static double choose_patch_axes(minplus_add *pass) {
    const gimg_stencil *stencil = &pass->stencil;
    double least = INFINITY, costs[GIMG_MAX_AXES];
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++)
        costs[axis] = waste(stencil->size[axis], MINPLUS_PATCH) *
                      waste(stencil->extent[axis], MINPLUS_PATCH_TAPS) *
                      (axis == GIMG_X ? SCATTERED_LOADS : 1);
    int64_t spans[GIMG_MAX_AXES + 1] = {[GIMG_MAX_AXES] = 1};
    for (int axis = GIMG_X; axis >= 0; axis--)
        spans[axis] = spans[axis + 1] * stencil->size[axis];
    for (int first = 0; first < GIMG_MAX_AXES; first++) {
        for (int second = 0; second < GIMG_MAX_AXES; second++) {
            // The kernel keeps offsets along the second axis in 32 bits.
            if (second == first || costs[first] * costs[second] >= least ||
                (stencil->size[second] > 1 && spans[second] > INT32_MAX))
                continue;
            least = costs[first] * costs[second];
            pass->patch_axes[0] = first;
            pass->patch_axes[1] = second;
        }
    }
    // Wider sums leave no registers for marching.
    pass->march_axis = -1;
    for (int axis = GIMG_Y; axis >= 0 && gimg_fits_float(pass->dtype); axis--)
        if (axis != pass->patch_axes[0] && axis != pass->patch_axes[1] &&
            stencil->extent[axis] > 1 && stencil->extent[axis] <= MINPLUS_PATCH_TAPS)
            pass->march_axis = axis;
    return least * (pass->march_axis < 0 ? UNSTAGED_TAP : MARCHING_TAP) * stencil->taps +
           UNSTAGED_SETUP;
}

static bool choose_iterated(const gimg_minplus_job *job, const gimg_target *target,
                            minplus_add *pass) {
    const gimg_stencil *stencil = &pass->stencil;
    const int sum_size = (int)gimg_max(gimg_item_size(job->dtype), 4);
    int reach = 1;
    for (int axis = GIMG_Y; axis <= GIMG_X; axis++) {
        int after = stencil->extent[axis] - 1 - stencil->before[axis];
        reach = (int)gimg_max(reach, gimg_max(stencil->before[axis], after));
        // A border that repeats edge pixels would have to be rebuilt after each iteration.
        if (stencil->border[axis] != GIMG_BORDER_CONSTANT &&
            stencil->border[axis] != GIMG_BORDER_WRAP)
            return false;
    }
    const int64_t height = (int64_t)MINPLUS_REGION_WARPS * MINPLUS_REGION_ROWS(sum_size);
    if (job->iterations < 2 || pass->lift > 0 || has_long_integers(job) ||
        gimg_count_planes(stencil) > 1 || reach > 8 / sum_size ||
        !gimg_takes(
            target, &gimg_minplus.algorithms[MINPLUS_ADD_ITERATED],
            waste(stencil->size[GIMG_Y], height - 2 * MINPLUS_MOST_MARGIN) *
                    waste(stencil->size[GIMG_X], MINPLUS_REGION_WIDTH - 2 * MINPLUS_MOST_MARGIN) <=
                MOST_ITERATED_WASTE))
        return false;
    pass->side = 2 * reach + 1;
    pass->iterations = MINPLUS_MOST_MARGIN / reach;
    return true;
}

static int unrolled_taps(int side, int planes) {
    return side * side * (planes > 1 ? side : 1);
}

// A window that nearly fills a square or cube can use its kernel, with idle taps for the rest.
static bool choose_unrolled(const gimg_target *target, minplus_add *pass) {
    const gimg_stencil *stencil = &pass->stencil;
    const int *extent = &stencil->extent[GIMG_Z], planes = gimg_count_planes(stencil);
    // Even sides round up to odd ones, except for wide items, whose idle taps cost too much.
    const bool is_wide = gimg_item_size(pass->dtype) > 4;
    const int side =
        (int)gimg_max(gimg_max(extent[0], extent[1]), gimg_max(extent[2], 3)) | !is_wide;
    const int taps = unrolled_taps(side, planes);
    gimg_tiling cubes;
    if ((is_wide && planes > 1) || planes != extent[0] || side > (planes > 1 ? 5 : 7) ||
        !gimg_takes(target, &gimg_minplus.algorithms[MINPLUS_ADD_UNROLLED],
                    taps <=
                        stencil->taps + planes * STAGING * (is_wide ? WIDE_IDLE_TAPS : IDLE_TAPS)))
        return false;
    if (planes > 1) {
        if ((waste(stencil->size[GIMG_Z], MINPLUS_CUBE_DEPTH(side)) > MOST_CUBE_WASTE &&
             !target->forced) ||
            !gimg_make_tiling(stencil, target, MINPLUS_CUBE_DEPTH(side), MINPLUS_CUBE_HEIGHT,
                              &cubes))
            return false;
        pass->tiling = cubes;
    }
    pass->side = side;
    return true;
}

static double tap_cost(minplus_sum sum) {
    static const double costs[] = {
        [MINPLUS_PAIRS] = 0.5, [MINPLUS_INT32] = 1,  [MINPLUS_FLOAT] = 1,  [MINPLUS_DOUBLE] = 3,
        [MINPLUS_UINT32] = 2,  [MINPLUS_UINT64] = 4, [MINPLUS_INT128] = 10};
    return costs[sum];
}

static double moving_cost(const gimg_minplus_job *job) {
    return WIDER_BYTE * (gimg_item_size(job->dtype) - 1);
}

// Sets up add_in_pieces. Fails if 2-D tiles cannot be used.
static bool size_tiles(const gimg_minplus_job *job, const gimg_target *target, minplus_add *pass) {
    const gimg_stencil *stencil = &pass->stencil;
    if (!gimg_make_tiling(stencil, target, 1, MINPLUS_TILE_HEIGHT, &pass->tiling) ||
        (gimg_is_integer(job->dtype) && gimg_item_size(job->dtype) >= 4 &&
         !lift_weights(job, pass)))
        return false;
    pass->piece_height = (int)gimg_even_part(stencil->extent[GIMG_Y], MINPLUS_PIECE_SIDE);
    pass->piece_quads =
        (int)gimg_even_part(gimg_ceil_div(stencil->extent[GIMG_X], 4), MINPLUS_PIECE_SIDE / 4);
    return true;
}

static double tile_cost(const gimg_minplus_job *job, const minplus_add *pass, bool is_unrolled) {
    const gimg_stencil *stencil = &pass->stencil;
    const int planes = gimg_count_planes(stencil);
    const int taps = is_unrolled ? unrolled_taps(pass->side, planes) : stencil->taps;
    return (is_unrolled ? UNROLLED_COST : 1) * waste(stencil->size[GIMG_Y], MINPLUS_TILE_HEIGHT) *
           waste(stencil->size[GIMG_X], GIMG_TILE_WIDTH) *
           (tap_cost(tile_sum(job)) * taps + STAGING * planes + moving_cost(job));
}

static int count_weights(const gimg_minplus_job *job, const minplus_add *pass) {
    int count = 0;
    for (int tap = 0; tap < pass->stencil.taps; tap++)
        count += job->weights[tap] < INFINITY;
    return count;
}

// Sets up add_combs, and returns its cost. That is infinite if they cannot be used.
static double size_combs(const gimg_minplus_job *job, const int64_t strides[], minplus_add *pass) {
    if (!gimg_lay_combs(&job->shape, &job->window, strides, &pass->combs))
        return INFINITY;
    const int taps = count_weights(job, pass);
    if (taps > GIMG_MOST_COMB_TAPS || taps * minplus_sum_size(pass->sum) > MINPLUS_INLINE_BYTES)
        return INFINITY;
    return gimg_comb_nanoseconds(&pass->combs, gimg_item_size(job->dtype), taps,
                                 COMB_LOAD + COMB_SUM * tap_cost(pass->sum)) /
           MINPLUS_TAP_NANOSECONDS / (double)pass->stencil.pixels;
}

// Integer sums keep the items' width if the weights can be lifted, and otherwise take twice that.
// At twice the width lifting is always safe, and 128-bit sums are signed and need none.
static double choose_cpu_sums(const gimg_minplus_job *job, minplus_add *pass) {
    if (gimg_is_integer(job->dtype)) {
        pass->is_widened = !lift_weights(job, pass);
        if (pass->is_widened && has_long_integers(job))
            pass->lift = 0;
        else
            pass->sum = MINPLUS_UINT64;
    }
    return count_weights(job, pass) * (pass->is_widened || job->dtype == GIMG_FLOAT16 ? 2 : 1);
}

static void start_pass(const gimg_minplus_job *job, minplus_method method, minplus_add *pass) {
    *pass = (minplus_add){.method = method,
                          .dtype = job->dtype,
                          .stencil = gimg_make_stencil(&job->shape, &job->window),
                          .negate = job->take_max,
                          .sum = plain_sum(job),
                          .iterations = 1};
}

double minplus_choose_strided_add(const gimg_minplus_job *job, const int64_t strides[],
                                  minplus_add *pass) {
    start_pass(job, MINPLUS_ADD_COMBS, pass);
    return size_combs(job, strides, pass);
}

double minplus_choose_add(const gimg_minplus_job *job, const gimg_target *target,
                          minplus_add *pass) {
    start_pass(job, MINPLUS_CPU_ADD, pass);
    const gimg_stencil *stencil = &pass->stencil;
    if (target->device == GIMG_HOST)
        return choose_cpu_sums(job, pass);

    const int width = stencil->extent[GIMG_X], rows = stencil->taps / width;
    const bool has_tiles = size_tiles(job, target, pass);
    const bool is_unrolled = has_tiles && choose_unrolled(target, pass);
    double tiled = has_tiles ? tile_cost(job, pass, is_unrolled) : INFINITY;
    double along_rows = waste(stencil->size[GIMG_X], MINPLUS_ROW_TILE_WIDTH) *
                        (tap_cost(pass->sum) * rows * (width + STAGING) + moving_cost(job));
    double unstaged = tap_cost(pass->sum) * choose_patch_axes(pass);
    double combed = size_combs(job, NULL, pass);
    if (combed < INFINITY && minplus_is_forced(target, MINPLUS_ADD_COMBS))
        combed = 0;
    else if (minplus_is_forced(target, MINPLUS_ADD_ALONG_ROWS))
        along_rows = 0;
    else if (minplus_is_forced(target, MINPLUS_ADD_UNSTAGED))
        unstaged = 0;
    else if (has_tiles &&
             minplus_is_any_forced(target, MINPLUS_ADD_IN_PIECES, MINPLUS_ADD_ITERATED))
        tiled = 0;
    const double plain = fmin(combed, fmin(along_rows, unstaged));
    if (plain < tiled) {
        pass->method = plain == unstaged ? MINPLUS_ADD_UNSTAGED
                       : plain == combed ? MINPLUS_ADD_COMBS
                                         : MINPLUS_ADD_ALONG_ROWS;
        pass->lift = 0;
        return plain;
    }
    pass->sum = tile_sum(job);
    // Tiles overlap only to align their stores, which items of 8 bytes do not need.
    if (gimg_item_size(job->dtype) == 8 ||
        (!is_unrolled && stencil->taps > MOST_TAPS_TO_ALIGN_STORES))
        gimg_space_tiles(&pass->tiling, GIMG_TILE_WIDTH);
    pass->method = choose_iterated(job, target, pass) ? MINPLUS_ADD_ITERATED
                   : is_unrolled                      ? MINPLUS_ADD_UNROLLED
                                                      : MINPLUS_ADD_IN_PIECES;
    return tiled;
}
