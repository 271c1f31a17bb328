// Chooses the algorithm for one pass of a separable filter, and lays out its weights.
#include "common/chain.h"
#include "linear/combs.h"
#include "linear/dense.h"
#include "linear/gpu/line_tiles.h"

#include <stdlib.h>

// A box is summed in groups, so its cost does grow, though slowly. Past this many taps, a GPU sums
// the groups in a pass of their own, and takes the box of those.
enum { LONGEST_PLAIN_BOX = 256 };
// For a strip to be worth its idle threads.
enum { FEWEST_STRIP_ROWS = 6, NARROWEST_STRIP = 32, NARROWEST_STRIP_DOWN = 64 };
enum { NARROWEST_COLUMNS = 32 }; // for a warp to read whole cache lines
enum { MOST_CPU_FUSED_TAPS = 129 };
// Combs take lines of up to so many taps, unless strips have rows this long.
enum { MOST_COMBED_FLOATS = 11, MOST_COMBED_DOUBLES = 1 + LINEAR_GROUP, FULL_STRIP = 64 };
// Even then they take so many, if the rows have gaps, which strips are slow to stage.
enum { MOST_COMBED_IN_GAPS = 7 };

// With a gap before them: see first_weight.
static int weights_of(const linear_line *line) {
    return linear_is_long_box(line) ? 0 : (int)gimg_round_up(1 + line->taps, 2);
}

static int64_t weight_bytes(const linear_pass *pass) {
    return (int64_t)pass->terms * (weights_of(&pass->down) + weights_of(&pass->across)) *
           linear_real_size(&pass->arithmetic);
}

bool linear_takes_scratch(const linear_line *line, const gimg_target *target) {
    return target->device != GIMG_HOST && linear_is_long_box(line) &&
           line->taps > LONGEST_PLAIN_BOX;
}

static bool filters_across(const linear_pass *pass) {
    return pass->across.taps > 1 || pass->across.weights[0];
}

// The kernels that stage a tile have their weights among their arguments.
static bool may_stage(const linear_pass *pass, const gimg_target *target) {
    return weight_bytes(pass) <= LINEAR_INLINE_BYTES &&
           !linear_takes_scratch(&pass->across, target) &&
           !linear_takes_scratch(&pass->down, target);
}

static bool takes_tiles(int algorithm, int64_t shared_bytes, bool suits_shape,
                        const gimg_target *target) {
    // With one thread block on a multiprocessor, nothing would run while it waits for its loads.
    return shared_bytes <= target->shared_bytes &&
           gimg_takes(target, &linear_algorithms[algorithm],
                      suits_shape && 2 * shared_bytes <= target->shared_bytes);
}

static bool takes_strips(const linear_pass *pass, const gimg_target *target) {
    const linear_view *view = &pass->view;
    if (view->channels > LINEAR_MOST_STRIP_CHANNELS ||
        view->width * view->channels > INT32_MAX / 16 || view->height > INT32_MAX / 2 ||
        !may_stage(pass, target))
        return false;
    const linear_extents extents = LINEAR_EXTENTS(pass, true);
    return takes_tiles(LINEAR_STRIPS, linear_shape_strip(&extents).shared_bytes,
                       view->rows >= FEWEST_STRIP_ROWS &&
                           view->width * view->channels >=
                               (filters_across(pass) ? NARROWEST_STRIP : NARROWEST_STRIP_DOWN),
                       target);
}

static bool takes_whole_rows(const linear_pass *pass, const gimg_target *target) {
    if (!may_stage(pass, target))
        return false;
    const linear_extents extents = LINEAR_EXTENTS(pass, filters_across(pass));
    const linear_rows_tile tile = linear_shape_rows_tile(&extents);
    return takes_tiles(
        LINEAR_WHOLE_ROWS, tile.shared_bytes,
        filters_across(pass) || !tile.is_band || pass->view.width < NARROWEST_COLUMNS, target);
}

static bool is_real(const linear_pass *pass) {
    return pass->arithmetic.precision <= LINEAR_DOUBLE;
}

bool linear_fuses(const linear_pass *pass, const gimg_target *target) {
    if (!is_real(pass))
        return false;
    if (target->device != GIMG_HOST)
        return takes_strips(pass, target) || takes_whole_rows(pass, target);
    return pass->view.channels <= LINEAR_MOST_CPU_CHANNELS &&
           pass->down.taps <= MOST_CPU_FUSED_TAPS;
}

// A pass down short rows is the same as one across long ones, whose channels are those rows.
static void turn_if_better(linear_pass *pass, const gimg_target *target) {
    const linear_view *view = &pass->view;
    if (filters_across(pass) || view->rows < view->height)
        return;
    linear_pass turned = *pass;
    turned.view =
        (linear_view){1, view->frames, view->height, view->width * view->channels, 0, view->frames};
    turned.across = pass->down;
    turned.down = LINEAR_UNFILTERED;
    turned.strides =
        (linear_strides){0, pass->strides.frame, pass->strides.row, pass->strides.pixel};
    if ((target->device == GIMG_HOST ? linear_fuses : takes_strips)(&turned, target))
        *pass = turned;
}

