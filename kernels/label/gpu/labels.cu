// Numbers the trees, and writes each pixel's label.
#include "label/gpu/forest.cuh"

namespace {

constexpr int WORDS_IN_FLIGHT = 8; // of a warp, as it looks up their labels

struct Arguments {
    forest trees;
    void *labels;
    uint32_t *count; // its two halves
};

// Replaces each parent, which is a root, by the label.
__global__ void __launch_bounds__(ITEM_THREADS) label_number(ARGUMENTS Arguments args) {
    const forest &trees = args.trees;
    for (int64_t run = item_index(), count = *trees.run_count; run < count;
         run += grid_stride(trees)) {
        const run_index root = trees.parents[run];
        trees.parents[run] = count_through(&trees.roots, root >> 5, root & 31);
    }
    if (item_index() < 2)
        args.count[item_index()] = item_index() == 0 ? *trees.root_count : 0;
}

struct alignas(16) StagedWord {
    gimg_word bits, starts;
    run_index runs_before;
    uint16_t first, pixels; // the first counts from the thread block's
};

// Each thread stages a word. Then each warp goes through its 32 words with a lane for each pixel,
// so that its stores are side by side for any width.
template <class Label>
__global__ void __launch_bounds__(ITEM_THREADS) label_paint(ARGUMENTS Arguments args) {
    const forest &trees = args.trees;
    const gimg_bit_rows &rows = trees.setup.rows;
    const int64_t index = item_index(), origin = pixels_before(rows, index - threadIdx.x);
    StagedWord own = {};
    if (index < rows.words) {
        const int64_t first = pixels_before(rows, index);
        own = {trees.bits[index], trees.starts.bits[index], count_before(&trees.starts, index),
               uint16_t(first - origin), uint16_t(pixels_before(rows, index + 1) - first)};
    }
    shared_memory<StagedWord>()[threadIdx.x] = own;
    __syncwarp();

    const int lane = threadIdx.x % WARP;
    const gimg_word pixel = gimg_word(1) << lane, through = pixel | (pixel - 1);
    const StagedWord *staged = shared_memory<StagedWord>() + threadIdx.x - lane;
    Label *const out = static_cast<Label *>(args.labels) + origin;
#pragma unroll 1
    for (int done = 0; done < WARP; done += WORDS_IN_FLIGHT) {
        run_index labels[WORDS_IN_FLIGHT];
        int places[WORDS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < WORDS_IN_FLIGHT; i++) {
            const StagedWord word = staged[done + i];
            const run_index run = word.runs_before + __popc(word.starts & through) - 1;
            labels[i] = word.bits & pixel ? trees.parents[run] : 0;
            places[i] = lane < word.pixels ? word.first + lane : -1;
        }
#pragma unroll
        for (int i = 0; i < WORDS_IN_FLIGHT; i++)
            if (places[i] >= 0)
                out[places[i]] = labels[i];
    }
}

} // namespace

gimg_status label_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const Arguments args = {find_forest(setup, buffers), buffers->out[0],
                            static_cast<uint32_t *>(buffers->out[1])};
    const label_setup &own = args.trees.setup;
    GIMG_TRY(grow_trees(args.trees, true, *buffers));
    GIMG_TRY(count_roots(args.trees, *buffers));
    GIMG_TRY(launch(label_number, striding_grid(args.trees, own.most_runs), buffers->stream, args));
    Grid grid = item_grid(own.rows.words);
    grid.shared_bytes = ITEM_THREADS * sizeof(StagedWord);
    return launch(own.label_size == 4 ? label_paint<uint32_t> : label_paint<uint64_t>, grid,
                  buffers->stream, args);
}
