// Stages a tile's box in shared memory, converted to float and with the border applied. The
// kernel's inner loop then needs no case for dtypes or borders.
#pragma once

#include "common/gpu/ptx.cuh"
#include "common/gpu/quads.cuh"
#include "common/gpu/values.cuh"
#include "resample/gpu/tile_map.cuh"

// How to convert the bits of one kind of item.
template <class ItemType, bool IS_FLOAT>
struct Samples {
    using Item = ItemType;

    static DEVICE_INLINE float as_float(Item item, gimg_dtype dtype) {
        if constexpr (sizeof(Item) == 4) {
            return bit_cast<float>(item);
        } else if constexpr (IS_FLOAT) {
            return gimg_float_from_half(item);
        } else {
            return float_of_integer(item, dtype);
        }
    }
};

// `whole / part` for small numbers, in float, as GPUs have no integer divider.
DEVICE_INLINE int quotient(int whole, int part) {
    return int(__fdividef(float(whole) + 0.5F, float(part)));
}

// A *plane* of the box is its samples at one index on the outer axis. A thread takes the same quad
// from one plane after another, and skips the planes in which the tile does not read that quad.
template <class Samples>
DEVICE_INLINE void stage_samples(const resample_work &work, const Mapping &map, bool aligned) {
    using Item = typename Samples::Item;
    const resample_tiling &tiling = work.setup.tiling;
    const gimg_border border = work.setup.sampled.border;
    const BoxAxis &outer = map.axes[tiling.loaded[0]], &middle = map.axes[tiling.loaded[1]],
                  &inner = map.axes[tiling.loaded[2]];
    // The threads cover `at_once` planes at a time. A warp takes eight quads from each of a few
    // planes, so that its stores fall in different banks.
    const int quads = inner.size / 4, eights = (middle.size * quads + 7) / 8;
    const int at_once = quotient(int(blockDim.x) / 8, eights),
              eight = quotient(int(threadIdx.x) / 8, at_once);
    const int start = int(threadIdx.x) / 8 - eight * at_once,
              entry = 8 * eight + int(threadIdx.x) % 8;
    const int y = quotient(entry, quads), x = 4 * (entry - y * quads);
    if (y < middle.needed_from || y >= middle.needed_until || x + 3 < inner.needed_from ||
        x >= inner.needed_until)
        return;
    const int left = inner.first + x, pitch = inner.pitch, plane_pitch = outer.pitch;
    const int64_t row = gimg_fold(middle.first + y, middle.axis_size, border);
    const Item *line =
        static_cast<const Item *>(work.in) + map.first_sample + gimg_max(row, 0) * middle.stride;
    const int column = map.box_start + y * middle.pitch + x * pitch;
    auto put = [&](int at, ItemQuad<Item> items, auto is_fill) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            box_at(column + at * plane_pitch + i * pitch) =
                is_fill(i) ? tiling.fill
                           : Samples::as_float(extract_item<Item>(items, i), tiling.dtype);
    };

    // Find the planes, from `top` up to `bottom`, in which this quad lies within the bounds.
    float lowest = float(outer.needed_from) - outer.centre,
          highest = float(outer.needed_until - 1) - outer.centre;
#pragma unroll
    for (const resample_bound &bound : map.bounds) {
        const float shift = bound.per_middle * (float(y) - middle.centre) +
                            bound.per_inner * (float(x) + 1.5F - inner.centre);
        lowest = fmaxf(lowest, -bound.reach - shift);
        highest = fminf(highest, bound.reach - shift);
    }
    const int top = int(ceilf(lowest + outer.centre - 0.01F)),
              bottom = max(int(floorf(highest + outer.centre + 0.01F)) + 1, top);

    // From plane `begin` up to `end`, the quad crosses no border and is loaded whole.
    const int overread = aligned || sizeof(Item) == 4 ? 0 : 4; // by load_unaligned
    const bool whole = row >= 0 && left >= overread && left + 4 + overread <= inner.axis_size;
    const int begin = min(max(-outer.first, top), bottom),
              end = whole ? max(min(bottom, outer.axis_size - outer.first), begin) : begin;
    auto sweep = [&](auto load) {
        constexpr int BATCH = sizeof(Item) < 4 ? 9 : 7; // quads that are in flight together
        const int64_t stride = at_once * outer.stride * int64_t(sizeof(Item));
        // All threads start their batches at the same planes, so that neighbours load from the same
        // row at the same time.
        int at = quotient(begin, BATCH * at_once) * BATCH * at_once + start;
        const char *from = reinterpret_cast<const char *>(line + left);
        advance_global_pointer(from, (outer.first + at) * outer.stride * int64_t(sizeof(Item)));
        auto is_wanted = [&](int i) {
            return unsigned(at + i * at_once - begin) < unsigned(end - begin);
        };
#pragma unroll 1
        for (; at < end; at += BATCH * at_once) {
            // If these were not zeroed, the compiler would reserve their registers from the
            // kernel's start.
            ItemQuad<Item> items[BATCH] = {};
#pragma unroll
            for (int i = 0; i < BATCH; i++, advance_global_pointer(from, stride))
                if (is_wanted(i))
                    items[i] = load(reinterpret_cast<const Item *>(from));
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (is_wanted(i))
                    put(at + i * at_once, items[i], [](int) { return false; });
        }
    };
    if (aligned)
        sweep([](const Item *items) { return *reinterpret_cast<const ItemQuad<Item> *>(items); });
    else
        sweep([](const Item *items) { return load_unaligned<sizeof(Item)>(items); });

    // In the other planes, the quad meets a border, and each item is folded and loaded by itself.
    const int others = bottom - top - (end - begin);
    if (start >= others)
        return;
    constexpr int BATCH = 3; // fewer, as each item is a load of its own
    int columns[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        columns[i] = int(gimg_fold(left + i, inner.axis_size, border));
#pragma unroll 1
    for (int other = start; other < others; other += BATCH * at_once) {
        ItemQuad<Item> items[BATCH] = {};
        int places[BATCH], folded[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            places[i] = top + min(other + i * at_once, others - 1);
            places[i] += places[i] < begin ? 0 : end - begin;
            folded[i] = int(gimg_fold(outer.first + places[i], outer.axis_size, border));
        }
#pragma unroll
        for (int i = 0; i < BATCH * 4; i++)
            insert_item(items[i / 4], i % 4,
                        (line + max(folded[i / 4], 0) * outer.stride)[max(columns[i % 4], 0)]);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (other + i * at_once < others)
                put(places[i], items[i],
                    [&](int item) { return row < 0 || folded[i] < 0 || columns[item] < 0; });
    }
}

DEVICE_INLINE void stage_box(const resample_work &work, const Mapping &map, bool aligned) {
    const gimg_dtype dtype = work.setup.tiling.dtype;
    if (dtype == GIMG_FLOAT32)
        stage_samples<Samples<uint32_t, true>>(work, map, aligned);
    else if (dtype == GIMG_FLOAT16)
        stage_samples<Samples<uint16_t, true>>(work, map, aligned);
    else if (gimg_item_size(dtype) == 2)
        stage_samples<Samples<uint16_t, false>>(work, map, aligned);
    else
        stage_samples<Samples<uint8_t, false>>(work, map, aligned);
}
