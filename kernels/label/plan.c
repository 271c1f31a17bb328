// Plans labels and floods.
#include "common/plan.h"
#include "common/items.h"
#include "label/label.h"

#include <stdlib.h>

enum { ON_CPU, ON_GPU, QUEUE_ON_CPU, QUEUE_ON_GPU };
static const gimg_algorithm label_algorithms[] = {
    [ON_CPU] = {"label/cpu", label_on_cpu},
    [ON_GPU] = {"label/trees", GIMG_LAUNCHER(label_on_gpu)},
    {NULL, NULL},
};
static const gimg_algorithm flood_algorithms[] = {
    [ON_CPU] = {"flood/cpu_trees", flood_trees_on_cpu},
    [ON_GPU] = {"flood/trees", GIMG_LAUNCHER(flood_trees_on_gpu)},
    [QUEUE_ON_CPU] = {"flood/cpu_queue", flood_queue_on_cpu},
    [QUEUE_ON_GPU] = {"flood/queue", GIMG_LAUNCHER(flood_queue_on_gpu)},
    {NULL, NULL},
};

// The structure ---------------------------------------------------------------------------------

static bool is_symmetric(const gimg_chord *chords, int count) {
    for (int i = 0; i < count; i++) {
        const gimg_chord own = chords[i], other = gimg_reflect_chord(chords[count - 1 - i]);
        if (own.start != other.start || own.length != other.length ||
            memcmp(own.step, other.step, sizeof own.step) != 0)
            return false;
    }
    return true;
}

static gimg_status add_links(label_setup *setup, gimg_chords *chords) {
    for (int i = 0; i < setup->chord_count; i++) {
        gimg_chord link = chords->at[i];
        setup->tap_count += link.length;
        if (link.offset == 0) { // the pixel just before is in the same run
            setup->joins_rows |= link.start < 0 && link.start + link.length >= 0;
            link.length = (int32_t)gimg_min(link.length, -1 - link.start);
        }
        if (link.offset <= 0 && link.length > 0)
            GIMG_TRY(gimg_add_chord(chords, link));
    }
    setup->link_count = chords->count - setup->chord_count;
    return GIMG_OK;
}

// Makes the plan's setup and its table.
static gimg_status plan_structure(const gimg_shape *shape, const gimg_taps *taps, gimg_plan *plan) {
    label_setup *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    gimg_bit_rows *rows = &setup->rows;
    *rows = gimg_lay_out_bits(shape, gimg_spanned_axes(&taps->window, shape->ndim), 1);
    gimg_chords chords = {0};
    bool has_far_tap = false;
    gimg_status status = gimg_add_chords(&chords, taps, shape, rows, INT32_MAX, &has_far_tap);
    setup->chord_count = chords.count;
    if (status == GIMG_OK)
        status = add_links(setup, &chords);
    plan->table = chords.at;
    plan->table_bytes = chords.count * sizeof *chords.at;
    setup->everywhere = has_far_tap ? GIMG_ALL_BITS : 0;
    setup->most_runs =
        rows->words / rows->pitch.divisor * gimg_ceil_div(rows->width, 1 + setup->joins_rows);
    return status;
}

// The scratch -----------------------------------------------------------------------------------

// Of a run's number.
static size_t index_size(const gimg_target *target) {
    return target->device == GIMG_HOST ? sizeof(int64_t) : sizeof(uint32_t);
}

static label_tally_map reserve_tally(gimg_plan *plan, int64_t words, const gimg_target *target) {
    label_tally_map map;
    map.bits = gimg_reserve_scratch(plan, words * sizeof(gimg_word));
    map.before = gimg_reserve_scratch(plan, words * sizeof(uint16_t));
    map.chunk_before =
        gimg_reserve_scratch(plan, gimg_ceil_div(words, LABEL_CHUNK) * index_size(target));
    return map;
}

static void reserve_forest(label_setup *setup, const gimg_target *target, gimg_plan *plan) {
    setup->at.starts = reserve_tally(plan, setup->rows.words, target);
    setup->at.roots = reserve_tally(plan, gimg_ceil_div(setup->most_runs, GIMG_WORD_BITS), target);
    setup->at.totals = gimg_reserve_scratch(plan, 2 * index_size(target));
    setup->at.parents = gimg_reserve_scratch(plan, setup->most_runs * index_size(target));
}

