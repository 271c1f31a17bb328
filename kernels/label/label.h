// Labels and floods work on the *runs* of a packed image, which are numbered in C order.
//
// The runs form a forest in which each one's parent comes before it. Joining the trees of all runs
// that touch leaves each component with its first run as the root, whatever the order of the joins.
// A label is then the count of roots up to its own, and a flood takes the trees that it touches.
//
// A structure that is not symmetric has no components, so its flood visits word after word.
#pragma once

#include "common/bits.h"
#include "jobs/label.h"

enum { LABEL_CHUNK = 256 }; // words, whose set bits are counted together

// Offsets in the scratch, in bytes.
typedef struct {
    size_t bits, before, chunk_before;
} label_tally_map;

typedef struct {
    size_t bits, seeds;
    label_tally_map starts, roots;
    size_t parents, totals;
    size_t queued, queues;
} label_scratch_map;

// The table holds the structure's chords, and then the *links*: those that reach earlier runs.
typedef struct {
    gimg_bit_rows rows;
    int chord_count, link_count, tap_count;
    bool joins_rows; // neighbours in a row touch. Otherwise each pixel is a run
    int64_t most_runs;
    label_scratch_map at;
    gimg_packing region; // how the pixels that may be joined are packed
    int region_input;    // or -1 for all pixels

    int label_size;

    // Of a flood. The padding of the seeds is their border, and the result is flipped as they are.
    gimg_packing seeds;
    bool has_seeds;
    gimg_word everywhere; // all ones if each pixel has a tap in a true border
} label_setup;

GIMG_INLINE const void *label_region_of(const label_setup *setup, const gimg_buffers *buffers) {
    return setup->region_input < 0 ? NULL : buffers->in[setup->region_input];
}

GIMG_EXTERN gimg_status label_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status label_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status flood_trees_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status flood_trees_on_gpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status flood_queue_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status flood_queue_on_gpu(const void *setup, const gimg_buffers *buffers);
