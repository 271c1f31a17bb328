// What the CPU and a GPU both do for one word of the image. Each includes this after it has defined
// FOREST_INLINE, the type run_index, count_bits, and the accesses that threads may race on:
// load_parent, store_parent and swap_parent.
#pragma once

#include "label/label.h"

// Bits, with the counts that give the number of those set before any word.
typedef struct {
    gimg_word *bits;
    uint16_t *before; // within the word's chunk
    run_index *chunk_before;
} tally;

typedef struct {
    label_setup setup;
    const gimg_chord *chords;
    gimg_word *bits, *seeds;
    tally starts; // the first pixel of each run
    tally roots;  // a bit for each run. A flood sets those of the roots that it reaches
    run_index *parents, *run_count, *root_count;
    gimg_word *queued; // for each word, a bit for each of the two queues
    run_index *queues;
    int multiprocessors;
} forest;

static inline tally find_tally(const gimg_buffers *buffers, label_tally_map at) {
    char *scratch = (char *)buffers->scratch;
    const tally found = {(gimg_word *)(scratch + at.bits), (uint16_t *)(scratch + at.before),
                         (run_index *)(scratch + at.chunk_before)};
    return found;
}

static inline forest find_forest(const void *any_setup, const gimg_buffers *buffers) {
    const label_setup *setup = (const label_setup *)any_setup;
    char *scratch = (char *)buffers->scratch;
    const forest found = {*setup,
                          (const gimg_chord *)buffers->table,
                          (gimg_word *)(scratch + setup->at.bits),
                          (gimg_word *)(scratch + setup->at.seeds),
                          find_tally(buffers, setup->at.starts),
                          find_tally(buffers, setup->at.roots),
                          (run_index *)(scratch + setup->at.parents),
                          (run_index *)(scratch + setup->at.totals),
                          (run_index *)(scratch + setup->at.totals) + 1,
                          (gimg_word *)(scratch + setup->at.queued),
                          (run_index *)(scratch + setup->at.queues),
                          buffers->multiprocessors};
    return found;
}

// Runs ------------------------------------------------------------------------------------------

FOREST_INLINE gimg_word find_starts(const forest *trees, int64_t index, bool starts_row) {
    const gimg_word bits = trees->bits[index];
    if (!trees->setup.joins_rows)
        return bits;
    return bits & ~(bits << 1 | (starts_row ? 0 : trees->bits[index - 1] >> 31));
}

FOREST_INLINE run_index count_before(const tally *counted, int64_t word) {
    return counted->chunk_before[(uint64_t)word / LABEL_CHUNK] + counted->before[word];
}

// The bits that are set up to this one, and with it.
FOREST_INLINE run_index count_through(const tally *counted, int64_t word, int bit) {
    return count_before(counted, word) + count_bits(counted->bits[word] << (31 - bit));
}

FOREST_INLINE run_index run_at(const forest *trees, int64_t word, int bit) {
    return count_through(&trees->starts, word, bit) - 1;
}

FOREST_INLINE int lowest_bit(gimg_word bits) {
    return count_bits(~bits & (bits - 1));
}

// The pixels of a word that are in one run with `pixel`, from there on.
FOREST_INLINE gimg_word rest_of_run(gimg_word bits, gimg_word starts, gimg_word pixel) {
    const gimg_word followers = (bits & ~starts) | pixel;
    return followers & ~(followers + pixel);
}

// Trees -----------------------------------------------------------------------------------------

// Shortens the path as it goes. Any parent that a thread reads or stores, however stale, is an
// ancestor.
FOREST_INLINE run_index find_root(run_index *parents, run_index run) {
    run_index parent = load_parent(parents + run);
    while (parent != run) {
        const run_index grandparent = load_parent(parents + parent);
        if (grandparent != parent)
            store_parent(parents + run, grandparent);
        run = parent;
        parent = grandparent;
    }
    return run;
}

FOREST_INLINE void join_trees(run_index *parents, run_index a, run_index b) {
    if (load_parent(parents + a) == load_parent(parents + b))
        return; // the usual case, which spares a large tree's root from being read by all
    for (;;) {
        a = find_root(parents, a);
        b = find_root(parents, b);
        if (a == b)
            return;
        const run_index later = a > b ? a : b, earlier = a > b ? b : a;
        a = swap_parent(parents + later, later, earlier);
        if (a == later)
            return;
        b = earlier; // another thread gave it a parent first, so go on from there
    }
}

// The pixels of a word that touch a run by one tap of a link. It leaves out most of those whose
// two runs also touch at another pixel: at the one before, or by the tap before.
FOREST_INLINE gimg_word find_contacts(const forest *trees, const gimg_word_place *place,
                                      const gimg_chord *link, int tap) {
    const int64_t row = place->index - place->column + link->offset,
                  pitch = trees->setup.rows.pitch.divisor;
    const gimg_word bits = trees->bits[place->index], starts = trees->starts.bits[place->index];
    const gimg_word their_starts =
        gimg_shifted_word(trees->starts.bits + row, pitch, place->column, tap, 0);
    if (tap > link->start)
        return bits & ~((bits & ~starts) >> 1) & their_starts;
    return (bits & their_starts) |
           (starts & gimg_shifted_word(trees->bits + row, pitch, place->column, tap, 0));
}

// Joins the runs of a word to the earlier ones that they touch. To `graft` is only to make one of
// those the parent, which needs no search and no atomic, but may undo an earlier join.
FOREST_INLINE void join_word(const forest *trees, int64_t index, bool grafts) {
    if (!trees->bits[index])
        return;
    const label_setup *setup = &trees->setup;
    const gimg_word_place place = gimg_locate_word(&setup->rows, index);
    const gimg_chord *const links = trees->chords + setup->chord_count;
    for (const gimg_chord *link = links; link < links + setup->link_count; link++) {
        if (!gimg_has_row(&setup->rows, &place, link))
            continue;
        for (int tap = link->start; tap < link->start + link->length; tap++) {
            for (gimg_word left = find_contacts(trees, &place, link, tap); left; left &= left - 1) {
                const int bit = lowest_bit(left), theirs = bit + tap;
                const run_index run = run_at(trees, index, bit);
                const run_index other =
                    run_at(trees, index + link->offset + (theirs >> 5), theirs & 31);
                if (grafts)
                    store_parent(trees->parents + run, other);
                else
                    join_trees(trees->parents, run, other);
            }
        }
    }
}
