// Chooses the median's algorithm on a GPU: of those that are legal, the fastest by a rough model.
#include "common/plan.h"
#include "median/median.h"

// A row of the table that generate.py writes.
typedef struct {
    int widest_item;
    bool is_round; // the footprint is the disc or the ball that fits in the box
    // For a box, `tiles` has a tile's depth and height for each width of key. For a line, only the
    // first of each is set: the network's taps and outputs.
    int window[3], tiles[3][2];
} network;

static const int *tile_of(const network *each, const median_rule *rule) {
    return each->tiles[rule->item_size / 4];
}

static bool is_line(const network *each) {
    return each->window[1] == 0;
}

static const network networks[] = {
#define NETWORK(name, ...) {__VA_ARGS__},
#include "networks.inc"
#undef NETWORK
};

static bool fits_box(const network *box, const gimg_target *target, median_setup *setup) {
    const gimg_stencil *stencil = &setup->stencil;
    const int *tile = tile_of(box, &setup->rule);
    return memcmp(box->window, &stencil->extent[GIMG_Z], sizeof box->window) == 0 &&
           median_spans_last_three(stencil) && setup->rule.position == setup->rule.taps / 2 &&
           gimg_make_tiling(stencil, target, tile[0], tile[1], &setup->tiling);
}

static bool fits_line(const network *line, const gimg_target *target, median_setup *setup) {
    const gimg_stencil *stencil = &setup->stencil;
    const int taps = stencil->taps, below = setup->rule.position, half = line->window[0] / 2;
    if (taps < tile_of(line, &setup->rule)[0] || below > half || taps - 1 - below > half)
        return false;
    int axis = GIMG_X;
    int64_t stride = 1;
    while (stencil->extent[axis] == 1)
        stride *= stencil->size[axis--];
    const int64_t size = stencil->size[axis], per_line = gimg_ceil_div(size, MEDIAN_LINE_RUN);
    setup->line = (median_line){size,
                                taps,
                                stencil->before[axis],
                                stencil->border[axis],
                                gimg_make_divider(stride),
                                gimg_make_divider(per_line),
                                stencil->pixels / size * per_line,
                                {size * stride, stride, 1}};
    // A short line would leave most of its run idle.
    return stencil->extent[axis] == taps && (size >= MEDIAN_LINE_RUN / 8 || target->forced);
}

// Measured nanoseconds for each output, with keys of 32 bits.
static const double BYTE_MOVED = 7e-4;
static const double BOX_TAP = 1.7e-4, LINE_TAP = 1.4e-4; // of a network
static const double LINE_OUTPUT = 4e-3; // to stage and store it, however narrow the item
static const double BALL_TAP = 2.4e-4;
static const double SORTED_TAP = 1.7e-4;                         // times the logarithm of the taps
static const double UNSTAGED_OUTPUT = 8e-3, UNSTAGED_TAP = 2e-4; // besides the sorting
static const double COUNTED_TAP = 2.5e-3, BISECTED_TAP = 0.12;
// Sliding, midway between noise and a photograph. An output costs more for each byte of an item.
static const double SLIDING_OUTPUT = 0.05, SLIDING_BYTE = 0.008, SLIDING_TAP = 7e-5;
// What sliding costs the more if the window does not span the last axis, as reads are then
// scattered; and what bytes and taps do in a window of several planes, whose tiles are small.
static const double SCATTERED_SLIDING = 1.5, DEEP_SLIDING = 2.3;

typedef struct {
    const gimg_target *target;
    const gimg_algorithm *algorithm;
    double nanoseconds; // for each output
} choice;

// Takes a legal algorithm if it is the best so far.
static bool consider(choice *best, int method, double nanoseconds) {
    const gimg_algorithm *algorithm = median_algorithm(method), *forced = best->target->forced;
    const bool has_forced = forced && best->algorithm == forced;
    if (algorithm != forced && (has_forced || nanoseconds >= best->nanoseconds))
        return false;
    best->algorithm = algorithm;
    best->nanoseconds = nanoseconds;
    return true;
}

// The cost of a comparison, against one of 32-bit keys. Narrower keys go two to a word.
static double comparison_cost(const median_rule *rule) {
    return rule->item_size <= 2 ? 0.6 : rule->item_size == 4 ? 1 : 4;
}

static bool is_a_ball(const gimg_stencil *stencil, const uint8_t *footprint) {
    const int *side = &stencil->extent[GIMG_Z];
    for (int z = 0; z < side[0]; z++)
        for (int y = 0; y < side[1]; y++)
            for (int x = 0; x < side[2]; x++)
                if ((*footprint++ != 0) !=
                    median_ball_has(z - side[0] / 2, y - side[1] / 2, x - side[2] / 2, side[2] / 2))
                    return false;
    return true;
}

