// A *flat pass*: the least key in each window, with no weights. See common/keys.h for keys.
#pragma once

#include "common/gpu/combs.h"
#include "common/keys.h"
#include "minplus/minplus.h"

enum {
    MINPLUS_FLAT_HEIGHT = 64,                           // of a tile
    MINPLUS_MOST_SEPARABLE_WIDTH = GIMG_TILE_WIDTH + 1, // of a window
    MINPLUS_FLAT_PITCH =
        GIMG_TILE_WIDTH + 4,           // from row to row of a tile's results; avoids bank conflicts
    MINPLUS_MARCHING_WIDTH = 256,      // of a tile with its halo
    MINPLUS_MARCHING_BATCH_BYTES = 64, // of each column, that are loaded at once
};

// A window along one axis. A *line* is the pixels whose positions differ on that axis alone.
typedef struct {
    int64_t size, extent, before;
    gimg_border border;
    int64_t stride, lines;
} minplus_line;

// *Chords* are the runs of a footprint down its columns. Each slot of a staged tile holds the
// minimum of the run that starts there. Runs start as single pixels and double in place, and two
// overlapping runs cover any chord of up to twice their length (after Urbach and Wilkinson 2008).
//
// On a GPU, the table is a list of these commands.
typedef enum {
    MINPLUS_STAGE, // stage the pixels for the piece that starts at tap `first`, with pitch `second`
    MINPLUS_JOIN,  // join each of the first `second` slots with the one `first` further on
    MINPLUS_TAKE,  // take the slots `first` and `second` past the output's own into its minimum
} minplus_chord_action;

typedef struct {
    minplus_chord_action action;
    int first, second;
} minplus_chord_command;

// On the CPU, chords run along whichever axis has the fewest, and the table simply lists them.
typedef struct {
    int first_tap, length;
} minplus_chord;

typedef struct {
    minplus_method method;
    gimg_keying keying;
    uint64_t flip; // items are keyed as their bits ^ flip, which reverses the order for a maximum
    double cost;   // on a GPU: for each pixel, in taps of an add pass
    uint64_t lower, upper, outside; // the keys of the limits and the fill

    minplus_line line; // for flat_combs, flat_doubling and cpu_flat_line; the rest is for others

    gimg_stencil stencil;
    gimg_tiling tiling;
    int tile_height;
    int rows, pitch; // of a staged tile
    int entry_count; // of the table: commands on a GPU, chords on the CPU
    int chord_axis;  // of the stencil, on the CPU
} minplus_flat;

// The words of shared memory that a tile of flat_separable or flat_chords takes, without its maps.
GIMG_INLINE size_t minplus_flat_words(const minplus_flat *pass) {
    return gimg_max(pass->rows * pass->pitch, MINPLUS_FLAT_HEIGHT * (pass->pitch + 4));
}

// The shared memory of flat_marching: two batches of rows, a ring of earlier rows, and the row map.
GIMG_INLINE size_t minplus_marching_bytes(const minplus_flat *pass) {
    const size_t ring_bytes = (size_t)(pass->stencil.extent[GIMG_Y] - 1) * pass->keying.item_size;
    return (size_t)2 * MINPLUS_MARCHING_BATCH_BYTES * (MINPLUS_MARCHING_WIDTH + 1) +
           ring_bytes * MINPLUS_MARCHING_WIDTH + pass->rows * sizeof(int);
}

// A pass with the job's keys and limits, and no method or window yet.
GIMG_EXTERN minplus_flat minplus_start_flat(const gimg_minplus_job *job);
// The most rows that a tile on a GPU can stage, each with its entries in the map of the border.
GIMG_EXTERN int minplus_most_rows(const minplus_flat *pass, const gimg_target *target);

// Lays combs on a pass's line. Returns false if they cannot be used.
GIMG_EXTERN bool minplus_lay_combs(const minplus_flat *pass, gimg_combs *combs);

// Plans a box as one or more passes, and returns their number. It ignores the weights.
GIMG_EXTERN int minplus_plan_box(const gimg_minplus_job *job, const gimg_target *target,
                                 minplus_flat passes[GIMG_MAX_AXES]);
// Plans the taps of finite weight as one pass, with all those weights taken as 0. It leaves
// `entry_count` at 0 unless the pass costs less than `cost`, in minplus_choose_add's unit.
GIMG_EXTERN gimg_status minplus_plan_chords(const gimg_minplus_job *job, const gimg_target *target,
                                            double cost, minplus_flat *pass, gimg_plan *plan);

typedef gimg_status minplus_flat_function(const minplus_flat *pass, const gimg_buffers *buffers);
GIMG_EXTERN minplus_flat_function minplus_cpu_flat_line;
GIMG_EXTERN minplus_flat_function minplus_cpu_flat_box;
GIMG_EXTERN minplus_flat_function minplus_cpu_flat_chords;
GIMG_EXTERN minplus_flat_function minplus_flat_combs;
GIMG_EXTERN minplus_flat_function minplus_flat_doubling;
GIMG_EXTERN minplus_flat_function minplus_flat_separable;
GIMG_EXTERN minplus_flat_function minplus_flat_marching;
GIMG_EXTERN minplus_flat_function minplus_flat_chords;
