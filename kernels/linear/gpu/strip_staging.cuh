// Stages a group of a strip's rows in shared memory, as sums.
//
// A few threads share each row. They load what they can as aligned quads. The rest, which lies at a
// border or in a strided row, they load item by item through a map of the columns.
#pragma once

#include "common/gpu/quads.cuh"
#include "linear/gpu/items.cuh"
#include "linear/gpu/line_tiles.h"

struct Strips {
    linear_lines setup;
    linear_strip strip;
    const char *in;
    int item_size;
    bool has_dense_rows;
};

template <class Real>
class Staging {
  public:
    // All threads must call this.
    DEVICE_INLINE Staging(const Strips &strips, int frame, int left, int pixels, int channels,
                          int64_t *column_map)
        : strips(strips), column_map(column_map),
          frame_start(strips.in + frame * strips.setup.strides.frame * strips.item_size) {
        const linear_lines &setup = strips.setup;
        const int first_pixel = left - setup.across.before;
        first_item = first_pixel * channels;
        items = (pixels + setup.across.taps - 1) * channels;
        low = max(-first_item, -LINEAR_STRIP_MARGIN);
        high = strips.has_dense_rows
                   ? min(int(setup.view.width) * channels - first_item, items + LINEAR_STRIP_MARGIN)
                   : low;
        if (high - low == items + 2 * LINEAR_STRIP_MARGIN)
            return;
#pragma unroll 1
        for (int item = int(threadIdx.x); item < items; item += LINEAR_TILE_THREADS) {
            const int64_t pixel =
                gimg_fold(first_pixel + item / channels, setup.view.width, setup.across.border);
            column_map[item] = pixel == GIMG_OUTSIDE ? IN_FILL
                                                     : pixel * setup.strides.pixel +
                                                           item % channels * setup.strides.channel;
        }
        __syncthreads();
    }

    DEVICE_INLINE Real *row(int index) const {
        return shared_memory<Real>() + index * strips.strip.pitch + LINEAR_STRIP_MARGIN;
    }

    // Stages a group of the `count` rows from `top` on. The caller must add a barrier.
    DEVICE_INLINE void stage(int top, int count) const {
        const linear_lines &setup = strips.setup;
        const int own = int(threadIdx.x) / TEAM;
        if (own >= count)
            return;
        const int64_t source = gimg_fold(top + own, setup.view.height, setup.down.border);
        Real *const to = row(own);
        if (GIMG_UNLIKELY(source == GIMG_OUTSIDE)) {
#pragma unroll 1
            for (int slot = member(); slot < items; slot += TEAM)
                to[slot] = Real(setup.arithmetic.fill[0]);
            return;
        }
        with_decoder<Real>(setup.arithmetic.dtype, [&](auto item, auto decode) {
            const auto *from =
                reinterpret_cast<const decltype(item) *>(frame_start) + source * setup.strides.row;
            const int begin = low + int((0 - uintptr_t(from) / sizeof item - first_item - low) % 4);
            const int quads = max(high - begin, 0) / 4;
            stage_quads(to + begin, from + (first_item + begin), quads, decode);
            const int early = min(max(begin, 0), items), late = max(begin + 4 * quads, early);
            if (early > 0 || late < items)
                stage_items(to, from, early, late, decode);
            if (own + GROUP < count && source + GROUP < setup.view.height)
                prefetch(from + GROUP * setup.strides.row);
        });
    }

  private:
    static constexpr int GROUP = LINEAR_GROUP, TEAM = LINEAR_TILE_THREADS / GROUP;
    static constexpr int64_t IN_FILL = INT64_MIN;

    const Strips &strips;
    int64_t *column_map;
    const char *frame_start;
    int first_item, items; // of the row, that are staged
    int low, high;         // the slots that may be loaded as quads

    static DEVICE_INLINE int member() {
        return int(threadIdx.x) % TEAM;
    }

    template <class Item, class Decode>
    static DEVICE_INLINE void stage_quads(Real *to, const Item *from, int count, Decode decode) {
        // Loads in flight, which bring in a whole row for 91 taps, or for 27.
        constexpr int BATCH = sizeof(Real) == 4 ? 7 : 5;
        to += 4 * member();
        from += 4 * member();
#pragma unroll 1
        for (count -= member(); count > 0;
             count -= BATCH * TEAM, to += 4 * BATCH * TEAM, from += 4 * BATCH * TEAM) {
            ItemQuad<Item> quads[BATCH] = {}; // or their registers would be reserved throughout
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (i * TEAM < count)
                    quads[i] = reinterpret_cast<const ItemQuad<Item> *>(from)[i * TEAM];
#pragma unroll
            for (int i = 0; i < 4 * BATCH; i++)
                if (i / 4 * TEAM < count)
                    to[i / 4 * 4 * TEAM + i % 4] = decode(extract_item<Item>(quads[i / 4], i % 4));
        }
    }

    // Stages the slots before `early`, and those from `late` on.
    template <class Item, class Decode>
    DEVICE_INLINE void stage_items(Real *to, const Item *from, int early, int late,
                                   Decode decode) const {
        constexpr int BATCH = 4;
        const int count = early + max(items - late, 0);
#pragma unroll 1
        for (int done = member(); done < count; done += BATCH * TEAM) {
            int slots[BATCH];
            int64_t columns[BATCH];
            Item loaded[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const int index = done + i * TEAM < count ? done + i * TEAM : done;
                slots[i] = index < early ? index : index - early + late;
                columns[i] = column_map[slots[i]];
                loaded[i] = from[columns[i] == IN_FILL ? 0 : columns[i]];
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                to[slots[i]] = columns[i] == IN_FILL ? Real(strips.setup.arithmetic.fill[0])
                                                     : decode(loaded[i]);
        }
    }

    // Starts the next group's row on its way to the L2 cache, so that its loads will not wait for
    // memory.
    template <class Item>
    DEVICE_INLINE void prefetch(const Item *row) const {
        constexpr int CACHE_LINE = 128;
        const int slot = low + member() * CACHE_LINE / int(sizeof(Item));
        if (slot < high)
            prefetch_to_l2(row + (first_item + slot));
    }
};
