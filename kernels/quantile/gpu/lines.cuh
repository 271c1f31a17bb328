// What the kernels for quantiles share: reading a line's keys, and finding a rank among counts.
#pragma once

#include "common/gpu/low_keys.cuh"
#include "common/gpu/running_sum.cuh"
#include "quantile/gpu/gpu.h"

struct Lines {
    quantile_setup setup;
    const void *in;
    void *out;
    const double *quantiles;
};

inline Lines lines_of(const void *setup, const gimg_buffers *buffers) {
    return {*static_cast<const quantile_setup *>(setup), buffers->in[0], buffers->out[0],
            static_cast<const double *>(buffers->table)};
}

template <class Item>
DEVICE_INLINE const Item *start_of(const Lines &lines, int64_t line) {
    return static_cast<const Item *>(lines.in) + quantile_offset(&lines.setup.across, line);
}

// Calls `take(index, key)` for every `step`-th item of a line, from `first` up to `end`.
template <class Item, class Index, class Take>
DEVICE_INLINE void read_keys(const Lines &lines, int64_t line, Index first, Index end, int step,
                             Take take) {
    constexpr int IN_FLIGHT = 8; // loads, which hide one another's latency
    const quantile_axes &along = lines.setup.along;
    const Item *start = start_of<Item>(lines, line);
    for (; first + (IN_FLIGHT - 1) * step < end; first += IN_FLIGHT * step) {
        Item items[IN_FLIGHT];
        if (along.count == 1) {
            const Item *next = start + first * along.strides[0];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                items[i] = next[i * step * along.strides[0]];
        } else {
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                items[i] = start[quantile_offset(&along, first + i * step)];
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            take(first + i * step, key_of(lines.setup.keying, items[i]));
    }
    for (; first < end; first += step)
        take(first, key_of(lines.setup.keying, start[quantile_offset(&along, first)]));
}

template <class Count>
struct Bin {
    int index;
    Count below, count; // the keys in earlier bins, and in this one
};

// A whole warp finds the bin that holds a rank. The counts are aligned to 16 bytes.
template <int BINS, class Count>
DEVICE_INLINE Bin<Count> find_bin(const Count *counts, Count rank) {
    constexpr int IN_A_LANE = BINS / WARP;
    struct alignas(16) Share {
        Count at[IN_A_LANE];
    };
    const int lane = threadIdx.x % WARP;
    const Share &own = reinterpret_cast<const Share *>(counts)[lane];
    Count sum = 0;
#pragma unroll 8
    for (const Count count : own.at)
        sum += count;
    Count below = running_sum(sum, lane) - sum;
    // The bin is the last that has no more keys below it than the rank.
    const int owner = __popc(__ballot_sync(ALL_LANES, below <= rank)) - 1;
    Bin<Count> bin = {};
#pragma unroll 8
    for (int i = 0; i < IN_A_LANE; i++) {
        if (below <= rank)
            bin = {lane * IN_A_LANE + i, below, own.at[i]};
        below += own.at[i];
    }
    return {__shfl_sync(ALL_LANES, bin.index, owner), __shfl_sync(ALL_LANES, bin.below, owner),
            __shfl_sync(ALL_LANES, bin.count, owner)};
}
