// What the flat kernels share: minima of runs in shared memory, and staging and storing a tile of
// 64 x 64 keys.
#pragma once

#include "common/gpu/keys.cuh"
#include "common/gpu/planes.cuh"
#include "common/gpu/staging.cuh"
#include "minplus/flat.h"

constexpr int FLAT_THREADS = 256;
constexpr int FLAT_OUTPUTS = MINPLUS_FLAT_HEIGHT * GIMG_TILE_WIDTH / FLAT_THREADS; // of one thread

struct FlatArguments {
    minplus_flat pass;
    const minplus_chord_command *commands;
    const void *in;
    void *out;
};

// For the kernels that key one item at a time. A key fills its word from the top.
template <class Item>
struct ItemKeys {
    using Keys = std::conditional_t<sizeof(Item) == 8, Keys64, Keys32>;
    using Key = typename Keys::Word;
    static constexpr int SHIFT = 8 * (sizeof(Key) - sizeof(Item));

    const minplus_flat &pass;

    DEVICE_INLINE Key narrow(uint64_t key) const { return Keys::narrow(pass.keying, key); }
    DEVICE_INLINE Key outside() const { return narrow(pass.outside); }
    DEVICE_INLINE Key key_of(Item item) const {
        const Key word = Key(item ^ Item(pass.flip)) << SHIFT;
        return (sizeof(Item) == 1 ? word : Keys::flip_negative(pass.keying, word)) +
               narrow(pass.keying.offset);
    }
    DEVICE_INLINE Item item_of(Key key) const {
        key = max(min(key, narrow(pass.upper)), narrow(pass.lower));
        return Item(Keys::to_bits(pass.keying, key) >> SHIFT) ^ Item(pass.flip);
    }
};

// Joins each of the first `count` entries with the one `distance` further on, in place. That is
// safe because batches go upwards, so none reads what an earlier one wrote.
template <class Entry, class Join>
DEVICE_INLINE void double_runs(Entry *minima, int count, int distance, Join join) {
    constexpr int BATCH = sizeof(Entry) > 16 ? 2 : 4;
    for (int first = int(threadIdx.x); first - int(threadIdx.x) < count;
         first += BATCH * FLAT_THREADS) {
        Entry joined[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * FLAT_THREADS < count)
                joined[i] = join(minima[first + i * FLAT_THREADS],
                                 minima[first + i * FLAT_THREADS + distance]);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * FLAT_THREADS < count)
                minima[first + i * FLAT_THREADS] = joined[i];
    }
    __syncthreads();
}

// The minima of COUNT consecutive windows along a line, each of at least COUNT keys. The keys that
// all the windows share are reduced once. Running minima then add the keys before and after those.
template <int COUNT, class Keys, class Word>
DEVICE_INLINE void slide_group(Word *minima, const Word *keys, int stride, int extent) {
    Word least = keys[(extent - 1) * stride];
#pragma unroll(COUNT > 4 ? 4 : 2)
    for (int i = COUNT - 1; i < extent - 1; i++)
        least = Keys::min(least, keys[i * stride]);
    minima[COUNT - 1] = least;
#pragma unroll
    for (int i = COUNT - 2; i >= 0; i--)
        minima[i] = Keys::min(minima[i + 1], keys[i * stride]);
#pragma unroll
    for (int i = 1; i < COUNT; i++) {
        least = Keys::min(least, keys[(extent - 1 + i) * stride]);
        minima[i] = Keys::min(minima[i], least);
    }
}

// The same for windows of any extent, in the largest groups that it allows.
template <class Keys, class Word, int COUNT, int GROUP = COUNT>
DEVICE_INLINE void slide(Word (&minima)[COUNT], const Word *keys, int stride, int extent) {
    if (extent >= GROUP) {
#pragma unroll
        for (int i = 0; i < COUNT; i += GROUP)
            slide_group<GROUP, Keys>(minima + i, keys + i * stride, stride, extent);
    } else if constexpr (GROUP > 4) {
        slide<Keys, Word, COUNT, GROUP / 2>(minima, keys, stride, extent);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            minima[i] = Keys::min(Keys::min(keys[i * stride], keys[(i + extent / 2) * stride]),
                                  keys[(i + extent - 1) * stride]);
    }
}

