// Selects several ranks among keys, in place.
#include "quantile/cpu/cpu.h"

// Some keys that are still to be put in order, with bounds on their values.
typedef struct {
    int64_t begin, end;
    uint64_t lowest, highest;
} key_range;

static uint64_t middle_of_three(const quantile_work *work, const void *keys, key_range range) {
    const int64_t quarter = (range.end - range.begin) / 4;
    const uint64_t a = gimg_load_bits(keys, range.begin + quarter, work->item_size),
                   b = gimg_load_bits(keys, range.begin + 2 * quarter, work->item_size),
                   c = gimg_load_bits(keys, range.end - 1 - quarter, work->item_size);
    const uint64_t low = a < b ? a : b, high = a < b ? b : a;
    return c < low ? low : c > high ? high : c;
}

// Moves the ranks below a limit to the front, and counts them.
static int partition_ranks(int64_t *ranks, int count, int64_t limit) {
    int front = 0;
    for (int i = 0; i < count; i++) {
        const int64_t rank = ranks[i];
        ranks[i] = ranks[front];
        ranks[front] = rank;
        front += rank < limit;
    }
    return front;
}

// Quickselect. No pivot is the range's highest bound, so the bounds shrink even among equal keys.
// Once `patience` runs out, pivots halve the bounds, so no order of the keys makes it quadratic.
// NOLINTNEXTLINE(misc-no-recursion)
static void select_in(const quantile_work *work, void *keys, key_range range, int64_t *ranks,
                      int rank_count, int patience) {
    enum { LONG_RANGE = 1 << 20 };
    while (rank_count > 0 && range.end - range.begin > 1 && range.lowest < range.highest) {
        if (range.end - range.begin > LONG_RANGE && gimg_checkpoint() != GIMG_OK)
            return;
        uint64_t pivot = --patience > 0 ? middle_of_three(work, keys, range)
                                        : range.lowest + (range.highest - range.lowest) / 2;
        pivot -= pivot == range.highest;
        const int64_t split =
            range.begin + work->loops->partition((char *)keys + range.begin * work->item_size,
                                                 range.end - range.begin, pivot);
        const key_range low = {range.begin, split, range.lowest, pivot},
                        high = {split, range.end, pivot + 1, range.highest};
        const int low_ranks = partition_ranks(ranks, rank_count, split),
                  high_ranks = rank_count - low_ranks;
        // The call takes the side with fewer ranks, which keeps the stack shallow.
        if (low_ranks < high_ranks) {
            select_in(work, keys, low, ranks, low_ranks, patience);
            range = high, ranks += low_ranks, rank_count = high_ranks;
        } else {
            select_in(work, keys, high, ranks + low_ranks, high_ranks, patience);
            range = low, rank_count = low_ranks;
        }
    }
}

void quantile_select(const quantile_work *work, void *keys, int64_t count, int64_t *ranks,
                     int rank_count) {
    const key_range all = {0, count, 0, UINT64_MAX >> (64 - 8 * work->item_size)};
    select_in(work, keys, all, ranks, rank_count, 2 * (64 - __builtin_clzll(count | 1)) + 4);
}
