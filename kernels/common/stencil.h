// A *stencil* is an array's shape and the window that slides over it, simplified for the filters.
//
// It always has GIMG_MAX_AXES axes, and the array's are the last of them. Neighbouring axes that
// the window does not span are merged, so that more calls fit the tuned kernels.
#pragma once

#include "common/border.h"
#include "common/divider.h"

enum { GIMG_Z = GIMG_MAX_AXES - 3, GIMG_Y, GIMG_X };

typedef struct {
    int first_axis; // the axes before it have size 1
    int64_t size[GIMG_MAX_AXES];
    int extent[GIMG_MAX_AXES];
    int before[GIMG_MAX_AXES];
    gimg_border border[GIMG_MAX_AXES];
    gimg_divider by_size[GIMG_MAX_AXES];
    int64_t pixels;
    int taps; // the product of the extents
} gimg_stencil;

GIMG_EXTERN gimg_stencil gimg_make_stencil(const gimg_shape *shape, const gimg_window *window);

// Finds an array's strides on the axes of its stencil. Fails if some that are merged have none.
GIMG_EXTERN bool gimg_merge_strides(const gimg_shape *shape, const gimg_window *window,
                                    const int64_t strides[], int64_t merged[GIMG_MAX_AXES]);

// A *plane* of the window is its taps at one position on all axes but the last two.
GIMG_INLINE int gimg_count_planes(const gimg_stencil *stencil) {
    int planes = 1;
    for (int axis = 0; axis < GIMG_Y; axis++)
        planes *= stencil->extent[axis];
    return planes;
}

// The axes on which the window has several taps.
GIMG_INLINE int gimg_count_spanned(const gimg_stencil *stencil) {
    int count = 0;
    for (int axis = stencil->first_axis; axis < GIMG_MAX_AXES; axis++)
        count += stencil->extent[axis] > 1;
    return count;
}

// The stride along an axis between the window's taps, which are numbered in C order.
GIMG_EXTERN int gimg_tap_stride(const gimg_stencil *stencil, int axis);

// Taps that follow each other along the last axis.
typedef struct {
    int offset[GIMG_MAX_AXES]; // of the first, from the output pixel
    int length;
    int first_tap; // counted over the whole window
} gimg_run;

// A run that starts at a tap. Its length is still 0.
GIMG_EXTERN gimg_run gimg_run_from(const gimg_stencil *stencil, int tap);

// Counts the runs of flagged taps, and lists them unless `runs` is null. Null flags take every tap.
GIMG_EXTERN int gimg_find_runs(const gimg_stencil *stencil, const uint8_t *flags, gimg_run *runs);

typedef struct {
    int64_t at[GIMG_MAX_AXES];
} gimg_position;

GIMG_INLINE gimg_position gimg_locate(const gimg_stencil *stencil, int64_t pixel) {
    gimg_position position;
    GIMG_UNROLL
    for (int axis = GIMG_X; axis >= 0; axis--)
        position.at[axis] =
            axis < stencil->first_axis ? 0 : gimg_split(&pixel, &stencil->by_size[axis]);
    return position;
}

// The index of the start of the row that a run reads for the output at `position`, or GIMG_OUTSIDE.
GIMG_INLINE int64_t gimg_source_row(const gimg_stencil *stencil, const gimg_position *position,
                                    const gimg_run *run) {
    int64_t row = 0;
    GIMG_UNROLL
    for (int axis = 0; axis < GIMG_X; axis++) {
        if (axis < stencil->first_axis)
            continue;
        int64_t size = stencil->size[axis];
        int64_t at = gimg_fold(position->at[axis] + run->offset[axis], size, stencil->border[axis]);
        if (at == GIMG_OUTSIDE)
            return GIMG_OUTSIDE;
        row = row * size + at;
    }
    return row * stencil->size[GIMG_X];
}

// The index of column x, folded, in a row from gimg_source_row; or GIMG_OUTSIDE.
GIMG_INLINE int64_t gimg_source_pixel(const gimg_stencil *stencil, int64_t row, int64_t x) {
    int64_t column = gimg_fold(x, stencil->size[GIMG_X], stencil->border[GIMG_X]);
    return row == GIMG_OUTSIDE || column == GIMG_OUTSIDE ? (int64_t)GIMG_OUTSIDE : row + column;
}
