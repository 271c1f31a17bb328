// A distance in steps by two scans, one in C order and one in reverse. In each, a pixel takes one
// more than the least of the *neighbours* that the scan has passed.
#pragma once

#include "common/divider.h"
#include "jobs/distance.h"

// The table lists these. Offsets and edges are as the scan meets them, whichever way it runs.
typedef struct {
    int64_t offset;
    uint32_t edges; // at which a pixel lacks this neighbour
} scan_neighbour;

typedef struct {
    gimg_shape shape;
    gimg_divider by_size[GIMG_MAX_AXES];
    int64_t count;
    int neighbour_count;
    bool has_distances, has_indices;
} scan_setup;

typedef struct {
    scan_setup setup;
    const scan_neighbour *neighbours;
    const uint8_t *in;
    int32_t *distances, *indices;
    bool is_reversed;
} scan_arrays;

static inline scan_arrays scan_arrays_of(const scan_setup *setup, const gimg_buffers *buffers,
                                         bool is_reversed) {
    const scan_arrays arrays = {
        *setup,
        (const scan_neighbour *)buffers->table,
        (const uint8_t *)buffers->in[0],
        (int32_t *)(setup->has_distances ? buffers->out[0] : buffers->scratch),
        setup->has_indices ? (int32_t *)buffers->out[setup->has_distances] : NULL,
        is_reversed};
    return arrays;
}

GIMG_INLINE uint32_t scan_edges(int axis, bool is_at_start, bool is_at_end) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no axis is negative
    return (uint32_t)(is_at_start | is_at_end << 1) << 2 * axis;
}

// Visits the pixel that the scan meets after `position` others.
GIMG_INLINE void scan_visit(const scan_arrays *scan, int64_t position, uint32_t edges) {
    const scan_setup *setup = &scan->setup;
    const int64_t pixel = scan->is_reversed ? setup->count - 1 - position : position;
    int32_t best = scan->is_reversed ? scan->distances[pixel] : scan->in[pixel] ? -1 : 0;
    int64_t source = pixel;
    for (int i = 0; i < setup->neighbour_count && best != 0; i++) {
        const scan_neighbour neighbour = scan->neighbours[i];
        const int64_t other = pixel + (scan->is_reversed ? -neighbour.offset : neighbour.offset);
        const int32_t theirs = neighbour.edges & edges ? -1 : scan->distances[other];
        if (theirs >= 0 && (best < 0 || theirs < best - 1)) {
            best = theirs + 1;
            source = other;
        }
    }
    scan->distances[pixel] = best;
    if (!scan->indices || (scan->is_reversed && source == pixel))
        return;
    for (int64_t axis = setup->shape.ndim - 1, rest = pixel; axis >= 0; axis--) {
        int32_t *plane = scan->indices + axis * setup->count;
        plane[pixel] = best < 0    ? -1
                       : best == 0 ? (int32_t)gimg_split(&rest, &setup->by_size[axis])
                                   : plane[source];
    }
}

GIMG_EXTERN gimg_status distance_plan_scans(const gimg_distance_job *job, gimg_plan *plan);
GIMG_EXTERN gimg_status distance_scan_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status distance_scan_in_waves(const void *setup, const gimg_buffers *buffers);
