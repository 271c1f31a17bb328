// grouping/radix: deals the pixels by each byte, and then the columns that start a value.
//
// To deal, a warp counts the piles of its stretch, a scan turns all the counts into places, and the
// warp walks its stretch again to put each item in its place.
#include "common/gpu/launch.cuh"
#include "grouping/grouping.h"

#include <cub/block/block_scan.cuh>

namespace {

// Dealing -------------------------------------------------------------------------------------

struct Places {
    int64_t *first; // of each stretch's share of a pile, with a row for each pile
    int64_t count;
    int64_t *total; // of the items that have a pile
};

constexpr int SCAN_THREADS = 1024, SCAN_ITEMS = 4;
using PlaceScan = cub::BlockScan<int64_t, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

__global__ void __launch_bounds__(SCAN_THREADS) scan_places(ARGUMENTS Places places) {
    int64_t earlier = 0;
    for (int64_t start = 0; start < places.count; start += SCAN_THREADS * SCAN_ITEMS) {
        const int64_t own = start + threadIdx.x * SCAN_ITEMS;
        int64_t counts[SCAN_ITEMS], sum;
#pragma unroll
        for (int i = 0; i < SCAN_ITEMS; i++)
            counts[i] = own + i < places.count ? places.first[own + i] : 0;
        PlaceScan(*shared_memory<PlaceScan::TempStorage>()).ExclusiveSum(counts, counts, sum);
#pragma unroll
        for (int i = 0; i < SCAN_ITEMS; i++)
            if (own + i < places.count)
                places.first[own + i] = earlier + counts[i];
        earlier += sum;
        __syncthreads();
    }
    if (threadIdx.x == 0)
        *places.total = earlier;
}

// The lanes that have this lane's pile, if it has one.
template <int BITS>
DEVICE_INLINE unsigned lanes_with(int pile) {
    unsigned lanes = __ballot_sync(ALL_LANES, pile != GROUPING_NO_PILE);
#pragma unroll
    for (int bit = 1; bit != 1 << BITS; bit *= 2) {
        const unsigned have_bit = __ballot_sync(ALL_LANES, pile & bit);
        lanes &= pile & bit ? have_bit : ~have_bit;
    }
    return lanes;
}

// `Items` has the `BITS` in the number of a pile, `pile_of(item)`, and `put(item, place)`.
template <class Items>
struct Deal {
    Items items;
    int64_t count, stretch_length, stretches;
    Places places;
};

// A thread block is one warp. Unless it `PUTS`, it only counts.
template <class Items, bool PUTS>
__global__ void __launch_bounds__(WARP) walk_stretch(ARGUMENTS Deal<Items> deal) {
    const int lane = int(threadIdx.x);
    int64_t *const next = shared_memory<int64_t>(), *const first = deal.places.first + blockIdx.x;
    for (int pile = lane; pile < 1 << Items::BITS; pile += WARP)
        next[pile] = PUTS ? first[pile * deal.stretches] : 0;
    __syncwarp();
    const int64_t begin = blockIdx.x * deal.stretch_length;
    const int64_t end = gimg_min(begin + deal.stretch_length, deal.count);
    for (int64_t item = begin + lane; item - lane < end; item += WARP) {
        const int pile = item < end ? deal.items.pile_of(item) : GROUPING_NO_PILE;
        const unsigned peers = lanes_with<Items::BITS>(pile);
        const int earlier_peers = __popc(peers & ((1U << lane) - 1));
        if (PUTS && pile != GROUPING_NO_PILE)
            deal.items.put(item, next[pile] + earlier_peers);
        __syncwarp();
        if (pile != GROUPING_NO_PILE && earlier_peers == 0)
            next[pile] += __popc(peers);
        __syncwarp();
    }
    for (int pile = lane; !PUTS && pile < 1 << Items::BITS; pile += WARP)
        first[pile * deal.stretches] = next[pile];
}

// Leaves the number of items that it put in the state's `value_count`.
template <class Items>
gimg_status deal_items(const Items &items, int64_t count, const grouping_state &state,
                       const gimg_buffers *buffers) {
    const int64_t even_share = gimg_ceil_div(count, state.setup.most_stretches);
    const int64_t length = gimg_max(gimg_round_up(even_share, WARP), GROUPING_LEAST_STRETCH);
    const int64_t stretches = gimg_ceil_div(count, length);
    const Places places = {static_cast<int64_t *>(buffers->scratch), stretches << Items::BITS,
                           state.value_count};
    const Deal<Items> deal = {items, count, length, stretches, places};
    const Grid warps = {stretches, WARP, sizeof(int64_t) << Items::BITS};
    GIMG_TRY(launch(walk_stretch<Items, false>, warps, buffers->stream, deal));
    GIMG_TRY(launch(scan_places, {1, SCAN_THREADS, sizeof(PlaceScan::TempStorage)}, buffers->stream,
                    places));
    return launch(walk_stretch<Items, true>, warps, buffers->stream, deal);
}

// What is dealt -------------------------------------------------------------------------------

struct PixelsByDigit {
    static constexpr int BITS = GROUPING_GPU_DIGIT_BITS;
    grouping_pass pass;

    DEVICE_INLINE int pile_of(int64_t item) const { return grouping_pile_of(&pass, item); }
    DEVICE_INLINE void put(int64_t item, int64_t place) const { grouping_put(&pass, item, place); }
};

struct StartsOfValues {
    static constexpr int BITS = 0;
    grouping_state state;

    DEVICE_INLINE int pile_of(int64_t column) const {
        return grouping_starts_value(&state, column) ? 0 : GROUPING_NO_PILE;
    }
    DEVICE_INLINE void put(int64_t column, int64_t place) const {
        grouping_list_value(&state, column, place);
    }
};

// It also clears the lists' unused ends, which may be copied to the host.
__global__ void unravel(ARGUMENTS grouping_state state) {
    const int64_t column = item_index();
    if (column >= state.setup.kept)
        return;
    grouping_unravel(&state, column);
    if (column >= *state.value_count) {
        gimg_store_bits(state.values, column, state.setup.pixels.keying.item_size, 0);
        state.starts[column] = 0;
    }
}

} // namespace

gimg_status grouping_sort_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const grouping_state state = grouping_start(setup, buffers);
    for (int number = 0; number < state.setup.passes; number++) {
        const grouping_pass pass = grouping_pass_of(&state, number);
        GIMG_TRY(deal_items(PixelsByDigit{pass}, pass.items, state, buffers));
    }
    GIMG_TRY(deal_items(StartsOfValues{state}, state.setup.kept, state, buffers));
    return launch(unravel, item_grid(state.setup.kept), buffers->stream, state);
}
