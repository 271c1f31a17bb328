// minplus/add_listed: small or sparse kernels, on shapes that would leave square tiles empty. A
// thread block stages a free tile, and each thread goes through the list of taps for a few outputs.
#include "common/gpu/free_tiles.cuh"
#include "minplus/gpu/sums.cuh"

namespace {

constexpr int THREADS = GIMG_FREE_TILE_THREADS;
constexpr int OUTPUTS = 4; // that share the loads of a tap's offset and weight

template <class Item>
struct Loaded {
    Item item;
    bool is_outside;
};

template <class Sums>
__global__ void __launch_bounds__(THREADS) add_listed(ARGUMENTS minplus_add_args args) {
    using Item = typename Sums::Item;
    using Sum = typename Sums::Sum;
    const minplus_add &pass = args.pass;
    const FreeTile<Sum> tile(pass.stencil, pass.free_tiles);
    tile.stage(
        [&](int64_t item) {
            return Loaded<Item>{static_cast<const Item *>(args.in)[gimg_max(item, 0)], item < 0};
        },
        [&](Loaded<Item> pixel) {
            return pixel.is_outside ? bit_cast<Sum>(pass.outside) : Sums::widen(pass, pixel.item);
        });
    __syncthreads();

    const auto *weights = reinterpret_cast<const Sum *>(minplus_table(&args));
    const auto *offsets = reinterpret_cast<const int *>(weights + pass.entry_count);
#pragma unroll 1
    for (int first = int(threadIdx.x); first < tile.outputs.cells(); first += OUTPUTS * THREADS) {
        gimg_place places[OUTPUTS];
        const Sum *windows[OUTPUTS];
        Sum least[OUTPUTS];
#pragma unroll
        for (int i = 0; i < OUTPUTS; i++) {
            places[i] = tile.output(first, i);
            windows[i] = tile.window_of(places[i]);
            least[i] = bit_cast<Sum>(pass.upper);
        }
#pragma unroll 4
        for (int tap = 0; tap < pass.entry_count; tap++)
#pragma unroll
            for (int i = 0; i < OUTPUTS; i++)
                least[i] = Sums::add_min(tap_at(windows[i], offsets[tap]), weights[tap], least[i]);
#pragma unroll
        for (int i = 0; i < OUTPUTS; i++)
            if (places[i] >= 0)
                static_cast<Item *>(args.out)[item_of(places[i])] =
                    Sums::narrow(pass, Sums::at_least(least[i], bit_cast<Sum>(pass.lower)));
    }
}

} // namespace

gimg_status minplus_add_listed(const minplus_add *pass, const gimg_buffers *buffers) {
    const Grid grid = {pass->free_tiles.tiles, THREADS, gimg_free_tile_bytes(&pass->free_tiles)};
    return with_plain_sums(pass->dtype, [&](auto sums) {
        return launch(add_listed<decltype(sums)>, grid, buffers->stream,
                      minplus_make_add_args(pass, buffers));
    });
}