static void consider_networks(choice *best, median_setup *setup, const uint8_t *footprint) {
    const median_rule *rule = &setup->rule;
    const gimg_stencil *stencil = &setup->stencil;
    const bool is_full = !footprint || rule->taps == stencil->taps;
    const int count = sizeof networks / sizeof *networks;
    for (int i = 0; i < count && !best->algorithm; i++) {
        const network *each = &networks[i];
        const bool is_box = !is_line(each);
        if (rule->item_size > each->widest_item || each->is_round == is_full ||
            !gimg_takes(best->target, median_algorithm(MEDIAN_FIRST_NETWORK + i), true) ||
            !(is_box ? fits_box : fits_line)(each, best->target, setup) ||
            (!is_full && !is_a_ball(stencil, footprint)))
            continue;
        const int *tile = tile_of(each, rule);
        const double outputs =
            is_box ? (double)setup->tiling.tiles * tile[0] * tile[1] * GIMG_TILE_WIDTH
                   : (double)setup->line.runs * MEDIAN_LINE_RUN;
        const double comparing = rule->taps * comparison_cost(rule) *
                                 (each->is_round ? BALL_TAP
                                  : is_box       ? BOX_TAP
                                                 : LINE_TAP);
        const double moving = fmax(BYTE_MOVED * fmax(rule->item_size, 2), is_box ? 0 : LINE_OUTPUT);
        consider(best, MEDIAN_FIRST_NETWORK + i,
                 fmax(comparing, moving) * outputs / (double)stencil->pixels);
    }
}

static double sorting_cost(const median_rule *rule) {
    return SORTED_TAP * comparison_cost(rule) * rule->taps * log2(rule->taps);
}

static void consider_tiles(choice *best, median_gpu_setup *planned) {
    const median_rule *rule = &planned->setup.rule;
    const gimg_stencil *stencil = &planned->setup.stencil;
    median_tiles *tiles = &planned->tiles;
    const int most_sorted = rule->item_size > 4 ? MEDIAN_MOST_LONG_SORTED : MEDIAN_MOST_SORTED;
    tiles->counts =
        rule->taps > most_sorted || best->target->forced == median_algorithm(MEDIAN_COUNTED_TILES);
    const double selecting =
        MEDIAN_FREE_TILE_OUTPUT +
        (tiles->counts ? COUNTED_TAP * rule->taps * fmax(comparison_cost(rule) / 2, 1)
                       : sorting_cost(rule));
    const bool is_network = best->algorithm >= median_algorithm(MEDIAN_FIRST_NETWORK);
    if (best->target->forced || (best->nanoseconds - selecting) * (double)stencil->pixels >
                                    MEDIAN_SIZING_TILES * is_network) {
        const double slots = median_size_free_tiles(stencil, (int)gimg_max(rule->item_size, 4),
                                                    best->target, &tiles->geometry);
        if (slots < INFINITY)
            consider(best, tiles->counts ? MEDIAN_COUNTED_TILES : MEDIAN_SORTED_TILES,
                     selecting + MEDIAN_SLOT_STAGED * slots);
    }
}

static void consider_sliding(choice *best, median_setup *setup) {
    const gimg_target *target = best->target;
    const gimg_stencil *stencil = &setup->stencil;
    const bool is_deep = stencil->extent[GIMG_Z] > 1;
    const double nanoseconds =
        (SLIDING_OUTPUT + (SLIDING_BYTE * setup->rule.item_size + SLIDING_TAP * setup->rule.taps) *
                              (is_deep ? DEEP_SLIDING : 1)) *
        (stencil->extent[GIMG_X] > 1 ? 1 : SCATTERED_SLIDING);
    const bool needs_scratch = target->forced == median_algorithm(MEDIAN_SLIDING_IN_SCRATCH);
    if ((target->forced || nanoseconds < best->nanoseconds) &&
        median_choose_gpu_region(setup, target, needs_scratch))
        consider(best, setup->region.in_scratch ? MEDIAN_SLIDING_IN_SCRATCH : MEDIAN_SLIDING,
                 nanoseconds);
}

static void list_offsets(const median_gpu_setup *planned, const uint8_t *footprint, int offsets[]) {
    const gimg_stencil *stencil = &planned->setup.stencil;
    for (int tap = 0; tap < stencil->taps; tap++)
        if (!footprint || footprint[tap])
            *offsets++ = median_slot_offset(stencil, &planned->tiles.geometry, tap);
}

