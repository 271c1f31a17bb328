// Converts an add pass's limits and weights to its type of sum, and lays out the table in the order
// that its method reads: see add.h.
#include "common/plan.h"
#include "minplus/add.h"

// Converts a number to the pass's type of sum. NaN becomes a value whose sums never win: for
// integers, one far above any pixel that still cannot overflow.
static minplus_value make_value(const minplus_add *pass, gimg_number number) {
    minplus_value value = {.as_int128 = 0};
    switch (pass->sum) {
    case MINPLUS_PAIRS:
        value.as_int32 =
            (int32_t)((uint16_t)(isnan(number) ? 1 << 12 : (int)(double)number) * 0x10001U);
        break;
    case MINPLUS_INT32:
        value.as_int32 = isnan(number) ? 1 << 20 : (int32_t)(double)number;
        break;
    case MINPLUS_FLOAT:
        value.as_float = isnan(number) ? NAN : (float)number;
        break;
    case MINPLUS_DOUBLE:
        value.as_double = !isnan(number)                 ? (double)number
                          : gimg_is_integer(pass->dtype) ? 0x1p40
                                                         : NAN;
        break;
    case MINPLUS_UINT32:
        value.as_int32 = (int32_t)(number < 0x1p32L ? (uint32_t)number : UINT32_MAX);
        break;
    case MINPLUS_UINT64:
        value.as_uint64 = number < 0x1p64L ? (uint64_t)number : UINT64_MAX;
        break;
    case MINPLUS_INT128:
        value.as_int128 = (__int128)(isnan(number) ? 0x1p70L : number);
    }
    return value;
}

// A pixel's value as the kernels see it: negated for a maximum, and for integers, shifted to start
// at 0.
static gimg_number as_entered(const minplus_add *pass, gimg_number value) {
    if (!gimg_is_integer(pass->dtype))
        value = gimg_round_to(pass->dtype, value);
    else
        value -= pass->negate ? gimg_highest(pass->dtype) : gimg_lowest(pass->dtype);
    return pass->negate ? -value : value;
}

static void set_limits(const gimg_minplus_job *job, minplus_add *pass) {
    const uint64_t sign = (uint64_t)gimg_is_signed(job->dtype)
                          << (8 * gimg_item_size(job->dtype) - 1);
    const gimg_number lower = as_entered(pass, job->take_max ? job->upper : job->lower),
                      upper = as_entered(pass, job->take_max ? job->lower : job->upper),
                      outside = as_entered(pass, job->fill);
    pass->flip = !job->take_max ? sign : job->dtype == GIMG_BOOL ? 1 : ~sign;
    pass->lower = make_value(pass, lower + pass->lift);
    pass->upper = make_value(pass, upper + pass->lift);
    pass->outside = make_value(pass, outside);
    pass->skip = make_value(pass, NAN);
    pass->has_negatives = !gimg_is_integer(job->dtype) && signbit(outside) && !isnan(outside);
    for (int tap = 0; tap < pass->stencil.taps; tap++)
        pass->has_negatives |= job->weights[tap] < 0;
    pass->clips_below =
        gimg_is_integer(job->dtype) ? pass->has_negatives || lower > 0 : lower > -INFINITY;
}

static char *new_table(minplus_add *pass, gimg_plan *plan, size_t bytes) {
    pass->has_inline_table = bytes <= sizeof pass->inline_table;
    return pass->has_inline_table ? (char *)pass->inline_table : gimg_new_table(plan, bytes);
}

static void put_weight(const minplus_add *pass, char *weights, size_t index, gimg_number weight) {
    // A zero weight is stored as -0. Adding that changes no float, while +0 would turn -0 into +0.
    const gimg_number lifted = weight + pass->lift;
    minplus_value value =
        weight == INFINITY ? pass->skip : make_value(pass, lifted == 0 ? -0.0L : lifted);
    const size_t size = minplus_sum_size(pass->sum);
    for (size_t at = 0; at < size; at += 4) // a memcpy of no fixed size would be a call
        memcpy(weights + index * size + at, (const char *)&value + at, 4);
}

// For cpu_add and add_along_rows. The latter stages its tile anew for each run, which
// costs more than a few idle taps, so its runs are whole rows of the window.
static gimg_status list_taps(const gimg_number *weights, minplus_add *pass, gimg_plan *plan) {
    const int taps = pass->stencil.taps;
    pass->entry_count =
        pass->method == MINPLUS_ADD_ALONG_ROWS ? taps / pass->stencil.extent[GIMG_X] : 0;
    pass->runs_offset = taps * minplus_sum_size(pass->sum);
    char *table = new_table(pass, plan, pass->runs_offset + pass->entry_count * sizeof(gimg_run));
    if (!table)
        return GIMG_NO_HOST_MEMORY;
    for (int tap = 0; tap < taps; tap++)
        put_weight(pass, table, tap, weights[tap]);
    if (pass->entry_count > 0)
        gimg_find_runs(&pass->stencil, NULL, (gimg_run *)(table + pass->runs_offset));
    return GIMG_OK;
}

