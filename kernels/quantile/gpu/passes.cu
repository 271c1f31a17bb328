// quantile/passes, for lines of any length. It finds the wanted keys a digit at a time, from the
// top. For each digit, many thread blocks count the keys that agree with a wanted one so far, and
// then one for each line chooses the digits.
#include "quantile/gpu/lines.cuh"

namespace {

using Count = unsigned long long;

constexpr int COUNTERS = 512,
              COUNTING_BLOCKS = 3;  // threads in a block, and those in a multiprocessor
constexpr int SHARED_COUNTS = 8192; // the slots beyond these count in the scratch
constexpr int LEAST_PART = 16 * COUNTERS, LONGEST_PART = INT32_MAX; // of a line, for a thread block

template <class Item>
constexpr int BINS = 1 << QUANTILE_DIGIT_BITS(sizeof(Item));

struct Pass {
    Lines lines;
    char *scratch;
    int64_t first_line, part;
    int line_count, first_quantile, quantile_count;
    int shift;      // of the digit
    uint64_t known; // the bits above it, which are none in the first pass
};

DEVICE_INLINE quantile_search &search_of(const Pass &pass, int line) {
    const quantile_setup &setup = pass.lines.setup;
    return *reinterpret_cast<quantile_search *>(
        pass.scratch +
        line * quantile_search_bytes(setup.keying.item_size, setup.quantiles_together));
}

DEVICE_INLINE Count *counts_of(quantile_search &search) {
    return reinterpret_cast<Count *>(&search + 1);
}

template <class Item>
DEVICE_INLINE void clear_counts(quantile_search &search, int slots) {
    for (int i = threadIdx.x; i < slots * BINS<Item>; i += QUANTILE_THREADS)
        counts_of(search)[i] = 0;
}

template <class Item>
__global__ void __launch_bounds__(QUANTILE_THREADS) begin_search(ARGUMENTS Pass pass) {
    quantile_search &search = search_of(pass, blockIdx.x);
    search.slot_of[threadIdx.x] = 0;
    if (threadIdx.x == 0)
        search.nans = search.prefixes[0] = 0, search.slots = 1;
    clear_counts<Item>(search, 1);
}

// Counting ----------------------------------------------------------------------------------------

template <class Key>
struct CountingMemory {
    uint32_t counts[SHARED_COUNTS];
    Key prefixes[QUANTILE_THREADS]; // with the last repeated to the end
};

// Adds to counts in the scratch. It joins runs of one bin, or a flat image would queue at one word.
struct RunCounter {
    Count *counts;
    int bin = 0, run = 0;

