// Any footprint and rank, on any axes. A thread block stages its tile's region as keys, so that a
// tap is one offset from an output's slot. A thread then sorts a window in registers
// (median/sorted_tiles), or if that is too large, selects from it by counting
// (median/counted_tiles).
#include "median/gpu/counting.cuh"
#include "median/gpu/sorting.cuh"

#include <type_traits>

namespace {

constexpr int THREADS = MEDIAN_TILE_THREADS;
constexpr int64_t OUTSIDE = INT64_MIN / 2; // still negative with any other place added

struct Arguments {
    median_rule rule;
    gimg_stencil stencil;
    median_tiles tiles;
    uint32_t one; // see Comparisons
    const int *offsets;
    const void *in;
    void *out;
};

// Entry `index` of a table's rows or columns, for this thread block's tile.
DEVICE_INLINE median_place find_place(const Arguments &args, bool in_region, bool is_column,
                                      int index) {
    const gimg_stencil &stencil = args.stencil;
    const median_tiles &tiles = args.tiles;
    median_place place = 0;
    bool is_outside = false;
    int tile = int(blockIdx.x);
    int64_t stride = 1 << MEDIAN_SLOT_BITS;
#pragma unroll 1
    for (int axis = GIMG_X; axis >= stencil.first_axis; stride *= stencil.size[axis--]) {
        const int64_t corner =
            gimg_split32(&tile, &tiles.by_tiles[axis]) * tiles.tile.by_side[axis].divisor;
        if ((axis >= tiles.column_axis) != is_column)
            continue;
        const int within =
            gimg_split32(&index, &(in_region ? tiles.region : tiles.tile).by_side[axis]);
        const int64_t at =
            gimg_fold(corner + within - (in_region ? stencil.before[axis] : 0), stencil.size[axis],
                      in_region ? stencil.border[axis] : GIMG_BORDER_CONSTANT);
        is_outside |= at == GIMG_OUTSIDE;
        place += at * stride + within * tiles.slot_strides[axis];
    }
    return is_outside ? OUTSIDE : place;
}

// The rows of a table in shared memory, and then its columns.
struct Places {
    const median_table &table;
    median_place *entries;

    DEVICE_INLINE median_place *end() const { return entries + table.rows + table.columns; }

    DEVICE_INLINE median_place operator[](int cell) const {
        const median_place column = entries[table.rows + gimg_split32(&cell, &table.by_columns)];
        return entries[cell] + column;
    }
};

// Keys are staged one to a word, which they fill from its top.
template <class Word>
using StagedKeys = WholeKeys<Word, std::make_signed_t<Word>>;

// The key of a window's tap.
template <class Word>
DEVICE_INLINE Word key_at(const Word *window, int offset) {
    return *reinterpret_cast<const Word *>(reinterpret_cast<const char *>(window) + offset);
}

// Returns whether the region holds a NaN that the policy heeds.
template <class Item, class Word>
DEVICE_INLINE bool stage(const Arguments &args, const Places &region, Word *staged) {
    using Keys = StagedKeys<Word>;
    constexpr int BATCH = 8; // loads in flight
    const int slots = region.table.rows * region.table.columns;
    Word highest = 0;
    for (int first = int(threadIdx.x); first < slots; first += BATCH * THREADS) {
        Item items[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const int64_t item = region[min(first + i * THREADS, slots - 1)] >> MEDIAN_SLOT_BITS;
            items[i] =
                item < 0 ? Item(args.rule.fill_bits) : static_cast<const Item *>(args.in)[item];
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const Word key =
                Keys::flip_negative(args.rule.keying, Word(items[i])
                                                          << 8 * (sizeof(Word) - sizeof(Item))) +
                Keys::narrow(args.rule.keying, args.rule.keying.offset);
            highest = max(highest, key);
            if (first + i * THREADS < slots)
                staged[first + i * THREADS] = key;
        }
    }
    return __syncthreads_or(highest > Keys::narrow(args.rule.keying, args.rule.highest_counted));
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
        keys[i] = key_at(windows[0], offset);
        if constexpr (Keys::LANES == 2)
            keys[i] = __byte_perm(keys[i], key_at(windows[1], offset), 0x7632);
        keys[i] = WANTS_MIDDLE || i < COUNT / 2 || i < rule.taps ? keys[i] : ~Word(0);
    }
    sort<COUNT>(Comparisons<Keys>{args.one, 0 - args.one}, keys);
    const auto in_lane = [](Word word, int lane) {
        return Keys::LANES == 1 ? word : lane ? word & 0xFFFF0000 : word << 16;
    };
    Word picked = pick<COUNT>(keys, WANTS_MIDDLE ? COUNT / 2 : rule.position);
#pragma unroll
    for (int lane = 0; lane < Keys::LANES; lane++) {
        if (GIMG_UNLIKELY(!WANTS_MIDDLE && has_nan))
            picked = pick<COUNT>(keys, wanted_position(rule, keys, [&](Word key) {
                                     return in_lane(key, lane) >
                                            Word(rule.highest_counted >> (64 - 8 * sizeof(Word)));
                                 }));
        selected[lane] = in_lane(picked, lane);
    }
}

