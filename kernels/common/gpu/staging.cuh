// Stages a tile's inputs in shared memory, with the border folded in. It loads aligned vectors
// wherever it can.
//
// Over a hundred kernels hold a copy of this for each of their dtypes, so its size shows in the
// build's time.
#pragma once

#include "common/gpu/tiles.cuh"

// The part of an array that a tile reads: its outputs' own box and the halo.
struct Box {
    int depth, height, quads;

    __host__ __device__ constexpr int rows() const { return depth * height; }
    __host__ __device__ constexpr size_t map_bytes(int lanes) const {
        return lanes * (quads * sizeof(Quad<int>) + rows() * sizeof(int64_t));
    }
};

// A box that crosses a border is loaded through *maps* in shared memory. For one lane after the
// other, they hold the folded index of each column and of each row's start, or GIMG_OUTSIDE.
struct Maps {
    Quad<int> *columns;
    int64_t *rows;

    DEVICE_INLINE Maps(void *memory, Box box, int lanes)
        : columns(static_cast<Quad<int> *>(memory)),
          rows(reinterpret_cast<int64_t *>(columns + lanes * box.quads)) {}
};

// Fills the maps, and ends with a barrier. Returns whether a row lies beyond a constant border.
template <int THREADS, int LANES>
DEVICE_INLINE bool fill_maps(Maps maps, const gimg_tiling &tiling, const Corner (&corners)[LANES],
                             Box box) {
    const int rows = box.rows();
    bool has_outside = false;
#pragma unroll 1
    for (int entry = int(threadIdx.x); entry < LANES * (rows + 4 * box.quads); entry += THREADS) {
        const int lane = entry % LANES, index = entry / LANES, column = index - rows;
        const int z = box.depth == 1 ? 0 : index / box.height, axis = column < 0 ? 1 : 2;
        Corner at = lane ? corners[LANES - 1] : corners[0];
        const int folded = int(gimg_fold(column < 0 ? at.y + index - z * box.height : at.x + column,
                                         tiling.size[axis], tiling.border[axis]));
        if (column >= 0) {
            maps.columns[lane * box.quads + column / 4].at[column % 4] = folded;
            continue;
        }
        at = {at.frame, int(gimg_fold(at.z + z, tiling.size[0], tiling.border[0])), folded, 0};
        const bool is_outside = (at.frame | at.z | at.y) < 0;
        maps.rows[lane * rows + index] = is_outside ? int64_t(GIMG_OUTSIDE) : index_of(tiling, at);
        has_outside |= is_outside;
    }
    return __syncthreads_or(has_outside);
}

// The columns of quads, from `first` up to `end`, that lie within the array's rows.
struct WholeQuads {
    int first, end;
};

// Stages the other columns, item by item.
template <int THREADS, int LANES, class Item, class Value, class Convert>
DEVICE_INLINE void stage_ends(Quad<Value> *staged, Maps maps, const Item *array, Box box,
                              WholeQuads whole, Value outside, Convert convert) {
    const int rows = box.rows(), skipped = max(whole.end - whole.first, 0),
              others = box.quads - skipped;
#pragma unroll 1
    for (int entry = int(threadIdx.x); entry < rows * others; entry += THREADS) {
        const int row = entry / others, other = entry % others,
                  quad = other < whole.first ? other : other + skipped;
        ItemQuad<Item> items[LANES] = {};
        bool is_outside[LANES * 4];
#pragma unroll
        for (int i = 0; i < LANES * 4; i++) {
            const int64_t start = maps.rows[i / 4 * rows + row];
            const int x = maps.columns[i / 4 * box.quads + quad].at[i % 4];
            insert_item(items[i / 4], i % 4, (array + gimg_max(start, 0))[unsigned(max(x, 0))]);
            is_outside[i] = start < 0 || x < 0;
        }
        Quad<Value> values = convert(items);
#pragma unroll
        for (int i = 0; i < LANES * 4; i++)
            if (is_outside[i])
                values.at[i % 4] = with_lane<LANES>(values.at[i % 4], outside, i / 4);
        staged[row * box.quads + quad] = values;
    }
}

// Overwrites a staged quad in the lanes whose row lies beyond a constant border.
template <int LANES, class Value>
DEVICE_INLINE void fill_if_outside(Quad<Value> &quad, const int64_t *start, int rows,
                                   Value outside) {
    Quad<Value> values = quad;
#pragma unroll
    for (int i = 0; i < LANES * 4; i++)
        if (start[i / 4 * rows] < 0)
            values.at[i % 4] = with_lane<LANES>(values.at[i % 4], outside, i / 4);
    quad = values;
}

// Loads the box at each lane's corner into shared memory, for any of a few dtypes. Most
// windows start at any column, but a kernel may widen its boxes so that they are USUALLY_ALIGNED.
template <int THREADS, int LANES, bool USUALLY_ALIGNED = false>
class BoxLoader {
  public:
    // All threads must call this. `maps` has room for the box's map_bytes.
    DEVICE_INLINE BoxLoader(void *maps, const void *array, int item_size, const gimg_tiling &tiling,
                            const Corner (&corners)[LANES], Box box)
        : maps(maps, box, LANES), array(array), tiling(tiling), corners(corners),
          box(box), whole{0, box.quads} {
        aligned = has_aligned_rows(tiling, array, item_size);
#pragma unroll
        for (const Corner &at : corners)
            aligned &= at.x % 4 == 0;
        const int overread = aligned || item_size >= 4 ? 0 : 4; // by SkewedWords
        // This is negative if any margin between a box and the array's ends is.
        int margins = 0;
#pragma unroll
        for (const Corner &at : corners)
            margins |= at.frame | at.z | at.y | (at.x - overread) |
                       (tiling.size[0] - box.depth - at.z) | (tiling.size[1] - box.height - at.y) |
                       (tiling.size[2] - 4 * box.quads - overread - at.x);
        inside = margins >= 0;
        if (inside)
            return;
        has_outside_rows = fill_maps<THREADS>(this->maps, tiling, corners, box);
#pragma unroll
        for (const Corner &at : corners)
            whole = {max(whole.first, (overread - at.x + 3) >> 2),
                     min(whole.end, (tiling.size[2] - overread - at.x) >> 2)};
    }

