// Builds a stencil from a shape and a window, and lists a footprint as runs of taps.
#include "common/stencil.h"
#include "common/strides.h"

gimg_stencil gimg_make_stencil(const gimg_shape *shape, const gimg_window *window) {
    gimg_stencil stencil = {.first_axis = GIMG_MAX_AXES, .pixels = gimg_count(shape), .taps = 1};
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++) {
        stencil.size[axis] = stencil.extent[axis] = 1;
        stencil.border[axis] = GIMG_BORDER_CONSTANT;
    }
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        bool spanned = window->extent[axis] > 1;
        if (!spanned && shape->size[axis] == 1)
            continue;
        if (!spanned && stencil.first_axis < GIMG_MAX_AXES &&
            stencil.extent[stencil.first_axis] == 1) {
            stencil.size[stencil.first_axis] *= shape->size[axis];
            continue;
        }
        int kept = --stencil.first_axis;
        stencil.size[kept] = shape->size[axis];
        stencil.extent[kept] = (int)window->extent[axis];
        stencil.before[kept] = (int)window->before[axis];
        stencil.border[kept] = window->border[axis];
        stencil.taps *= stencil.extent[kept];
    }
    stencil.first_axis = (int)gimg_min(stencil.first_axis, GIMG_X);
    const gimg_divider by_one = gimg_make_divider(1);
    for (int axis = 0; axis < GIMG_MAX_AXES; axis++)
        stencil.by_size[axis] =
            axis < stencil.first_axis ? by_one : gimg_make_divider(stencil.size[axis]);
    return stencil;
}

bool gimg_merge_strides(const gimg_shape *shape, const gimg_window *window, const int64_t strides[],
                        int64_t merged[GIMG_MAX_AXES]) {
    bool merges = true;
    int kept = GIMG_MAX_AXES;
    for (int end = shape->ndim, begin; end > 0; end = begin) {
        int64_t size = shape->size[begin = end - 1];
        while (window->extent[end - 1] == 1 && begin > 0 && window->extent[begin - 1] == 1)
            size *= shape->size[--begin];
        if (size > 1 || window->extent[begin] > 1)
            merged[--kept] = gimg_merged_stride(shape->size, strides, begin, end, &merges);
    }
    while (kept > 0)
        merged[--kept] = 0;
    return merges;
}

int gimg_tap_stride(const gimg_stencil *stencil, int axis) {
    int stride = 1;
    while (++axis < GIMG_MAX_AXES)
        stride *= stencil->extent[axis];
    return stride;
}

gimg_run gimg_run_from(const gimg_stencil *stencil, int tap) {
    gimg_run run = {.first_tap = tap};
    for (int axis = GIMG_X; axis >= stencil->first_axis; axis--) {
        run.offset[axis] = tap % stencil->extent[axis] - stencil->before[axis];
        tap /= stencil->extent[axis];
    }
    return run;
}

int gimg_find_runs(const gimg_stencil *stencil, const uint8_t *flags, gimg_run *runs) {
    int count = 0;
    for (int tap = 0; tap < stencil->taps; tap++) {
        if (flags && !flags[tap])
            continue;
        bool starts = tap % stencil->extent[GIMG_X] == 0 || (flags && !flags[tap - 1]);
        count += starts;
        if (runs && starts)
            runs[count - 1] = gimg_run_from(stencil, tap);
        if (runs)
            runs[count - 1].length++;
    }
    return count;
}