// For add_combs, which is chosen only if its weights fit among the arguments.
static gimg_status list_comb_taps(const gimg_number *weights, minplus_add *pass) {
    for (int tap = 0; tap < pass->stencil.taps; tap++)
        if (weights[tap] < INFINITY)
            put_weight(pass, (char *)pass->inline_table, gimg_list_comb_tap(&pass->combs, tap),
                       weights[tap]);
    return GIMG_OK;
}

// For add_unstaged. Pieces with the same offsets on the patch's two axes follow each other, so that
// the kernel folds those axes once for all of them.
static gimg_status list_patch_pieces(const gimg_number *weights, minplus_add *pass,
                                     gimg_plan *plan) {
    enum { SIDE = MINPLUS_PATCH_TAPS };
    const gimg_stencil *stencil = &pass->stencil;
    const int down = pass->patch_axes[0], across = pass->patch_axes[1];
    const int height = stencil->extent[down], width = stencil->extent[across];
    const int march = pass->march_axis, depth = march < 0 ? 1 : stencil->extent[march];
    const int others = stencil->taps / height / width / depth,
              columns = (int)gimg_ceil_div(width, SIDE);
    pass->entry_bytes =
        sizeof(minplus_patch_piece) + minplus_sum_size(pass->sum) * depth * MINPLUS_PATCH_WEIGHTS;
    pass->entry_count = others * columns * (int)gimg_ceil_div(height, SIDE);
    char *table = new_table(pass, plan, pass->entry_count * pass->entry_bytes);
    for (int index = 0; table && index < pass->entry_count; index++) {
        minplus_patch_piece *piece = (minplus_patch_piece *)(table + index * pass->entry_bytes);
        const int top = index / others / columns * SIDE, left = index / others % columns * SIDE;
        int strides[GIMG_MAX_AXES], first = 0;
        for (int axis = GIMG_X, rest = index % others, stride = 1; axis >= 0; axis--) {
            const int digits =
                axis == down || axis == across || axis == march ? 1 : stencil->extent[axis];
            const int at = axis == down ? top : axis == across ? left : rest % digits;
            rest /= digits;
            piece->offset[axis] = at - stencil->before[axis];
            first += at * stride;
            strides[axis] = stride;
            stride *= stencil->extent[axis];
        }
        for (int tap = 0; tap < depth * SIDE * SIDE; tap++) {
            const int z = tap / SIDE / SIDE, y = tap / SIDE % SIDE, x = tap % SIDE;
            put_weight(pass, (char *)(piece + 1), z * MINPLUS_PATCH_WEIGHTS + y * SIDE + x,
                       top + y < height && left + x < width
                           ? weights[first + (z ? z * strides[march] : 0) + y * strides[down] +
                                     x * strides[across]]
                           : INFINITY);
        }
    }
    return table ? GIMG_OK : GIMG_NO_HOST_MEMORY;
}

// For add_in_pieces, add_unrolled and add_iterated. Entries outside the window get the weight that
// never wins.
static gimg_status list_planes(const gimg_number *weights, minplus_add *pass, gimg_plan *plan) {
    const gimg_stencil *stencil = &pass->stencil;
    const bool by_quads = pass->method == MINPLUS_ADD_IN_PIECES,
               centred = pass->method == MINPLUS_ADD_ITERATED;
    const size_t height = stencil->extent[GIMG_Y], width = stencil->extent[GIMG_X],
                 planes = gimg_count_planes(stencil), side = pass->side;
    const size_t area = by_quads ? height * gimg_round_up((int64_t)width, 4) : side * side;
    const size_t entries = area * (by_quads || planes == 1 ? planes : side);
    const size_t corner =
        centred ? (side / 2 - stencil->before[GIMG_Y]) * side + side / 2 - stencil->before[GIMG_X]
                : 0;
    char *table = new_table(pass, plan, entries * minplus_sum_size(pass->sum));
    if (!table)
        return GIMG_NO_HOST_MEMORY;
    for (size_t entry = 0; entries > (size_t)stencil->taps && entry < entries; entry++)
        put_weight(pass, table, entry, INFINITY);
    for (size_t plane = 0; plane < planes; plane++)
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++)
                put_weight(pass, table,
                           plane * area + (by_quads ? (x / 4 * height + y) * 4 + x % 4
                                                    : corner + y * side + x),
                           *weights++);
    return GIMG_OK;
}

gimg_status minplus_list_weights(const gimg_minplus_job *job, minplus_add *pass, gimg_plan *plan) {
    set_limits(job, pass);
    if (pass->method == MINPLUS_CPU_ADD || pass->method == MINPLUS_ADD_ALONG_ROWS)
        return list_taps(job->weights, pass, plan);
    if (pass->method == MINPLUS_ADD_COMBS)
        return list_comb_taps(job->weights, pass);
    return (pass->method == MINPLUS_ADD_UNSTAGED ? list_patch_pieces : list_planes)(job->weights,
                                                                                    pass, plan);
}
