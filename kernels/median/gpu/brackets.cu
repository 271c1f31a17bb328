// median/brackets: large windows, without sorting all that a tile reads.
//
// Large windows overlap so much that the medians of a tile lie close together in rank. A *bracket*
// is a range of keys that few of the region's pixels have. One pass over the region lists those
// pixels, and counts the lower keys in every window. The list is sorted, and each output whose
// median is in the bracket walks it, 32 pixels at a step, until it has met enough of its own
// window's.
//
// A sorted sample gives the *marks* at which brackets end. The first bracket lies about the
// sample's own median, and on noise it is the only one. More follow downward while some output
// needs them. Then all keys are inverted, and the same search goes upward.
#include "median/gpu/bracket_windows.cuh"

#include <cub/block/block_radix_sort.cuh>

namespace {

constexpr int LISTED = MEDIAN_BRACKET_PIXELS, SORTED_BY_EACH = LISTED / THREADS;
constexpr uint32_t NOWHERE = 0xFFFFFFFF; // a place in no window

template <class Key>
struct alignas(16) List {
    using Sort = cub::BlockRadixSort<Key, THREADS, SORTED_BY_EACH, uint32_t>;
    union {
        struct {
            Key keys[LISTED];        // less the bracket's lowest
            uint32_t places[LISTED]; // the row in the high half, and the column in the low
        } pixels;
        typename Sort::TempStorage sorting;
    };
    Key marks[THREADS];
    int count; // of the bracket's pixels, even if they are too many to list
};

// Sorts the list by the low bits of its keys, and fills the rest of it with places in no window.
// It is called from two places, and too long to stand twice.
template <class Key>
__device__ __attribute__((noinline)) void sort_list(int count, int bits) {
    auto &list = *shared_memory<List<Key>>();
    Key keys[SORTED_BY_EACH];
    uint32_t places[SORTED_BY_EACH];
#pragma unroll
    for (int i = 0; i < SORTED_BY_EACH; i++) {
        const int at = int(threadIdx.x) * SORTED_BY_EACH + i;
        keys[i] = list.pixels.keys[at] | (at < count ? 0 : ~Key(0));
        places[i] = list.pixels.places[at] | (at < count ? 0 : NOWHERE);
    }
    __syncthreads();
    typename List<Key>::Sort(list.sorting).SortBlockedToStriped(keys, places, 0, bits);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < SORTED_BY_EACH; i++) {
        list.pixels.keys[i * THREADS + threadIdx.x] = keys[i];
        list.pixels.places[i * THREADS + threadIdx.x] = places[i];
    }
    __syncthreads();
}

// The position of a word's set bit number `n`, counted from 0.
DEVICE_INLINE int nth_set_bit(uint32_t bits, int n) {
    int position = 0;
#pragma unroll
    for (int half = WARP / 2; half > 0; half /= 2) {
        const int in_lower = __popc(bits >> position & ((1U << half) - 1));
        position += n >= in_lower ? half : 0;
        n -= n >= in_lower ? in_lower : 0;
    }
    return position;
}

template <class Item, class Window>
class Search {
    using Key = KeyOf<Item>;
    static constexpr int BITS = 8 * sizeof(Item);
    static constexpr Key GREATEST = Item(~Item(0));

    const Bracketing &args;
    List<Key> &list;
    const Window window;
    Region<Item> region;
    Key lowest = 0, highest = 0; // of the bracket
    int wanted[ROWS];            // the position of each output's key in its sorted window
    // A bit for each output: those whose key is not yet known to be higher, and those whose key is.
    unsigned pending = 0, higher = 0;

    DEVICE_INLINE Key greatest_number() const {
        return Key(args.rule.highest_counted >> (64 - BITS));
    }

    DEVICE_INLINE Key mark(int index) const {
        return list.marks[region.flip ? THREADS - 1 - index : index] ^ region.flip;
    }

