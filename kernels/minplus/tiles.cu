// Min-plus in register tiles, for a window of any shape.
//
// A thread keeps the minima of 4 x 4 outputs. It goes down the window four columns at a time with
// four rows of pixels in registers, so that 64 sums cost one new row and one quad of weights.
#include "common/tiles.cuh"
#include "minplus/sums.cuh"

namespace {

constexpr int ROWS = 4; // of one thread
constexpr int THREADS = MINPLUS_TILE_HEIGHT / ROWS * QUADS_ACROSS;
constexpr int BATCH = 6; // rows of loads in flight

struct Arguments {
    minplus_setup setup;
    const void *table;
    const void *in;
    void *out;
};

__host__ __device__ Box box_for(int piece_height, int piece_width) {
    return {1, MINPLUS_TILE_HEIGHT + piece_height - 1, QUADS_ACROSS + (piece_width + 2) / 4};
}

template <int COLUMNS, class Sums, class Sum>
DEVICE_INLINE void add_columns(Quad<Sum> (&best)[ROWS], const Quad<Sum> *pixels, int pitch,
                               const Quad<Sum> *weights, int height) {
    Quad<Sum> held[ROWS][2];
    auto hold_next_row = [&](int slot) {
        held[slot][0] = pixels[0];
        if (COLUMNS > 1)
            held[slot][1] = pixels[1];
        pixels += pitch;
    };
#pragma unroll
    for (int slot = 0; slot < ROWS - 1; slot++)
        hold_next_row(slot);
    // Unrolled by ROWS, so that the held rows rotate by renaming.
    for (int done = 0;; done += ROWS) {
#pragma unroll
        for (int turn = 0; turn < ROWS; turn++) {
            hold_next_row((turn + ROWS - 1) % ROWS);
            const Quad<Sum> weight = weights[done + turn];
#pragma unroll
            for (int i = 0; i < COLUMNS * ROWS * 4; i++) {
                int tap = i / (ROWS * 4), y = i / 4 % ROWS, x = i % 4;
                Sum pixel = held[(turn + y) % ROWS][(x + tap) / 4].at[(x + tap) % 4];
                best[y].at[x] = Sums::add_min(pixel, weight.at[tap], best[y].at[x]);
            }
            if (done + turn + 1 == height)
                return;
        }
    }
}

// Moves a tile's corner to one plane of the window: one choice of taps on all but the last two
// axes.
DEVICE_INLINE Corner move_to_plane(const gimg_stencil &stencil, Corner at, int plane) {
    if (stencil.taps == stencil.extent[GIMG_Y] * stencil.extent[GIMG_X])
        return at;
    int frame = 0, stride = 1;
    at.z += plane % stencil.extent[GIMG_Z] - stencil.before[GIMG_Z];
    plane /= stencil.extent[GIMG_Z];
    for (int axis = GIMG_Z - 1; axis >= stencil.first_axis; axis--) {
        int index = gimg_split32(&at.frame, &stencil.by_size[axis]) + plane % stencil.extent[axis] -
                    stencil.before[axis];
        index = int(gimg_fold(index, stencil.size[axis], stencil.border[axis]));
        if (index == GIMG_OUTSIDE)
            return {GIMG_OUTSIDE, 0, at.y, at.x};
        frame += index * stride;
        stride *= int(stencil.size[axis]);
        plane /= stencil.extent[axis];
    }
    return {frame, at.z, at.y, at.x};
}

// A SIDE other than 0 is that of a square window. Knowing it saves about 20 instructions a pixel.
template <class Sums, int SIDE>
__global__ void __launch_bounds__(THREADS) minplus_tiles(ARGUMENTS Arguments args) {
    using Sum = typename Sums::Sum;
    using Item = typename Sums::Item;
    const minplus_setup &setup = args.setup;
    const gimg_tiling &tiling = setup.tiling;
    const int height = SIDE ? SIDE : setup.stencil.extent[GIMG_Y],
              width = SIDE ? SIDE : setup.stencil.extent[GIMG_X];
    const int piece_height = SIDE ? SIDE : setup.piece_height,
              piece_quads = SIDE ? (SIDE + 3) / 4 : setup.piece_quads;
    const int y = int(threadIdx.x) / QUADS_ACROSS * ROWS;
    const Box box = box_for(piece_height, 4 * piece_quads < width ? 4 * piece_quads : width);
    Quad<Sum> *staged = shared_memory<Quad<Sum>>(), *weights = staged + box.height * box.quads;
    void *maps = weights + piece_height * piece_quads;
    auto *all_weights =
        static_cast<const Quad<Sum> *>(args.table ? args.table : setup.inline_weights);
    auto tile_corner = [&](int lane) {
        return locate_tile(tiling, int(blockIdx.x) * Sums::LANES + lane, 1, MINPLUS_TILE_HEIGHT);
    };

    Quad<Sum> best[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS * 4; i++)
        best[i / 4].at[i % 4] = Sums::unpack(setup.upper);

    for (int plane = 0, top = 0, left = 0;;) {
        const int rows = min(piece_height, height - top);
        const int quads = min(piece_quads, (width - left + 3) / 4);
        Corner corners[Sums::LANES];
#pragma unroll
        for (int lane = 0; lane < Sums::LANES; lane++) {
            corners[lane] =
                SIDE ? tile_corner(lane) : move_to_plane(setup.stencil, tile_corner(lane), plane);
            corners[lane].y += top - tiling.before[1];
            corners[lane].x += left - tiling.before[2];
        }
        const Quad<Sum> *piece =
            all_weights + (plane * ((width + 3) / 4) + left / 4) * height + top;
        for (int quad = int(threadIdx.x) / WARP; quad < quads; quad += THREADS / WARP)
            for (int row = int(threadIdx.x) % WARP; row < rows; row += WARP)
                weights[quad * rows + row] = piece[quad * height + row];
        stage_box<THREADS, BATCH>(staged, maps, static_cast<const Item *>(args.in), tiling, corners,
                                  box, Sums::unpack(setup.infinity), [&](const auto &items) {
                                      return Sums::from_items(setup, items);
                                  });
        __syncthreads();

        const Quad<Sum> *pixels = staged + y * box.quads + threadIdx.x % QUADS_ACROSS;
#pragma unroll(SIDE ? 2 : 1)
        for (int quad = 0; quad < quads; quad++, left += 4) {
            if (width - left >= 4)
                add_columns<4, Sums>(best, pixels + quad, box.quads, weights + quad * rows, rows);
            else if (width - left == 3)
                add_columns<3, Sums>(best, pixels + quad, box.quads, weights + quad * rows, rows);
            else if (width - left == 2)
                add_columns<2, Sums>(best, pixels + quad, box.quads, weights + quad * rows, rows);
            else
                add_columns<1, Sums>(best, pixels + quad, box.quads, weights + quad * rows, rows);
        }

        if (SIDE)
            break;
        if (left >= width) {
            left = 0;
            top += rows;
        }
        if (top == height) {
            top = 0;
            if (++plane * height * width == setup.stencil.taps)
                break;
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < ROWS * 4; i++)
        best[i / 4].at[i % 4] = Sums::at_least(best[i / 4].at[i % 4], Sums::unpack(setup.lower));
#pragma unroll
    for (int lane = 0; lane < Sums::LANES; lane++) {
        ItemQuad<Item> results[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            results[row] = Sums::to_items(setup, best[row], lane);
        Corner at = tile_corner(lane);
        at.y += y;
        store_rows(static_cast<Item *>(args.out), tiling, at, results);
    }
}

gimg_status one_pass(const minplus_setup *setup, const gimg_buffers *buffers) {
    return with_sums(setup->dtype, [&](auto sums) {
        using Sums = decltype(sums);
        Box box = box_for(setup->piece_height,
                          int(gimg_min(4 * setup->piece_quads, setup->stencil.extent[GIMG_X])));
        size_t quads = box.height * box.quads + setup->piece_height * setup->piece_quads;
        Grid grid = {gimg_ceil_div(setup->tiling.tiles, Sums::LANES), THREADS,
                     quads * sizeof(Quad<typename Sums::Sum>) + box.map_bytes(Sums::LANES)};
        auto *kernel = minplus_tiles<Sums, 0>;
        const int side = setup->stencil.extent[GIMG_X];
        if constexpr (sizeof(typename Sums::Sum) == 4)
            if (side == setup->stencil.extent[GIMG_Y] && side * side == setup->stencil.taps)
                kernel = side == 3   ? minplus_tiles<Sums, 3>
                         : side == 5 ? minplus_tiles<Sums, 5>
                         : side == 7 ? minplus_tiles<Sums, 7>
                                     : kernel;
        return launch(kernel, grid, buffers->stream,
                      Arguments{*setup, buffers->table, buffers->in, buffers->out});
    });
}

} // namespace

gimg_status minplus_in_tiles(const void *any_setup, const gimg_buffers *buffers) {
    const auto *setup = static_cast<const minplus_setup *>(any_setup);
    return minplus_repeat(one_pass, setup->iterations, setup, buffers);
}