// Rounding the weights to float changes their sum, which would brighten or darken the whole image.
// So from the middle outward, a pair of taps is rounded the other way where that makes up for it.
static void keep_sum(float *rounded, const linear_line *line, int term) {
    double excess = 0;
    for (int tap = 0; tap < line->taps; tap++)
        excess += rounded[tap] - linear_weight(line, term, tap);
    for (int low = (line->taps - 1) / 2, high = line->taps / 2; low >= 0; low--, high++) {
        const double weight = linear_weight(line, term, low);
        const float other = nextafterf(rounded[low], weight > rounded[low] ? INFINITY : -INFINITY);
        const double changed = excess + ((double)other - rounded[low]) * (low == high ? 1 : 2);
        if (weight == linear_weight(line, term, high) && weight != rounded[low] &&
            fabs(changed) < fabs(excess)) {
            rounded[low] = rounded[high] = other;
            excess = changed;
        }
    }
}

static void put_weights(const linear_pass *pass, const linear_line *line, int term, void *weights,
                        int first) {
    for (int tap = 0; tap < line->taps; tap++)
        linear_put(&pass->arithmetic, weights, first + tap, linear_weight(line, term, tap));
    if (pass->arithmetic.precision == LINEAR_FLOAT && line->weights[term])
        keep_sum((float *)weights + first, line, term);
}

static linear_planned_line place_line(const linear_pass *pass, const linear_line *line,
                                      void *weights, int *placed) {
    linear_planned_line planned = {line->taps, line->before, line->border, linear_is_long_box(line),
                                   .box_weight = linear_shrink(line->box_weight, line->headroom)};
    for (int term = 0; term < pass->terms && !planned.is_box; term++) {
        planned.first_weight[term] = *placed + 1;
        put_weights(pass, line, term, weights, planned.first_weight[term]);
        *placed += weights_of(line);
    }
    return planned;
}

static gimg_status plan_with(int algorithm, const linear_pass *pass, const gimg_target *target,
                             gimg_plan *plan) {
    linear_lines *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    const int64_t bytes = weight_bytes(pass);
    void *weights = bytes > LINEAR_INLINE_BYTES ? gimg_new_table(plan, bytes) : &setup->weights;
    if (!weights)
        return GIMG_NO_HOST_MEMORY;
    int placed = 0;
    setup->arithmetic = pass->arithmetic;
    setup->view = pass->view;
    setup->strides = pass->strides;
    setup->has_across = filters_across(pass);
    const bool divides_early =
        (algorithm == LINEAR_CPU_LINES || algorithm == LINEAR_WHOLE_ROWS) && filters_across(pass);
    setup->early_divisor = divides_early ? pass->down.divisor : 1;
    setup->arithmetic.divisor *= pass->across.divisor * (divides_early ? 1 : pass->down.divisor);
    setup->terms = pass->terms;
    setup->shared_bytes = target->shared_bytes;
    setup->summed_groups = pass->summed_groups;
    setup->down = place_line(pass, &pass->down, weights, &placed);
    setup->across = place_line(pass, &pass->across, weights, &placed);
    plan->algorithm = &linear_algorithms[algorithm];
    return GIMG_OK;
}

static gimg_status plan_group_sums(const void *pass, const gimg_target *target, gimg_plan *plan) {
    return plan_with(LINEAR_GROUP_SUMS, pass, target, plan);
}

// The windows of a group of outputs all hold the same groups of inputs, but for their ends. The sum
// of those is a box over the groups' sums, which has a sixteenth of the taps and of the items.
static gimg_status plan_long_box(const linear_pass *pass, const gimg_target *target,
                                 gimg_plan *plan) {
    static const gimg_operation group_sums = {.plan = plan_group_sums};
    const gimg_dtype dtype = linear_dtype_of(pass->arithmetic.precision);
    const int shared = (pass->down.taps - 1) / LINEAR_GROUP - 1;
    const int64_t runs = gimg_ceil_div(pass->view.rows, LINEAR_GROUP), groups = runs + shared - 1;
    const int64_t lines = pass->view.frames * pass->view.width;

    linear_pass summing = *pass, last = *pass;
    summing.view.rows = groups;
    const linear_pass inner = {
        {.precision = pass->arithmetic.precision, dtype, dtype, .divisor = 1},
        {pass->view.frames, groups, pass->view.width, 1, 0, runs},
        .down = {shared, 0, GIMG_BORDER_NEAREST, .box_weight = 1, .divisor = 1},
        .across = LINEAR_UNFILTERED,
        .terms = 1};
    last.summed_groups = shared;

    const gimg_link input = {GIMG_INPUT, .at = 0}, earlier = {GIMG_INPUT, .at = 1},
                    output = {GIMG_OUTPUT, .at = 0};
    const gimg_link sums = gimg_add_temporary(plan, lines * groups, dtype),
                    boxes = gimg_add_temporary(plan, lines * runs, dtype);
    GIMG_TRY(gimg_add_step(plan, target, &group_sums, &summing, (gimg_links){{input}, {sums}}));
    GIMG_TRY(
        gimg_add_step(plan, target, &linear_pass_operation, &inner, (gimg_links){{sums}, {boxes}}));
    GIMG_TRY(gimg_add_step(plan, target, &linear_pass_operation, &last,
                           (gimg_links){{input, earlier, boxes}, {output}}));
    return gimg_end_chain(plan, target, 0);
}