template <class Keys>
DEVICE_INLINE Corner locate_flat_tile(const minplus_flat &pass, int lane) {
    return locate_tile(pass.tiling, int(blockIdx.x) * Keys::LANES + lane, 1, MINPLUS_FLAT_HEIGHT);
}

template <class Item>
DEVICE_INLINE ItemQuad<Item> flipped(const minplus_flat &pass, ItemQuad<Item> items) {
    constexpr uint64_t EACH = UINT64_MAX / Item(~Item(0)); // has a 1 in each item
    const uint64_t flips = Item(pass.flip) * EACH;
#pragma unroll
    for (int i = 0; i < int(sizeof(Item)); i++)
        items.word[i] ^= uint32_t(flips >> i % 2 * 32);
    return items;
}

// Stages the keys that the tile reads for the piece that starts at tap (plane, top, left). It ends
// with a barrier. BATCH is the rows that a thread loads together, unless the items have 8 bytes.
template <class Keys, int BATCH>
DEVICE_INLINE void stage_keys(const FlatArguments &args, int pitch, int plane, int top, int left) {
    using Word = typename Keys::Word;
    const minplus_flat &pass = args.pass;
    Corner corners[Keys::LANES];
#pragma unroll
    for (int lane = 0; lane < Keys::LANES; lane++)
        corners[lane] =
            locate_piece(pass.stencil, locate_flat_tile<Keys>(pass, lane), plane, top, left);
    const BoxLoader<FLAT_THREADS, Keys::LANES> loader(
        shared_memory<Word>() + minplus_flat_words(&pass), args.in, Keys::item_size(pass.keying),
        pass.tiling, corners, {1, pass.rows, pitch / 4});
    Keys::with_item(pass.keying, [&](auto item) {
        using Item = decltype(item);
        loader.template stage<Item, sizeof(Item) == 8 ? 3 : BATCH>(
            shared_memory<Quad<Word>>(), Keys::narrow(pass.keying, pass.outside),
            [&](const auto &items) {
                ItemQuad<Item> turned[Keys::LANES];
#pragma unroll
                for (int lane = 0; lane < Keys::LANES; lane++)
                    turned[lane] = flipped<Item>(pass, items[lane]);
                return Keys::template from_items<Item>(pass.keying, turned);
            });
    });
    __syncthreads();
}

// Clips the tile's results and stores them as items. They must be in shared memory, in rows of
// MINPLUS_FLAT_PITCH. It starts with a barrier.
template <class Keys>
DEVICE_INLINE void store_keys(const FlatArguments &args) {
    using Word = typename Keys::Word;
    constexpr int ROWS = FLAT_OUTPUTS / 4, PITCH = MINPLUS_FLAT_PITCH / 4;
    const minplus_flat &pass = args.pass;
    const int y = int(threadIdx.x) / QUADS_ACROSS * ROWS;
    const Word lower = Keys::narrow(pass.keying, pass.lower),
               upper = Keys::narrow(pass.keying, pass.upper);
    __syncthreads();
    Quad<Word> bits[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        bits[row] = shared_memory<Quad<Word>>()[(y + row) * PITCH + threadIdx.x % QUADS_ACROSS];
#pragma unroll
        for (Word &word : bits[row].at)
            word = Keys::to_bits(pass.keying, Keys::max(Keys::min(word, upper), lower));
    }
    Keys::with_item(pass.keying, [&](auto item) {
        using Item = decltype(item);
        store_rows<Keys::LANES>(static_cast<Item *>(args.out), pass.tiling, [&](int lane) {
            ResultRows<Item, ROWS> rows = {locate_flat_tile<Keys>(pass, lane), {}};
            rows.at.y += y;
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                rows.quads[row] =
                    flipped<Item>(pass, Keys::template to_items<Item>(bits[row], lane));
            return rows;
        });
    });
}

template <class Keys>
gimg_status launch_flat_tiles(void (*kernel)(FlatArguments), const minplus_flat *pass,
                              const gimg_buffers *buffers) {
    const Grid grid = {gimg_ceil_div(pass->tiling.tiles, Keys::LANES), FLAT_THREADS,
                       minplus_flat_words(pass) * sizeof(typename Keys::Word) +
                           Box{1, pass->rows, pass->pitch / 4}.map_bytes(Keys::LANES)};
    return launch(kernel, grid, buffers->stream,
                  FlatArguments{*pass, static_cast<const minplus_chord_command *>(buffers->table),
                                buffers->in[0], buffers->out[0]});
}
