// median/box_* and ball_*: medians of small boxes, and of the discs and balls that fit in them, by
// selection networks that generate.py writes as Network::select.
//
// A thread block stages its tile as keys in shared memory. Each thread then runs the network, which
// has no branch, for a *patch*: a few rows of four outputs.
#pragma once

#include "common/gpu/comparisons.cuh"
#include "median/gpu/counting.cuh"
#include "median/gpu/staging.cuh"
#include "median/gpu/thresholds.cuh"

template <int WINDOW_Z, int WINDOW_Y, int WINDOW_X, int OUTPUTS_Z, int OUTPUTS_Y, int THREADS_Z,
          int THREADS_Y, bool IS_ROUND = false>
struct BoxShape {
    static constexpr int TAPS_Z = WINDOW_Z, TAPS_Y = WINDOW_Y, TAPS_X = WINDOW_X;
    static constexpr int PLANES = OUTPUTS_Z, ROWS = OUTPUTS_Y; // of one thread
    static constexpr int THREADS_DOWN = THREADS_Y, THREADS = THREADS_Z * THREADS_Y * QUADS_ACROSS;
    static constexpr int DEPTH = THREADS_Z * PLANES, HEIGHT = THREADS_Y * ROWS; // of a tile
    static constexpr int CENTRE_Z = WINDOW_Z / 2, CENTRE_Y = WINDOW_Y / 2, CENTRE_X = WINDOW_X / 2;
    // Unused columns that make the box of a centred window start on a whole quad.
    static constexpr int LEAD = -CENTRE_X & 3;

    static DEVICE_INLINE bool has_tap(int z, int y, int x) {
        return !IS_ROUND || median_ball_has(z - CENTRE_Z, y - CENTRE_Y, x - CENTRE_X, CENTRE_X);
    }

    static __host__ __device__ constexpr Box box() {
        return {DEPTH + WINDOW_Z - 1, HEIGHT + WINDOW_Y - 1,
                (LEAD + GIMG_TILE_WIDTH + WINDOW_X + 2) / 4};
    }
};

template <class Keys>
struct BoxArguments {
    median_rule rule;
    gimg_tiling tiling;
    Comparisons<Keys> comparisons;
    const void *in;
    void *out;
};

// What a network runs on: the pixels and the results of one thread's patch.
template <class Network, class Keys>
struct BoxPatch : Comparisons<Keys> {
    using Word = typename Keys::Word;

    const Quad<Word> *pixels;
    Quad<Word> medians[Network::PLANES][Network::ROWS];

    // Reads a whole quad, so that the compiler merges four of these into one load.
    DEVICE_INLINE Word load(int z, int y, int x) const {
        constexpr Box box = Network::box();
        Quad<Word> quad = pixels[(z * box.height + y) * box.quads + (Network::LEAD + x) / 4];
        return quad.at[(Network::LEAD + x) % 4];
    }
    // Reads one key, for a column that is known only at run time.
    DEVICE_INLINE Word load_alone(int z, int y, int x) const {
        constexpr Box box = Network::box();
        return reinterpret_cast<const Word *>(pixels +
                                              (z * box.height + y) * box.quads)[Network::LEAD + x];
    }
    DEVICE_INLINE void keep(int z, int y, int x, Word median) { medians[z][y].at[x] = median; }
};

// Replaces each row of a thread's medians by `change(row, medians)`. Rows count on through planes.
template <class Network, class Keys, class Change>
DEVICE_INLINE void change_rows(BoxPatch<Network, Keys> &patch, Change change) {
    Quad<typename Keys::Word> rows[Network::PLANES * Network::ROWS];
    memcpy(rows, patch.medians, sizeof rows);
    change_each(rows, change);
    memcpy(patch.medians, rows, sizeof rows);
}

template <class Network, class Keys>
DEVICE_INLINE void apply_thresholds(const median_rule &rule, BoxPatch<Network, Keys> &patch) {
    using Word = typename Keys::Word;
    const auto pixel_at = [&](int row, int x) {
        return patch.load(row / Network::ROWS + Network::CENTRE_Z,
                          row % Network::ROWS + Network::CENTRE_Y, x + Network::CENTRE_X);
    };
    const auto apply_in_row = [&](auto apply) {
        return [=](int row, Quad<Word> medians) {
#pragma unroll
            for (int x = 0; x < 4; x++)
                medians.at[x] = apply(pixel_at(row, x), medians.at[x]);
            return medians;
        };
    };
    const KeptRises<Keys> rises(rule);
    const auto for_integers =
        apply_in_row([&](Word pixel, Word median) { return rises.apply(pixel, median); });
    if (!gimg_is_integer(rule.dtype)) {
        change_rows(patch, apply_in_row([&](Word pixel, Word median) {
                        return apply_float_threshold<Keys>(rule, pixel, median);
                    }));
    } else if constexpr (Keys::LANES == 1) {
        change_rows(patch, for_integers);
    } else { // paired keys leave no spare time for a loop's moves
#pragma unroll
        for (int row = 0; row < Network::PLANES * Network::ROWS; row++) {
            Quad<Word> &medians = patch.medians[row / Network::ROWS][row % Network::ROWS];
            medians = for_integers(row, medians);
        }
    }
}

