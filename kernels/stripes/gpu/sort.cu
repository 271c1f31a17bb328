// The sort on a GPU. A transposing copy turns the columns into lines. A thread block then sorts one
// run in its registers, and a line of several runs is merged, a pair of runs at a time.
#include "common/gpu/item_types.cuh"
#include "gimg_runtime.h"
#include "stripes/stripes.h"

#include <cub/block/block_radix_sort.cuh>
#include <utility>

namespace {

constexpr int RADIX_BITS = 5; // a bit more saves a pass in seven, but doubles the counters

// On a multiprocessor. More would leave each thread too few registers for its keys.
template <class Word>
constexpr int RESIDENT_THREADS = sizeof(Word) == 4 ? 640 : 512;

struct Lines {
    void *items, *order;
};

struct Pass {
    stripes_setup setup;
    Lines from, to;
    int64_t run;       // of `from`, in a merge
    int64_t first_run; // that a launch of the sort takes
};

template <class Word, int THREADS, int ITEMS>
struct Shared {
    using Sort = cub::BlockRadixSort<Word, THREADS, ITEMS, uint32_t, RADIX_BITS>;

    // A slot is skipped now and then, so that threads find their own keys in different banks.
    static DEVICE_INLINE int slot(int index) { return index + index / ITEMS; }

    union {
        Word keys[THREADS * (ITEMS + 1)];
        typename Sort::TempStorage sort;
    };
    uint32_t differing[2]; // the low and the high half of the bits in which any two keys differ
};

// Keys are in the top bits of a word, and narrow items take a whole word each.
template <class Word, int SIZE>
DEVICE_INLINE Word key_of(const Pass &pass, int64_t item) {
    return Word(stripes_key(&pass.setup, gimg_load_bits(pass.from.items, item, SIZE), SIZE) >>
                (64 - 8 * sizeof(Word)));
}

template <class Word, int THREADS, int ITEMS>
__global__ void __launch_bounds__(THREADS,
                                  fitting_thread_blocks(RESIDENT_THREADS<Word> / THREADS, THREADS))
    sort_runs(ARGUMENTS Pass pass) {
    using Memory = Shared<Word, THREADS, ITEMS>;
    Memory &shared = *shared_memory<Memory>();
    const stripes_setup &setup = pass.setup;
    const int thread = int(threadIdx.x);
    int64_t line = pass.first_run + blockIdx.x;
    const int64_t first_angle = gimg_split(&line, &setup.by_runs) * setup.run;
    const int64_t first = line * setup.angles + first_angle;
    const int count = int(gimg_min(setup.run, setup.angles - first_angle));
    if (thread < 2)
        shared.differing[thread] = 0;

    // The slots past the run's end sort last, as the sort is stable.
    Word keys[ITEMS], differing = 0;
    with_item_in<Word>(setup.item_size, [&](auto item) {
        const Word sample = key_of<Word, sizeof item>(pass, first);
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            keys[i] = key_of<Word, sizeof item>(pass, first + min(i * THREADS + thread, count - 1));
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const int index = i * THREADS + thread;
            differing |= keys[i] ^ sample;
            shared.keys[Memory::slot(index)] = index < count ? keys[i] : ~Word(0);
        }
    });
    __syncthreads();
    atomicOr(&shared.differing[0], uint32_t(differing));
    if constexpr (sizeof(Word) == 8)
        atomicOr(&shared.differing[1], uint32_t(differing >> 32));
    uint32_t indices[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        indices[i] = thread * ITEMS + i;
        keys[i] = shared.keys[Memory::slot(thread * ITEMS) + i];
    }
    __syncthreads();

    // Bits that all keys share need no pass. Counts, and values of one magnitude, have many.
    const int low = int(shared.differing[0]), high = int(shared.differing[1]);
    const int begin_bit = low ? __ffs(low) - 1 : high ? 31 + __ffs(high) : 0;
    const int end_bit = high ? 64 - __clz(high) : 32 - __clz(low | 1);
    typename Memory::Sort(shared.sort).SortBlockedToStriped(keys, indices, begin_bit, end_bit);

