// The restore on a GPU. A thread block scatters a few whole lines into shared memory, and writes
// them as rows. Lines too long for that are scattered straight into the output.
#include "common/gpu/item_types.cuh"
#include "stripes/stripes.h"

namespace {

constexpr int THREADS = 512;
constexpr int BATCH = 8; // loads in flight for each thread, of items and of the order

struct Restore {
    stripes_setup setup;
    const void *lines, *order;
    void *out;
    gimg_divider by_tiles; // across a sinogram
};

template <class Item>
__global__ void __launch_bounds__(THREADS, fitting_thread_blocks(3, THREADS))
    restore_tiles(ARGUMENTS Restore args) {
    const stripes_setup &setup = args.setup;
    Item *const staged = shared_memory<Item>();
    int64_t slice = blockIdx.x;
    const int64_t first_column = gimg_split(&slice, &args.by_tiles) * setup.tile_lines;
    const int columns = int(gimg_min(setup.tile_lines, setup.width - first_column));
    const int angles = int(setup.angles), count = columns * angles;
    const int64_t first = (slice * setup.width + first_column) * angles;
    const Item *const lines = static_cast<const Item *>(args.lines) + first;
    const uint16_t *const order = static_cast<const uint16_t *>(args.order) + first;
    for (int start = int(threadIdx.x); start < count; start += BATCH * THREADS) {
        Item items[BATCH];
        uint16_t places[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            items[i] = lines[min(start + i * THREADS, count - 1)];
            places[i] = order[min(start + i * THREADS, count - 1)];
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            int column = start + i * THREADS;
            gimg_split32(&column, &setup.by_angles);
            if (column < columns)
                staged[column * setup.pitch + places[i]] = items[i];
        }
    }
    __syncthreads();

    const int shift = __ffs(setup.tile_lines) - 1, column = int(threadIdx.x) % setup.tile_lines;
    if (column >= columns)
        return;
    Item *const out =
        static_cast<Item *>(args.out) + slice * angles * setup.width + first_column + column;
#pragma unroll 4
    for (int angle = int(threadIdx.x) >> shift; angle < angles; angle += THREADS >> shift)
        out[angle * setup.width] = staged[column * setup.pitch + angle];
}

__global__ void __launch_bounds__(ITEM_THREADS) restore_items(ARGUMENTS Restore args) {
    const stripes_setup &setup = args.setup;
    const int64_t item = item_index();
    int64_t slice = item;
    gimg_split(&slice, &setup.by_angles);
    const int64_t column = gimg_split(&slice, &setup.by_width);
    if (slice >= setup.slices)
        return;
    const auto angle = int64_t(gimg_load_bits(args.order, item, setup.order_size));
    gimg_store_bits(args.out, (slice * setup.angles + angle) * setup.width + column,
                    setup.item_size, gimg_load_bits(args.lines, item, setup.item_size));
}

} // namespace

gimg_status stripes_restore_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
    const stripes_setup &setup = *static_cast<const stripes_setup *>(any_setup);
    Restore args = {setup, buffers->in[0], buffers->in[1], buffers->out[0], {}};
    if (setup.tile_lines == 0)
        return launch(restore_items, item_grid(gimg_count(&setup.columns.shape)), buffers->stream,
                      args);
    args.by_tiles = gimg_make_divider(gimg_ceil_div(setup.width, setup.tile_lines));
    const Grid grid = {setup.slices * args.by_tiles.divisor, THREADS,
                       size_t(setup.tile_lines) * setup.pitch * setup.item_size};
    return with_item(setup.item_size, [&](auto item) {
        return launch(restore_tiles<decltype(item)>, grid, buffers->stream, args);
    });
}
