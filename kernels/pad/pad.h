// Maps each item of a padded array to its source: an input item or a fill. The CPU and the GPU
// share this code.
//
// A *row* of the output runs along the last padded axis. Any axes after that one are merged into
// it, as *groups* of items that move together.
#pragma once

#include "common/border.h"
#include "common/divider.h"
#include "jobs/pad.h"

#define PAD_BYTE_NANOSECONDS 0.1 // on one thread of the CPU

enum { PAD_LONGEST_SHORT_ROW = 256 }; // in items

typedef struct {
    int64_t size, before;
    int64_t stride; // in the input
    gimg_divider by_padded;
    int64_t gather_start; // where this axis's indices start in the table
} pad_axis;

// Items of a row, to one side of its plain copy, whose sources are evenly spaced or one fill.
typedef struct {
    int64_t begin, end;
    int64_t source; // of the first, as an index along the row
    int slope;      // what each item adds to that
} pad_margin;

typedef struct {
    int item_size;
    // A source counts items from the input's lowest address. Those up to `source_items` may be
    // read.
    int64_t first_source, source_items, items;
    int last_axis; // the last one that is padded
    pad_axis axes[GIMG_MAX_AXES];
    gimg_item fill[2 * GIMG_MAX_AXES]; // before and after each axis
    bool has_one_fill;                 // the border is the same constant on all sides
    gimg_border border;
    bool gathers;
    gimg_divider by_group, by_row;
    int64_t step;                 // between the items of a row of the input
    int64_t copy_begin, copy_end; // these items of a row are a plain copy of the source row
    pad_margin margins[2];        // before and after those
} pad_setup;

// A source is an index into the input. If it is negative, ~source is an index into `fill`.
GIMG_INLINE int64_t pad_source_on_axis(const pad_setup *pad, const int64_t *gather, int axis,
                                       int64_t padded_index) {
    const pad_axis *along = &pad->axes[axis];
    if (pad->gathers)
        return gather[along->gather_start + padded_index];
    int64_t index = gimg_fold(padded_index - along->before, along->size, pad->border);
    return index != GIMG_OUTSIDE ? index : ~(2 * axis + (padded_index >= along->before));
}

// The index of the input row that an output row reads, or its fill. As in np.pad, a corner takes
// the fill of the later axis, so later axes are tried first.
GIMG_INLINE int64_t pad_source_of_row(const pad_setup *pad, const int64_t *gather, int64_t row) {
    int64_t source = pad->first_source;
    for (int axis = pad->last_axis - 1; axis >= 0; axis--) {
        int64_t padded_index = axis > 0 ? gimg_split(&row, &pad->axes[axis].by_padded) : row;
        int64_t index = pad_source_on_axis(pad, gather, axis, padded_index);
        if (index < 0)
            return index;
        source += index * pad->axes[axis].stride;
    }
    return source;
}

// The same for a column, as an index along the row.
GIMG_INLINE int64_t pad_source_of_column(const pad_setup *pad, const int64_t *gather,
                                         int64_t column) {
    int64_t group = pad->by_group.divisor;
    int64_t within_group = group == 1 ? 0 : gimg_split(&column, &pad->by_group);
    int64_t index = pad_source_on_axis(pad, gather, pad->last_axis, column);
    return index < 0 ? index : index * group + within_group;
}

GIMG_INLINE int64_t pad_join_sources(const pad_setup *pad, int64_t of_row, int64_t of_column) {
    return of_column < 0 ? of_column : of_row < 0 ? of_row : of_row + of_column * pad->step;
}

GIMG_EXTERN void pad_narrow(void *job, const gimg_box *block, gimg_part *part);
GIMG_EXTERN gimg_status pad_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status pad_in_packets(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status pad_short_rows(const void *setup, const gimg_buffers *buffers);
