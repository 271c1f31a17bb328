// The order of a measurement's steps and passes, on either target.
#include "measure/measure.h"

static measure_state start(const measure_setup *setup, const gimg_buffers *buffers) {
    const gimg_measure_job *job = &setup->job;
    measure_word *scratch = buffers->scratch;
    measure_state state = {*setup,
                           job->has_values ? buffers->in[0] : NULL,
                           buffers->in[job->has_values + 1],
                           measure_describe_labels(&job->shape, job->label_dtype),
                           buffers->table,
                           {scratch, setup->slots - 1, 0},
                           scratch + setup->key_words,
                           .tallies = scratch + setup->key_words + setup->guide_words};
    state.labels.items = job->has_labels ? buffers->in[job->has_values] : NULL;
    memcpy(state.out, buffers->out, sizeof state.out);
    return state;
}

gimg_status measure_in_passes(const measure_setup *setup, const gimg_buffers *buffers,
                              measure_workers workers) {
    const gimg_measure_job *job = &setup->job;
    measure_state state = start(setup, buffers);
    const int64_t words = setup->key_words + setup->guide_words + setup->copies * setup->copy_pitch;
    GIMG_TRY(workers.step(&state, MEASURE_CLEAR, words, buffers));
    if (job->has_index)
        GIMG_TRY(workers.step(&state, MEASURE_ENLIST, job->groups, buffers));
    for (int pass = 0; pass < setup->passes; pass++) {
        const bool is_last = pass == setup->passes - 1;
        state.pass = pass;
        state.kind = is_last ? setup->last_kind : setup->first_kind;
        if (state.labels.count > 0)
            GIMG_TRY(workers.pass(&state, buffers));
        if (setup->copies > 1)
            GIMG_TRY(workers.step(&state, MEASURE_MERGE, setup->slots * setup->pitch, buffers));
        if (!is_last)
            GIMG_TRY(workers.step(&state, MEASURE_GUIDE, setup->slots, buffers));
    }
    const int64_t reports = job->groups * (state.kind == MEASURE_BINS ? job->bins : 1);
    return workers.step(&state, MEASURE_REPORT, reports, buffers);
}
