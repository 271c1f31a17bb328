// linear/dense_unrolled: any weights in a small square or cube.
//
// A thread block stages its tile once. The taps are unrolled, so each weight is an operand straight
// from the kernel's arguments.
#include "linear/gpu/dense.cuh"

namespace {

struct Arguments {
    linear_unrolled setup;
    const void *in;
    void *out;
};

template <class Real, int SIDE, bool IS_CUBE>
struct Shape {
    static constexpr int PLANES = IS_CUBE ? SIDE : 1;
    static constexpr int DEPTH = IS_CUBE ? LINEAR_CUBE_DEPTH(SIDE, sizeof(Real)) : 1;
    static constexpr int HEIGHT = IS_CUBE ? LINEAR_CUBE_HEIGHT : LINEAR_TILE_HEIGHT;
    static constexpr int THREADS_DOWN = HEIGHT / ROWS_OF<Real>;
    static constexpr int THREADS_DEEP = IS_CUBE ? ROWS_OF<Real> : 1;
    static constexpr int THREADS = THREADS_DEEP * THREADS_DOWN * QUADS_ACROSS;

    static __host__ __device__ constexpr Box box() {
        return {DEPTH + PLANES - 1, HEIGHT + SIDE - 1, QUADS_ACROSS + (SIDE + 2) / 4};
    }
};

// Without a cube's number of thread blocks, the compiler would recompute addresses to save
// registers.
template <class Real, int SIDE, bool IS_CUBE>
__global__ void __launch_bounds__(Shape<Real, SIDE, IS_CUBE>::THREADS, IS_CUBE ? 3 : 0)
    dense_unrolled(ARGUMENTS Arguments args) {
    using Tile = Shape<Real, SIDE, IS_CUBE>;
    constexpr int STAGED_HEIGHT = Tile::box().height, PITCH = Tile::box().quads;
    const linear_unrolled &setup = args.setup;
    Quad<Real> *const staged = shared_memory<Quad<Real>>();
    const Corner corner = locate_tile(setup.tiling, int(blockIdx.x), Tile::DEPTH, Tile::HEIGHT);
    stage_reals<Tile::THREADS, false>(staged, setup.arithmetic, args.in, setup.tiling,
                                      window_corner(setup.tiling, corner), Tile::box(),
                                      [](Real) {});
    __syncthreads();

    const int thread_row = int(threadIdx.x) / QUADS_ACROSS,
              y = thread_row % Tile::THREADS_DOWN * ROWS_OF<Real>;
#pragma unroll 1
    for (int done = 0; done < Tile::DEPTH; done += Tile::THREADS_DEEP) {
        const int z = IS_CUBE ? done + thread_row / Tile::THREADS_DOWN : 0;
        Patch<Real> sums;
        const auto add_plane = [&](int plane, auto has_zeros) {
            const Quad<Real> *pixels =
                staged + ((z + plane) * STAGED_HEIGHT + y) * PITCH + threadIdx.x % QUADS_ACROSS;
            auto descent = descend<SIDE, decltype(has_zeros)::value>(pixels, PITCH, [&](int row) {
                return [&, row](int tap) {
                    return inline_weights<Real>(setup.weights)[(plane * SIDE + row) * SIDE + tap];
                };
            });
            constexpr int EARLY = SIDE > 5 ? 4 : 0; // so that a part has at most 32 taps
            if constexpr (EARLY > 0)
                descent.template add_rows<EARLY>(sums);
            descent.template add_rows<SIDE - EARLY>(sums);
        };
        if (setup.has_zeros) {
#pragma unroll 1
            for (int plane = 0; plane < Tile::PLANES; plane++)
                add_plane(plane, std::true_type());
        } else {
#pragma unroll
            for (int plane = 0; plane < Tile::PLANES; plane++)
                add_plane(plane, std::false_type());
        }
        sums.store(setup.arithmetic, args.out, setup.tiling,
                   {corner.frame, corner.z + z, corner.y + y, corner.x});
    }
}

template <class Real, int SIDE, bool IS_CUBE>
gimg_status launch_shape(const Arguments &args, gimg_stream stream) {
    using Tile = Shape<Real, SIDE, IS_CUBE>;
    return launch(dense_unrolled<Real, SIDE, IS_CUBE>,
                  {args.setup.tiling.tiles, Tile::THREADS, staged_bytes<Real>(Tile::box())}, stream,
                  args);
}

template <class Real>
auto choose_launcher(const linear_unrolled &setup) {
    if (setup.is_cube)
        return setup.side == 3 ? launch_shape<Real, 3, true> : launch_shape<Real, 5, true>;
    return setup.side == 3   ? launch_shape<Real, 3, false>
           : setup.side == 5 ? launch_shape<Real, 5, false>
                             : launch_shape<Real, 7, false>;
}

} // namespace

gimg_status linear_dense_unrolled(const void *any_setup, const gimg_buffers *buffers) {
    const linear_unrolled &setup = *static_cast<const linear_unrolled *>(any_setup);
    const auto launcher = setup.arithmetic.precision == LINEAR_FLOAT
                              ? choose_launcher<float>(setup)
                              : choose_launcher<double>(setup);
    return launcher({setup, buffers->in[0], buffers->out[0]}, buffers->stream);
}
