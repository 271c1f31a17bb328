// Stripe removal is a chain of three steps: sort, median and restore. Between them, a column of a
// sinogram is a *line*, whose items are consecutive. The *order* gives the angle from which each
// item of a sorted line came.
//
// The sort reads the input. Its outputs are the sorted lines, the order, and an array like the
// first that it may overwrite. The restore reads lines and the order, and writes sinograms.
#pragma once

#include "common/divider.h"
#include "common/keys.h"
#include "jobs/stripes.h"

#define STRIPES_SORT_NANOSECONDS 8.0 // for each item, on one thread of the CPU
#define STRIPES_RESTORE_NANOSECONDS 2.0

// The thread blocks that sort, as (threads, items for each), from the smallest.
#define STRIPES_SORTERS(each)                                                                      \
    each(32, 8) each(64, 8) each(64, 16) each(96, 16) each(128, 16) each(192, 16) each(256, 16)

typedef struct {
    gimg_layout columns; // the input as (..., width, angles), with no address
    gimg_keying keying;
    uint64_t zero; // its key
    int64_t slices, width, angles;
    int item_size, order_size;

    // The rest is for a GPU. A thread block sorts a *run*, and the runs of a line are then merged.
    int sorter, run, merges;
    gimg_divider by_runs, by_angles, by_width;
    // The restore's tile is whole lines, `pitch` items apart. It has none if one does not fit.
    int tile_lines, pitch;
} stripes_setup;

// The key by which an item is sorted. As in NumPy, all NaNs tie, and so do the two zeros.
GIMG_INLINE uint64_t stripes_key(const stripes_setup *setup, uint64_t bits, int size) {
    const uint64_t key = gimg_to_key(bits, size, &setup->keying), step = UINT64_C(1)
                                                                         << (64 - 8 * size);
    if (key > setup->keying.infinity)
        return setup->keying.infinity + step;
    return setup->keying.flip && key + step == setup->zero ? setup->zero : key;
}

// Whether a key may stand for several items, so that the item cannot be recovered from it.
GIMG_INLINE bool stripes_is_shared(const stripes_setup *setup, uint64_t key) {
    return setup->keying.flip && (key == setup->zero || key > setup->keying.infinity);
}

GIMG_EXTERN gimg_status stripes_sort_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status stripes_restore_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status stripes_sort_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status stripes_restore_on_gpu(const void *setup, const gimg_buffers *buffers);
