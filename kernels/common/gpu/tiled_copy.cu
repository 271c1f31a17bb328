// A tile spans two axes, and passes through shared memory. It is read along the axis that is
// densest in the source, and written along the one that is densest in the target, so a transposing
// copy runs as fast as a plain one. Narrow items move a word at a time wherever they are aligned.
#include "common/divider.h"
#include "common/gpu/ptx.cuh"
#include "common/gpu/tiled_copy.h"
#include "common/gpu/words.cuh"
#include "common/items.h"

#include <algorithm>
#include <cstdlib>

namespace {

constexpr int THREADS = 256, TILE_BYTES = 16 << 10;
constexpr int BATCH = 8;          // loads of narrow items in flight for each thread
constexpr int FEWEST_ITEMS = 512; // on a tile's two axes; with fewer, most threads would idle
enum { FROM, TO };

struct Axis {
    int64_t size, strides[2]; // in bytes, in the source and the target
};

// How the source or the target is walked: along its inner axis first.
struct Side {
    char *data;
    int inner;               // which of the tile's two axes
    gimg_divider by_runs[2]; // by the length on that axis of a whole tile, and of the last
    int strides[2];          // on the inner and the outer axis
    bool in_words;
};

struct Copy {
    Side sides[2];
    int tile[2], pitch; // a slot is index[0] + index[1] * pitch
    int ndim;
    Axis axes[GIMG_MAX_AXES]; // the tile's two come first
    gimg_divider by_tiles[GIMG_MAX_AXES];
};

// Goes through a thread's units on one side of a tile. A unit has ITEMS items.
template <int ITEMS>
struct Cursor {
    static constexpr int STEP = THREADS * ITEMS;

    int length;        // of a run
    int along, across; // from slot to slot: in a run, and between two
    int left;          // the tile's items from this unit on
    int inner, slot;
    char *address;

    DEVICE_INLINE Cursor(const Copy &copy, int which, char *corner, const int (&held)[2]) {
        const Side &side = copy.sides[which];
        length = side.inner ? held[1] : held[0];
        along = side.inner ? copy.pitch : 1;
        across = side.inner ? 1 : copy.pitch;
        const gimg_divider &by_length = side.by_runs[length != copy.tile[side.inner]];
        const auto move = [&](int items, int runs) {
            return Move{items, items * along + runs * across,
                        int64_t(items) * side.strides[0] + int64_t(runs) * side.strides[1]};
        };
        const auto past = [&](int items) {
            const int within = gimg_split32(&items, &by_length);
            return move(within, items);
        };
        const Move start = past(int(threadIdx.x) * ITEMS);
        left = held[0] * held[1] - int(threadIdx.x) * ITEMS;
        inner = start.items;
        slot = start.slots;
        address = corner + start.bytes;
        step = past(STEP);
        turn = move(-length, 1);
    }

    DEVICE_INLINE void advance() {
        left -= STEP;
        add(step);
        if (inner >= length)
            add(turn);
    }

  private:
    struct Move {
        int items, slots;
        int64_t bytes;
    } step, turn;

