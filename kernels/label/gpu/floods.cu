// Floods on a GPU: by whole trees, or else from a queue of words.
#include "label/gpu/forest.cuh"

namespace {

constexpr int QUEUE_THREADS = 1024;

struct Arguments {
    forest trees;
    bool has_trees; // otherwise the seeds have become the flood
    uint8_t *out;
};

__global__ void __launch_bounds__(ITEM_THREADS) flood_mark_roots(ARGUMENTS forest trees) {
    if (item_index() < trees.setup.rows.words)
        mark_roots(&trees, item_index());
}

// One thread block does it all, as only that can wait between rounds without the host's help.
__global__ void __launch_bounds__(QUEUE_THREADS) flood_from_queue(ARGUMENTS forest trees) {
    run_index *const next_length = shared_memory<run_index>();
    int64_t length = trees.setup.rows.words;
    for (int64_t index = threadIdx.x; index < length; index += QUEUE_THREADS)
        trees.queued[index] = 0;
    for (int64_t round = 0; length > 0; round++) {
        if (threadIdx.x == 0)
            *next_length = 0;
        __syncthreads();
        for (int64_t slot = threadIdx.x; slot < length; slot += QUEUE_THREADS)
            visit_word(&trees, round, slot, next_length);
        __syncthreads();
        length = *next_length;
        __syncthreads();
    }
}

__global__ void __launch_bounds__(ITEM_THREADS) flood_unpack(ARGUMENTS Arguments args) {
    const forest &trees = args.trees;
    const int64_t index = item_index();
    gimg_word word = 0;
    if (index < trees.setup.rows.words)
        word = args.has_trees ? flooded_word(&trees, index) : trees.seeds[index];
    unpack_tile<ITEM_THREADS>(trees.setup.rows, Words<1>{{word ^ trees.setup.seeds.flip}},
                              args.out);
}

gimg_status pack_seeds(const forest &trees, const gimg_buffers &buffers) {
    const label_setup &setup = trees.setup;
    return pack_on_gpu(setup.rows, setup.seeds, setup.has_seeds ? buffers.in[0] : nullptr,
                       trees.seeds, buffers.stream);
}

gimg_status unpack_flood(const forest &trees, bool has_trees, const gimg_buffers &buffers) {
    Grid grid = item_grid(trees.setup.rows.words);
    grid.shared_bytes = unpacking_bytes(ITEM_THREADS);
    return launch(flood_unpack, grid, buffers.stream,
                  Arguments{trees, has_trees, static_cast<uint8_t *>(buffers.out[0])});
}

} // namespace

gimg_status flood_trees_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const forest trees = find_forest(setup, buffers);
    GIMG_TRY(grow_trees(trees, false, *buffers));
    GIMG_TRY(pack_seeds(trees, *buffers));
    GIMG_TRY(launch(flood_mark_roots, item_grid(trees.setup.rows.words), buffers->stream, trees));
    return unpack_flood(trees, true, *buffers);
}

gimg_status flood_queue_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const forest trees = find_forest(setup, buffers);
    GIMG_TRY(pack_region(trees, *buffers));
    GIMG_TRY(pack_seeds(trees, *buffers));
    GIMG_TRY(
        launch(flood_from_queue, {1, QUEUE_THREADS, sizeof(run_index)}, buffers->stream, trees));
    return unpack_flood(trees, false, *buffers);
}
