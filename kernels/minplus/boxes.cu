// Flat boxes on the last two axes, in one trip through memory: down the columns of a tile, and then
// along its rows.
#include "minplus/flat.cuh"

namespace {

static_assert(int(MINPLUS_FLAT_HEIGHT) == GIMG_TILE_WIDTH);

// The minima of COUNT neighbouring windows, each of at least COUNT keys. Each is the keys that they
// all share, a run before those and a run after.
template <int COUNT, class Keys, class Word>
DEVICE_INLINE void slide_group(Word *minima, const Word *keys, int step, int extent) {
    Word least = keys[(extent - 1) * step];
#pragma unroll(COUNT == FLAT_OUTPUTS ? 4 : 2)
    for (int i = COUNT - 1; i < extent - 1; i++)
        least = Keys::min(least, keys[i * step]);
    minima[COUNT - 1] = least;
#pragma unroll
    for (int i = COUNT - 2; i >= 0; i--)
        minima[i] = Keys::min(minima[i + 1], keys[i * step]);
#pragma unroll
    for (int i = 1; i < COUNT; i++) {
        least = Keys::min(least, keys[(extent - 1 + i) * step]);
        minima[i] = Keys::min(minima[i], least);
    }
}

template <class Keys, class Word>
DEVICE_INLINE void slide(Word (&minima)[FLAT_OUTPUTS], const Word *keys, int step, int extent) {
    if (extent >= FLAT_OUTPUTS) {
        slide_group<FLAT_OUTPUTS, Keys>(minima, keys, step, extent);
    } else if (extent >= 4) {
#pragma unroll
        for (int i = 0; i < FLAT_OUTPUTS; i += 4)
            slide_group<4, Keys>(minima + i, keys + i * step, step, extent);
    } else {
#pragma unroll
        for (int i = 0; i < FLAT_OUTPUTS; i++)
            minima[i] = Keys::min(Keys::min(keys[i * step], keys[(i + extent / 2) * step]),
                                  keys[(i + extent - 1) * step]);
    }
}

template <class Keys>
__global__ void __launch_bounds__(FLAT_THREADS, sizeof(typename Keys::Word) == 4 ? 4 : 2)
    minplus_boxes(ARGUMENTS FlatTask task) {
    using Word = typename Keys::Word;
    const minplus_flat &pass = task.pass;
    Word *keys = shared_memory<Word>();
    stage_keys<Keys>(task, pass.pitch, 0, 0, 0);

    // Each result waits in registers until all have been read, so one buffer serves throughout.
    // A thread does a segment of one of the tile's columns, and perhaps one of the halo's.
    const int line = int(threadIdx.x) % GIMG_TILE_WIDTH,
              along = int(threadIdx.x) / GIMG_TILE_WIDTH * FLAT_OUTPUTS;
    const bool has_halo = GIMG_TILE_WIDTH + line < pass.pitch;
    const int height = pass.stencil.extent[GIMG_Y], odd_pitch = pass.pitch + 1;
    Word minima[2][FLAT_OUTPUTS];
    slide<Keys>(minima[0], keys + along * pass.pitch + line, pass.pitch, height);
    if (has_halo)
        slide<Keys>(minima[1], keys + along * pass.pitch + GIMG_TILE_WIDTH + line, pass.pitch,
                    height);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < FLAT_OUTPUTS; i++) {
        keys[(along + i) * odd_pitch + line] = minima[0][i];
        if (has_halo)
            keys[(along + i) * odd_pitch + GIMG_TILE_WIDTH + line] = minima[1][i];
    }
    __syncthreads();

    slide<Keys>(minima[0], keys + line * odd_pitch + along, 1, pass.stencil.extent[GIMG_X]);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < FLAT_OUTPUTS; i += 4)
        *reinterpret_cast<Quad<Word> *>(keys + line * MINPLUS_FLAT_PITCH + along + i) = {
            {minima[0][i], minima[0][i + 1], minima[0][i + 2], minima[0][i + 3]}};
    store_keys<Keys>(task);
}

} // namespace

gimg_status minplus_in_boxes(const minplus_flat *pass, const gimg_buffers *buffers) {
    return with_keys(pass->keying.item_size, [&](auto keys) {
        return launch_flat_tiles<decltype(keys)>(minplus_boxes<decltype(keys)>, pass, buffers);
    });
}
