// What the min-plus algorithms share.
//
// They all take minima: a maximum is the negated minimum of negated pixels, weights and limits.
//
// In general, an iteration is one *add* pass, which adds a weight at each tap (add.h). If all
// weights are equal, it can be one or more *flat* passes, which only select (flat.h). An add pass
// of one tap then adds that weight, unless it is 0.
#pragma once

#include "common/gpu/tiling.h"
#include "common/items.h"
#include "jobs/minplus.h"

typedef enum {
    MINPLUS_CPU_ADD,
    MINPLUS_ADD_UNSTAGED,
    MINPLUS_ADD_COMBS,
    MINPLUS_ADD_ALONG_ROWS,
    MINPLUS_ADD_IN_PIECES,
    MINPLUS_ADD_UNROLLED,
    MINPLUS_ADD_ITERATED,
    MINPLUS_CPU_FLAT_LINE,
    MINPLUS_CPU_FLAT_BOX,
    MINPLUS_CPU_FLAT_CHORDS,
    MINPLUS_FLAT_COMBS,
    MINPLUS_FLAT_DOUBLING,
    MINPLUS_FLAT_SEPARABLE,
    MINPLUS_FLAT_MARCHING,
    MINPLUS_FLAT_CHORDS,
    MINPLUS_METHODS,
} minplus_method;

// Whether a test forces this method.
static inline bool minplus_is_forced(const gimg_target *target, minplus_method method) {
    return target->forced == &gimg_minplus.algorithms[method];
}

// Whether a test forces any method from `first` to `last`.
static inline bool minplus_is_any_forced(const gimg_target *target, minplus_method first,
                                         minplus_method last) {
    bool is_forced = false;
    for (int method = first; target->forced && method <= (int)last; method++)
        is_forced |= minplus_is_forced(target, (minplus_method)method);
    return is_forced;
}

// Costs are counted in taps: an addition and a minimum in float32. A large GPU takes this long for
// one.
static const double MINPLUS_TAP_NANOSECONDS = 7e-5;

GIMG_EXTERN double minplus_cpu_nanoseconds(const void *job);

// Whether some taps lie beyond a constant border that has no fill, and so are skipped.
static inline bool minplus_skips_taps(const gimg_minplus_job *job) {
    return job->fill != job->fill && gimg_reads_fill(&job->window, job->shape.ndim);
}
