// census/hashing: threads put the labels of their runs in one table, which is then sorted.
//
// The sort is by merging. CUB's would make the extension depend on the C++ runtime library.
#include "measure/census.h"
#include "measure/gpu/runs.cuh"

namespace {

struct Census {
    census_state state;
    Walk walk;
    const measure_word *sorted;
};

__global__ void vacate(ARGUMENTS Census census) {
    const measure_table &table = census.state.table;
    if (item_index() <= table.capacity)
        table.keys[item_index()] = table.vacant;
}

__global__ void note_labels(ARGUMENTS Census census) {
    uint64_t last_label = 0;
    for_each_run(census.state.labels, census.walk, false, [&](uint64_t label, int64_t, int) {
        if (label != last_label)
            census_note(&census.state, last_label = label);
    });
}

__global__ void list_labels(ARGUMENTS Census census) {
    if (item_index() < census.state.table.capacity)
        census_list(&census.state, census.sorted, item_index());
}

constexpr int TILE = 1024; // keys that a thread block sorts by itself

// The place of a key once sorted runs of `width` are merged in pairs: its rank in its own run, plus
// its rank in the other.
template <class Index>
DEVICE_INLINE Index merged_place(const measure_word *from, Index count, Index width, Index item) {
    const measure_word key = from[item];
    const bool is_second = item & width;
    const Index other = min((item & -width) ^ width, count);
    Index low = other, high = min(other + width, count);
    while (low < high) {
        const Index middle = (low + high) / 2;
        const bool is_before = from[middle] < key || (is_second && from[middle] == key);
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return (item & ~width) + low - other;
}

struct Merge {
    measure_word *from, *to;
    int64_t count, width;
};

__global__ void sort_tiles(ARGUMENTS Merge merge) {
    const int64_t first = int64_t(blockIdx.x) * TILE;
    const int count = int(gimg_min(TILE, merge.count - first));
    measure_word *const keys = shared_memory<measure_word>();
    for (int item = int(threadIdx.x); item < count; item += ITEM_THREADS)
        keys[item] = merge.from[first + item];
    for (int width = 1, half = 0; width < TILE; width *= 2, half ^= TILE) {
        __syncthreads();
        measure_word *to = 2 * width < TILE ? keys + (half ^ TILE) : merge.from + first;
        for (int item = int(threadIdx.x); item < count; item += ITEM_THREADS)
            to[merged_place(keys + half, count, width, item)] = keys[half + item];
    }
}

__global__ void merge_runs(ARGUMENTS Merge merge) {
    const int64_t item = item_index();
    if (item < merge.count)
        merge.to[merged_place(merge.from, merge.count, merge.width, item)] = merge.from[item];
}

} // namespace

gimg_status census_on_gpu(const void *setup, const gimg_buffers *buffers) {
    Census census = {census_start(static_cast<const census_setup *>(setup), buffers), {}, nullptr};
    const measure_table &table = census.state.table;
    gimg_stream stream = buffers->stream;
    GIMG_TRY(launch(vacate, item_grid(table.capacity + 1), stream, census));
    if (census.state.labels.count > 0) {
        census.walk = plan_walk(census.state.labels, buffers->multiprocessors);
        GIMG_TRY(launch(note_labels, item_grid(census.walk.threads), stream, census));
    }
    Merge merge = {table.keys, table.keys + table.capacity + 1, table.capacity, TILE};
    const Grid tiles = {gimg_ceil_div(table.capacity, TILE), ITEM_THREADS,
                        2 * TILE * sizeof(measure_word)};
    GIMG_TRY(launch(sort_tiles, tiles, stream, merge));
    for (; merge.width < merge.count; merge = {merge.to, merge.from, merge.count, 2 * merge.width})
        GIMG_TRY(launch(merge_runs, item_grid(merge.count), stream, merge));
    census.sorted = merge.from;
    return launch(list_labels, item_grid(table.capacity), stream, census);
}