// Corrects a thread's medians where their windows hold NaN.
template <class Network, class Keys>
DEVICE_INLINE void heed_nans(const median_rule &rule, BoxPatch<Network, Keys> &patch) {
    using Word = typename Keys::Word;
    constexpr int LANE_BITS = 8 * sizeof(Word) / Keys::LANES;
    constexpr Word ONE_LANE = ~Word(0) >> (8 * sizeof(Word) - LANE_BITS);
    const Word highest_counted = Keys::narrow(rule.keying, rule.highest_counted) & ONE_LANE;
    change_rows(patch, [&](int row, Quad<Word> medians) {
#pragma unroll 1
        for (int turn = 0; turn < 4 * Keys::LANES; turn++) {
            // Each set of eight threads starts one column later, so that a warp reads 32 different
            // banks.
            const int x = (turn + int(threadIdx.x) / 8) % 4, shift = turn / 4 * LANE_BITS;
            const auto visit = [&](auto use) {
#pragma unroll 1
                for (int z = 0; z < Network::TAPS_Z; z++)
#pragma unroll(Network::TAPS_X <= 3 ? Network::TAPS_Y : 1)
                    for (int y = 0; y < Network::TAPS_Y; y++)
#pragma unroll
                        for (int tap = 0; tap < Network::TAPS_X; tap++)
                            if (Network::has_tap(z, y, tap))
                                use(patch.load_alone(row / Network::ROWS + z,
                                                     row % Network::ROWS + y, x + tap) >>
                                        shift &
                                    ONE_LANE);
            };
            const Word both = x < 2 ? (x == 0 ? medians.at[0] : medians.at[1])
                                    : (x == 2 ? medians.at[2] : medians.at[3]);
            const Word found = both >> shift & ONE_LANE;
            const Word change = (found ^ heed_nan(rule, visit, found, highest_counted)) << shift;
#pragma unroll
            for (int i = 0; i < 4; i++)
                medians.at[i] ^= i == x ? change : 0;
        }
        return medians;
    });
}

// Rare work that is inlined can slow a large network by a tenth. A call costs a small one more.
template <auto CHANGE, class Patch>
__device__ __attribute__((noinline)) Patch out_of_line(const median_rule &rule, Patch patch) {
    CHANGE(rule, patch);
    return patch;
}

template <class Network, class Keys>
__global__ void __launch_bounds__(Network::THREADS)
    select_in_boxes(ARGUMENTS BoxArguments<Keys> args) {
    using Word = typename Keys::Word;
    constexpr Box box = Network::box();
    constexpr int BATCH = (box.rows() - 1) / (Network::THREADS / box.quads) + 1;
    const median_rule &rule = args.rule;
    const gimg_tiling &tiling = args.tiling;
    Quad<Word> *staged = shared_memory<Quad<Word>>();
    auto tile_corner = [&](int lane) {
        return locate_tile(tiling, int(blockIdx.x) * Keys::LANES + lane, Network::DEPTH,
                           Network::HEIGHT);
    };

    Corner corners[Keys::LANES];
#pragma unroll
    for (int lane = 0; lane < Keys::LANES; lane++) {
        corners[lane] = window_corner(tiling, tile_corner(lane));
        corners[lane].x -= Network::LEAD;
    }
    const bool has_nan = stage_keys<Network::THREADS, BATCH, Keys>(staged, rule, args.in, tiling,
                                                                   corners, Network::box());

    const int thread_row = int(threadIdx.x) / QUADS_ACROSS;
    const int z = thread_row / Network::THREADS_DOWN * Network::PLANES;
    const int y = thread_row % Network::THREADS_DOWN * Network::ROWS;
    BoxPatch<Network, Keys> patch = {args.comparisons, {}, {}};
    patch.pixels = staged + (z * box.height + y) * box.quads + threadIdx.x % QUADS_ACROSS;
    Network::select(patch);
    constexpr int PLANE_TAPS = Network::TAPS_Y * Network::TAPS_X;
    if (GIMG_UNLIKELY(has_nan)) {
        if constexpr (Network::TAPS_Z > 1 || PLANE_TAPS > 81)
            patch = out_of_line<heed_nans<Network, Keys>>(rule, patch);
        else
            heed_nans(rule, patch);
    }

    if (rule.replace != GIMG_REPLACE_ALL) {
        // This barrier makes the compiler read the pixels again. It would otherwise hold them in
        // registers throughout the network.
        __syncwarp();
        if constexpr (PLANE_TAPS >= 81)
            patch = out_of_line<apply_thresholds<Network, Keys>>(rule, patch);
        else
            apply_thresholds(rule, patch);
    }
    if (rule.keying.offset != 0) { // unsigned items are their own keys
#pragma unroll
        for (int i = 0; i < Network::PLANES * Network::ROWS * 4; i++) {
            Word &median = patch.medians[i / 4 / Network::ROWS][i / 4 % Network::ROWS].at[i % 4];
            median = Keys::to_bits(rule.keying, median);
        }
    }
    Keys::with_item(rule.keying, [&](auto item) {
        using Item = decltype(item);
#pragma unroll
        for (int plane = 0; plane < Network::PLANES; plane++)
            store_rows<Keys::LANES>(static_cast<Item *>(args.out), tiling, [&](int lane) {
                const Corner at = tile_corner(lane);
                ResultRows<Item, Network::ROWS> rows = {
                    {at.frame, at.z + z + plane, at.y + y, at.x}, {}};
#pragma unroll
                for (int row = 0; row < Network::ROWS; row++)
                    rows.quads[row] =
                        Keys::template to_items<Item>(patch.medians[plane][row], lane);
                return rows;
            });
    });
}

template <class Network, class Keys>
gimg_status launch_box(const median_setup &setup, const gimg_buffers &buffers) {
    constexpr Box box = Network::box();
    Grid grid = {gimg_ceil_div(setup.tiling.tiles, Keys::LANES), Network::THREADS,
                 box.rows() * box.quads * sizeof(Quad<typename Keys::Word>) +
                     box.map_bytes(Keys::LANES)};
    return launch(select_in_boxes<Network, Keys>, grid, buffers.stream,
                  BoxArguments<Keys>{setup.rule, setup.tiling, {}, buffers.in[0], buffers.out[0]});
}