    with_item_in<Word>(setup.item_size, [&](auto item) {
        constexpr int SIZE = sizeof item;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint64_t key = uint64_t(keys[i]) << (64 - 8 * sizeof(Word));
            if (i * THREADS + thread < count)
                gimg_store_bits(pass.to.items, first + i * THREADS + thread, SIZE,
                                stripes_is_shared(&setup, key)
                                    ? gimg_load_bits(pass.from.items, first + indices[i], SIZE)
                                    : gimg_from_key(key, SIZE, &setup.keying));
        }
    });
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (i * THREADS + thread < count)
            gimg_store_bits(pass.to.order, first + i * THREADS + thread, setup.order_size,
                            first_angle + indices[i]);
}

// A thread moves one item. It searches the other run of the pair for the items that go before it.
__global__ void __launch_bounds__(ITEM_THREADS) merge_runs(ARGUMENTS Pass pass) {
    const stripes_setup &setup = pass.setup;
    const int size = setup.item_size;
    const int64_t item = item_index();
    int64_t line = item;
    const int64_t rank = gimg_split(&line, &setup.by_angles), line_start = item - rank;
    if (line >= setup.slices * setup.width)
        return;
    const int64_t run = rank / pass.run;
    const int64_t other = gimg_min((run ^ 1) * pass.run, setup.angles);
    const uint64_t bits = gimg_load_bits(pass.from.items, item, size),
                   key = stripes_key(&setup, bits, size);
    int64_t begin = other, end = gimg_min(other + pass.run, setup.angles);
    while (begin < end) {
        const int64_t middle = (begin + end) / 2;
        const uint64_t found =
            stripes_key(&setup, gimg_load_bits(pass.from.items, line_start + middle, size), size);
        if (found < key || (found == key && run % 2))
            begin = middle + 1;
        else
            end = middle;
    }
    const int64_t place = item - run % 2 * pass.run + begin - other;
    gimg_store_bits(pass.to.items, place, size, bits);
    gimg_store_bits(pass.to.order, place, setup.order_size,
                    gimg_load_bits(pass.from.order, item, setup.order_size));
}

template <class Word, int THREADS, int ITEMS>
gimg_status launch_sorter(Pass pass, gimg_stream stream) {
    const stripes_setup &setup = pass.setup;
    const int64_t runs = setup.slices * setup.width * setup.by_runs.divisor;
    for (; pass.first_run < runs; pass.first_run += INT32_MAX) {
        const Grid grid = {gimg_min(runs - pass.first_run, INT32_MAX), THREADS,
                           sizeof(Shared<Word, THREADS, ITEMS>)};
        GIMG_TRY(launch(sort_runs<Word, THREADS, ITEMS>, grid, stream, pass));
    }
    return GIMG_OK;
}

} // namespace

gimg_status stripes_sort_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
#define LAUNCHERS(threads, items)                                                                  \
    {launch_sorter<uint32_t, threads, items>, launch_sorter<uint64_t, threads, items>},
    constexpr gimg_status (*launchers[][2])(Pass, gimg_stream) = {STRIPES_SORTERS(LAUNCHERS)};
#undef LAUNCHERS
    const stripes_setup &setup = *static_cast<const stripes_setup *>(any_setup);
    // Passes alternate between the outputs and the spares. Start so that the last is in the
    // outputs.
    Pass pass = {
        setup, {buffers->out[2], buffers->scratch}, {buffers->out[0], buffers->out[1]}, 0, 0};
    if (setup.merges % 2)
        std::swap(pass.from, pass.to);
    gimg_layout columns = setup.columns;
    columns.data = const_cast<void *>(buffers->in[0]);
    GIMG_TRY(gimg_pack(pass.from.items, &columns, buffers->stream));
    GIMG_TRY(launchers[setup.sorter][setup.item_size == 8](pass, buffers->stream));
    for (int merge = 0; merge < setup.merges; merge++) {
        std::swap(pass.from, pass.to);
        pass.run = int64_t(setup.run) << merge;
        GIMG_TRY(launch(merge_runs, item_grid(gimg_count(&columns.shape)), buffers->stream, pass));
    }
    return GIMG_OK;
}