// On frames, rows and pixels.
static gimg_window window_down(const linear_line *line) {
    return (gimg_window){{1, line->taps, 1}, {0, line->before}, {[1] = line->border}};
}

static gimg_status plan_as_dense(const linear_pass *pass, const gimg_target *target,
                                 gimg_plan *plan) {
    const linear_view *view = &pass->view;
    const linear_line *line = &pass->down;
    double *weights = malloc(line->taps * sizeof *weights);
    if (!weights)
        return GIMG_NO_HOST_MEMORY;
    for (int tap = 0; tap < line->taps; tap++)
        weights[tap] = linear_weight(line, 0, tap);
    const gimg_shape shape = {3, {view->frames, view->height, view->width}};
    const gimg_window window = window_down(line);
    linear_dense dense = {pass->arithmetic,
                          gimg_make_stencil(&shape, &window),
                          weights,
                          .counts_zeros = true,
                          .first = view->first_row * view->width,
                          .count = view->frames * view->rows * view->width};
    dense.arithmetic.divisor *= line->divisor;
    const gimg_status status = linear_plan_general(&dense, target, plan);
    free(weights);
    return status;
}

static int choose_on_gpu(const linear_pass *pass, const gimg_target *target) {
    const bool may_take_rows = takes_whole_rows(pass, target);
    // A strip filters its halo across too, and on a small frame that would be most of the work.
    if (takes_strips(pass, target) && !(may_take_rows && pass->view.rows < pass->down.taps))
        return LINEAR_STRIPS;
    return may_take_rows ? LINEAR_WHOLE_ROWS : LINEAR_COLUMNS;
}

static bool takes_combs(const linear_pass *pass, const gimg_target *target, gimg_combs *combs) {
    const linear_view *view = &pass->view;
    const linear_line *line = &pass->down;
    if (target->device == GIMG_HOST || filters_across(pass) || line->taps > MOST_COMBED_DOUBLES ||
        view->rows < view->height || pass->arithmetic.join != GIMG_NO_JOIN)
        return false;
    const bool fills_strips =
        view->width >= FULL_STRIP ||
        (view->width <= LINEAR_MOST_STRIP_CHANNELS && view->frames >= FEWEST_STRIP_ROWS &&
         view->height * view->width >= FULL_STRIP);
    const bool has_gaps = llabs(view->width > 1 ? pass->strides.pixel : pass->strides.row) > 1;
    const int most_taps = fills_strips ? has_gaps * MOST_COMBED_IN_GAPS
                          : pass->arithmetic.precision == LINEAR_DOUBLE ? MOST_COMBED_DOUBLES
                                                                        : MOST_COMBED_FLOATS;
    const gimg_shape shape = {3, {view->frames, view->height, view->width}};
    const gimg_window window = window_down(line);
    const int64_t strides[] = {pass->strides.frame, pass->strides.row, pass->strides.pixel};
    return gimg_takes(target, &linear_algorithms[LINEAR_COMBS], line->taps <= most_taps) &&
           gimg_lay_combs(&shape, &window, strides, combs);
}

// Like the other algorithms for lines, it adds the first tap to the sum of the group after it.
static gimg_status plan_combs(const linear_pass *pass, const gimg_combs *combs, gimg_plan *plan) {
    linear_combs *setup = linear_take_combs(&pass->arithmetic, combs, plan);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    setup->arithmetic.divisor *= pass->down.divisor;
    put_weights(pass, &pass->down, 0, &setup->weights, 0);
    for (int tap = 0; tap < pass->down.taps; tap++)
        setup->part_ends[gimg_list_comb_tap(&setup->combs, tap)] =
            (uint8_t)(tap ? pass->down.taps : 1);
    return GIMG_OK;
}

static gimg_status plan_pass(const void *any_pass, const gimg_target *target, gimg_plan *plan) {
    linear_pass pass = *(const linear_pass *)any_pass;
    if (!is_real(&pass))
        return plan_as_dense(&pass, target, plan);
    if (!pass.is_strided)
        pass.strides = linear_dense_strides(&pass.view);
    if (linear_takes_scratch(&pass.down, target) && !pass.summed_groups)
        return plan_long_box(&pass, target, plan);
    gimg_combs combs;
    if (takes_combs(&pass, target, &combs))
        return plan_combs(&pass, &combs, plan);
    turn_if_better(&pass, target);
    return plan_with(target->device == GIMG_HOST ? LINEAR_CPU_LINES : choose_on_gpu(&pass, target),
                     &pass, target, plan);
}

const gimg_operation linear_pass_operation = {.plan = plan_pass};
