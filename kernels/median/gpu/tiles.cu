// Any footprint and rank, on any axes. A thread block stages a free tile as keys. A thread then
// sorts a window in registers (median/sorted_tiles), or if that is too large, selects from it by
// counting (median/counted_tiles).
#include "median/gpu/counting.cuh"
#include "median/gpu/free_tiles.cuh"
#include "median/gpu/sorting.cuh"

#include <type_traits>

namespace {

constexpr int THREADS = MEDIAN_FREE_TILE_THREADS;

struct Arguments {
    median_rule rule;
    gimg_stencil stencil;
    median_tiles tiles;
    uint32_t one; // see Comparisons
    const int *offsets;
    const void *in;
    void *out;
};

// Keys are staged one to a word, which they fill from its top.
template <class Word>
using StagedKeys = WholeKeys<Word, std::make_signed_t<Word>>;

// Returns whether the region holds a NaN that the policy heeds.
template <class Item, class Word>
DEVICE_INLINE bool stage(const Arguments &args, const FreeTile<Word> &tile) {
    using Keys = StagedKeys<Word>;
    const gimg_keying &keying = args.rule.keying;
    Word highest = 0;
    tile.stage(
        [&](int64_t item) {
            return item < 0 ? Item(args.rule.fill_bits) : static_cast<const Item *>(args.in)[item];
        },
        [&](Item item) {
            const Word key =
                Keys::flip_negative(keying, Word(item) << 8 * (sizeof(Word) - sizeof(Item))) +
                Keys::narrow(keying, keying.offset);
            highest = max(highest, key);
            return key;
        });
    return __syncthreads_or(highest > Keys::narrow(keying, args.rule.highest_counted));
}

// Sorts the windows of one output for each lane of a word. Taps beyond the footprint's are fillers,
// which sort last. With WANTS_MIDDLE there are none, and no NaN, so the compiler can drop the
// comparisons that the middle key does not depend on.
template <int COUNT, bool WANTS_MIDDLE, class Keys, class Word>
DEVICE_INLINE void select_by_sorting(const Arguments &args,
                                     const Word *const (&windows)[Keys::LANES], bool has_nan,
                                     Word (&selected)[Keys::LANES]) {
    const median_rule &rule = args.rule;
    Word keys[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const int offset = args.tiles.offsets[i];
        keys[i] = tap_at(windows[0], offset);
        if constexpr (Keys::LANES == 2)
            keys[i] = __byte_perm(keys[i], tap_at(windows[1], offset), 0x7632);
        keys[i] = WANTS_MIDDLE || i < COUNT / 2 || i < rule.taps ? keys[i] : ~Word(0);
    }
    sort<COUNT>(Comparisons<Keys>{args.one, 0 - args.one}, keys);
    const auto at_top = [](Word word, int lane) {
        return Keys::LANES == 1 ? word : lane ? word & 0xFFFF0000 : word << 16;
    };
    Word picked = pick<COUNT>(keys, WANTS_MIDDLE ? COUNT / 2 : rule.position);
#pragma unroll
    for (int lane = 0; lane < Keys::LANES; lane++) {
        if (GIMG_UNLIKELY(!WANTS_MIDDLE && has_nan))
            picked = pick<COUNT>(keys, wanted_position(rule, keys, [&](Word key) {
                                     return at_top(key, lane) >
                                            Word(rule.highest_counted >> (64 - 8 * sizeof(Word)));
                                 }));
        selected[lane] = at_top(picked, lane);
    }
}

// A COUNT of 0 stands for counting. `size` is that of an item.
template <int COUNT, bool WANTS_MIDDLE, class Keys, class Word>
DEVICE_INLINE void select_outputs(const Arguments &args, const FreeTile<Word> &tile, int size,
                                  bool has_nan) {
    constexpr int LANES = Keys::LANES, SHIFT = 64 - 8 * sizeof(Word);
    const median_rule &rule = args.rule;
#pragma unroll 1
    for (int first = int(threadIdx.x); first < tile.outputs.cells(); first += LANES * THREADS) {
        int64_t items[LANES];
        const Word *windows[LANES];
        Word selected[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const median_place place = tile.output(first, lane);
            items[lane] = item_of(place);
            windows[lane] = tile.window_of(place);
        }
        if constexpr (COUNT > 0) {
            select_by_sorting<COUNT, WANTS_MIDDLE, Keys>(args, windows, has_nan, selected);
        } else {
            const auto visit = [&](auto use) {
#pragma unroll 8
                for (int tap = 0; tap < rule.taps; tap++)
                    use(tap_at(windows[0], args.offsets[tap]));
            };
            selected[0] =
                items[0] < 0 ? 0
                             : select_by_counting(rule, visit, Word(rule.highest_counted >> SHIFT));
        }
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            if (items[lane] < 0)
                continue;
            if (WANTS_MIDDLE || rule.replace == GIMG_REPLACE_ALL)
                gimg_store_bits(args.out, items[lane], size,
                                StagedKeys<Word>::to_bits(rule.keying, selected[lane]) >>
                                    8 * (sizeof(Word) - size));
            else
                median_finish(&rule, args.in, args.out, items[lane],
                              uint64_t(selected[lane]) << SHIFT, size);
        }
    }
}

