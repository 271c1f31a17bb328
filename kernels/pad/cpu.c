// Padding on the CPU: a block copy for the middle of each row, single items for its ends.
#include "common/threads.h"
#include "pad/pad.h"

#include <string.h>

enum { ITEMS_PER_TASK = 1 << 14 };

typedef struct {
    const pad_setup *pad;
    const gimg_buffers *buffers;
} pad_task;

GIMG_INLINE void pad_items(const pad_task *task, int64_t begin, int64_t end, size_t size) {
    const pad_setup *pad = task->pad;
    const int64_t *gather = task->buffers->table;
    const char *in = task->buffers->in;
    char *out = (char *)task->buffers->out + begin * size;
    int64_t row = begin;
    for (int64_t column = gimg_split(&row, &pad->by_row); begin < end; row++, column = 0) {
        int64_t row_source = pad_source_of_row(pad, gather, row);
        int64_t stop = gimg_min(pad->by_row.divisor, column + end - begin);
        begin += stop - column;
        for (int64_t items; column < stop; column += items, out += items * size) {
            if (row_source >= 0 && column >= pad->copy_begin && column < pad->copy_end) {
                items = gimg_min(stop, pad->copy_end) - column;
                memcpy(out, in + (row_source + column - pad->copy_begin) * size, items * size);
            } else {
                items = 1;
                int64_t source = pad_source_of_item(pad, gather, row_source, column);
                memcpy(out, source < 0 ? (const char *)&pad->fill[~source] : in + source * size,
                       size);
            }
        }
    }
}

static void pad_tasks(const void *context, int64_t begin, int64_t end, void *workspace) {
    (void)workspace;
    const pad_task *task = context;
    begin *= ITEMS_PER_TASK;
    end = gimg_min(end * ITEMS_PER_TASK, task->pad->items);
    // A constant size makes the copy of one item a plain move.
    switch (task->pad->item_size) {
    case 1:
        pad_items(task, begin, end, 1);
        break;
    case 2:
        pad_items(task, begin, end, 2);
        break;
    case 4:
        pad_items(task, begin, end, 4);
        break;
    case 8:
        pad_items(task, begin, end, 8);
        break;
    default:
        pad_items(task, begin, end, 16);
    }
}

gimg_status pad_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const pad_setup *pad = setup;
    pad_task task = {pad, buffers};
    gimg_loop loop = {pad_tasks, &task, gimg_ceil_div(pad->items, ITEMS_PER_TASK),
                      0.1 * ITEMS_PER_TASK * pad->item_size, 0};
    return gimg_run_loop(&loop, buffers->threads);
}
