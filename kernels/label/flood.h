// What a flood does for one word, on either side. Like forest.h, it needs that side's definitions,
// and also load_bits, set_bits, clear_bits and take_slot.
#pragma once

#include "label/forest.h"

// The pixels of the region, in one word, that have a seed at some tap or are one.
FOREST_INLINE gimg_word touch_seeds(const forest *trees, const gimg_word_place *place) {
    const label_setup *setup = &trees->setup;
    const gimg_word border = setup->seeds.padding;
    gimg_word touched = setup->everywhere | trees->seeds[place->index];
    for (const gimg_chord *chord = trees->chords; chord < trees->chords + setup->chord_count;
         chord++) {
        if (!gimg_has_row(&setup->rows, place, chord)) {
            touched |= border;
            continue;
        }
        const gimg_word *row = trees->seeds + place->index - place->column + chord->offset;
        for (int tap = chord->start; tap < chord->start + chord->length; tap++)
            touched |=
                gimg_shifted_word(row, setup->rows.pitch.divisor, place->column, tap, border);
    }
    return touched & trees->bits[place->index];
}

// These two need each run's parent to be its root.
FOREST_INLINE void mark_roots(const forest *trees, int64_t index) {
    const gimg_word bits = trees->bits[index];
    if (!bits)
        return;
    const gimg_word_place place = gimg_locate_word(&trees->setup.rows, index);
    for (gimg_word left = touch_seeds(trees, &place); left;
         left &= ~rest_of_run(bits, trees->starts.bits[index], left & -left)) {
        const run_index root = trees->parents[run_at(trees, index, lowest_bit(left))];
        gimg_word *marks = trees->roots.bits + (root >> 5);
        if (!(load_bits(marks) >> (root & 31) & 1))
            set_bits(marks, (gimg_word)1 << (root & 31));
    }
}

FOREST_INLINE gimg_word flooded_word(const forest *trees, int64_t index) {
    const gimg_word bits = trees->bits[index], starts = trees->starts.bits[index];
    gimg_word flooded = trees->seeds[index];
    run_index run = bits ? run_at(trees, index, lowest_bit(bits)) : 0;
    for (gimg_word left = bits; left; run++) {
        const gimg_word own = rest_of_run(bits, starts, left & -left);
        const run_index root = trees->parents[run];
        flooded |= trees->roots.bits[root >> 5] >> (root & 31) & 1 ? own : 0;
        left &= ~own;
    }
    return flooded;
}

// Takes every step that stays within one word.
FOREST_INLINE gimg_word spread_in_word(const forest *trees, gimg_word seeds, gimg_word region) {
    for (gimg_word old = 0; old != seeds;) {
        old = seeds;
        for (int i = 0; i < trees->setup.chord_count; i++) {
            const gimg_chord *chord = &trees->chords[i];
            const int64_t end =
                chord->offset == 0 ? gimg_min(chord->start + chord->length, 32) : -31;
            for (int64_t tap = gimg_max(chord->start, -31); tap < end; tap++)
                seeds |= region & (tap < 0 ? seeds << -tap : seeds >> tap);
        }
    }
    return seeds;
}

// Queues the words whose taps read this one, unless they are full or queued already.
FOREST_INLINE void queue_readers(const forest *trees, const gimg_word_place *place, int queue,
                                 run_index *length) {
    const gimg_bit_rows *rows = &trees->setup.rows;
    for (int i = 0; i < trees->setup.chord_count; i++) {
        const gimg_chord back = gimg_reflect_chord(trees->chords[i]);
        if (!gimg_has_row(rows, place, &back))
            continue;
        const int64_t first = gimg_max(place->column + (back.start >> 5), 0);
        const int64_t last = gimg_min(place->column + ((back.start + back.length + 30) >> 5),
                                      rows->pitch.divisor - 1);
        for (int64_t column = first; column <= last; column++) {
            const int64_t reader = place->index - place->column + back.offset + column;
            if ((trees->bits[reader] & ~trees->seeds[reader]) && reader != place->index &&
                !(set_bits(trees->queued + reader, 1U << queue) >> queue & 1))
                trees->queues[queue * rows->words + take_slot(length)] = (run_index)reader;
        }
    }
}

// Does one entry of a queue, and adds to the other queue. In the first round, all words take a
// turn.
FOREST_INLINE void visit_word(const forest *trees, int64_t round, int64_t slot,
                              run_index *next_length) {
    const int queue = (int)(round & 1);
    const int64_t index =
        round ? (int64_t)trees->queues[queue * trees->setup.rows.words + slot] : slot;
    clear_bits(trees->queued + index, 1U << queue);
    const gimg_word_place place = gimg_locate_word(&trees->setup.rows, index);
    const gimg_word old = trees->seeds[index];
    const gimg_word grown = old | touch_seeds(trees, &place);
    if (grown == old)
        return;
    trees->seeds[index] = spread_in_word(trees, grown, trees->bits[index]);
    queue_readers(trees, &place, !queue, next_length);
}