template <int COUNT, class Keys>
__global__ void __launch_bounds__(THREADS) select_in_tiles(ARGUMENTS Arguments args) {
    using Word = typename Keys::Word;
    constexpr int LANES = Keys::LANES, MOST_PRUNED = 13;
    const median_rule &rule = args.rule;
    const FreeTile<Word> tile(args.stencil, args.tiles.geometry);
    const int size = LANES == 2                   ? (rule.item_size == 1 ? 1 : 2)
                     : COUNT || sizeof(Word) == 8 ? int(sizeof(Word))
                                                  : min(rule.item_size, 4);
    const bool has_nan = size == 1   ? stage<uint8_t>(args, tile)
                         : size == 2 ? stage<uint16_t>(args, tile)
                                     : stage<Word>(args, tile);

    // For more keys, too few comparisons would be saved to pay for a second copy of the code.
    if constexpr (COUNT % 2 == 1 && COUNT <= MOST_PRUNED) {
        if (!has_nan && rule.taps == COUNT && rule.position == COUNT / 2 &&
            rule.replace == GIMG_REPLACE_ALL)
            return select_outputs<COUNT, true, Keys>(args, tile, size, false);
    }
    select_outputs<COUNT, false, Keys>(args, tile, size, has_nan);
}

// The kernel for the first of the counts that holds the taps.
template <class Keys, int COUNT, int... MORE>
auto kernel_for(int taps) {
    if constexpr (sizeof...(MORE) > 0 &&
                  (sizeof(typename Keys::Word) == 4 || COUNT < MEDIAN_MOST_LONG_SORTED))
        if (taps > COUNT)
            return kernel_for<Keys, MORE...>(taps);
    return select_in_tiles<COUNT, Keys>;
}

} // namespace

gimg_status median_in_tiles(const void *any_setup, const gimg_buffers *buffers) {
    const auto &planned = *static_cast<const median_gpu_setup *>(any_setup);
    const median_rule &rule = planned.setup.rule;
    const median_tiles &tiles = planned.tiles;
    const void *in =
        static_cast<const char *>(buffers->in[0]) - tiles.geometry.origin * rule.item_size;
    const Arguments args = {
        rule, planned.setup.stencil, tiles, 1, static_cast<const int *>(buffers->table),
        in,   buffers->out[0]};
    const Grid grid = {tiles.geometry.tiles, THREADS, median_free_tile_bytes(&tiles.geometry)};
    if (tiles.counts)
        return launch(rule.item_size <= 4 ? select_in_tiles<0, Keys32> : select_in_tiles<0, Keys64>,
                      grid, buffers->stream, args);
    return with_keys(rule.item_size, [&](auto keys) {
        return launch(kernel_for<decltype(keys), 3, 5, 7, 9, 13, 16, 21, 27, 32, 40, 49, 64,
                                 MEDIAN_MOST_SORTED>(rule.taps),
                      grid, buffers->stream, args);
    });
}