// A COUNT of 0 stands for counting. `size` is that of an item.
template <int COUNT, bool WANTS_MIDDLE, class Keys, class Word>
DEVICE_INLINE void select_outputs(const Arguments &args, const Places &tile, const Word *staged,
                                  int size, bool has_nan) {
    constexpr int LANES = Keys::LANES, SHIFT = 64 - 8 * sizeof(Word);
    const median_rule &rule = args.rule;
    const int outputs = tile.table.rows * tile.table.columns;
#pragma unroll 1
    for (int first = int(threadIdx.x); first < outputs; first += LANES * THREADS) {
        int64_t items[LANES];
        const Word *windows[LANES];
        Word selected[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const median_place place =
                tile[first + lane * THREADS < outputs ? first + lane * THREADS : first];
            items[lane] = place >> MEDIAN_SLOT_BITS;
            windows[lane] = staged + (place & ((1 << MEDIAN_SLOT_BITS) - 1));
        }
        if constexpr (COUNT > 0) {
            select_by_sorting<COUNT, WANTS_MIDDLE, Keys>(args, windows, has_nan, selected);
        } else {
            const auto visit = [&](auto use) {
#pragma unroll 8
                for (int tap = 0; tap < rule.taps; tap++)
                    use(key_at(windows[0], args.offsets[tap]));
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
    const Places tile = {args.tiles.tile, shared_memory<median_place>()},
                 region = {args.tiles.region, tile.end()};
    Word *const staged = reinterpret_cast<Word *>(region.end());
    for (median_place *entry = tile.entries + threadIdx.x; entry < region.end(); entry += THREADS) {
        const bool in_region = entry >= region.entries;
        const int index = int(entry - (in_region ? region.entries : tile.entries)),
                  rows = in_region ? region.table.rows : tile.table.rows;
        *entry = find_place(args, in_region, index >= rows, index < rows ? index : index - rows);
    }
    __syncthreads();
    const int size = LANES == 2                   ? (rule.item_size == 1 ? 1 : 2)
                     : COUNT || sizeof(Word) == 8 ? int(sizeof(Word))
                                                  : min(rule.item_size, 4);
    const bool has_nan = size == 1   ? stage<uint8_t>(args, region, staged)
                         : size == 2 ? stage<uint16_t>(args, region, staged)
                                     : stage<Word>(args, region, staged);

    // For more keys, too few comparisons would be saved to pay for a second copy of the code.
    if constexpr (COUNT % 2 == 1 && COUNT <= MOST_PRUNED) {
        if (!has_nan && rule.taps == COUNT && rule.position == COUNT / 2 &&
            rule.replace == GIMG_REPLACE_ALL)
            return select_outputs<COUNT, true, Keys>(args, tile, staged, size, false);
    }
    select_outputs<COUNT, false, Keys>(args, tile, staged, size, has_nan);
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
    const Arguments args = {
        rule,           planned.setup.stencil, tiles, 1, static_cast<const int *>(buffers->table),
        buffers->in[0], buffers->out[0]};
    const Grid grid = {tiles.tiles, THREADS, median_tile_bytes(&tiles)};
    if (tiles.counts)
        return launch(rule.item_size <= 4 ? select_in_tiles<0, Keys32> : select_in_tiles<0, Keys64>,
                      grid, buffers->stream, args);
    return with_keys(rule.item_size, [&](auto keys) {
        return launch(kernel_for<decltype(keys), 3, 5, 7, 9, 13, 16, 21, 27, 32, 40, 49, 64,
                                 MEDIAN_MOST_SORTED>(rule.taps),
                      grid, buffers->stream, args);
    });
}
