// What is left for each pixel after the passes: to follow their choices back to its site, and to
// turn steps into a distance if there was no pass to do that.
#pragma once

#include "distance/distance.h"

typedef struct {
    distance_setup setup;
    const char *scratch;
    void *distances;  // null if a pass wrote them, or they are not wanted
    int32_t *indices; // null if they are not wanted
} distance_ending;

static inline distance_ending distance_ending_of(const distance_setup *setup,
                                                 const gimg_buffers *buffers) {
    const distance_ending ending = {
        *setup, (const char *)buffers->scratch,
        setup->has_distances && setup->pass_count == 0 ? buffers->out[0] : NULL,
        setup->has_indices ? (int32_t *)buffers->out[setup->has_distances] : NULL};
    return ending;
}

GIMG_INLINE int64_t distance_coordinate(const distance_axis *axis, int64_t pixel) {
    gimg_split(&pixel, &axis->by_inner);
    return pixel % axis->length;
}

GIMG_INLINE uint64_t distance_steps_at(const distance_ending *ending, int64_t pixel) {
    return gimg_load_bits(ending->scratch, pixel, ending->setup.step_size);
}

// The site that the choices lead to, or -1.
GIMG_INLINE int64_t distance_find_site(const distance_ending *ending, int64_t pixel) {
    const distance_setup *setup = &ending->setup;
    const int32_t *choices = (const int32_t *)(ending->scratch + setup->choices);
    for (int number = setup->pass_count - 1; number >= 0; number--) {
        const distance_axis *axis = &setup->passes[number];
        const int64_t choice = choices[number * setup->count + pixel];
        const int64_t chosen = setup->is_mirrored ? axis->length - 1 - choice : choice;
        pixel += (chosen - distance_coordinate(axis, pixel)) * axis->by_inner.divisor;
    }
    const uint64_t steps = distance_steps_at(ending, pixel);
    if (steps == distance_no_steps(setup->step_size))
        return -1;
    const int64_t preferred = setup->is_mirrored ? (int64_t)steps : -(int64_t)steps;
    const int64_t there = distance_coordinate(&setup->first, pixel) + preferred;
    const int64_t offset = preferred * setup->first.by_inner.divisor;
    const bool is_site =
        there >= 0 && there < setup->first.length && distance_steps_at(ending, pixel + offset) == 0;
    return is_site ? pixel + offset : pixel - offset;
}

// On a chessboard, all the sites on a cube around the pixel tie. The last pass finds the last slice
// of the cube that has one, but the other passes prefer near ones. This searches that slice.
GIMG_RARELY int64_t distance_last_on_cube(const distance_ending *ending, int64_t pixel,
                                          int64_t site) {
    const distance_setup *setup = &ending->setup;
    const int count = setup->pass_count; // of the slice's axes, of which the innermost is first
    int64_t radius = 0, low[GIMG_MAX_AXES], high[GIMG_MAX_AXES], at[GIMG_MAX_AXES];
    for (int i = 0; i <= count; i++) {
        const distance_axis *axis = i ? &setup->passes[i - 1] : &setup->first;
        const int64_t apart = distance_coordinate(axis, pixel) - distance_coordinate(axis, site);
        radius = gimg_max(radius, gimg_max(apart, -apart));
    }
    for (int i = 0; i < count; i++) {
        const distance_axis *axis = i ? &setup->passes[i - 1] : &setup->first;
        low[i] = gimg_max(distance_coordinate(axis, pixel) - radius, 0);
        high[i] = at[i] = gimg_min(distance_coordinate(axis, pixel) + radius, axis->length - 1);
        site += (at[i] - distance_coordinate(axis, site)) * axis->by_inner.divisor;
    }
    while (distance_steps_at(ending, site) != 0)
        for (int i = 0, carries = true; i < count && carries; i++) {
            carries = at[i] == low[i];
            const int64_t move = carries ? high[i] - low[i] : -1;
            at[i] += move;
            site += move * (i ? &setup->passes[i - 1] : &setup->first)->by_inner.divisor;
        }
    return site;
}

GIMG_INLINE void distance_finish(const distance_ending *ending, int64_t pixel) {
    const distance_setup *setup = &ending->setup;
    if (ending->distances) {
        const uint64_t steps = distance_steps_at(ending, pixel);
        const bool is_far = steps == distance_no_steps(setup->step_size);
        if (setup->kind >= DISTANCE_TAXICAB)
            ((int32_t *)ending->distances)[pixel] = is_far ? -1 : (int32_t)steps;
        else
            ((double *)ending->distances)[pixel] =
                is_far ? (double)INFINITY : (double)steps * setup->first.spacing;
    }
    if (!ending->indices)
        return;
    int64_t site = distance_steps_at(ending, pixel) ? distance_find_site(ending, pixel) : pixel;
    if (site >= 0 && setup->kind == DISTANCE_CHESSBOARD && setup->is_mirrored)
        site = distance_last_on_cube(ending, pixel, site);
    for (int axis = setup->shape.ndim - 1; axis >= 0; axis--) {
        const int64_t length = setup->shape.size[axis];
        ending->indices[axis * setup->count + pixel] = site < 0 ? -1 : (int32_t)(site % length);
        site = site < 0 ? site : site / length;
    }
}
