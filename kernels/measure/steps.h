// The work before, between and after the passes, an item at a time.
#pragma once

#include "measure/reports.h"

// False if no label equals the entry of the index.
GIMG_INLINE bool measure_label_of(const measure_state *state, int64_t group, uint64_t *label) {
    const gimg_dtype dtype = state->setup.job.index_dtype;
    return measure_as_label(gimg_load_bits(state->index, group, gimg_item_size(dtype)), dtype,
                            state->labels.dtype, label);
}

GIMG_INLINE void measure_enlist(const measure_state *state, int64_t group) {
    uint64_t label;
    if (!measure_label_of(state, group, &label))
        return;
    const measure_table of_zero = {state->table.keys + state->table.capacity, 1, 0};
    measure_insert(label ? &state->table : &of_zero, label ? label : 1, INT64_MAX);
}

// Leaves the other copies clear for the next pass.
GIMG_INLINE void measure_merge_copies(const measure_state *state, int64_t word) {
    const measure_setup *setup = &state->setup;
    const measure_rule rule = measure_rule_of(state->kind, word % setup->pitch);
    measure_word *words = state->tallies + word, merged = *words;
    for (int64_t copy = 1; copy < setup->copies; copy++)
        measure_merge(rule, &merged, words[copy * setup->copy_pitch]);
    for (int64_t copy = 0; copy < setup->copies; copy++)
        words[copy * setup->copy_pitch] = copy == 0 ? merged : 0;
}

// Adds a digit to the lower middle key, and keeps its rank among the keys that start alike.
GIMG_INLINE void measure_choose_digit(const measure_state *state, const measure_word *counts,
                                      measure_word *guide) {
    measure_word total = 0, digit = 0, before = 0;
    for (int i = 0; state->pass == 0 && i < DIGIT_WORDS; i++)
        total += counts[i];
    const measure_word rank = state->pass == 0 ? (total - 1) / 2 : guide[GUIDE_RANK];
    measure_word running = 0;
    GIMG_UNROLL
    for (int i = 0; i < DIGIT_WORDS - 1; i++) {
        running += counts[i];
        digit += running <= rank;
        before = running <= rank ? running : before;
    }
    guide[GUIDE_COUNT] += total;
    guide[GUIDE_RANK] = rank - before;
    const int shift = measure_digit_shift(state);
    const bool settles = rank - before + 1 == counts[digit];
    guide[GUIDE_KEY] |= digit << shift | (settles ? (1ULL << shift) - 1 : 0);
}

GIMG_INLINE void measure_make_guide(const measure_state *state, int64_t slot) {
    if (state->setup.job.has_index && !state->table.keys[slot])
        return;
    measure_word *tally = state->tallies + slot * state->setup.pitch;
    measure_word *guide = state->guides + slot * GUIDE_WORDS;
    if (state->kind == MEASURE_DIGITS) {
        if (measure_is_settled(guide))
            return;
        measure_choose_digit(state, tally, guide);
    } else if (state->kind == MEASURE_SUMS) {
        guide[GUIDE_COUNT] = tally[TALLY_COUNT];
        guide[GUIDE_MEAN] = gimg_bits_of_double(gimg_double_from_bits(tally[TALLY_SUM]) /
                                                (double)tally[TALLY_COUNT]);
    } else if (state->kind == MEASURE_WHOLE_SUMS) {
        guide[GUIDE_COUNT] = tally[TALLY_COUNT];
        guide[GUIDE_MEAN] = (measure_word)(measure_whole_sum(tally[WHOLE_LOW], tally[WHOLE_HIGH],
                                                             state->setup.job.dtype) /
                                           gimg_max((int64_t)tally[TALLY_COUNT], 1));
    } else {
        guide[OF_MINIMUM] = tally[OF_MINIMUM];
        guide[OF_MAXIMUM] = tally[OF_MAXIMUM];
    }
    for (int64_t word = 0; word < state->setup.pitch; word++)
        tally[word] = 0;
}

GIMG_INLINE void measure_report(const measure_state *state, int64_t item) {
    const gimg_measure_job *job = &state->setup.job;
    measure_group of = {state, state->kind == MEASURE_BINS ? item / job->bins : item, NULL, NULL};
    uint64_t label = 1;
    if (!job->has_index || measure_label_of(state, of.group, &label)) {
        const int64_t slot = job->has_index ? measure_slot_of(state, label) : 0;
        of.tally = slot < 0 ? NULL : state->tallies + slot * state->setup.pitch;
        of.guide = slot < 0 || state->pass == 0 ? NULL : state->guides + slot * GUIDE_WORDS;
    }
    switch (state->kind) {
    case MEASURE_DEVIATIONS:
        measure_report_variance(of);
        break;
    case MEASURE_EXTREMES:
    case MEASURE_POSITIONS:
        measure_report_extremes(of);
        break;
    case MEASURE_NEXT_KEY:
        measure_report_median(of);
        break;
    case MEASURE_MOMENTS:
        measure_report_center(of);
        break;
    case MEASURE_BINS:
        measure_report_bin(of, item % job->bins);
        break;
    case MEASURE_REGIONS:
        measure_report_region(of, label);
        break;
    default:
        measure_report_sum(of);
    }
}

GIMG_INLINE void measure_do_step(const measure_state *state, measure_step step, int64_t item) {
    if (step == MEASURE_CLEAR)
        state->table.keys[item] = 0;
    else if (step == MEASURE_ENLIST)
        measure_enlist(state, item);
    else if (step == MEASURE_MERGE)
        measure_merge_copies(state, item);
    else if (step == MEASURE_GUIDE)
        measure_make_guide(state, item);
    else
        measure_report(state, item);
}
