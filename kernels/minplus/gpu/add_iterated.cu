// minplus/add_iterated: several iterations of a small square window in one trip through memory.
//
// A thread block holds a *region*, which is a tile with its halo, in registers. Each warp has a few
// rows of its whole width. A thread gets its neighbours by shuffles from the sides, and through
// shared memory from above and below. Each iteration makes more of the region's edge invalid, so
// the halo, or *margin*, is as deep as all the iterations reach.
#include "minplus/gpu/add.cuh"

namespace {

constexpr int WARPS = MINPLUS_REGION_WARPS;
static_assert(MINPLUS_REGION_WIDTH == 4 * WARP);

struct Arguments {
    minplus_add_args add;
    int margin_y, margin_x, stride_y, stride_x;
    gimg_divider by_down, by_across;
    int regions;
};

// Where a thread's first pixel lies. With two lanes and an odd number of regions, the spare lane
// repeats the last.
DEVICE_INLINE Corner locate_quads(const Arguments &args, int region, int rows) {
    region = min(region, args.regions - 1);
    const int x = gimg_split32(&region, &args.by_across) * args.stride_x - args.margin_x;
    const int y = gimg_split32(&region, &args.by_down) * args.stride_y - args.margin_y;
    return {0, region, y + int(threadIdx.x) / WARP * rows, x + int(threadIdx.x) % WARP * 4};
}

// Loads a thread's pixels. Returns a bit for each that lies beyond a constant border.
template <class Item, int ROWS, int LANES>
DEVICE_INLINE uint32_t load_quads(ItemQuad<Item> (&items)[ROWS][LANES], int lane,
                                  const minplus_add_args &add, Corner at) {
    const gimg_tiling &tiling = add.pass.tiling;
    const int height = tiling.size[1], width = tiling.size[2];
    const Item *frame = static_cast<const Item *>(add.in) + int64_t(at.z) * height * width;
    const bool aligned = has_aligned_rows(tiling, frame, sizeof *frame);
    const int overread = aligned ? 0 : 4; // by load_unaligned
    if (at.y >= 0 && at.y + ROWS <= height && at.x >= overread && at.x + 4 + overread <= width) {
        const Item *first = frame + int64_t(at.y) * width + at.x;
#pragma unroll
        for (int row = 0; row < ROWS; row++, first += width)
            items[row][lane] = aligned ? *reinterpret_cast<const ItemQuad<Item> *>(first)
                                       : load_unaligned<sizeof(Item)>(first);
        return 0;
    }
    int columns[4];
    uint32_t outside = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        columns[i] = int(gimg_fold(at.x + i, width, tiling.border[2]));
        outside |= columns[i] < 0 ? 0x11111111U << i : 0;
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const int64_t y = gimg_fold(at.y + row, height, tiling.border[1]);
        outside |= y < 0 ? 0xFU << 4 * row : 0;
        items[row][lane] = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
            insert_item(items[row][lane], i, frame[gimg_max(y, 0) * width + max(columns[i], 0)]);
    }
    return outside;
}

// For a 3 x 3 window that is symmetric on both axes. Taking the minimum of pixels with equal
// weights before adding saves a third of the work.
template <class Sums, class Sum, int ROWS, class Row>
DEVICE_INLINE void add_mirrored_square(Quad<Sum> (&best)[ROWS], const Sum *weights, Row row) {
    Quad<Sum> beyond[ROWS + 2]; // what a row gives to the rows above and below it
#pragma unroll
    for (int y = 0; y < ROWS + 2; y++) {
        const WindowRow<Sum, 3> pixels = row(y);
#pragma unroll
        for (int x = 0; x < 4; x++) {
            const Sum middle = pixels.at[x + 1],
                      sides = Sums::least(pixels.at[x], pixels.at[x + 2]);
            beyond[y].at[x] = Sums::add_min(sides, weights[0], Sums::add(middle, weights[1]));
            if (y >= 1 && y <= ROWS)
                best[y - 1].at[x] = Sums::add_min(
                    sides, weights[3], Sums::add_min(middle, weights[4], best[y - 1].at[x]));
            if (y >= 2)
                best[y - 2].at[x] = Sums::least(Sums::least(best[y - 2].at[x], beyond[y - 2].at[x]),
                                                beyond[y].at[x]);
        }
    }
}

// One iteration, in place. Warps exchange their first and last REACH rows through `edges`.
template <class Sums, int REACH, bool MIRRORED, class Sum, int ROWS>
DEVICE_INLINE void iterate(const Arguments &args, Quad<Sum> (&pixels)[ROWS], Quad<Sum> *edges) {
    constexpr int SIDE = 2 * REACH + 1;
    const minplus_add &pass = args.add.pass;
    const int warp = int(threadIdx.x) / WARP, lane = int(threadIdx.x) % WARP;
    auto edge = [&](int of_warp, int row) -> Quad<Sum> & {
        return edges[(of_warp % WARPS * 2 * REACH + row) * WARP + lane];
    };
#pragma unroll
    for (int row = 0; row < REACH; row++) {
        edge(warp, row) = pixels[row];
        edge(warp, REACH + row) = pixels[ROWS - REACH + row];
    }
    __syncthreads();
    auto row = [&](int y) {
        const Quad<Sum> own = y < REACH          ? edge(warp + WARPS - 1, REACH + y)
                              : y < REACH + ROWS ? pixels[y - REACH]
                                                 : edge(warp + 1, y - REACH - ROWS);
        WindowRow<Sum, SIDE> whole;
#pragma unroll
        for (int x = -REACH; x < 4 + REACH; x++)
            whole.at[REACH + x] = x < 0   ? __shfl_sync(ALL_LANES, own.at[x & 3], lane - 1)
                                  : x < 4 ? own.at[x & 3]
                                          : __shfl_sync(ALL_LANES, own.at[x & 3], lane + 1);
        return whole;
    };
    const Sum *weights = reinterpret_cast<const Sum *>(pass.inline_table);
    Quad<Sum> best[ROWS];
    fill_quads(best, pass.upper);
    if constexpr (MIRRORED)
        add_mirrored_square<Sums>(best, weights, row);
    else
        add_square<Sums, SIDE>(best, weights, row);
    if (pass.clips_below)
        clip_quads<Sums>(pass, best);
#pragma unroll
    for (int i = 0; i < ROWS * 4; i++)
        pixels[i / 4].at[i % 4] = Sums::rounded(best[i / 4].at[i % 4]);
}

