// Staging a tile's box of samples in shared memory, as floats, with the border folded in.
#pragma once

#include "common/quads.cuh"
#include "resample/tile_map.cuh"

template <class ItemType, bool IS_FLOAT>
struct Samples {
    using Item = ItemType;

    static DEVICE_INLINE float as_float(Item item, gimg_dtype dtype) {
        if constexpr (sizeof(Item) == 4) {
            return bit_cast<float>(item);
        } else if constexpr (IS_FLOAT) {
            return gimg_float_from_half(item);
        } else { // as the low digits of 2^23, which is four times faster than a conversion
            const uint32_t zero = 0x4B000000 | uint32_t(gimg_is_signed(dtype))
                                                   << (8 * sizeof(Item) - 1);
            return bit_cast<float>(item ^ zero) - bit_cast<float>(zero);
        }
    }
};

// `whole / part`, for small numbers.
DEVICE_INLINE int quotient(int whole, int part) {
    return int(__fdividef(float(whole) + 0.5F, float(part)));
}

// A thread keeps to one quad of a slab, and goes through the slabs.
template <class Samples>
DEVICE_INLINE void stage_samples(float *box, const resample_task &task, const Mapping &map,
                                 bool aligned) {
    using Item = typename Samples::Item;
    const resample_tiling &tiling = task.setup.tiling;
    const gimg_border border = task.setup.border;
    const Slot &outer = map.slots[tiling.loaded[0]], &middle = map.slots[tiling.loaded[1]],
               &inner = map.slots[tiling.loaded[2]];
    const int quads = inner.size / 4, slab = middle.size * quads;
    const int at_once = quotient(RESAMPLE_THREADS, slab), start = quotient(int(threadIdx.x), slab);
    if (start >= at_once)
        return;
    const int entry = int(threadIdx.x) - start * slab, y = quotient(entry, quads),
              x = 4 * (entry - y * quads);
    const int left = inner.first + x, pitch = inner.pitch, slab_pitch = outer.pitch,
              slabs = outer.size;
    const int64_t row = gimg_fold(middle.first + y, middle.axis_size, border);
    const Item *line =
        static_cast<const Item *>(task.in) + map.first_sample + gimg_max(row, 0) * middle.stride;
    box += y * middle.pitch + x * pitch;
    auto put = [&](int at, ItemQuad<Item> items, auto is_fill) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            box[at * slab_pitch + i * pitch] =
                is_fill(i) ? tiling.fill
                           : Samples::as_float(extract_item<Item>(items, i), tiling.dtype);
    };

    // The quads from `begin` to `end` cross no border, and are loaded whole, several at a time.
    const int overread = aligned || sizeof(Item) == 4 ? 0 : 4; // by load_unaligned
    const bool whole = row >= 0 && left >= overread && left + 4 + overread <= inner.axis_size;
    const int begin = min(max(-outer.first, 0), slabs),
              end = whole ? max(min(slabs, outer.axis_size - outer.first), begin) : begin;
    auto sweep = [&](auto load) {
        constexpr int BATCH = 5;
        const int64_t step = at_once * outer.stride;
        int64_t index = (outer.first + begin + start) * outer.stride + left;
#pragma unroll 1
        for (int at = begin + start; at < end; at += BATCH * at_once) {
            ItemQuad<Item> items[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, index += step)
                if (at + i * at_once < end)
                    items[i] = load(line + index);
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (at + i * at_once < end)
                    put(at + i * at_once, items[i], [](int) { return false; });
        }
    };
    if (aligned)
        sweep([](const Item *items) { return *reinterpret_cast<const ItemQuad<Item> *>(items); });
    else
        sweep([](const Item *items) { return load_unaligned<sizeof(Item)>(items); });

    const int others = slabs - (end - begin);
    if (start >= others)
        return;
    constexpr int BATCH = 3;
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
            places[i] = min(other + i * at_once, others - 1);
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

DEVICE_INLINE void stage_box(float *box, const resample_task &task, const Mapping &map,
                             bool aligned) {
    const gimg_dtype dtype = task.setup.tiling.dtype;
    if (dtype == GIMG_FLOAT32)
        stage_samples<Samples<uint32_t, true>>(box, task, map, aligned);
    else if (dtype == GIMG_FLOAT16)
        stage_samples<Samples<uint16_t, true>>(box, task, map, aligned);
    else if (gimg_item_size(dtype) == 2)
        stage_samples<Samples<uint16_t, false>>(box, task, map, aligned);
    else
        stage_samples<Samples<uint8_t, false>>(box, task, map, aligned);
}
