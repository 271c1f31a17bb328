// census/cpu: threads fill one table, whose keys are then gathered at its start and sorted.
#include "measure/census.h"
#include "common/cpu/threads.h"
#include "measure/cpu/runs.h"

#include <stdlib.h>

static void note_labels(const void *any_state, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const census_state state = *(const census_state *)any_state;
    for (int64_t pixel = begin; pixel < end && *state.has_room;
         pixel = measure_end_of_run(&state.labels, pixel, end))
        census_note(&state, measure_label_at(&state.labels, pixel));
}

static int compare_keys(const void *a, const void *b) {
    const measure_word first = *(const measure_word *)a, second = *(const measure_word *)b;
    return (first > second) - (first < second);
}

gimg_status census_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const census_state state = census_start(setup, buffers);
    const measure_table *table = &state.table;
    memset(table->keys, 0xFF, (table->capacity + 1) * sizeof *table->keys);
    GIMG_TRY(gimg_run_loop(&(gimg_loop){note_labels, &state, state.labels.count, 0.7, 0},
                           buffers->threads));
    int64_t count = 0;
    for (int64_t slot = 0; *state.has_room && slot < table->capacity; slot++) {
        const measure_word key = table->keys[slot];
        table->keys[slot] = table->vacant;
        table->keys[count] = key;
        count += key != table->vacant;
    }
    qsort(table->keys, count, sizeof *table->keys, compare_keys);
    for (int64_t item = 0; item < table->capacity; item++)
        census_list(&state, table->keys, item);
    return GIMG_OK;
}
