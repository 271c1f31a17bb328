// Finds the runs of pixels that have one label.
#pragma once

#include "measure/labels.h"

// Looks at eight bytes at a time: they equal those one item earlier while the run goes on.
GIMG_INLINE int64_t measure_end_of_run(const measure_labels *labels, int64_t start, int64_t limit) {
    if (!labels->items)
        return limit;
    const int size = gimg_item_size(labels->dtype), shift = __builtin_ctz(size);
    const char *items = labels->items, *at = items + (start + 1) * size,
               *end = items + limit * size;
    for (uint64_t these, earlier; end - at >= 8; at += 8) {
        memcpy(&these, at, 8);
        memcpy(&earlier, at - size, 8);
        if (these != earlier)
            return (at - items + __builtin_ctzll(these ^ earlier) / 8) >> shift;
    }
    while (at < end && *at == at[-size])
        at++;
    return (at - items) >> shift;
}

GIMG_INLINE uint64_t measure_label_at(const measure_labels *labels, int64_t pixel) {
    return labels->items ? gimg_load_bits(labels->items, pixel, gimg_item_size(labels->dtype)) : 1;
}