static gimg_status check_runs(const label_setup *setup, const gimg_target *target) {
    return target->device == GIMG_HOST || setup->most_runs <= UINT32_MAX ? GIMG_OK
                                                                         : GIMG_NO_DEVICE_MEMORY;
}

// The operations --------------------------------------------------------------------------------

static gimg_status plan_label(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_label_job *job = any_job;
    GIMG_TRY(plan_structure(&job->shape, &(gimg_taps){job->window, job->structure, false}, plan));
    label_setup *setup = plan->setup;
    setup->region.dtype = job->dtype;
    setup->label_size = gimg_item_size(job->out_dtype);
    setup->at.bits = gimg_reserve_scratch(plan, setup->rows.words * sizeof(gimg_word));
    reserve_forest(setup, target, plan);
    plan->algorithm = &label_algorithms[target->device == GIMG_HOST ? ON_CPU : ON_GPU];
    return check_runs(setup, target);
}

// Every flood spreads true seeds through a region. An erosion does so in the complement, and the
// filling of holes spreads the border through the background.
static void describe_flood(const gimg_flood_job *job, label_setup *setup) {
    const bool fills = job->kind == GIMG_FILL_HOLES;
    const gimg_word flip = job->kind == GIMG_FLOOD_TRUE ? 0 : GIMG_ALL_BITS;
    const gimg_word border = (job->border && !fills ? GIMG_ALL_BITS : 0) ^ flip;
    setup->has_seeds = !fills;
    setup->seeds = (gimg_packing){job->dtype, flip, border};
    setup->everywhere &= border;
    setup->region_input = fills ? 0 : job->has_mask ? 1 : -1;
    setup->region = fills ? (gimg_packing){job->dtype, GIMG_ALL_BITS, 0}
                          : (gimg_packing){job->mask_dtype, 0, 0};
}

static gimg_status plan_flood(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_flood_job *job = any_job;
    const gimg_taps taps = {job->window, job->structure, job->kind != GIMG_FLOOD_FALSE};
    GIMG_TRY(plan_structure(&job->shape, &taps, plan));
    label_setup *setup = plan->setup;
    describe_flood(job, setup);
    const int64_t words = setup->rows.words;
    setup->at.bits = gimg_reserve_scratch(plan, words * sizeof(gimg_word));
    setup->at.seeds = gimg_reserve_scratch(plan, words * sizeof(gimg_word));
    const bool on_host = target->device == GIMG_HOST;
    plan->algorithm = &flood_algorithms[on_host ? QUEUE_ON_CPU : QUEUE_ON_GPU];
    if (!is_symmetric(plan->table, setup->chord_count) || target->forced == plan->algorithm) {
        setup->at.queued = gimg_reserve_scratch(plan, words * sizeof(gimg_word));
        setup->at.queues = gimg_reserve_scratch(plan, 2 * words * index_size(target));
    } else {
        plan->algorithm = &flood_algorithms[on_host ? ON_CPU : ON_GPU];
        reserve_forest(setup, target, plan);
    }
    return check_runs(setup, target);
}

static const double PIXEL_NANOSECONDS = 1.5;

static double label_cpu_nanoseconds(const void *job) {
    return PIXEL_NANOSECONDS * (double)gimg_count(&((const gimg_label_job *)job)->shape);
}

static double flood_cpu_nanoseconds(const void *job) {
    return PIXEL_NANOSECONDS * (double)gimg_count(&((const gimg_flood_job *)job)->shape);
}

const gimg_operation gimg_label = {.plan = plan_label,
                                   .algorithms = label_algorithms,
                                   .job_bytes = sizeof(gimg_label_job),
                                   .cpu_nanoseconds = label_cpu_nanoseconds};

const gimg_operation gimg_flood = {.plan = plan_flood,
                                   .algorithms = flood_algorithms,
                                   .job_bytes = sizeof(gimg_flood_job),
                                   .cpu_nanoseconds = flood_cpu_nanoseconds};
