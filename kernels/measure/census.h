// A census puts each positive label in a hash table, and then sorts the table. A key is its label
// less one, so that no key has all bits set, and vacant slots, which do, sort last.
#pragma once

#include "jobs/measure.h"
#include "measure/labels.h"

typedef struct {
    measure_labels labels;
    int64_t capacity;
} census_setup;

// The scratch is the table, one more word, and on a GPU a second table for the sort.
typedef struct {
    measure_labels labels;
    measure_table table;
    volatile measure_word *has_room; // the word after the table, which starts as a vacant slot
    int64_t *count;
    void *listed;
} census_state;

static inline census_state census_start(const census_setup *setup, const gimg_buffers *buffers) {
    measure_word *keys = (measure_word *)buffers->scratch;
    census_state state = {setup->labels,
                          {keys, setup->capacity, UINT64_MAX},
                          keys + setup->capacity,
                          (int64_t *)buffers->out[0],
                          buffers->out[1]};
    state.labels.items = buffers->in[0];
    return state;
}

// A long search means that the table is nearly full. The census is then given up, so that all other
// searches stay short.
GIMG_INLINE void census_note(const census_state *state, uint64_t label) {
    enum { SHORT_SEARCH = 4, LONG_SEARCH = 128 };
    if (!measure_is_positive(label, state->labels.dtype) ||
        measure_insert(&state->table, label - 1, SHORT_SEARCH) || !*state->has_room)
        return;
    const bool cannot_fill = state->table.capacity > state->labels.count;
    if (!measure_insert(&state->table, label - 1, cannot_fill ? INT64_MAX : (int64_t)LONG_SEARCH))
        *state->has_room = 0;
}

// Writes an item of the list from the sorted keys. The last label, or else item 0, gives the count.
GIMG_INLINE void census_list(const census_state *state, const measure_word *sorted, int64_t item) {
    const measure_word vacant = state->table.vacant;
    gimg_store_bits(state->listed, item, gimg_item_size(state->labels.dtype), sorted[item] + 1);
    const bool is_label = sorted[item] != vacant;
    if (is_label ? item + 1 == state->table.capacity || sorted[item + 1] == vacant : item == 0)
        *state->count = *state->has_room ? item + is_label : -1;
}

GIMG_EXTERN gimg_status census_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status census_on_gpu(const void *setup, const gimg_buffers *buffers);
