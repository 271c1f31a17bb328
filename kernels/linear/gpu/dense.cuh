// What the tiled kernels for dense weights share. A thread keeps the sums of a quad of outputs in
// each of a few rows.
#pragma once

#include "common/gpu/staging.cuh"
#include "linear/dense.h"
#include "linear/gpu/items.cuh"

template <class Real>
constexpr int ROWS_OF = sizeof(Real) == 4 ? 4 : 2;

template <class Real>
struct Patch {
    static constexpr int ROWS = ROWS_OF<Real>;

    Quad<Real> rows[ROWS] = {};

    DEVICE_INLINE void add(const Patch &other) {
#pragma unroll
        for (int i = 0; i < 4 * ROWS; i++)
            rows[i / 4].at[i % 4] += other.rows[i / 4].at[i % 4];
    }

    // All lanes of a warp must call this.
    DEVICE_INLINE void store(const linear_arithmetic &arithmetic, void *out,
                             const gimg_tiling &tiling, Corner at) const {
        Real sums[4 * ROWS];
        memcpy(sums, rows, sizeof sums);
        finish_sums(arithmetic, sums);
        with_encoder<Real>(arithmetic, [&](auto item, auto encode) {
            using Item = decltype(item);
            ResultRows<Item, ROWS> results = {at, {}};
#pragma unroll
            for (int i = 0; i < 4 * ROWS; i++)
                insert_item(results.quads[i / 4], i % 4, Item(encode(sums[i])));
            store_rows<1>(static_cast<Item *>(out), tiling, [&](int) { return results; });
        });
    }
};

// Adds rows of taps to a patch, from the top down, and loads each row of pixels once.
// weights_of(row) gives a function from a tap in that row to its weight.
template <class Real, int WIDTH, bool HAS_ZEROS, class Weights>
class Descent {
  public:
    DEVICE_INLINE Descent(const Quad<Real> *pixels, int pitch, Weights weights_of)
        : pixels(pixels), pitch(pitch), weights_of(weights_of) {
#pragma unroll
        for (int row = 0; row < ROWS - 1; row++)
            load(row);
    }

    // The rows are summed apart first, to keep digits. A count that is not a multiple of the
    // patch's rows must be the last.
    template <int COUNT>
    DEVICE_INLINE void add_rows(Patch<Real> &sums) {
        Patch<Real> part;
#pragma unroll
        for (int row = 0; row < COUNT; row++, done++) {
            load(row + ROWS - 1);
            add_row(part, row, weights_of(done));
        }
        sums.add(part);
    }

    // Each count has code of its own. After a branch between two rows, the compiler would no longer
    // keep a multiply-add's registers in different banks.
    template <int MOST>
    DEVICE_INLINE void add_up_to(Patch<Real> &sums, int count) {
        if (count == MOST)
            add_rows<MOST>(sums);
        else if constexpr (MOST > 1)
            add_up_to<MOST - 1>(sums, count);
    }

  private:
    static constexpr int ROWS = ROWS_OF<Real>, QUADS = (WIDTH + 6) / 4;

    const Quad<Real> *pixels;
    int pitch, done = 0;
    Weights weights_of;
    Quad<Real> held[ROWS][QUADS]; // a ring

    DEVICE_INLINE void load(int row) {
#pragma unroll
        for (int quad = 0; quad < QUADS; quad++)
            held[row % ROWS][quad] = pixels[quad];
        pixels += pitch;
    }

    // A tap of weight zero must not pass a NaN on, so if there are any, each weight is tested.
    template <class Weight>
    DEVICE_INLINE void add_row(Patch<Real> &part, int row, Weight weight_at) const {
#pragma unroll
        for (int tap = 0; tap < WIDTH; tap++) {
            const Real weight = weight_at(tap);
            if (HAS_ZEROS && weight == 0)
                continue;
#pragma unroll
            for (int i = 0; i < 4 * ROWS; i++) {
                const int y = i / 4, x = i % 4 + tap;
                Real &sum = part.rows[y].at[i % 4];
                const Real value = held[(row + y) % ROWS][x / 4].at[x % 4];
                sum = !HAS_ZEROS && row + tap == 0 ? weight * value
                                                   : multiply_add_reals(weight, value, sum);
            }
        }
    }
};

template <int WIDTH, bool HAS_ZEROS, class Real, class Weights>
DEVICE_INLINE auto descend(const Quad<Real> *pixels, int pitch, Weights weights_of) {
    return Descent<Real, WIDTH, HAS_ZEROS, Weights>(pixels, pitch, weights_of);
}

// Stages a box as sums. The caller must add a barrier. Without ANY_DTYPE, doubles are staged only
// from doubles, which keeps the code small. `look` is given each value.
template <int THREADS, bool ANY_DTYPE, class Real, class Look>
DEVICE_INLINE void stage_reals(Quad<Real> *staged, const linear_arithmetic &arithmetic,
                               const void *in, const gimg_tiling &tiling, Corner corner, Box box,
                               Look look) {
    const Corner corners[] = {corner};
    const BoxLoader<THREADS, 1> loader(staged + box.rows() * box.quads, in,
                                       gimg_item_size(arithmetic.dtype), tiling, corners, box);
    const auto stage = [&](auto item, auto decode) {
        using Item = decltype(item);
        loader.template stage<Item, ROWS_OF<Real> * 3 / 2>(
            staged, Real(arithmetic.fill[0]), [&](const ItemQuad<Item>(&items)[1]) {
                Quad<Real> values;
#pragma unroll
                for (int i = 0; i < 4; i++)
                    look(values.at[i] = decode(extract_item<Item>(items[0], i)));
                return values;
            });
    };
    if constexpr (sizeof(Real) == 8 && !ANY_DTYPE)
        stage(uint64_t(), [](uint64_t bits) { return gimg_double_from_bits(bits); });
    else
        with_decoder<Real>(arithmetic.dtype, stage);
}

template <class Real>
size_t staged_bytes(Box box) {
    return box.rows() * box.quads * sizeof(Quad<Real>) + box.map_bytes(1);
}
