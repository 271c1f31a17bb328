// minplus/add_unrolled: any weights in a small square or cube.
//
// A thread block stages its tile once, and each thread keeps the minima of a few quads in
// registers. The taps are unrolled, so each weight is an operand straight from the kernel's
// arguments.
#include "minplus/gpu/add.cuh"

namespace {

template <class Sum, int WINDOW_SIDE, bool IS_CUBE>
struct Shape {
    static constexpr int ROWS = ROWS_OF<Sum>;
    static constexpr int SIDE = WINDOW_SIDE, PLANES = IS_CUBE ? SIDE : 1;
    static constexpr int DEPTH = IS_CUBE ? MINPLUS_CUBE_DEPTH(SIDE) : 1;
    static constexpr int HEIGHT = IS_CUBE ? MINPLUS_CUBE_HEIGHT : MINPLUS_TILE_HEIGHT;
    static constexpr int THREADS_DOWN = HEIGHT / ROWS, THREADS_DEEP = IS_CUBE ? 4 : 1;
    static constexpr int THREADS = THREADS_DEEP * THREADS_DOWN * QUADS_ACROSS;

    static __host__ __device__ constexpr Box box() {
        return {DEPTH + PLANES - 1, HEIGHT + SIDE - 1, QUADS_ACROSS + (SIDE + 2) / 4};
    }
};

template <class Sums, class Shape>
__global__ void __launch_bounds__(Shape::THREADS) add_unrolled(ARGUMENTS minplus_add_args args) {
    using Sum = typename Sums::Sum;
    constexpr int SIDE = Shape::SIDE, ROWS = Shape::ROWS, BATCH = ROWS * 3 / 2;
    constexpr Box box = Shape::box();
    const minplus_add &pass = args.pass;
    const gimg_tiling &tiling = pass.tiling;
    Quad<Sum> *staged = shared_memory<Quad<Sum>>();
    auto tile_corner = [&](int lane) {
        return locate_tile(tiling, int(blockIdx.x) * Sums::LANES + lane, Shape::DEPTH,
                           Shape::HEIGHT);
    };

    Corner corners[Sums::LANES];
#pragma unroll
    for (int lane = 0; lane < Sums::LANES; lane++)
        corners[lane] = window_corner(tiling, tile_corner(lane));
    // A 3 x 3 square is limited by memory, so faster sums would gain nothing.
    SignWatch<Sums, (Shape::PLANES * SIDE > 3)> watch;
    using Item = typename Sums::Item;
    const BoxLoader<Shape::THREADS, Sums::LANES> loader(staged + box.rows() * box.quads, args.in,
                                                        sizeof(Item), tiling, corners, box);
    loader.template stage<Item, BATCH>(staged, bit_cast<Sum>(pass.outside), [&](const auto &items) {
        return watch.from_items(pass, items);
    });
    watch.share(pass);

    const int thread_row = int(threadIdx.x) / QUADS_ACROSS,
              y = thread_row % Shape::THREADS_DOWN * ROWS;
#pragma unroll 1
    for (int done = 0; done < Shape::DEPTH; done += Shape::THREADS_DEEP) {
        const int z = Shape::DEPTH == 1 ? 0 : done + thread_row / Shape::THREADS_DOWN;
        const Quad<Sum> *own =
            staged + (z * box.height + y) * box.quads + threadIdx.x % QUADS_ACROSS;
        Quad<Sum> best[ROWS];
        fill_quads(best, pass.upper);
        watch.with_fastest_sums([&](auto sums) {
#pragma unroll 1
            for (int plane = 0; plane < Shape::PLANES; plane++) {
                const Quad<Sum> *pixels = own + plane * Shape::box().height * Shape::box().quads;
                const Sum *weights =
                    reinterpret_cast<const Sum *>(pass.inline_table) + plane * SIDE * SIDE;
                add_square<decltype(sums), SIDE>(best, weights, [&](int row) {
                    WindowRow<Sum, SIDE> loaded;
#pragma unroll
                    for (int i = 0; i < SIDE + 3; i++) {
                        const Quad<Sum> quad = pixels[row * Shape::box().quads + i / 4];
                        loaded.at[i] = quad.at[i % 4];
                    }
                    return loaded;
                });
            }
        });
        store_minima<Sums>(args, best, [&](int lane) {
            const Corner at = tile_corner(lane);
            return Corner{at.frame, at.z + z, at.y + y, at.x};
        });
    }
}

template <class Sums, int SIDE, bool IS_CUBE = false>
gimg_status launch_unrolled(const minplus_add *pass, const gimg_buffers *buffers) {
    using Chosen = Shape<typename Sums::Sum, SIDE, IS_CUBE>;
    constexpr Box box = Chosen::box();
    const Grid grid = {gimg_ceil_div(pass->tiling.tiles, Sums::LANES), Chosen::THREADS,
                       box.rows() * box.quads * sizeof(Quad<typename Sums::Sum>) +
                           box.map_bytes(Sums::LANES)};
    return launch(add_unrolled<Sums, Chosen>, grid, buffers->stream,
                  minplus_make_add_args(pass, buffers));
}

} // namespace

gimg_status minplus_add_unrolled(const minplus_add *pass, const gimg_buffers *buffers) {
    return with_tile_sums(pass->dtype, [&](auto sums) -> gimg_status {
        using Sums = decltype(sums);
        if constexpr (sizeof(typename Sums::Sum) == 4) {
            if (gimg_count_planes(&pass->stencil) > 1)
                return (pass->side == 3 ? launch_unrolled<Sums, 3, true>
                                        : launch_unrolled<Sums, 5, true>)(pass, buffers);
        } else if (pass->side % 2 == 0) {
            return (pass->side == 4 ? launch_unrolled<Sums, 4> : launch_unrolled<Sums, 6>)(pass,
                                                                                           buffers);
        }
        return (pass->side == 3   ? launch_unrolled<Sums, 3>
                : pass->side == 5 ? launch_unrolled<Sums, 5>
                                  : launch_unrolled<Sums, 7>)(pass, buffers);
    });
}
