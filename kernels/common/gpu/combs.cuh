// Reads the taps of a thread's comb, and stores its outputs: see combs.h.
#pragma once

#include "common/gpu/combs.h"
#include "common/gpu/launch.cuh"

// For __launch_bounds__. With fewer registers, the compiler would not issue a tap's loads together.
template <class Value>
constexpr int COMB_THREAD_BLOCKS = sizeof(Value) <= 4 ? 4 : 3 - sizeof(Value) / 16;

inline Grid comb_grid(const gimg_combs &combs) {
    return {gimg_ceil_div(combs.threads, GIMG_COMB_THREADS), GIMG_COMB_THREADS, 0};
}

class Comb {
  public:
    // Threads past the last comb read what it does, so that a whole warp takes the same loops.
    DEVICE_INLINE explicit Comb(const gimg_combs &combs) : combs(combs) {
        int rest = int(blockIdx.x * GIMG_COMB_THREADS + threadIdx.x);
        exists = rest < combs.threads;
        rest = min(rest, combs.threads - 1);
#pragma unroll
        for (int index = 0; index <= GIMG_MAX_AXES; index++) {
            if (index == combs.digit_count)
                break;
            const gimg_comb_digit &digit = combs.digits[index];
            const int units = gimg_split32(&rest, &digit.by_count);
            output += units * digit.output;
            input += units * digit.input;
#pragma unroll
            for (int axis = 0; axis < GIMG_COMB_AXES; axis++)
                position[axis] += units * digit.position[axis];
        }
        meets_ends = reads_beyond(0, (GIMG_TEETH - 1) * combs.spacing);
        meets_borders =
            __any_sync(ALL_LANES, meets_ends || reads_beyond(1, 0) || reads_beyond(2, 0));
#pragma unroll
        for (int i = 0; i < GIMG_TEETH; i++)
            teeth[i] = position[0] + i * combs.spacing;
    }

    // Calls `add(tap, values)` for the listed taps from `begin` up to `end`. A tooth's value is
    // `convert(item)`, or the fill. Calls must follow each other in the list.
    template <class Item, class Value, class Convert, class Add>
    DEVICE_INLINE void for_each_tap(int begin, int end, const void *in, Value fill, Convert convert,
                                    Add add) {
        const auto walk = [&](auto load) {
#pragma unroll 1
            for (int tap = begin; tap < end; tap++) {
                Item items[GIMG_TEETH];
                const unsigned fills = load(combs.taps[tap], items);
                Value values[GIMG_TEETH];
#pragma unroll
                for (int i = 0; i < GIMG_TEETH; i++)
                    values[i] = fills >> i & 1 ? fill : convert(items[i]);
                add(tap, values);
            }
        };
        // A loop for each case, as the compiler would make a branch into instructions that idle.
        const auto *array = static_cast<const Item *>(in);
        if (!meets_borders)
            walk([&](const auto &tap, auto &items) { return load_inside(array, tap, items), 0U; });
        else if (!combs.has_fill)
            walk([&](const auto &tap, auto &items) { return load_folded(array, tap, items), 0U; });
        else
            walk([&](const auto &tap, auto &items) { return load_folded(array, tap, items); });
    }

    // Stores `item_of(i)` for each tooth.
    template <class Item, class ItemOf>
    DEVICE_INLINE void store(void *out, ItemOf item_of) const {
        const int left = exists ? combs.axes[0].size - position[0] : 0;
#pragma unroll
        for (int i = 0; i < GIMG_TEETH; i++)
            if (const Item item = Item(item_of(i)); i * combs.spacing < left)
                static_cast<Item *>(out)[output + i * combs.output_spacing] = item;
    }

  private:
    struct Source {
        int position;
        unsigned fills;
    };

    const gimg_combs &combs;
    int output = 0, input = 0, position[GIMG_COMB_AXES] = {};
    bool exists;
    bool meets_ends;    // of the teeth's axis
    bool meets_borders; // on any axis, anywhere in the warp
    // Positions on their axis. Near its ends they are those of the last tap, and are folded.
    int teeth[GIMG_TEETH];
    unsigned teeth_fills = 0;

    // Whether the windows of so many more outputs along an axis reach past one of its ends.
    DEVICE_INLINE bool reads_beyond(int index, int more) const {
        const gimg_comb_axis &axis = combs.axes[index];
        const int first = position[index] - axis.before;
        return first < 0 || first + more > axis.size - axis.extent;
    }

    template <class Item>
    DEVICE_INLINE void load_inside(const Item *in, const gimg_comb_tap &tap,
                                   Item (&items)[GIMG_TEETH]) const {
        int first = input + tap.distance;
#pragma unroll
        for (int axis = 0; axis < GIMG_COMB_AXES; axis++)
            first += position[axis] * combs.axes[axis].stride;
#pragma unroll
        for (int i = 0; i < GIMG_TEETH; i++)
            items[i] = in[first + i * (combs.spacing * combs.axes[0].stride)];
    }

    static DEVICE_INLINE Source fold(const gimg_comb_axis &axis, int at) {
        const bool is_beyond = unsigned(at) >= unsigned(axis.size);
        const int folded = axis.slope * at + (at < 0 ? axis.below : axis.above);
        return {is_beyond ? folded : at, is_beyond ? axis.fills : 0};
    }

    // Idle teeth read what the last output does.
    DEVICE_INLINE void fold_teeth(int offset) {
        const gimg_comb_axis &axis = combs.axes[0];
        teeth_fills = 0;
#pragma unroll
        for (int i = 0; i < GIMG_TEETH; i++) {
            const Source source =
                fold(axis, min(position[0] + i * combs.spacing, axis.size - 1) + offset);
            teeth[i] = source.position;
            teeth_fills |= source.fills & 1U << i;
        }
    }

    // Returns a bit for each tooth that takes the fill.
    template <class Item>
    DEVICE_INLINE unsigned load_folded(const Item *in, const gimg_comb_tap &tap,
                                       Item (&items)[GIMG_TEETH]) {
        if (GIMG_UNLIKELY(meets_ends && tap.moves_teeth))
            fold_teeth(tap.offset[0]);
        const Source row = fold(combs.axes[1], position[1] + tap.offset[1]),
                     column = fold(combs.axes[2], position[2] + tap.offset[2]);
        const int stride = combs.axes[0].stride, first = input +
                                                         (meets_ends ? 0 : tap.offset[0] * stride) +
                                                         row.position * combs.axes[1].stride +
                                                         column.position * combs.axes[2].stride;
#pragma unroll
        for (int i = 0; i < GIMG_TEETH; i++)
            items[i] = in[first + teeth[i] * stride];
        return teeth_fills | row.fills | column.fills;
    }
};
