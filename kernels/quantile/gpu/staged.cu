// quantile/staged: a thread block reads some lines into shared memory, and a *team* of a warp or of
// all its threads selects in each.
//
// The team counts the keys of a range in 256 bins, and the bin that holds the rank is the next
// range. The first runs from the line's least key to its greatest, so no pass is spent on the bits
// that all keys share. It stops when one key or one value is left.
#include "quantile/gpu/lines.cuh"

namespace {

constexpr int BINS = 1 << QUANTILE_STAGED_BITS;

// The keys from `lowest` to `lowest + span`, and a rank among them.
template <class Key>
struct Range {
    Key lowest, span;
    uint32_t count, rank;
};

template <class Key, int SIZE>
struct Team {
    quantile_team_memory &memory;
    const Key *keys;
    int length;

    DEVICE_INLINE void sync() const {
        if constexpr (SIZE == WARP)
            __syncwarp();
        else
            __syncthreads();
    }

    template <class Take>
    DEVICE_INLINE void for_keys(Take take) const {
#pragma unroll 4
        for (int i = threadIdx.x % SIZE; i < length; i += SIZE)
            take(keys[i]);
    }

    // Every thread gets the result.
    template <class Join>
    DEVICE_INLINE Key reduce(Key value, Join join) const {
#pragma unroll
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            value = join(value, __shfl_xor_sync(ALL_LANES, value, distance));
        if constexpr (SIZE > WARP) {
            sync();
            if (threadIdx.x % WARP == 0)
                memory.of_warps[threadIdx.x / WARP] = value;
            sync();
            value = Key(memory.of_warps[0]);
#pragma unroll
            for (int warp = 1; warp < QUANTILE_WARPS; warp++)
                value = join(value, Key(memory.of_warps[warp]));
        }
        return value;
    }

    DEVICE_INLINE Key least(Key value) const {
        return reduce(value, [](Key a, Key b) { return min(a, b); });
    }

    // The range of the line's numbers. With none, its count is 0.
    DEVICE_INLINE Range<Key> survey(Key greatest_number) const {
        Key lowest = ~Key(0), highest = 0, count = length;
        for_keys([&](Key key) { lowest = min(lowest, key), highest = max(highest, key); });
        lowest = least(lowest);
        highest = ~least(~highest);
        if (highest > greatest_number) {
            highest = count = 0;
            for_keys([&](Key key) {
                count += key <= greatest_number;
                highest = key <= greatest_number ? max(highest, key) : highest;
            });
            highest = ~least(~highest);
            count = reduce(count, [](Key a, Key b) { return a + b; });
        }
        return {lowest, highest - lowest, uint32_t(count), 0};
    }

    DEVICE_INLINE Range<Key> narrow(Range<Key> range) const {
        const int shift = max(bits_in(range.span) - QUANTILE_STAGED_BITS, 0);
        sync();
#pragma unroll
        for (int i = 0; i < BINS / SIZE; i++)
            memory.counts[i * SIZE + threadIdx.x % SIZE] = 0;
        sync();
        for_keys([&](Key key) {
            if (key - range.lowest <= range.span)
                atomicAdd(&memory.counts[(key - range.lowest) >> shift], 1U);
        });
        sync();
        const Bin<uint32_t> bin = find_bin<BINS>(memory.counts, range.rank);
        const Key skipped = Key(bin.index) << shift;
        return {range.lowest + skipped, min(range.span - skipped, (Key(1) << shift) - 1), bin.count,
                range.rank - bin.below};
    }

    // Some key is at least `bound`. Subtracting that wraps the others to the top.
    DEVICE_INLINE Key least_from(Key bound) const {
        Key found = ~Key(0);
        for_keys([&](Key key) { found = min(found, key - bound); });
        return least(found) + bound;
    }
};

template <class Key, int SIZE>
DEVICE_INLINE void select_in_line(const Lines &lines, int64_t line, const Team<Key, SIZE> &team) {
    const quantile_setup &setup = lines.setup;
    const Range<Key> numbers = team.survey(Key(setup.greatest_number));
    for (int i = 0; i < setup.quantile_count; i++) {
        const quantile_place place = quantile_locate(&setup, lines.quantiles[i], numbers.count);
        Key lower, upper;
        if (place.lower >= numbers.count) {
            lower = upper = team.least_from(Key(setup.greatest_number + 1));
        } else {
            Range<Key> range = numbers;
            range.rank = uint32_t(place.lower);
            while (range.span > 0 && range.count > 1)
                range = team.narrow(range);
            lower = range.span > 0 ? team.least_from(range.lowest) : range.lowest;
            const bool is_last = range.rank + 1 == range.count;
            upper = place.upper > place.lower && is_last ? team.least_from(lower + 1) : lower;
        }
        if (threadIdx.x % SIZE == 0)
            quantile_store(&setup, lines.out, i, line, lower, upper, place.share);
    }
}

template <class Item, int SIZE>
__global__ void __launch_bounds__(QUANTILE_THREADS, fitting_thread_blocks(5, QUANTILE_THREADS))
    select_staged(ARGUMENTS Lines lines) {
    using Key = KeyOf<Item>;
    constexpr int TEAMS = QUANTILE_THREADS / SIZE;
    const quantile_setup &setup = lines.setup;
    auto *memories = shared_memory<quantile_team_memory>();
    Key *const staged = reinterpret_cast<Key *>(memories + TEAMS);
    const int together = setup.lines_together, length = int(setup.length),
              pitch = int(quantile_staged_pitch(&setup));
    const int64_t first = int64_t(blockIdx.x) * together;
    const int count = int(gimg_min(together, setup.lines - first));

    // Neighbouring threads read neighbouring items, whether or not those are of one line.
    const int thread = threadIdx.x, readers = QUANTILE_THREADS / together;
    const bool interleave = quantile_lines_interleave(&setup);
    const int read = interleave ? thread % together : thread / readers;
    if (read < count)
        read_keys<Item>(lines, first + read, interleave ? thread / together : thread % readers,
                        length, readers, [&](int i, Key key) { staged[read * pitch + i] = key; });
    __syncthreads();

    for (int own = thread / SIZE; own < count; own += TEAMS)
        select_in_line(lines, first + own,
                       Team<Key, SIZE>{memories[thread / SIZE], staged + own * pitch, length});
}

} // namespace

gimg_status quantile_staged_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const Lines lines = lines_of(setup, buffers);
    const int together = lines.setup.lines_together;
    const Grid grid = {gimg_ceil_div(lines.setup.lines, together), QUANTILE_THREADS,
                       size_t(quantile_staged_bytes(&lines.setup, together))};
    return with_item(lines.setup.keying.item_size, [&](auto item) {
        using Item = decltype(item);
        return launch(together > 1 ? select_staged<Item, WARP>
                                   : select_staged<Item, QUANTILE_THREADS>,
                      grid, buffers->stream, lines);
    });
}
