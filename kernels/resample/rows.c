// Arranges a resampling as rows of outputs: splits off the channels, and orders the tracks.
#include "resample/rows.h"

// Whether the coordinate on an axis of the sampled array may change along an axis of the output.
static bool varies_along(const resample_setup *setup, int axis, int out_axis) {
    if (resample_is_scaled(setup))
        return axis == out_axis;
    return !setup->matrix_is_inline ||
           setup->matrix[axis * (setup->out_shape.ndim + 1) + out_axis] != 0;
}

// A thread reads its channels one after another, so a long pixel costs it a memory transaction for
// each. Such a last axis makes a good enough row by itself.
enum { MOST_CHANNELS = 16, MOST_PIXEL_BYTES = 48 };

// Whether the last axis is short, maps to itself, and has no effect on any other coordinate.
static bool ends_with_channels(const resample_setup *setup) {
    const int last = setup->sampled.ndim - 1, columns = setup->out_shape.ndim;
    const sampling_axis *axis = &setup->sampled.axes[last];
    if (!setup->matrix_is_inline || last == 0 || columns == 1 || axis->taps > 1 ||
        axis->size > MOST_CHANNELS ||
        axis->size * gimg_item_size(setup->sampled.dtype) > MOST_PIXEL_BYTES ||
        axis->size != setup->out_shape.size[columns - 1] || setup->out_start[columns - 1] != 0)
        return false;
    for (int row = 0; row <= last; row++)
        for (int column = row < last ? columns - 1 : 0; column < columns + (row == last); column++)
            if (setup->matrix[row * (columns + 1) + column] !=
                (row == last && column == columns - 1))
                return false;
    return true;
}

// Returns the size that the axis had.
static int remove_last_axis(resample_setup *setup) {
    const ptrdiff_t columns = --setup->out_shape.ndim;
    const int size = (int)setup->sampled.axes[--setup->sampled.ndim].size;
    for (int row = 0; row < setup->sampled.ndim; row++) {
        const double *longer = setup->matrix + row * (columns + 2);
        for (int column = 0; column <= columns; column++)
            setup->matrix[row * (columns + 1) + column] = longer[column + (column == columns)];
    }
    setup->outputs /= size;
    return size;
}

int resample_count_active(const resample_setup *setup) {
    const int removed = ends_with_channels(setup), last = setup->out_shape.ndim - 1 - removed;
    int count = 0;
    for (int axis = 0; axis < setup->sampled.ndim - removed; axis++)
        count += setup->sampled.axes[axis].taps > 1 || varies_along(setup, axis, last);
    return count;
}

void resample_prepare_rows(resample_rows *rows) {
    resample_setup *setup = &rows->work.setup;
    rows->channels = ends_with_channels(setup) ? remove_last_axis(setup) : 1;
    rows->channel_stride = rows->channels > 1 ? setup->sampled.axes[setup->sampled.ndim].stride : 1;
    rows->in_part = gimg_part_dtype(setup->sampled.dtype);
    rows->out_part = gimg_part_dtype(setup->out_dtype);
    rows->in_parts = 1 + gimg_is_complex(setup->sampled.dtype);
    rows->parts = 1 + gimg_is_complex(setup->out_dtype);
    rows->part_size = gimg_item_size(rows->in_part);

    enum { INTERPOLATED, VARYING, FIXED };
    const int last = setup->out_shape.ndim - 1;
    int placed = 0;
    rows->planes = 1;
    for (int kind = INTERPOLATED; kind <= FIXED; kind++) {
        rows->active = placed ? placed : 1;
        for (int axis = setup->sampled.ndim - 1; axis >= 0; axis--) {
            const int taps = setup->sampled.axes[axis].taps;
            if (kind != (taps > 1                          ? INTERPOLATED
                         : varies_along(setup, axis, last) ? VARYING
                                                           : FIXED))
                continue;
            rows->planes *= placed >= 2 ? taps : 1;
            rows->tracks[placed] = sampling_make_track(&setup->sampled, axis);
            rows->tracks[placed++].varies = varies_along(setup, axis, last);
        }
    }
}