    DEVICE_INLINE void flush() {
        if (run > 0)
            atomicAdd(&counts[bin], Count(run));
        run = 0;
    }
    DEVICE_INLINE void add(int next) {
        if (next != bin)
            flush();
        bin = next, run++;
    }
};

template <class Item, bool IS_FIRST>
__global__ void __launch_bounds__(COUNTERS, fitting_thread_blocks(COUNTING_BLOCKS, COUNTERS))
    count_digits(ARGUMENTS Pass pass) {
    using Key = KeyOf<Item>;
    auto &shared = *shared_memory<CountingMemory<Key>>();
    // Lines change fastest, so that those which share memory read it at the same time.
    const int line = blockIdx.x % pass.line_count, thread = threadIdx.x;
    const int64_t first = blockIdx.x / pass.line_count * pass.part,
                  end = gimg_min(first + pass.part, pass.lines.setup.length);
    quantile_search &search = search_of(pass, line);
    const int slots = search.slots, shared_bins = min(slots * BINS<Item>, SHARED_COUNTS);
    for (int i = thread; i < shared_bins; i += COUNTERS)
        shared.counts[i] = 0;
    if (thread < QUANTILE_THREADS)
        shared.prefixes[thread] = Key(search.prefixes[min(thread, slots - 1)]);
    __syncthreads();

    if constexpr (IS_FIRST) {
        unsigned nans = 0;
        read_keys<Item>(pass.lines, pass.first_line + line, first + thread, end, COUNTERS,
                        [&](int64_t, Key key) {
                            nans += key > Key(pass.lines.setup.greatest_number);
                            atomicAdd(&shared.counts[key >> pass.shift], 1U);
                        });
#pragma unroll
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            nans += __shfl_xor_sync(ALL_LANES, nans, distance);
        if (nans > 0 && thread % WARP == 0)
            atomicAdd(&search.nans, Count(nans));
    } else {
        const Key known = Key(pass.known), least = shared.prefixes[0],
                  greatest = shared.prefixes[slots - 1];
        const int first_step = slots > 2 ? 1 << (31 - __clz(slots - 1)) : 0;
        RunCounter beyond = {counts_of(search)};
        read_keys<Item>(pass.lines, pass.first_line + line, first + thread, end, COUNTERS,
                        [&](int64_t, Key key) {
                            const Key prefix = key & known;
                            int slot = 0;
                            if (prefix == greatest) {
                                slot = slots - 1;
                            } else if (prefix != least) {
#pragma unroll 1
                                for (int step = first_step; step > 0; step /= 2)
                                    slot += shared.prefixes[slot + step - 1] < prefix ? step : 0;
                                if (slot == 0 || shared.prefixes[slot] != prefix)
                                    return;
                            }
                            const int bin = slot * BINS<Item> + int((key & ~known) >> pass.shift);
                            if (bin < SHARED_COUNTS)
                                atomicAdd(&shared.counts[bin], 1U);
                            else
                                beyond.add(bin);
                        });
        beyond.flush();
    }
    __syncthreads();
    for (int i = thread; i < shared_bins; i += COUNTERS)
        if (shared.counts[i] > 0)
            atomicAdd(&counts_of(search)[i], Count(shared.counts[i]));
}

// Choosing ----------------------------------------------------------------------------------------

// For each rank.
struct ChoosingMemory {
    uint64_t prefixes[QUANTILE_THREADS];
    bool is_first[QUANTILE_THREADS]; // with its prefix
};

DEVICE_INLINE quantile_place place_of(const Pass &pass, const quantile_search &search,
                                      int quantile) {
    const quantile_setup &setup = pass.lines.setup;
    return quantile_locate(&setup, pass.lines.quantiles[pass.first_quantile + quantile],
                           setup.length - int64_t(search.nans));
}

// Gives each distinct prefix a slot, in rising order, and returns their number.
DEVICE_INLINE int assign_slots(quantile_search &search, ChoosingMemory &shared, int ranks) {
    const int thread = threadIdx.x;
    bool is_first = thread < ranks;
    for (int other = 0; is_first && other < thread; other++)
        is_first = shared.prefixes[other] != shared.prefixes[thread];
    shared.is_first[thread] = is_first;
    const int slots = __syncthreads_count(is_first);
    if (thread < ranks) {
        int slot = 0;
        for (int other = 0; other < ranks; other++)
            slot += shared.is_first[other] && shared.prefixes[other] < shared.prefixes[thread];
        search.slot_of[thread] = uint8_t(slot);
        if (is_first)
            search.prefixes[slot] = shared.prefixes[thread];
    }
    if (thread == 0)
        search.slots = slots;
    return slots;
}

template <class Item>
__global__ void __launch_bounds__(QUANTILE_THREADS) choose_digits(ARGUMENTS Pass pass) {
    auto &shared = *shared_memory<ChoosingMemory>();
    quantile_search &search = search_of(pass, blockIdx.x);
    const int thread = threadIdx.x, ranks = 2 * pass.quantile_count;
    if (pass.known == 0 && thread < ranks) {
        const quantile_place place = place_of(pass, search, thread / 2);
        search.ranks[thread] = thread % 2 ? place.upper : place.lower;
    }
    __syncthreads();
    for (int i = thread / WARP; i < ranks; i += QUANTILE_WARPS) {
        const int slot = search.slot_of[i];
        const Bin<Count> bin =
            find_bin<BINS<Item>>(counts_of(search) + slot * BINS<Item>, Count(search.ranks[i]));
        if (thread % WARP == 0) {
            search.ranks[i] -= bin.below;
            shared.prefixes[i] = search.prefixes[slot] | uint64_t(bin.index) << pass.shift;
        }
    }
    __syncthreads();
    if (pass.shift > 0)
        clear_counts<Item>(search, assign_slots(search, shared, ranks));
    else if (thread < pass.quantile_count)
        quantile_store(&pass.lines.setup, pass.lines.out, pass.first_quantile + thread,
                       pass.first_line + blockIdx.x, shared.prefixes[2 * thread],
                       shared.prefixes[2 * thread + 1], place_of(pass, search, thread).share);
}

// Launching ---------------------------------------------------------------------------------------

template <class Item>
gimg_status search_lines(Pass pass, const gimg_buffers *buffers) {
    const int64_t length = pass.lines.setup.length,
                  parts = gimg_max(COUNTING_BLOCKS * buffers->multiprocessors / pass.line_count, 1);
    pass.part = gimg_round_up(gimg_min(gimg_ceil_div(length, parts), LONGEST_PART), LEAST_PART);
    const Grid counting = {gimg_ceil_div(length, pass.part) * pass.line_count, COUNTERS,
                           sizeof(CountingMemory<KeyOf<Item>>)},
               choosing = {pass.line_count, QUANTILE_THREADS, sizeof(ChoosingMemory)};
    GIMG_TRY(launch(begin_search<Item>, choosing, buffers->stream, pass));
    for (pass.shift = 8 * sizeof(Item); pass.shift > 0; pass.known = UINT64_MAX << pass.shift) {
        pass.shift = int(gimg_max(pass.shift - QUANTILE_DIGIT_BITS(sizeof(Item)), 0));
        GIMG_TRY(launch(pass.known ? count_digits<Item, false> : count_digits<Item, true>, counting,
                        buffers->stream, pass));
        GIMG_TRY(launch(choose_digits<Item>, choosing, buffers->stream, pass));
    }
    return GIMG_OK;
}

} // namespace

gimg_status quantile_passes_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
    Pass pass = {};
    pass.lines = lines_of(any_setup, buffers);
    pass.scratch = static_cast<char *>(buffers->scratch);
    const quantile_setup &setup = pass.lines.setup;
    for (; pass.first_line < setup.lines; pass.first_line += pass.line_count) {
        pass.line_count = int(gimg_min(setup.lines_together, setup.lines - pass.first_line));
        for (pass.first_quantile = 0; pass.first_quantile < setup.quantile_count;
             pass.first_quantile += pass.quantile_count) {
            pass.quantile_count =
                int(gimg_min(setup.quantiles_together, setup.quantile_count - pass.first_quantile));
            GIMG_TRY(with_item(setup.keying.item_size, [&](auto item) {
                return search_lines<decltype(item)>(pass, buffers);
            }));
        }
    }
    return GIMG_OK;
}