    // The steps are irrational shares of each side, so that no pattern in the image falls in step.
    DEVICE_INLINE void take_sample() {
        const auto share = [](uint32_t fraction, int side) {
            return int(uint64_t(fraction) * side >> 32);
        };
#pragma unroll 2
        for (uint32_t i = threadIdx.x; i < LISTED; i += THREADS) {
            const int plane = share(i * 0x9E3779B9, args.sizes.planes),
                      y = share(i * (0xFFFFFFFF / LISTED), args.sizes.height),
                      x = share(i * 0x6A09E667, args.sizes.width);
            list.pixels.keys[i] = region.key_at(region.row(region.frame_of(plane), y), x);
            list.pixels.places[i] = NOWHERE;
        }
        __syncthreads();
        sort_list<Key>(LISTED, BITS);
        list.marks[threadIdx.x] =
            list.pixels.keys[threadIdx.x * SORTED_BY_EACH + SORTED_BY_EACH / 2];
        __syncthreads();
    }

    // A bracket starts above a key, so that it takes none of that key's ties. If they are too many,
    // they get a bracket of their own, which needs no list.
    DEVICE_INLINE void start_above(Key key) {
        lowest = key + (key < highest);
    }

    DEVICE_INLINE void choose_lowest(int marks) {
        const int below = __syncthreads_count(mark(threadIdx.x) <= highest) - 1 - marks;
        if (below >= 0)
            start_above(mark(below));
        else
            lowest = 0;
    }

    // A warp adds the pixels of a span whose bits are set.
    DEVICE_INLINE void add_to_list(const Item *row, int y, int first, uint32_t bits) const {
        if (!__any_sync(ALL_LANES, bits != 0))
            return;
        const int lane = int(threadIdx.x) % WARP, own = __popc(bits), end = running_sum(own, lane);
        const int start = lane == WARP - 1 ? atomicAdd(&list.count, end) : 0;
        for (int at = __shfl_sync(ALL_LANES, start, WARP - 1) + end - own; bits && at < LISTED;
             bits &= bits - 1, at++) {
            const int x = first + (__ffs(int(bits)) - 1) * WARP + lane;
            list.pixels.keys[at] = region.key_at(row, x) - lowest;
            list.pixels.places[at] = uint32_t(y) << 16 | x;
        }
    }

    // Lists and sorts the bracket's pixels, and returns their number. If they are too many, it
    // raises the bracket's start and tries again. `meets_nan` is for keys that are not inverted.
    DEVICE_INLINE int fill_list(int (&below)[ROWS], bool &meets_nan) {
        for (;;) {
            __syncthreads();
            if (threadIdx.x == 0)
                list.count = 0;
            Key greatest = 0;
            const auto scan = [&](const Item *row, int y, int first) {
                const Findings found = region.scan(row, first, lowest, highest, greatest);
                add_to_list(row, y, first, lowest < highest ? found.within : 0);
                return found.low;
            };
            window.count_below(region, lowest, scan, below);
            meets_nan = greatest > greatest_number();
            const int count = list.count;
            if (count > 0)
                sort_list<Key>(count, bits_in(highest - lowest));
            if (count <= LISTED)
                return count;
            start_above(lowest +
                        list.pixels.keys[LISTED - 1 - LISTED * MEDIAN_BRACKET_AIM / count]);
        }
    }

    DEVICE_INLINE void heed_nan() {
        int numbers[ROWS];
        Key lowest_nan = greatest_number() + 1, unused = 0;
        const auto scan = [&](const Item *row, int, int first) {
            return region.scan(row, first, lowest_nan, lowest_nan, unused).low;
        };
        window.count_below(region, lowest_nan, scan, numbers);
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            wanted[i] = median_wanted(&args.rule, numbers[i]);
    }

