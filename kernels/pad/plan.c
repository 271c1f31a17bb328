// Plans padding: merges the unpadded last axes into the rows, and for a gather, puts the indices in
// the table.
#include "common/plan.h"
#include "common/items.h"
#include "pad/pad.h"

enum { CPU, PACKETS, SHORT_ROWS };
static const gimg_algorithm algorithms[] = {
    [CPU] = {"pad/cpu", pad_on_cpu},
    [PACKETS] = {"pad/packets", GIMG_LAUNCHER(pad_in_packets)},
    [SHORT_ROWS] = {"pad/short_rows", GIMG_LAUNCHER(pad_short_rows)},
    {NULL, NULL},
};

static bool is_untouched(const gimg_pad_job *job, int axis) {
    return !job->gather[0] && !job->before[axis] && job->padded.size[axis] == job->shape.size[axis];
}

// Whether an axis and the next count as one with the next one's stride.
static bool continues(const gimg_pad_job *job, const int64_t strides[], int axis) {
    return strides[axis] == strides[axis + 1] * job->shape.size[axis + 1];
}

static bool has_one_fill(const pad_setup *pad) {
    bool are_equal = pad->border == GIMG_BORDER_CONSTANT;
    for (int side = 1; side < 2 * (pad->last_axis + 1); side++)
        are_equal &= memcmp(&pad->fill[side], &pad->fill[0], pad->item_size) == 0;
    return are_equal;
}

// A margin ends where its source turns around or starts again.
static void find_margins(pad_setup *pad) {
    const gimg_border border = pad->border;
    const int slope = border <= GIMG_BORDER_NEAREST ? 0 : border == GIMG_BORDER_WRAP ? 1 : -1;
    const int64_t group = pad->by_group.divisor, size = pad->axes[pad->last_axis].size;
    if (group > 1 && slope != 1 && border != GIMG_BORDER_CONSTANT)
        return; // within a group, sources always rise
    const int64_t reach =
        slope == 0 ? INT64_MAX / 2 : (size - (border == GIMG_BORDER_MIRROR)) * group;
    for (int side = 0; side < 2; side++) {
        const int64_t start = side == 0 ? pad->copy_begin - reach : pad->copy_end;
        const int64_t begin = gimg_max(start, 0),
                      end = gimg_min(start + reach, pad->by_row.divisor);
        if (begin < end)
            pad->margins[side] =
                (pad_margin){begin, end, pad_source_of_column(pad, NULL, begin), slope};
    }
}

static gimg_status plan_strided(const void *any_job, const int64_t strides[],
                                const gimg_target *target, gimg_plan *plan) {
    const gimg_pad_job *job = any_job;
    pad_setup *pad = gimg_new_setup(plan, sizeof *pad);
    if (!pad)
        return GIMG_NO_HOST_MEMORY;

    pad->item_size = gimg_item_size(job->dtype);
    pad->source_items = gimg_count(&job->shape) > 0;
    for (int axis = 0; axis < job->shape.ndim && pad->source_items > 0; axis++) {
        const int64_t reach = (job->shape.size[axis] - 1) * strides[axis];
        pad->first_source += gimg_max(-reach, 0);
        pad->source_items += gimg_max(reach, -reach);
    }
    pad->step = job->shape.ndim > 0 ? strides[job->shape.ndim - 1] : 1;
    pad->items = gimg_count(&job->padded);
    pad->border = job->border;
    pad->gathers = job->gather[0] != NULL;

    int ndim = job->shape.ndim;
    int64_t group = 1, indices = 0;
    while (ndim > 0 && is_untouched(job, ndim - 1) &&
           (ndim == 1 || continues(job, strides, ndim - 2)))
        group *= job->shape.size[--ndim];
    pad->axes[0] = (pad_axis){.size = 1, .by_padded = gimg_make_divider(1)};
    for (int axis = 0, kept = 0; axis < ndim; axis++) {
        // Neighbouring axes that are not padded count as one.
        const int64_t outer = axis > 0 && is_untouched(job, axis) && is_untouched(job, axis - 1) &&
                                      continues(job, strides, axis - 1)
                                  ? pad->axes[--kept].size
                                  : 1;
        pad->axes[kept] =
            (pad_axis){outer * job->shape.size[axis], job->before[axis], strides[axis],
                       gimg_make_divider(outer * job->padded.size[axis]), indices};
        memcpy(&pad->fill[2 * kept], job->fill[axis], sizeof job->fill[axis]);
        pad->last_axis = kept++;
        indices += job->padded.size[axis];
    }
    const pad_axis *last = &pad->axes[pad->last_axis];
    pad->has_one_fill = has_one_fill(pad);
    pad->by_group = gimg_make_divider(group);
    pad->by_row = gimg_make_divider(last->by_padded.divisor * group);

    // In a row of a few packets, most meet the padding.
    enum { MOST_NARROW_ITEMS = 144 }; // of one or two bytes, which are slow to gather
    const bool is_short =
        pad->by_row.divisor > 1 && pad->by_row.divisor <= PAD_LONGEST_SHORT_ROW &&
        last->size * group <= INT32_MAX &&
        gimg_takes(target, &algorithms[SHORT_ROWS],
                   pad->item_size > 2 || pad->by_row.divisor <= MOST_NARROW_ITEMS);
    plan->algorithm = &algorithms[target->device == GIMG_HOST ? CPU
                                  : is_short                  ? SHORT_ROWS
                                                              : PACKETS];
    if (!pad->gathers) {
        pad->copy_begin = last->before * group;
        pad->copy_end = gimg_min(pad->copy_begin + last->size * group, pad->by_row.divisor);
        find_margins(pad);
        return GIMG_OK;
    }
    int64_t *table = gimg_new_table(plan, indices * sizeof *table);
    for (int axis = 0; table && axis < ndim; axis++)
        for (int64_t i = 0; i < job->padded.size[axis]; i++)
            *table++ = job->gather[axis][i] + job->before[axis];
    return table ? GIMG_OK : GIMG_NO_HOST_MEMORY;
}

static gimg_status plan_pad(const void *any_job, const gimg_target *target, gimg_plan *plan) {
    const gimg_shape *shape = &((const gimg_pad_job *)any_job)->shape;
    int64_t strides[GIMG_MAX_AXES];
    for (int64_t axis = shape->ndim - 1, stride = 1; axis >= 0; stride *= shape->size[axis--])
        strides[axis] = stride;
    return plan_strided(any_job, strides, target, plan);
}

// The time of a copy. A GPU cannot beat it for host arrays, as the bus moves the same bytes more
// slowly.
static double cpu_nanoseconds(const void *any_job) {
    const gimg_pad_job *job = any_job;
    return PAD_BYTE_NANOSECONDS * (double)gimg_count(&job->padded) * gimg_item_size(job->dtype);
}

const gimg_operation gimg_pad = {.plan = plan_pad,
                                 .algorithms = algorithms,
                                 .job_bytes = sizeof(gimg_pad_job),
                                 .cpu_nanoseconds = cpu_nanoseconds,
                                 .narrow = pad_narrow,
                                 .plan_strided = plan_strided};
