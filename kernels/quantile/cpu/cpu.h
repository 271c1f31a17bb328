// Quantiles on the CPU: the algorithms, and the loops over keys that they share. A key has its
// item's size.
#pragma once

#include "common/cpu/isa.h"
#include "quantile/quantile.h"

enum { QUANTILE_VECTOR_BYTES = 64 }; // a cache line, and a multiple of any set's vector
enum { QUANTILE_MOST_LANES = 256 };

// Sends keys to bins. The first takes those below `lowest`, and the last those beyond the others.
typedef struct {
    uint64_t lowest;
    int shift, count;
} quantile_bins;

typedef struct {
    void (*read)(void *keys, const void *items, int64_t stride, int64_t count, const gimg_keying *);
    void (*gather)(void *keys, const void *items, const int64_t *offsets, int64_t count,
                   const gimg_keying *);
    void (*restore)(void *keys, int64_t count, const gimg_keying *); // to items, in place
    int64_t (*count_above)(const void *keys, int64_t count, uint64_t limit);
    void (*find_bins)(uint16_t *found, const void *keys, int64_t count, quantile_bins);
    // Moves the keys that are at most `pivot` to the front, and counts them.
    int64_t (*partition)(void *keys, int64_t count, uint64_t pivot);
    // Sorts each column of some rows, which are `pitch` bytes apart and whole vectors wide.
    void (*sort_columns)(void *keys, int rows, int pitch, int vectors);
    void (*interpolate)(double *lows, const double *highs, const double *shares, int count,
                        bool is_mean);
} quantile_loops;

GIMG_SIMD_DECLARE(const quantile_loops *, quantile_loops_for, (int item_size));

typedef struct {
    const quantile_setup *setup;
    const quantile_loops *loops;
    const gimg_buffers *buffers;
    int item_size;
} quantile_work;

quantile_work quantile_begin(const quantile_setup *setup, const gimg_buffers *buffers);
// Reads `count` keys of a line, from its item `first` on.
void quantile_read(const quantile_work *work, int64_t line, int64_t first, int64_t count,
                   void *keys);
// Reads up to QUANTILE_MOST_LANES lines side by side: row i of the tile gets key i of each. The
// pitch is in bytes.
void quantile_stage(const quantile_work *work, int64_t first_line, int count, char *tile,
                    int pitch);
// Rearranges keys, so that each of some ranks holds the key that sorting would put there. It
// rearranges the ranks too.
void quantile_select(const quantile_work *work, void *keys, int64_t count, int64_t *ranks,
                     int rank_count);

gimg_status quantile_by_network(const void *setup, const gimg_buffers *buffers);
gimg_status quantile_by_partition(const void *setup, const gimg_buffers *buffers);
gimg_status quantile_by_counting(const void *setup, const gimg_buffers *buffers);
// A rough time for each item.
double quantile_network_nanoseconds(const quantile_setup *setup);
static const double QUANTILE_PARTITION_NANOSECONDS = 3, QUANTILE_COUNTING_NANOSECONDS = 1.5;