template <class Sums, int REACH, bool MIRRORED>
__global__ void __launch_bounds__(WARPS *WARP, REACH == 1 ? 2 : 1)
    add_iterated(ARGUMENTS Arguments args) {
    using Sum = typename Sums::Sum;
    using Item = typename Sums::Item;
    constexpr int ROWS = MINPLUS_REGION_ROWS(sizeof(Sum)), LANES = Sums::LANES;
    const minplus_add &pass = args.add.pass;
    auto corner = [&](int lane) {
        return locate_quads(args, int(blockIdx.x) * LANES + lane, ROWS);
    };

    ItemQuad<Item> items[ROWS][LANES];
    uint32_t outside[LANES];
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        outside[lane] = load_quads<Item>(items, lane, args.add, corner(lane));
    Quad<Sum> pixels[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        pixels[row] = Sums::from_items(pass, items[row]);

#pragma unroll 1
    for (int left = pass.iterations; left > 0; left--) {
        // Pixels beyond a constant border get the fill again before each iteration.
        if (outside[0] | outside[LANES - 1]) {
#pragma unroll
            for (int i = 0; i < LANES * ROWS * 4; i++) {
                Sum &pixel = pixels[i / LANES / 4].at[i / LANES % 4];
                if (outside[i % LANES] >> i / LANES & 1)
                    pixel = with_lane<LANES>(pixel, bit_cast<Sum>(pass.outside), i % LANES);
            }
        }
        iterate<Sums, REACH, MIRRORED>(args, pixels, shared_memory<Quad<Sum>>());
        __syncthreads();
    }

    const int height = pass.tiling.size[1], width = pass.tiling.size[2];
    const int top = int(threadIdx.x) / WARP * ROWS - args.margin_y;
    if (unsigned(int(threadIdx.x) % WARP * 4 - args.margin_x) >= unsigned(args.stride_x))
        return;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        const Corner at = corner(lane);
        int64_t index = (int64_t(at.z) * height + at.y) * width + at.x;
#pragma unroll
        for (int row = 0; row < ROWS; row++, index += width)
            if (unsigned(top + row) < unsigned(args.stride_y) && at.y + row < height &&
                at.x < width)
                store_quad(static_cast<Item *>(args.add.out) + index,
                           Sums::to_items(pass, pixels[row], lane), width - at.x);
    }
}

// Whether a 3 x 3 window is the same left and right, and above and below.
template <class Sum>
bool is_mirrored(const minplus_add &pass) {
    auto same = [&](int a, int b) {
        const auto *weights = reinterpret_cast<const char *>(pass.inline_table);
        return memcmp(weights + a * sizeof(Sum), weights + b * sizeof(Sum), sizeof(Sum)) == 0;
    };
    return same(0, 2) && same(0, 6) && same(0, 8) && same(1, 7) && same(3, 5);
}

} // namespace

gimg_status minplus_add_iterated(const minplus_add *pass, const gimg_buffers *buffers) {
    return with_tile_sums(pass->dtype, [&](auto sums) -> gimg_status {
        using Sums = decltype(sums);
        using Sum = typename Sums::Sum;
        const int reach = pass->side / 2, height = pass->tiling.size[1],
                  width = pass->tiling.size[2];
        Arguments args = {};
        args.add = minplus_make_add_args(pass, buffers);
        args.margin_y = reach * pass->iterations;
        args.margin_x = int(gimg_round_up(args.margin_y, 4));
        args.stride_y = WARPS * MINPLUS_REGION_ROWS(sizeof(Sum)) - 2 * args.margin_y;
        args.stride_x = MINPLUS_REGION_WIDTH - 2 * args.margin_x;
        args.by_down = gimg_make_divider(gimg_ceil_div(height, args.stride_y));
        args.by_across = gimg_make_divider(gimg_ceil_div(width, args.stride_x));
        args.regions = int(pass->stencil.pixels / height / width * args.by_down.divisor *
                           args.by_across.divisor);
        void (*kernel)(Arguments) = nullptr; // the planner asks only for the cases below
        if constexpr (!std::is_same_v<Sums, LiftedSums<uint64_t>>)
            kernel = is_mirrored<Sum>(*pass) ? add_iterated<Sums, 1, true>
                                             : add_iterated<Sums, 1, false>;
        if constexpr (sizeof(Sum) == 4)
            kernel = reach == 2 ? add_iterated<Sums, 2, false> : kernel;
        return launch(kernel,
                      {gimg_ceil_div(args.regions, Sums::LANES), WARPS * WARP,
                       sizeof(Quad<Sum>) * WARPS * WARP * 2 * reach},
                      buffers->stream, args);
    });
}
