// A measurement, as passes over the pixels.
//
// Each label that is wanted has a *slot*. A pass adds each run of pixels with one label to the
// *tally* of its slot, which is a few words that start as zero. Between two passes, the tally turns
// into the slot's *guide* for the next: the mean, say, for a pass that sums deviations from it.
//
// There are several *copies* of the tallies if those are few, so that threads seldom meet at one.
// They are merged after each pass.
#pragma once

#include "common/divider.h"
#include "common/keys.h"
#include "jobs/measure.h"
#include "measure/labels.h"

// The kinds of tally, whose words tallies.h lists.
#define MEASURE_KINDS(each)                                                                        \
    each(MEASURE_SUMS) each(MEASURE_WHOLE_SUMS) each(MEASURE_DEVIATIONS) each(MEASURE_EXTREMES)    \
        each(MEASURE_POSITIONS) each(MEASURE_DIGITS) each(MEASURE_NEXT_KEY) each(MEASURE_MOMENTS)  \
            each(MEASURE_REGIONS) each(MEASURE_BINS)
#define MEASURE_LIST(kind) kind,
typedef enum { MEASURE_KINDS(MEASURE_LIST) } measure_kind;

// The work between passes, and what it is done for.
typedef enum {
    MEASURE_CLEAR,  // each word of the scratch
    MEASURE_ENLIST, // each entry of the index, which gets a slot
    MEASURE_MERGE,  // each word of the first copy
    MEASURE_GUIDE,  // each slot
    MEASURE_REPORT, // each group, or each bin of one
} measure_step;

typedef struct {
    gimg_measure_job job;               // without its edges, which are the table
    measure_kind first_kind, last_kind; // all passes but the last are of the first kind
    int passes;
    int axes;                            // at least one
    gimg_divider by_size[GIMG_MAX_AXES]; // from the last axis to the first
    gimg_keying keying;
    int64_t slots, copies;
    int64_t pitch, copy_pitch; // in words, from one slot's tally to the next, and between copies
    int64_t key_words, guide_words; // which lie before the tallies in the scratch
} measure_setup;

typedef struct {
    measure_setup setup;
    const void *values, *index;
    measure_labels labels;
    const double *edges;
    // Of the index. Zero marks a vacant slot, so the label 0 has one more slot after the table's
    // own, whose key is 1 if it is wanted.
    measure_table table;
    measure_word *guides, *tallies;
    void *out[GIMG_MAX_OUTPUTS];
    int pass;
    measure_kind kind;
} measure_state;

// The slot of a label, or -1 if it is not wanted.
GIMG_INLINE int64_t measure_slot_of(const measure_state *state, uint64_t label) {
    if (!state->setup.job.has_index)
        return measure_is_positive(label, state->labels.dtype) ? 0 : -1;
    if (measure_unsign_zero(label, state->labels.dtype) == 0)
        return state->table.keys[state->table.capacity] ? state->table.capacity : -1;
    return measure_find(&state->table, label);
}

// What the CPU and the GPU each do in their own way.
typedef struct {
    gimg_status (*step)(const measure_state *state, measure_step step, int64_t items,
                        const gimg_buffers *buffers);
    gimg_status (*pass)(const measure_state *state, const gimg_buffers *buffers);
} measure_workers;

GIMG_EXTERN gimg_status measure_in_passes(const measure_setup *setup, const gimg_buffers *buffers,
                                          measure_workers workers);
GIMG_EXTERN gimg_status measure_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status measure_on_gpu(const void *setup, const gimg_buffers *buffers);
