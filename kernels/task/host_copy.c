#include "task/host_copy.h"
#include "common/border.h"
#include "common/items.h"
#include "task/byte_swap.h"
#include "task/layout.h"

#include <stdlib.h>

typedef struct {
    int64_t size, to, from; // the last two are strides
} copy_axis;

// Numbers are the items, or the halves of complex ones if their bytes are to be swapped.
typedef struct {
    int number_size, ndim;
    bool swaps;
    copy_axis axes[2 + GIMG_MAX_AXES + 1]; // the innermost last; at least two
} strided_copy;

GIMG_INLINE void copy_number(char *to, const char *from, int size, bool swaps) {
    uint64_t bits[2] = {0};
    memcpy(bits, from, size);
    if (swaps)
        bits[0] = __builtin_bswap64(bits[0]) >> (64 - 8 * size);
    memcpy(to, bits, size);
}

GIMG_INLINE void copy_numbers(char *to, const char *from, copy_axis rows, copy_axis columns,
                              int size, bool swaps) {
    // A transposition goes in bands, so that each cache line is used up while it is at hand.
    enum { BAND = 16 };
    const bool transposes =
        labs(rows.to) < labs(columns.to) || labs(rows.from) < labs(columns.from);
    const int64_t band = transposes && rows.size > 1 ? BAND : columns.size;
    for (int64_t first = 0; first < columns.size; first += band)
        for (int64_t row = 0, end = gimg_min(first + band, columns.size); row < rows.size; row++)
            for (int64_t column = first; column < end; column++)
                copy_number(to + row * rows.to + column * columns.to,
                            from + row * rows.from + column * columns.from, size, swaps);
}

static void copy_plane(const strided_copy *copy, char *to, const char *from) {
    const copy_axis rows = copy->axes[copy->ndim - 2], columns = copy->axes[copy->ndim - 1];
    const int size = copy->number_size;
    if (columns.to == size && columns.from == size) {
        for (int64_t row = 0; row < rows.size; row++) {
            if (copy->swaps)
                GIMG_SIMD_PICK(gimg_swap_bytes)
            (to + row * rows.to, from + row * rows.from, columns.size, size);
            else memcpy(to + row * rows.to, from + row * rows.from, columns.size * size);
        }
        return;
    }
    // Constants make the copy of a number a plain move.
#define CASE(SIZE, SWAPS)                                                                          \
    if (size == (SIZE) && copy->swaps == (SWAPS))                                                  \
    copy_numbers(to, from, rows, columns, SIZE, SWAPS)
    CASE(1, false);
    CASE(2, false);
    CASE(4, false);
    CASE(8, false);
    CASE(16, false);
    CASE(2, true);
    CASE(4, true);
    CASE(8, true);
#undef CASE
}

static void copy_planes(const strided_copy *copy, char *to, const char *from) {
    int64_t at[sizeof copy->axes / sizeof *copy->axes] = {0};
    for (int axis = 0; axis >= 0;) {
        copy_plane(copy, to, from);
        for (axis = copy->ndim - 3; axis >= 0; axis--) {
            const copy_axis *along = &copy->axes[axis];
            const int64_t step = at[axis] + 1 < along->size ? 1 : -at[axis];
            at[axis] += step;
            to += step * along->to;
            from += step * along->from;
            if (step == 1)
                break;
        }
    }
}

static void add_axis(strided_copy *copy, copy_axis axis) {
    copy_axis *last = &copy->axes[copy->ndim - 1];
    if (axis.size == 1)
        return;
    if (last->to == axis.size * axis.to && last->from == axis.size * axis.from)
        *last = (copy_axis){last->size * axis.size, axis.to, axis.from};
    else
        copy->axes[copy->ndim++] = axis;
}

static int64_t shorter_stride(const copy_axis *axis) {
    return gimg_min(labs(axis->to), labs(axis->from));
}

static void copy_layout(const gimg_layout *to, const gimg_layout *from) {
    const int item_size = gimg_item_size(to->dtype);
    strided_copy copy = {.swaps = to->swapped != from->swapped && item_size > 1,
                         .ndim = 2,
                         .axes = {{.size = 1}, {.size = 1}}};
    const int size = copy.swaps ? gimg_item_size(gimg_part_dtype(to->dtype)) : item_size;
    copy.number_size = size;
    for (int axis = 0; axis < to->shape.ndim; axis++)
        add_axis(&copy, (copy_axis){to->shape.size[axis], to->strides[axis], from->strides[axis]});
    add_axis(&copy, (copy_axis){item_size / size, size, size});
    // A plane's rows are the other axis along which either array is densest.
    copy_axis *rows = &copy.axes[copy.ndim - 2];
    for (copy_axis *other = &copy.axes[2]; other < rows; other++)
        if (shorter_stride(other) < shorter_stride(rows)) {
            const copy_axis displaced = *rows;
            *rows = *other;
            *other = displaced;
        }
    copy_planes(&copy, to->data, from->data);
}

void gimg_copy_box(const gimg_layout *array, const gimg_box *box, const gimg_layout *buffer,
                   gimg_direction direction) {
    // The array's ends divide a box that wraps into up to two pieces along each axis.
    const int ndim = box->shape.ndim;
    for (unsigned seconds = 0; seconds < 1U << ndim; seconds++) {
        gimg_box in_array = *box, in_buffer = *box;
        for (int axis = 0; axis < ndim; axis++) {
            const int64_t size = array->shape.size[axis], length = box->shape.size[axis];
            const int64_t start = gimg_fold(box->start[axis], size, GIMG_BORDER_WRAP);
            const int64_t first_length = gimg_min(length, size - start);
            const bool is_second = seconds >> axis & 1;
            in_array.start[axis] = is_second ? 0 : start;
            in_buffer.start[axis] = is_second ? first_length : 0;
            in_array.shape.size[axis] = is_second ? length - first_length : first_length;
        }
        if (gimg_count(&in_array.shape) == 0)
            continue;
        in_buffer.shape = in_array.shape;
        const gimg_layout outer = gimg_slice(array, &in_array);
        const gimg_layout inner = gimg_slice(buffer, &in_buffer);
        if (direction == GIMG_TO_ARRAY)
            copy_layout(&outer, &inner);
        else
            copy_layout(&inner, &outer);
    }
}