// Lists the footprint in the form that the chosen algorithm reads.
static gimg_status list_taps(median_gpu_setup *planned, const uint8_t *footprint, gimg_plan *plan) {
    median_setup *setup = &planned->setup;
    const gimg_stencil *stencil = &setup->stencil;
    switch (plan->algorithm - median_algorithm(0)) {
    case MEDIAN_SORTING:
        for (int tap = 0, listed = 0; tap < stencil->taps; tap++)
            if (!footprint || footprint[tap])
                planned->taps[listed++] = gimg_run_from(stencil, tap);
        return GIMG_OK;
    case MEDIAN_SORTED_TILES:
        list_offsets(planned, footprint, planned->tiles.offsets);
        return GIMG_OK;
    case MEDIAN_COUNTED_TILES:
        if (!gimg_new_table(plan, setup->rule.taps * sizeof(int)))
            return GIMG_NO_HOST_MEMORY;
        list_offsets(planned, footprint, plan->table);
        return GIMG_OK;
    case MEDIAN_SLIDING_IN_SCRATCH:
        plan->scratch_bytes =
            setup->region.thread_blocks * median_region_bytes(&setup->region, sizeof(uint32_t));
        return median_list_taps(setup, footprint, plan);
    case MEDIAN_SLIDING:
        return median_list_taps(setup, footprint, plan);
    case MEDIAN_BRACKETS:
        return median_list_for_brackets(stencil, footprint, &planned->brackets, plan);
    case MEDIAN_BISECTION:
        setup->run_count = gimg_find_runs(stencil, footprint, NULL);
        if (!gimg_new_table(plan, setup->run_count * sizeof(gimg_run)))
            return GIMG_NO_HOST_MEMORY;
        gimg_find_runs(stencil, footprint, plan->table);
        return GIMG_OK;
    default:
        return GIMG_OK;
    }
}

gimg_status median_plan_on_gpu(const median_setup *described, const uint8_t *footprint,
                               const gimg_target *target, gimg_plan *plan) {
    median_gpu_setup *planned = gimg_new_setup(plan, sizeof *planned);
    if (!planned)
        return GIMG_NO_HOST_MEMORY;
    median_setup *setup = &planned->setup;
    const median_rule *rule = &setup->rule;
    *setup = *described;
    choice best = {target, NULL, INFINITY};
    consider_networks(&best, setup, footprint);
    if (!best.algorithm || target->forced) {
        consider(&best, MEDIAN_BISECTION, BISECTED_TAP * rule->taps);
        if (rule->taps <= MEDIAN_FEW_TAPS)
            consider(&best, MEDIAN_SORTING,
                     UNSTAGED_OUTPUT + UNSTAGED_TAP * rule->taps + 1.4 * sorting_cost(rule));
    }
    consider_tiles(&best, planned);
    if (best.algorithm < median_algorithm(MEDIAN_FIRST_NETWORK)) {
        consider_sliding(&best, setup);
        const double bracketing =
            median_size_brackets(setup, footprint, target, &planned->brackets);
        if (bracketing < INFINITY)
            consider(&best, MEDIAN_BRACKETS, bracketing);
    }
    plan->algorithm = best.algorithm;
    plan->nanoseconds = best.nanoseconds * (double)setup->stencil.pixels;
    return list_taps(planned, footprint, plan);
}

gimg_status median_plan_strided(const median_setup *described, const uint8_t *footprint,
                                const int64_t strides[], const gimg_target *target,
                                gimg_plan *plan) {
    GIMG_TRY(median_plan_on_gpu(described, footprint, target, plan));
    median_gpu_setup *planned = plan->setup;
    const gimg_stencil *stencil = &described->stencil;
    median_line *line = &planned->setup.line;
    const ptrdiff_t method = plan->algorithm - median_algorithm(0);
    if (method == MEDIAN_SORTED_TILES) {
        median_set_tile_strides(stencil, strides, &planned->tiles.geometry);
    } else if (method >= MEDIAN_FIRST_NETWORK &&
               is_line(&networks[method - MEDIAN_FIRST_NETWORK])) {
        const int axis = stencil->extent[GIMG_X] > 1 ? GIMG_X : GIMG_Y;
        line->in_strides = (median_strides){strides[axis - 1], strides[axis], strides[GIMG_X]};
    } else {
        gimg_free_plan(plan);
        *plan = (gimg_plan){0};
    }
    return GIMG_OK;
}
