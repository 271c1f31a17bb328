// minplus/flat_separable: flat boxes on the last two axes, in one trip through memory. A thread
// block stages its tile, and takes the minima down its columns and then along its rows.
#include "minplus/gpu/flat.cuh"

namespace {

static_assert(int(MINPLUS_FLAT_HEIGHT) == GIMG_TILE_WIDTH);

template <class Keys>
__global__ void __launch_bounds__(FLAT_THREADS, sizeof(typename Keys::Word) == 4 ? 4 : 2)
    flat_separable(ARGUMENTS FlatArguments args) {
    using Word = typename Keys::Word;
    const minplus_flat &pass = args.pass;
    Word *keys = shared_memory<Word>();
    stage_keys<Keys, Keys::LANES == 2 ? 4 : 5>(args, pass.pitch, 0, 0, 0); // more would spill

    // Results wait in registers until every thread has read its keys, so one buffer is enough. A
    // thread does part of one column of the tile, and perhaps of one column of the halo.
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
    store_keys<Keys>(args);
}

} // namespace

gimg_status minplus_flat_separable(const minplus_flat *pass, const gimg_buffers *buffers) {
    return with_keys(pass->keying.item_size, [&](auto keys) {
        return launch_flat_tiles<decltype(keys)>(flat_separable<decltype(keys)>, pass, buffers);
    });
}
