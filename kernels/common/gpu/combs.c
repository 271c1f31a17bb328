// Chooses the axis of the teeth, and numbers the threads: see combs.h.
#include "common/gpu/combs.h"

#include <math.h>
#include <stdlib.h>

// Indices have 32 bits, and a reflection doubles them.
enum { MOST_ITEMS = 1 << 30 };
// The threads that lie between two teeth read at least this many consecutive items.
enum { SHORTEST_RUN = 128 };

typedef struct {
    int64_t size, extent, before, stride, output_stride;
    gimg_border border;
} axis;

// From the last axis back. It joins neighbours that the window does not span, where strides allow.
static int list_axes(const gimg_shape *shape, const gimg_window *window, const int64_t strides[],
                     axis listed[]) {
    int count = 0;
    int64_t items = 1;
    for (int index = shape->ndim - 1; index >= 0; items *= shape->size[index--]) {
        const axis next = {shape->size[index],
                           window->extent[index],
                           window->before[index],
                           strides ? strides[index] : items,
                           items,
                           window->border[index]};
        axis *last = &listed[gimg_max(count - 1, 0)];
        if (count > 0 && next.extent == 1 && last->extent == 1 &&
            next.stride == last->stride * last->size)
            last->size *= next.size;
        else if (next.size > 1 || next.extent > 1)
            listed[count++] = next;
    }
    if (count == 0)
        listed[count++] = (axis){.size = 1, .extent = 1, .output_stride = 1};
    return count;
}

static bool is_in_reach(const axis *each) {
    const int64_t depth = gimg_max(each->before, each->extent - 1 - each->before);
    return depth <= INT8_MAX && (each->border <= GIMG_BORDER_NEAREST || depth < each->size);
}

static gimg_comb_axis describe(const axis *each) {
    const int size = (int)each->size, repeats = each->border == GIMG_BORDER_REFLECT;
    gimg_comb_axis described = {size,
                                (int)each->extent,
                                (int)each->before,
                                (int)each->stride,
                                .above = size - 1,
                                .fills = each->border == GIMG_BORDER_CONSTANT ? ~0U : 0};
    if (each->border == GIMG_BORDER_WRAP) {
        described.slope = 1;
        described.below = size;
        described.above = -size;
    } else if (each->border > GIMG_BORDER_NEAREST) {
        described.slope = -1;
        described.below = -repeats;
        described.above = 2 * (size - 1) + repeats;
    }
    return described;
}

static double idle_share(const axis *each) {
    return 1 - (double)each->size / (double)gimg_round_up(each->size, GIMG_TEETH);
}

// Teeth along the window's first axis share most of their taps. But on a short axis some would be
// idle and all would meet a border, so there they go from frame to frame.
static int choose_teeth_axis(const axis axes[], int count, int first_spanned, int spanned) {
    enum { LONG_AXIS = 64 };
    const axis *own = &axes[first_spanned];
    const bool takes_frames = first_spanned + 1 < count && spanned < GIMG_COMB_AXES &&
                              (own->size < LONG_AXIS || own->output_stride < SHORTEST_RUN) &&
                              idle_share(own + 1) <= idle_share(own) + 1.0 / LONG_AXIS;
    return first_spanned + takes_frames;
}

// The digit moves `step` positions along an axis. `role` is which of the comb's axes that is, or
// -1.
static void add_digit(gimg_combs *combs, const axis *each, int role, int64_t count, int64_t step) {
    if (count == 1)
        return;
    gimg_comb_digit *digit = &combs->digits[combs->digit_count++];
    *digit =
        (gimg_comb_digit){gimg_make_divider(count), .output = (int)(step * each->output_stride)};
    if (role < 0)
        digit->input = (int)(step * each->stride);
    else
        digit->position[role] = (int)step;
}

bool gimg_lay_combs(const gimg_shape *shape, const gimg_window *window, const int64_t strides[],
                    gimg_combs *combs) {
    axis axes[GIMG_MAX_AXES];
    const int count = list_axes(shape, window, strides, axes);
    int spanned = 0, first_spanned = count - 1;
    int64_t span = 0;
    for (int index = 0; index < count; index++) {
        if (!is_in_reach(&axes[index]))
            return false;
        span += (axes[index].size - 1) * llabs(axes[index].stride);
        spanned += axes[index].extent > 1;
        first_spanned = axes[index].extent > 1 ? index : first_spanned;
    }
    if (spanned > GIMG_COMB_AXES || gimg_max(span, gimg_count(shape)) >= MOST_ITEMS)
        return false;

    const int along = choose_teeth_axis(axes, count, first_spanned, spanned);
    const int64_t share = gimg_ceil_div(axes[along].size, GIMG_TEETH);
    int64_t spacing = 1;
    while (spacing * axes[along].output_stride < SHORTEST_RUN)
        spacing *= 2;
    spacing = gimg_even_part(share, spacing);
    const int64_t groups = gimg_ceil_div(share, spacing),
                  threads = gimg_count(shape) / axes[along].size * groups * spacing;
    if (threads * GIMG_TEETH > INT32_MAX)
        return false;

    *combs = (gimg_combs){.spacing = (int)spacing,
                          .output_spacing = (int)(spacing * axes[along].output_stride),
                          .threads = (int)threads,

                          .has_fill = gimg_reads_fill(window, shape->ndim)};
    combs->axes[0] = describe(&axes[along]);
    combs->axes[1] = combs->axes[2] = (gimg_comb_axis){.size = 1, .extent = 1};
    for (int index = 0, role = GIMG_COMB_AXES - 1; index < count; index++) {
        const axis *each = &axes[index];
        if (index == along) {
            add_digit(combs, each, 0, spacing, 1);
            add_digit(combs, each, 0, groups, GIMG_TEETH * spacing);
        } else if (each->extent > 1) {
            combs->axes[role] = describe(each);
            add_digit(combs, each, role--, each->size, 1);
        } else {
            add_digit(combs, each, -1, each->size, 1);
        }
    }
    return true;
}

int gimg_list_comb_tap(gimg_combs *combs, int tap) {
    gimg_comb_tap *listed = &combs->taps[combs->tap_count];
    for (int role = GIMG_COMB_AXES - 1; role >= 0; tap /= combs->axes[role--].extent) {
        const gimg_comb_axis *each = &combs->axes[role];
        listed->offset[role] = (int8_t)(tap % each->extent - each->before);
        if (each->extent <= each->size) // or every output meets a border
            listed->distance += listed->offset[role] * each->stride;
    }
    listed->moves_teeth = combs->tap_count == 0 || listed->offset[0] != listed[-1].offset[0];
    return combs->tap_count++;
}

double gimg_comb_nanoseconds(const gimg_combs *combs, int item_size, int taps, double work) {
    // Measured, for each tooth. A tap costs more in a warp that meets a border.
    static const double BYTE = 8.2e-4, TOOTH = 1.6e-3, TAP = 2.8e-4, FOLDED_TAP = 3.7e-4;
    static const double TAP_WAIT = 150; // of a thread, which takes one tap after another
    bool folds = false;
    for (const gimg_comb_axis *each = combs->axes + 1; each < combs->axes + GIMG_COMB_AXES; each++)
        folds |= each->extent > 1 && each->size < SHORTEST_RUN;
    const double tooth = fmax(BYTE * item_size, TOOTH + (folds ? FOLDED_TAP : TAP) * work * taps);
    return fmax(tooth * GIMG_TEETH * combs->threads, TAP_WAIT * taps);
}