    DEVICE_INLINE void add(const Move &move) {
        inner += move.items;
        slot += move.slots;
        address += move.bytes;
    }
};

template <class Item, class Unit>
DEVICE_INLINE void read_tile(Cursor<sizeof(Unit) / sizeof(Item)> at) {
    Item *const slots = shared_memory<Item>();
    if constexpr (sizeof(Unit) >= 4) {
#pragma unroll 4
        for (; at.left > 0; at.advance())
            start_copy(reinterpret_cast<Unit *>(slots + at.slot),
                       reinterpret_cast<const Unit *>(at.address), true);
        finish_copies();
    } else {
        while (at.left > 0) {
            // Past the end, a batch repeats its first item. A branch would part its loads.
            const Cursor<1> first = at;
            Item items[BATCH];
            int places[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, at.advance()) {
                items[i] =
                    *reinterpret_cast<const Item *>(at.left > 0 ? at.address : first.address);
                places[i] = at.left > 0 ? at.slot : first.slot;
            }
#pragma unroll
            for (int i = BATCH - 1; i >= 0; i--) // so that no store comes between the loads
                slots[places[i]] = items[i];
        }
    }
}

// `gather(cursor)` reads a unit from its slots.
template <int ITEMS, class Gather>
DEVICE_INLINE void write_units(Cursor<ITEMS> at, Gather gather) {
#pragma unroll 4
    for (; at.left > 0; at.advance())
        *reinterpret_cast<decltype(gather(at)) *>(at.address) = gather(at);
}

template <class Item, class Unit>
DEVICE_INLINE void write_tile(const Cursor<sizeof(Unit) / sizeof(Item)> &first) {
    constexpr int ITEMS = sizeof(Unit) / sizeof(Item);
    const Item *const slots = shared_memory<Item>();
    if constexpr (ITEMS == 1) {
        write_units(first, [&](const Cursor<1> &at) { return slots[at.slot]; });
    } else if (first.length % ITEMS == 0) {
        write_units(first, [&](const Cursor<ITEMS> &at) {
            Words<1> word = {};
#pragma unroll
            for (int item = 0; item < ITEMS; item++)
                insert_item(word, item, slots[at.slot + item * at.along]);
            return word;
        });
    } else {
        write_units(first, [&](const Cursor<ITEMS> &at) {
            Words<1> word = {};
#pragma unroll
            for (int item = 0, slot = at.slot, inner = at.inner; item < ITEMS; item++) {
                insert_item(word, item, slots[slot]);
                const bool turns = ++inner == at.length; // a word may span several short runs
                slot += turns ? at.across - (at.length - 1) * at.along : at.along;
                inner = turns ? 0 : inner;
            }
            return word;
        });
    }
}

template <class Item>
__global__ void __launch_bounds__(THREADS) copy_tiles(ARGUMENTS Copy copy) {
    char *from = copy.sides[FROM].data, *to = copy.sides[TO].data;
    int held[2], tile = int(blockIdx.x);
#pragma unroll
    for (int index = 0; index < GIMG_MAX_AXES; index++) {
        if (index >= 2 && index >= copy.ndim)
            break;
        const Axis &axis = copy.axes[index];
        const int64_t start = int64_t(gimg_split32(&tile, &copy.by_tiles[index])) *
                              (index < 2 ? copy.tile[index % 2] : 1);
        from += start * axis.strides[FROM];
        to += start * axis.strides[TO];
        if (index < 2)
            held[index] = int(gimg_min(axis.size - start, copy.tile[index]));
    }
    using Word = std::conditional_t<(sizeof(Item) < 4), uint32_t, Item>;
    if (sizeof(Item) < 4 && copy.sides[FROM].in_words)
        read_tile<Item, Word>({copy, FROM, from, held});
    else
        read_tile<Item, Item>({copy, FROM, from, held});
    __syncthreads();
    if (sizeof(Item) < 4 && copy.sides[TO].in_words)
        write_tile<Item, Word>({copy, TO, to, held});
    else
        write_tile<Item, Item>({copy, TO, to, held});
}

// Planning --------------------------------------------------------------------------------------

// Lists the axes from the source's densest, and joins those that follow each other on both sides.
void list_axes(const gimg_layout &to, const gimg_layout &from, Copy &copy) {
    Axis given[GIMG_MAX_AXES];
    int count = 0;
    const auto density = [](const Axis &axis) { // a broadcast axis counts as the target has it
        return std::abs(axis.strides[FROM] ? axis.strides[FROM] : axis.strides[TO]);
    };
    for (int index = 0; index < to.shape.ndim; index++) {
        const Axis axis = {to.shape.size[index], {from.strides[index], to.strides[index]}};
        if (axis.size == 1)
            continue;
        int place = count++;
        for (; place > 0 && density(given[place - 1]) > density(axis); place--)
            given[place] = given[place - 1];
        given[place] = axis;
    }
    for (const Axis *axis = given; axis < given + count; axis++) {
        Axis &last = copy.axes[std::max(copy.ndim - 1, 0)];
        if (copy.ndim > 0 && axis->strides[FROM] == last.size * last.strides[FROM] &&
            axis->strides[TO] == last.size * last.strides[TO])
            last.size *= axis->size;
        else
            copy.axes[copy.ndim++] = *axis;
    }
    while (copy.ndim < 2)
        copy.axes[copy.ndim++] = {1, {0, 0}};
}

// A short axis is taken whole, and the other fills the tile. Other sides are whole words.
void size_tile(Copy &copy, int item_size) {
    const int items = TILE_BYTES / item_size, side = 1 << (31 - __builtin_clz(items)) / 2;
    const int64_t sizes[] = {copy.axes[0].size, copy.axes[1].size};
    const auto fill = [&](int axis, int other_side) {
        return copy.tile[axis] = int(gimg_min(sizes[axis], std::max(items / other_side & -4, 1)));
    };
    if (copy.sides[TO].inner == 0) // long runs suit both sides
        fill(1, copy.tile[0] =
                    int(gimg_min(gimg_round_up(gimg_even_part(sizes[0], items / 4), 4), sizes[0])));
    else if (sizes[0] <= 2 * side && sizes[0] <= sizes[1])
        fill(1, copy.tile[0] = int(sizes[0]));
    else
        fill(0, copy.tile[1] = int(sizes[1] <= 2 * side ? sizes[1] : side));
    if (sizes[1] == 1)
        fill(0, 1);
}

// Whether a side's items lie in aligned words, each within one run or in runs that follow each
// other.
bool has_words(const Copy &copy, int which, int item_size) {
    const Side &side = copy.sides[which];
    const Axis &inner = copy.axes[side.inner], &outer = copy.axes[1 - side.inner];
    int64_t misalignment = int64_t(uintptr_t(side.data));
    for (const Axis *axis = copy.axes + 2; axis < copy.axes + copy.ndim; axis++)
        misalignment |= axis->strides[which];
    if (copy.tile[side.inner] == inner.size && outer.strides[which] == inner.size * item_size)
        misalignment |=
            outer.size * outer.strides[which] | copy.tile[1 - side.inner] * outer.strides[which];
    else
        misalignment |=
            outer.strides[which] | inner.size * item_size | copy.tile[side.inner] * item_size;
    return item_size < 4 && inner.strides[which] == item_size && misalignment % 4 == 0;
}

// Pads the tile's rows in shared memory so that a warp's writes to the target read different banks.
int choose_pitch(const Copy &copy, int item_size) {
    const int per_word = std::max(4 / item_size, 1);
    if (copy.sides[TO].inner == 0 || copy.tile[0] % per_word != 0)
        return copy.tile[0];
    const int words = copy.tile[0] / per_word;
    return per_word * (copy.tile[1] < WARP / 2
                           ? words + ((WARP / copy.tile[1] + 1 - words) & (WARP - 1))
                           : words | 1);
}

} // namespace

