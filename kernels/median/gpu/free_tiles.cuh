// Locates and stages a thread block's free tile: see free_tiles.h.
#pragma once

#include "common/gpu/launch.cuh"
#include "median/gpu/free_tiles.h"

// Entry `index` of a table's rows or columns, for this thread block's tile.
DEVICE_INLINE median_place find_place(const gimg_stencil &stencil, const median_free_tiles &tiles,
                                      bool in_region, bool is_column, int index) {
    constexpr int64_t OUTSIDE = INT64_MIN / 2; // still negative with any other place added
    constexpr int64_t ITEM = 1 << MEDIAN_SLOT_BITS;
    median_place place = in_region && is_column ? tiles.origin * ITEM : 0;
    bool is_outside = false;
    int tile = int(blockIdx.x);
    int64_t stride = 1;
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
        place += at * (in_region ? tiles.in_strides[axis] : stride) * ITEM +
                 within * tiles.slot_strides[axis];
    }
    return is_outside ? OUTSIDE : place;
}

// The rows of a table in shared memory, and then its columns.
struct Places {
    const median_tile_table &table;
    median_place *entries;

    DEVICE_INLINE median_place *end() const { return entries + table.rows + table.columns; }
    DEVICE_INLINE int cells() const { return table.rows * table.columns; }

    DEVICE_INLINE median_place operator[](int cell) const {
        const median_place column = entries[table.rows + gimg_split32(&cell, &table.by_columns)];
        return entries[cell] + column;
    }
};

// Negative outside the array.
DEVICE_INLINE int64_t item_of(median_place place) {
    return place >> MEDIAN_SLOT_BITS;
}

template <class Slot>
struct FreeTile {
    static constexpr int THREADS = MEDIAN_FREE_TILE_THREADS;

    const Places outputs, region;
    Slot *const slots;

    // Fills both tables, and ends with a barrier.
    DEVICE_INLINE FreeTile(const gimg_stencil &stencil, const median_free_tiles &tiles)
        : outputs{tiles.tile, shared_memory<median_place>()}, region{tiles.region, outputs.end()},
          slots(reinterpret_cast<Slot *>(shared_memory<char>() + median_places_bytes(&tiles))) {
        for (median_place *entry = outputs.entries + threadIdx.x; entry < region.end();
             entry += THREADS) {
            const bool in_region = entry >= region.entries;
            const int index = int(entry - (in_region ? region.entries : outputs.entries)),
                      rows = in_region ? region.table.rows : outputs.table.rows;
            *entry = find_place(stencil, tiles, in_region, index >= rows,
                                index < rows ? index : index - rows);
        }
        __syncthreads();
    }

    // Fills each slot with `convert(load(item))`. The loads of a batch are in flight together, if
    // `load` does not use what it reads. The caller adds the barrier.
    template <class Load, class Convert>
    DEVICE_INLINE void stage(Load load, Convert convert) const {
        constexpr int BATCH = 8;
        const int count = region.cells();
        for (int first = int(threadIdx.x); first < count; first += BATCH * THREADS) {
            decltype(load(0)) loaded[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                loaded[i] = load(item_of(region[min(first + i * THREADS, count - 1)]));
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const Slot slot = convert(loaded[i]);
                if (first + i * THREADS < count)
                    slots[first + i * THREADS] = slot;
            }
        }
    }

    // The place of a thread's output number `n` from `first` on, or of `first` if that is past the
    // end.
    DEVICE_INLINE median_place output(int first, int n) const {
        return outputs[first + n * THREADS < outputs.cells() ? first + n * THREADS : first];
    }

    // The slot of an output's first tap.
    DEVICE_INLINE const Slot *window_of(median_place place) const {
        return slots + (place & ((1 << MEDIAN_SLOT_BITS) - 1));
    }
};

// A window's tap, by its offset from median_slot_offset.
template <class Slot>
DEVICE_INLINE Slot tap_at(const Slot *window, int offset) {
    return *reinterpret_cast<const Slot *>(reinterpret_cast<const char *>(window) + offset);
}
