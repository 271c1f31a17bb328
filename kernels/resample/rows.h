// Arranges a resampling as rows of outputs, for the CPU and for the general GPU kernel.
//
// Each axis of the sampled array becomes a track. A track is *active* if it has several taps, or if
// its coordinate changes along a row. Any other track has the same single tap for a whole row, so
// it only moves the row's origin, and costs nothing for each output.
#pragma once

#include "resample/exact.h"

// The GPU has a kernel for each smaller number of active tracks, which keeps their taps in
// registers. One more kernel serves this many or more.
enum { RESAMPLE_MANY_TRACKS = 4 };

typedef struct {
    // A short last axis that maps to itself, such as an image's colours, is removed from this copy
    // of the setup. Its items are `channels`, which share their taps.
    resample_work work;
    int channels;
    int64_t channel_stride; // in the sampled array, in items. It is 1 on the CPU
    // The active tracks come first, and of those the ones with several taps, from the last axis
    // back.
    sampling_track tracks[GIMG_MAX_AXES];
    int active;                   // at least 1
    int planes;                   // the combinations of taps on all tracks but the first two
    gimg_dtype in_part, out_part; // the dtypes of one real number of a sample and of an output
    // The real numbers in a sample and in an output, and the bytes of an in_part.
    int in_parts, parts, part_size;
} resample_rows;

// The number of active tracks that the setup's rows will have.
GIMG_EXTERN int resample_count_active(const resample_setup *setup);
// Fills in the rest of `rows` from its `work`.
GIMG_EXTERN void resample_prepare_rows(resample_rows *rows);

// These two launch resample/low_order: for a matrix, and for listed coordinates.
GIMG_EXTERN gimg_status resample_launch_low_order(const resample_rows *rows,
                                                  const gimg_buffers *buffers);
GIMG_EXTERN gimg_status resample_launch_listed(const resample_rows *rows,
                                               const gimg_buffers *buffers);
