// minplus/add_in_pieces: any weights, on 2-D tiles.
//
// The window is cut into *pieces* that fit shared memory, and the tile is staged anew for each. A
// thread keeps the minima of 4 x 4 outputs (4 x 2 for wide sums) in registers. It goes down a piece
// four columns at a time, so that 64 sums need only one new row of pixels and one quad of weights.
#include "common/gpu/planes.cuh"
#include "minplus/gpu/add.cuh"

namespace {

template <class Sum>
constexpr int THREADS_OF = MINPLUS_TILE_HEIGHT / ROWS_OF<Sum> *QUADS_ACROSS;

// In four columns of a piece, the rows from the first to the last that has a tap. The rest are
// skipped.
struct UsedRows {
    int first, count;
};

__host__ __device__ Box box_for(const minplus_add &pass) {
    const int width = int(gimg_min(4 * pass.piece_quads, pass.stencil.extent[GIMG_X]));
    return {1, MINPLUS_TILE_HEIGHT + pass.piece_height - 1, QUADS_ACROSS + (width + 2) / 4};
}

template <int COLUMNS, class Sums, class Sum, int ROWS>
DEVICE_INLINE void add_columns(Quad<Sum> (&best)[ROWS], const Quad<Sum> *pixels, int pitch,
                               const Quad<Sum> *weights, int height) {
    Quad<Sum> held[ROWS][2];
    auto hold_next_row = [&](int row) {
        held[row][0] = pixels[0];
        if (COLUMNS > 1)
            held[row][1] = pixels[1];
        pixels += pitch;
    };
#pragma unroll
    for (int row = 0; row < ROWS - 1; row++)
        hold_next_row(row);
    // Registers cannot be indexed. Unrolling by ROWS lets the held rows rotate with no moves.
    for (int done = 0;; done += ROWS) {
#pragma unroll
        for (int turn = 0; turn < ROWS; turn++) {
            hold_next_row((turn + ROWS - 1) % ROWS);
            const Quad<Sum> weight = weights[done + turn];
#pragma unroll
            for (int i = 0; i < COLUMNS * ROWS * 4; i++) {
                int tap = i % COLUMNS, y = i / COLUMNS / 4, x = i / COLUMNS % 4;
                Sum pixel = held[(turn + y) % ROWS][(x + tap) / 4].at[(x + tap) % 4];
                best[y].at[x] = Sums::add_min(pixel, weight.at[tap], best[y].at[x]);
            }
            if (done + turn + 1 == height)
                return;
        }
    }
}

// One warp copies the weights of four columns to shared memory, and finds the rows that have taps.
template <class Sum>
DEVICE_INLINE UsedRows copy_weights(Quad<Sum> *to, const Quad<Sum> *from, int rows, Sum skip) {
    using Bits = std::conditional_t<sizeof(Sum) == 4, uint32_t, uint64_t>;
    UsedRows used = {0, 0};
    for (int top = 0; top < rows; top += WARP) {
        const int row = top + int(threadIdx.x) % WARP;
        Bits differences = 0;
        if (row < rows) {
            const Quad<Sum> weights = to[row] = from[row];
#pragma unroll
            for (Sum weight : weights.at)
                differences |= bit_cast<Bits>(weight) ^ bit_cast<Bits>(skip);
        }
        if (const int lanes = int(__ballot_sync(ALL_LANES, differences != 0))) {
            used.first = used.count ? used.first : top + __ffs(lanes) - 1;
            used.count = top + WARP - __clz(lanes) - used.first;
        }
    }
    return used;
}

template <class Sums>
__global__ void __launch_bounds__(THREADS_OF<typename Sums::Sum>,
                                  sizeof(typename Sums::Sum) == 4 ? 5 : 3)
    add_in_pieces(ARGUMENTS minplus_add_args args) {
    using Sum = typename Sums::Sum;
    constexpr int ROWS = ROWS_OF<Sum>, THREADS = THREADS_OF<Sum>;
    constexpr int BATCH = ROWS * 3 / 2;
    const minplus_add &pass = args.pass;
    const int height = pass.stencil.extent[GIMG_Y], width = pass.stencil.extent[GIMG_X];
    const int y = int(threadIdx.x) / QUADS_ACROSS * ROWS;
    const Box box = box_for(pass);
    Quad<Sum> *staged = shared_memory<Quad<Sum>>(), *weights = staged + box.height * box.quads;
    char *maps = reinterpret_cast<char *>(weights + pass.piece_height * pass.piece_quads);
    UsedRows *used_rows = reinterpret_cast<UsedRows *>(maps + box.map_bytes(Sums::LANES));
    auto tile_corner = [&](int lane) {
        return locate_tile(pass.tiling, int(blockIdx.x) * Sums::LANES + lane, 1,
                           MINPLUS_TILE_HEIGHT);
    };

    Quad<Sum> best[ROWS];
    fill_quads(best, pass.upper);
    for (int plane = 0, top = 0, left = 0;;) {
        const int rows = min(pass.piece_height, height - top);
        const int quads = min(pass.piece_quads, (width - left + 3) / 4);
        const Quad<Sum> *piece = reinterpret_cast<const Quad<Sum> *>(minplus_table(&args)) +
                                 (plane * ((width + 3) / 4) + left / 4) * height + top;
        for (int quad = int(threadIdx.x) / WARP; quad < quads; quad += THREADS / WARP) {
            const UsedRows used = copy_weights(weights + quad * rows, piece + quad * height, rows,
                                               bit_cast<Sum>(pass.skip));
            if (threadIdx.x % WARP == 0)
                used_rows[quad] = used;
        }
        Corner corners[Sums::LANES];
#pragma unroll
        for (int lane = 0; lane < Sums::LANES; lane++)
            corners[lane] = locate_piece(pass.stencil, tile_corner(lane), plane, top, left);
        SignWatch<Sums> watch;
        using Item = typename Sums::Item;
        const BoxLoader<THREADS, Sums::LANES> loader(maps, args.in, sizeof(Item), pass.tiling,
                                                     corners, box);
        loader.template stage<Item, BATCH>(
            staged, bit_cast<Sum>(pass.outside),
            [&](const auto &items) { return watch.from_items(pass, items); });
        watch.share(pass);

        watch.with_fastest_sums([&](auto sums) {
            using Fastest = decltype(sums);
#pragma unroll 1
            for (int quad = 0; quad < quads; quad++, left += 4) {
                const UsedRows used = used_rows[quad];
                const Quad<Sum> *pixels =
                    staged + (y + used.first) * box.quads + threadIdx.x % QUADS_ACROSS + quad;
                const Quad<Sum> *column = weights + quad * rows + used.first;
                const int columns = used.count ? width - left : 0;
                if (columns >= 4)
                    add_columns<4, Fastest>(best, pixels, box.quads, column, used.count);
                else if (columns == 3)
                    add_columns<3, Fastest>(best, pixels, box.quads, column, used.count);
                else if (columns == 2)
                    add_columns<2, Fastest>(best, pixels, box.quads, column, used.count);
                else if (columns == 1)
                    add_columns<1, Fastest>(best, pixels, box.quads, column, used.count);
            }
        });

        if (left >= width) {
            left = 0;
            top += rows;
        }
        if (top == height) {
            top = 0;
            if (++plane * height * width == pass.stencil.taps)
                break;
        }
        __syncthreads();
    }
    store_minima<Sums>(args, best, [&](int lane) {
        Corner at = tile_corner(lane);
        at.y += y;
        return at;
    });
}

} // namespace

gimg_status minplus_add_in_pieces(const minplus_add *pass, const gimg_buffers *buffers) {
    return with_tile_sums(pass->dtype, [&](auto sums) {
        using Sums = decltype(sums);
        const Box box = box_for(*pass);
        const size_t quads = box.height * box.quads + pass->piece_height * pass->piece_quads;
        const Grid grid = {gimg_ceil_div(pass->tiling.tiles, Sums::LANES),
                           THREADS_OF<typename Sums::Sum>,
                           quads * sizeof(Quad<typename Sums::Sum>) + box.map_bytes(Sums::LANES) +
                               pass->piece_quads * sizeof(UsedRows)};
        return launch(add_in_pieces<Sums>, grid, buffers->stream,
                      minplus_make_add_args(pass, buffers));
    });
}
