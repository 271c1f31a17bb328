// Grows the trees on a GPU. Nearly every run touches only one earlier run. So each is first grafted
// onto one with a plain store, and the trees are flattened. Few joins then remain, on short paths.
#include "label/gpu/forest.cuh"

#include <cub/block/block_scan.cuh>

namespace {

static_assert(ITEM_THREADS == LABEL_CHUNK, "a thread block counts a chunk");
using ChunkScan = cub::BlockScan<run_index, LABEL_CHUNK, cub::BLOCK_SCAN_WARP_SCANS>;

constexpr int SUM_THREADS = 1024, SUM_ITEMS = 8;
using SumScan = cub::BlockScan<run_index, SUM_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

// Counting ------------------------------------------------------------------------------------

// Each thread has one word of the chunk. Leaves the chunk's own count in `chunk_before`.
DEVICE_INLINE void count_chunk(const tally &counted, int64_t index, int64_t words, gimg_word bits) {
    run_index before, count;
    ChunkScan(*shared_memory<ChunkScan::TempStorage>())
        .ExclusiveSum(run_index(__popc(bits)), before, count);
    if (index < words)
        counted.before[index] = uint16_t(before);
    if (threadIdx.x == 0)
        counted.chunk_before[index / LABEL_CHUNK] = count;
}

// One thread block turns the chunks' own counts into those before them.
DEVICE_INLINE void sum_chunks(const tally &counted, int64_t words, run_index *total) {
    const int64_t chunks = gimg_ceil_div(words, LABEL_CHUNK);
    run_index earlier = 0;
    for (int64_t start = 0; start < chunks; start += SUM_THREADS * SUM_ITEMS) {
        const int64_t first = start + threadIdx.x * SUM_ITEMS;
        run_index counts[SUM_ITEMS], sum;
#pragma unroll
        for (int i = 0; i < SUM_ITEMS; i++)
            counts[i] = first + i < chunks ? counted.chunk_before[first + i] : 0;
        SumScan(*shared_memory<SumScan::TempStorage>()).ExclusiveSum(counts, counts, sum);
#pragma unroll
        for (int i = 0; i < SUM_ITEMS; i++)
            if (first + i < chunks)
                counted.chunk_before[first + i] = earlier + counts[i];
        earlier += sum;
        __syncthreads();
    }
    if (threadIdx.x == 0)
        *total = earlier;
}

__global__ void __launch_bounds__(ITEM_THREADS) label_count_starts(ARGUMENTS forest trees) {
    const gimg_bit_rows &rows = trees.setup.rows;
    const int64_t index = item_index();
    int64_t row = index;
    gimg_word starts = 0;
    if (index < rows.words)
        trees.starts.bits[index] = starts =
            find_starts(&trees, index, gimg_split(&row, &rows.pitch) == 0);
    count_chunk(trees.starts, index, rows.words, starts);
}

__global__ void __launch_bounds__(SUM_THREADS) label_sum_starts(ARGUMENTS forest trees) {
    sum_chunks(trees.starts, trees.setup.rows.words, trees.run_count);
}

DEVICE_INLINE int64_t words_of_runs(const forest &trees) {
    return gimg_ceil_div(*trees.run_count, GIMG_WORD_BITS);
}

__global__ void __launch_bounds__(ITEM_THREADS) label_count_roots(ARGUMENTS forest trees) {
    const int64_t words = words_of_runs(trees);
    for (int64_t index = item_index(); index - threadIdx.x < words; index += grid_stride(trees)) {
        count_chunk(trees.roots, index, words, index < words ? trees.roots.bits[index] : 0);
        __syncthreads();
    }
}

__global__ void __launch_bounds__(SUM_THREADS) label_sum_roots(ARGUMENTS forest trees) {
    sum_chunks(trees.roots, words_of_runs(trees), trees.root_count);
}

// Joining -------------------------------------------------------------------------------------

__global__ void __launch_bounds__(ITEM_THREADS) label_make_roots(ARGUMENTS forest trees) {
    for (int64_t run = item_index(), count = *trees.run_count; run < count;
         run += grid_stride(trees))
        trees.parents[run] = run_index(run);
}

template <bool GRAFTS>
__global__ void __launch_bounds__(ITEM_THREADS) label_join(ARGUMENTS forest trees) {
    if (item_index() < trees.setup.rows.words)
        join_word(&trees, item_index(), GRAFTS);
}

// Each thread publishes its progress and reads the others', past the L1 cache, so that a path of
// any length halves at each step. No root changes here, so the cache can tell which those are.
DEVICE_INLINE run_index point_at_root(run_index *parents, run_index run) {
    volatile run_index *const fresh = parents;
    run_index parent = parents[run];
    while (parents[parent] != parent) {
        parent = fresh[parent];
        fresh[run] = parent;
    }
    return parent;
}

template <bool FLAGS_ROOTS>
__global__ void __launch_bounds__(ITEM_THREADS) label_flatten(ARGUMENTS forest trees) {
    const int64_t count = *trees.run_count;
    const int lane = threadIdx.x % WARP;
    for (int64_t run = item_index(); run - lane < count; run += grid_stride(trees)) {
        const bool is_root = run < count && point_at_root(trees.parents, run_index(run)) == run;
        const gimg_word roots = FLAGS_ROOTS ? __ballot_sync(ALL_LANES, is_root) : 0;
        if (lane == 0)
            trees.roots.bits[run / WARP] = roots;
    }
}

constexpr Grid SUM_GRID = {1, SUM_THREADS, sizeof(SumScan::TempStorage)};

Grid with_chunk_scan(Grid grid) {
    grid.shared_bytes = sizeof(ChunkScan::TempStorage);
    return grid;
}

} // namespace

gimg_status grow_trees(const forest &trees, bool flags_roots, const gimg_buffers &buffers) {
    const Grid words = item_grid(trees.setup.rows.words);
    const Grid runs = striding_grid(trees, trees.setup.most_runs);
    GIMG_TRY(pack_region(trees, buffers));
    GIMG_TRY(launch(label_count_starts, with_chunk_scan(words), buffers.stream, trees));
    GIMG_TRY(launch(label_sum_starts, SUM_GRID, buffers.stream, trees));
    GIMG_TRY(launch(label_make_roots, runs, buffers.stream, trees));
    GIMG_TRY(launch(label_join<true>, words, buffers.stream, trees));
    GIMG_TRY(launch(label_flatten<false>, runs, buffers.stream, trees));
    GIMG_TRY(launch(label_join<false>, words, buffers.stream, trees));
    return launch(flags_roots ? label_flatten<true> : label_flatten<false>, runs, buffers.stream,
                  trees);
}

gimg_status count_roots(const forest &trees, const gimg_buffers &buffers) {
    const Grid words = striding_grid(trees, gimg_ceil_div(trees.setup.most_runs, GIMG_WORD_BITS));
    GIMG_TRY(launch(label_count_roots, with_chunk_scan(words), buffers.stream, trees));
    return launch(label_sum_roots, SUM_GRID, buffers.stream, trees);
}