bool gimg_copy_in_tiles(const gimg_layout *to, const gimg_layout *from, gimg_stream stream,
                        gimg_status *status) {
    const int item_size = gimg_item_size(to->dtype);
    Copy copy = {};
    list_axes(*to, *from, copy);
    Axis *const end = copy.axes + copy.ndim, *densest = copy.axes;
    int64_t misalignment = int64_t(uintptr_t(to->data) | uintptr_t(from->data));
    for (Axis *axis = copy.axes; axis < end; axis++) {
        misalignment |= axis->strides[FROM] | axis->strides[TO];
        if (axis->size > 1 && std::abs(axis->strides[TO]) < std::abs(densest->strides[TO]))
            densest = axis;
    }
    copy.sides[FROM].data = static_cast<char *>(from->data);
    copy.sides[TO].data = static_cast<char *>(to->data);
    copy.sides[TO].inner = densest != copy.axes;
    if (densest != copy.axes)
        std::swap(copy.axes[1], *densest);
    if (to->swapped || from->swapped || misalignment % item_size != 0 ||
        copy.axes[0].size * copy.axes[1].size < FEWEST_ITEMS)
        return false;

    size_tile(copy, item_size);
    copy.pitch = choose_pitch(copy, item_size);
    int64_t tiles = 1;
    for (int index = 0; index < copy.ndim; index++) {
        copy.by_tiles[index] = gimg_make_divider(
            gimg_ceil_div(copy.axes[index].size, index < 2 ? copy.tile[index] : 1));
        tiles *= copy.by_tiles[index].divisor;
    }
    for (int which : {FROM, TO}) {
        Side &side = copy.sides[which];
        const int length = copy.tile[side.inner];
        side.by_runs[0] = gimg_make_divider(length);
        side.by_runs[1] = gimg_make_divider((copy.axes[side.inner].size - 1) % length + 1);
        side.in_words = has_words(copy, which, item_size);
        for (int i = 0; i < 2; i++) {
            const int axis = i ^ side.inner;
            if (std::abs(copy.axes[axis].strides[which]) > INT32_MAX)
                return false;
            side.strides[i] = int(copy.axes[axis].strides[which]);
        }
    }
    void (*const by_size_log2[])(Copy) = {copy_tiles<uint8_t>, copy_tiles<uint16_t>,
                                          copy_tiles<uint32_t>, copy_tiles<uint64_t>,
                                          copy_tiles<__uint128_t>};
    *status = launch(by_size_log2[__builtin_ctz(item_size)],
                     {tiles, THREADS, size_t(copy.pitch) * copy.tile[1] * item_size}, stream, copy);
    return true;
}