    DEVICE_INLINE bool may_cross_border() const {
        return !inside;
    }

    // `convert` turns an array of LANES item quads into a Quad<Value>. Pixels beyond a constant
    // border become `outside`. A thread keeps BATCH rows of loads in flight. The caller must add a
    // barrier afterwards.
    template <class Item, int BATCH, class Value, class Convert>
    DEVICE_INLINE void stage(Quad<Value> *staged, Value outside, Convert convert) const {
        // A thread keeps to one column of quads, so that its addresses advance by a constant.
        const int column = int(threadIdx.x) % box.quads, first_row = int(threadIdx.x) / box.quads;
        const int stride = THREADS / box.quads, rows = box.rows();
        if (inside && aligned == USUALLY_ALIGNED) {
            if (first_row < stride)
                for (int done = 0; done < rows; done += BATCH * stride)
                    stage_batch<Item, BATCH, true>(staged, column, first_row, done, convert);
            return;
        }
        // A skewed load takes twice the registers, which would leave room for fewer thread blocks.
        constexpr int SHORT_BATCH = BATCH * LANES <= 12 ? BATCH : 8 / LANES;
        if (first_row < stride && column >= whole.first && column < whole.end) {
#pragma unroll 1
            for (int done = 0; done < rows; done += SHORT_BATCH * stride)
                stage_batch<Item, SHORT_BATCH, false>(staged, column, first_row, done, convert);
#pragma unroll 1
            for (int row = first_row; has_outside_rows && row < rows; row += stride)
                fill_if_outside<LANES>(staged[row * box.quads + column], maps.rows + row, rows,
                                       outside);
        }
        if (!inside)
            stage_ends<THREADS, LANES>(staged, maps, static_cast<const Item *>(array), box, whole,
                                       outside, convert);
    }

  private:
    const Maps maps;
    const void *const array;
    const gimg_tiling &tiling;
    const Corner (&corners)[LANES];
    const Box box;
    WholeQuads whole;
    bool aligned, inside, has_outside_rows = false;

    // A *plain* box is inside, and aligned as usual. Most are, so they have a copy of this with no
    // branch.
    template <class Item, int BATCH, bool IS_PLAIN, class Value, class Convert>
    DEVICE_INLINE void stage_batch(Quad<Value> *staged, int column, int first_row, int done,
                                   Convert convert) const {
        const int stride = THREADS / box.quads, rows = box.rows();
        const auto row_at = [&](int i) { return first_row + done + i * stride; };
        // For a box that is known when compiling, the second test settles all but the last row.
        const auto exists = [&](int i) {
            return first_row < rows - done - i * stride || stride <= rows - done - i * stride;
        };
        const Item *const start = static_cast<const Item *>(array);
        const Item *from[BATCH * LANES];
        if (IS_PLAIN || inside) {
#pragma unroll
            for (int i = 0; i < BATCH * LANES; i++) {
                const Corner &at = corners[i % LANES];
                const int row = row_at(i / LANES), z = box.depth == 1 ? 0 : row / box.height;
                from[i] =
                    box.depth == 1 && i >= LANES
                        ? from[i - LANES] + uint64_t(unsigned(tiling.size[2])) * unsigned(stride)
                        : start + index_of(tiling, {at.frame, at.z + z, at.y + row - z * box.height,
                                                    at.x + 4 * column});
            }
        } else {
#pragma unroll
            for (int i = 0; i < BATCH * LANES; i++) {
                const int row = exists(i / LANES) ? row_at(i / LANES) : 0;
                from[i] = start + (corners[i % LANES].x + 4 * column) +
                          gimg_max(maps.rows[i % LANES * rows + row], 0);
            }
        }
        using Loaded = SkewedWords<sizeof(Item)>;
        Loaded loaded[BATCH * LANES] = {}; // or their registers would be reserved throughout
        if (IS_PLAIN ? USUALLY_ALIGNED : aligned) {
#pragma unroll
            for (int i = 0; i < BATCH * LANES; i++)
                if (exists(i / LANES))
                    loaded[i] = {*reinterpret_cast<const ItemQuad<Item> *>(from[i]), 0, 0};
        } else {
#pragma unroll
            for (int i = 0; i < BATCH * LANES; i++)
                if (exists(i / LANES))
                    loaded[i] = sizeof(Item) < 4
                                    ? Loaded::at(from[i])
                                    : Loaded{load_unaligned<sizeof(Item)>(from[i]), 0, 0};
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (!exists(i))
                continue;
            ItemQuad<Item> items[LANES];
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                items[lane] = loaded[i * LANES + lane].shifted();
            staged[row_at(i) * box.quads + column] = convert(items);
        }
    }
};
