// What the add kernels share: applying a square of weights in registers, and storing the minima.
#pragma once

#include "common/gpu/staging.cuh"
#include "minplus/gpu/sums.cuh"

// The rows of a tile that one thread does. Wide sums get fewer, to save registers.
template <class Sum>
constexpr int ROWS_OF = 16 / sizeof(Sum);

// One row of the pixels that a quad of outputs reads through a square window.
template <class Sum, int SIDE>
struct WindowRow {
    Sum at[SIDE + 3];
};

// Takes a square of weights into the minima of ROWS quads, one below another. It calls `row(y)`
// once for each WindowRow, and uses that for every output that reads it.
template <class Sums, int SIDE, class Sum, int ROWS, class Row>
DEVICE_INLINE void add_square(Quad<Sum> (&best)[ROWS], const Sum *weights, Row row) {
#pragma unroll
    for (int y = 0; y < ROWS + SIDE - 1; y++) {
        const WindowRow<Sum, SIDE> pixels = row(y);
#pragma unroll
        for (int down = 0; down < SIDE; down++) {
            if (y - down < 0 || y - down >= ROWS)
                continue;
#pragma unroll
            for (int i = 0; i < 4 * SIDE; i++) {
                Sum &least = best[y - down].at[i / SIDE];
                least = Sums::add_min(pixels.at[i / SIDE + i % SIDE],
                                      weights[down * SIDE + i % SIDE], least);
            }
        }
    }
}

// Clips and stores a thread's minima. `corner(lane)` is where their first row starts.
template <class Sums, class Sum, int ROWS, class Locate>
DEVICE_INLINE void store_minima(const minplus_add_args &args, Quad<Sum> (&best)[ROWS],
                                Locate corner) {
    using Item = typename Sums::Item;
    if (sizeof(Sum) < 8 || args.pass.clips_below)
        clip_quads<Sums>(args.pass, best);
    const auto results_of = [&](int lane) {
        ResultRows<Item, ROWS> rows = {corner(lane), {}};
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            rows.quads[row] = Sums::to_items(args.pass, best[row], lane);
        return rows;
    };
    Item *const out = static_cast<Item *>(args.out);
    if constexpr (sizeof(Item) == 8) // these tiles do not overlap
        results_of(0).for_each(out, args.pass.tiling,
                               [](Item *to, ItemQuad<Item> quad, bool exists, int count) {
                                   if (count >= 4)
                                       store_skewed(to, quad, exists);
                                   else
                                       store_items(to, quad, exists ? count : 0);
                               });
    else
        store_rows<Sums::LANES>(out, args.pass.tiling, results_of);
}
