// linear/dense_in_pieces: any weights, on 2-D tiles.
//
// The tile is staged anew for each piece of the window. A thread then adds one brick of taps after
// another. The bricks are in the kernel's arguments, where a weight is an operand that takes no
// register. So a large window takes several launches, and each adds to the sums of the last.
#include "common/gpu/planes.cuh"
#include "linear/gpu/dense.cuh"

namespace {

struct Arguments {
    linear_pieces setup; // of this launch
    const void *in, *earlier;
    void *out;
    alignas(8) char bricks[LINEAR_LAUNCH_BYTES];
};

template <class Real>
constexpr int THREADS_OF = LINEAR_TILE_HEIGHT / ROWS_OF<Real> *QUADS_ACROSS;

__host__ __device__ const linear_brick &brick_at(const char *bricks, int offset) {
    return *reinterpret_cast<const linear_brick *>(bricks + offset);
}

__host__ __device__ Box box_for(const linear_pieces &setup) {
    return {1, LINEAR_TILE_HEIGHT + setup.piece_height - 1,
            QUADS_ACROSS + (setup.piece_width + 2) / 4};
}

template <class Real>
DEVICE_INLINE Patch<Real> load_patch(const Real *array, const gimg_tiling &tiling, Corner at) {
    at.x += int(threadIdx.x) % QUADS_ACROSS * 4;
    const Real *row = array + index_of(tiling, at);
    Patch<Real> patch;
#pragma unroll
    for (int y = 0; y < ROWS_OF<Real>; y++, row += tiling.size[2])
#pragma unroll
        for (int x = 0; x < 4; x++)
            if (at.y + y < tiling.size[1] && at.x + x < tiling.size[2])
                patch.rows[y].at[x] = row[x];
    return patch;
}

// With HAS_ZEROS, the brick may be narrower than WIDTH.
template <int WIDTH, bool HAS_ZEROS, class Real>
DEVICE_INLINE void add_rows(Patch<Real> &sums, const linear_brick &brick, const Quad<Real> *pixels,
                            int pitch) {
    constexpr int TURN = ROWS_OF<Real>;
    const int width = HAS_ZEROS ? brick.width : WIDTH;
    auto descent = descend<WIDTH, HAS_ZEROS>(pixels, pitch, [&](int row) {
        const PairedWeights<Real> weight = {reinterpret_cast<const Real *>(&brick + 1) +
                                            row * linear_weights_pitch(width)};
        return [=](int tap) { return tap < width ? weight(tap) : 0; };
    });
    int left = brick.height;
#pragma unroll 1
    for (; left >= TURN; left -= TURN)
        descent.template add_rows<TURN>(sums);
    descent.template add_up_to<TURN - 1>(sums, left);
}

// A window of one column has a kernel of its own, as one more case here slows the others by 8%.
template <bool IS_COLUMN, class Real>
DEVICE_INLINE void add_brick(Patch<Real> &sums, const linear_brick &brick, const Quad<Real> *pixels,
                             int pitch, bool tests_zeros) {
    if constexpr (IS_COLUMN)
        add_rows<1, false>(sums, brick, pixels, pitch);
    else if (tests_zeros)
        add_rows<LINEAR_WIDEST_BRICK, true>(sums, brick, pixels, pitch);
    else if (brick.width == LINEAR_USUAL_BRICK)
        add_rows<LINEAR_USUAL_BRICK, false>(sums, brick, pixels, pitch);
    else if (brick.width == 5)
        add_rows<5, false>(sums, brick, pixels, pitch);
    else if (brick.width == 3)
        add_rows<3, false>(sums, brick, pixels, pitch);
    else
        add_rows<LINEAR_WIDEST_BRICK, false>(sums, brick, pixels, pitch);
}

// With registers to spare, the compiler would put weights in them, and their banks would conflict.
template <class Real, bool IS_COLUMN>
__global__ void __launch_bounds__(THREADS_OF<Real>, sizeof(Real) == 4 ? 5 : 2)
    dense_in_pieces(ARGUMENTS Arguments args) {
    const linear_pieces &setup = args.setup;
    const Box box = box_for(setup);
    const int y = int(threadIdx.x) / QUADS_ACROSS * ROWS_OF<Real>;
    Quad<Real> *const staged = shared_memory<Quad<Real>>();
    const auto tile_corner = [&] {
        return locate_tile(setup.tiling, int(blockIdx.x), 1, LINEAR_TILE_HEIGHT);
    };

    Patch<Real> sums;
#pragma unroll 1
    for (int done = 0; done < setup.brick_bytes;) {
        const linear_brick &first = brick_at(args.bricks, done);
        if (done > 0)
            __syncthreads();
        // This becomes NaN if some value is not finite. Otherwise a weight of zero does no harm,
        // and to multiply by it is faster than to test it.
        Real probe = Real(setup.arithmetic.fill[0]) * 0;
        stage_reals<THREADS_OF<Real>, true>(
            staged, setup.arithmetic, args.in, setup.tiling,
            locate_piece(setup.stencil, tile_corner(), first.plane, first.top, first.left), box,
            [&](Real value) { probe = multiply_add_reals(value, Real(0), probe); });
        const bool are_finite = !__syncthreads_or(probe != 0);
#pragma unroll 1
        do {
            const linear_brick &brick = brick_at(args.bricks, done);
            add_brick<IS_COLUMN>(sums, brick,
                                 staged + (y + brick.row) * box.quads + threadIdx.x % QUADS_ACROSS +
                                     brick.column / 4,
                                 box.quads,
                                 brick.zeros > (are_finite ? brick.height * brick.width / 2 : 0));
            done += brick.bytes;
        } while (done < setup.brick_bytes && !brick_at(args.bricks, done).starts_piece);
    }
    Corner at = tile_corner();
    at.y += y;
    if (args.earlier)
        sums.add(load_patch(static_cast<const Real *>(args.earlier), setup.tiling, at));
    sums.store(setup.arithmetic, args.out, setup.tiling, at);
}

template <class Real>
gimg_status launch_pieces(const linear_pieces &setup, const gimg_buffers &buffers) {
    const char *const bricks = reinterpret_cast<const char *>(&setup + 1);
    void *const sums = buffers.scratch ? buffers.scratch : buffers.out[0];
    Arguments args = {setup, buffers.in[0], nullptr, nullptr, {}};
    int done = 0;
    do {
        const int first = done;
        while (done < setup.brick_bytes &&
               done + brick_at(bricks, done).bytes - first <= LINEAR_LAUNCH_BYTES)
            done += brick_at(bricks, done).bytes;
        args.setup.brick_bytes = done - first;
        memcpy(args.bricks, bricks + first, done - first);
        const bool is_last = done == setup.brick_bytes;
        args.out = is_last ? buffers.out[0] : sums;
        args.setup.arithmetic.out_dtype =
            is_last ? setup.arithmetic.out_dtype : linear_dtype_of(setup.arithmetic.precision);
        args.setup.arithmetic.headroom = is_last ? setup.arithmetic.headroom : 1;
        GIMG_TRY(launch(setup.piece_width == 1 ? dense_in_pieces<Real, true>
                                               : dense_in_pieces<Real, false>,
                        {setup.tiling.tiles, THREADS_OF<Real>, staged_bytes<Real>(box_for(setup))},
                        buffers.stream, args));
        args.earlier = sums;
    } while (done < setup.brick_bytes);
    return GIMG_OK;
}

} // namespace

gimg_status linear_dense_in_pieces(const void *any_setup, const gimg_buffers *buffers) {
    const linear_pieces &setup = *static_cast<const linear_pieces *>(any_setup);
    return (setup.arithmetic.precision == LINEAR_FLOAT ? launch_pieces<float>
                                                       : launch_pieces<double>)(setup, *buffers);
}
