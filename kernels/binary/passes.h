// Turns a job into passes of chords.
#pragma once

#include "binary/binary.h"

// The pitch of the rows is a multiple of `words`. The caller frees the chords, even on failure.
gimg_status binary_list_passes(const gimg_binary_job *job, int words, binary_setup *setup,
                               gimg_chords *chords);

static inline bool binary_has_two_halves(const gimg_binary_job *job) {
    return job->composition == GIMG_BINARY_OPENING || job->composition == GIMG_BINARY_CLOSING;
}

static inline int binary_count_windows(const gimg_binary_job *job) {
    return job->composition == GIMG_HIT_OR_MISS ? 2 : 1;
}