    // Sets the index in the list of each output's key, or -1. `to_skip` starts as the pixels of its
    // window in the list before that one, or negative for an output that is not here.
    DEVICE_INLINE void walk(int count, int (&to_skip)[ROWS], int (&found)[ROWS]) const {
        uint32_t found_among[ROWS] = {};
        for (int first = 0; first < count; first += WARP) {
            int all = -1;
#pragma unroll
            for (const int each : to_skip)
                all &= each;
            if (__all_sync(ALL_LANES, all < 0))
                break;
            const uint32_t place = list.pixels.places[first + threadIdx.x % WARP];
            uint32_t members[ROWS];
            window.find_members(int(place >> 16), int(place & 0xFFFF), members);
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const int met = __popc(members[i]);
                if (unsigned(to_skip[i]) < unsigned(met)) {
                    found_among[i] = members[i];
                    found[i] = first + to_skip[i];
                }
                to_skip[i] -= met;
            }
        }
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            found[i] = found_among[i]
                           ? (found[i] & -WARP) + nth_set_bit(found_among[i], found[i] % WARP)
                           : -1;
    }

    DEVICE_INLINE void store(int row, Key key) const {
        const int64_t *size = args.stencil.size;
        const int64_t pixel =
            (region.frame * size[GIMG_Y] + region.top + own_first_row() + row) * size[GIMG_X] +
            region.left + own_column();
        median_finish(&args.rule, args.in, args.out, pixel,
                      uint64_t(key ^ region.flip) << (64 - BITS), sizeof(Item));
    }

    // Only for the first bracket may a pending output's key be higher.
    DEVICE_INLINE void solve_bracket(bool is_first) {
        int to_skip[ROWS], found[ROWS] = {};
        bool meets_nan = false;
        const int count = fill_list(to_skip, meets_nan);
        if (BITS > 8 && is_first && __syncthreads_or(meets_nan))
            heed_nan();
        unsigned reached = 0;
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            to_skip[i] = pending >> i & 1 ? wanted[i] - to_skip[i] : -1;
            reached |= unsigned(to_skip[i] >= 0) << i;
        }
        pending &= ~reached;
        walk(count, to_skip, found);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            if (found[i] >= 0 || (reached >> i & 1 && lowest == highest && !is_first))
                store(i, lowest + (found[i] >= 0 ? list.pixels.keys[found[i]] : 0));
            else
                higher |= reached & 1U << i;
        }
    }

    DEVICE_INLINE void turn_upward(Key from) {
        region.flip = GREATEST;
        highest = from ^ GREATEST;
        pending = higher;
#pragma unroll
        for (int &position : wanted)
            position = args.rule.taps - 1 - position;
    }

  public:
    DEVICE_INLINE explicit Search(const Bracketing &args)
        : args(args), list(*shared_memory<List<Key>>()),
          window(args, shared_memory<char>() + median_bracket_list_bytes(sizeof(Item))),
          region(Region<Item>::of_this_block(args)) {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            wanted[i] = args.rule.position;
            pending |= unsigned(region.top + own_first_row() + i < args.stencil.size[GIMG_Y] &&
                                region.left + own_column() < args.stencil.size[GIMG_X])
                       << i;
        }
    }

    DEVICE_INLINE void run() {
        take_sample();
        const int numbers = __syncthreads_count(mark(threadIdx.x) <= greatest_number()),
                  centre = int(int64_t(numbers) * args.rule.position / args.rule.taps),
                  last = centre + (args.sizes.first_marks + 1) / 2;
        highest = last < THREADS ? mark(last) : GREATEST;
        Key upward_from = 0;
        for (bool is_first = true;; is_first = false) {
            choose_lowest(is_first ? args.sizes.first_marks : args.sizes.marks);
            solve_bracket(is_first);
            if (is_first) // ties alone have solved nothing yet
                upward_from = highest + (lowest < highest);
            if (__syncthreads_or(int(pending)))
                highest = lowest - 1;
            else if (!region.flip && __syncthreads_or(int(higher)))
                turn_upward(upward_from);
            else
                return;
        }
    }
};

template <class Item, class Window>
__global__ void __launch_bounds__(THREADS, fitting_thread_blocks(2, THREADS))
    search_brackets(ARGUMENTS Bracketing args) {
    static_assert(sizeof(List<KeyOf<Item>>) <=
                  (LISTED + THREADS) * sizeof(KeyOf<Item>) + 4 * LISTED + 16);
    Search<Item, Window>(args).run();
}

} // namespace

gimg_status median_by_brackets(const void *setup, const gimg_buffers *buffers) {
    const auto &planned = *static_cast<const median_gpu_setup *>(setup);
    const Bracketing args = {planned.setup.rule, planned.setup.stencil,
                             planned.brackets,   static_cast<const uint32_t *>(buffers->table),
                             buffers->in[0],     buffers->out[0]};
    const Grid grid = {args.sizes.tiles, THREADS,
                       size_t(median_bracket_list_bytes(args.rule.item_size) +
                              median_bracket_window_bytes(&args.sizes))};
    return with_item(args.rule.item_size, [&](auto item) {
        using Item = decltype(item);
        return launch(args.sizes.chords ? search_brackets<Item, FootprintWindow>
                                        : search_brackets<Item, BoxWindow>,
                      grid, buffers->stream, args);
    });
}
