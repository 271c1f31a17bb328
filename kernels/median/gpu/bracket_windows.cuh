// The two kinds of window of median/brackets. Each has two members:
//
// count_below(region, limit, scan, counts) counts the keys below a limit in the window of each of a
// thread's outputs. All threads call it. Once for each span of the region, a warp calls
// `scan(row, y, first)`, which must return the bits of those keys.
//
// find_members(y, x, members) is given a place in the region by each lane of a warp. For each of a
// thread's outputs, it sets a bit for each lane whose place lies in that output's window.
#pragma once

#include "median/gpu/bracket_region.cuh"

// Bit j of lane i becomes bit i of lane j. Each step swaps the off-diagonal quarters of squares.
DEVICE_INLINE uint32_t transpose_bits(uint32_t bits) {
#pragma unroll
    for (int side = WARP / 2; side > 0; side /= 2) {
        const bool is_later = threadIdx.x & side;
        const uint32_t low_bits = 0xFFFFFFFF / ((1U << side) + 1),
                       kept = is_later ? ~low_bits : low_bits,
                       other = __shfl_xor_sync(ALL_LANES, bits, side);
        bits =
            (bits & kept) | (__funnelshift_l(other, other, is_later ? WARP - side : side) & ~kept);
    }
    return bits;
}

// A full box, on any number of axes. Its cost does not depend on its size, but for reading.
class BoxWindow {
    static constexpr int WORDS = SIDE / WARP;

    // A lane's share of the counts along a row of windows: of the first window, and of what each
    // gains from moving on by one column.
    struct RowCounts {
        int first, gains[WORDS];

        DEVICE_INLINE void add(const RowCounts &other) {
            first += other.first;
#pragma unroll
            for (int i = 0; i < WORDS; i++)
                gains[i] += other.gains[i];
        }

        // Sums over the warp, so that `gains` holds the count of each window.
        DEVICE_INLINE void integrate() {
#pragma unroll
            for (int distance = WARP / 2; distance > 0; distance /= 2)
                first += __shfl_xor_sync(ALL_LANES, first, distance);
#pragma unroll
            for (int &gain : gains) {
                const int sum = running_sum(gain, int(threadIdx.x) % WARP);
                gain = first + sum - gain;
                first += __shfl_sync(ALL_LANES, sum, WARP - 1);
            }
        }
    };

    int (*const
             steps)[SIDE]; // what each window gains from the one above. The first row has no other
    const int height, width;

    DEVICE_INLINE void add_to_steps(int y, int sign, const RowCounts &counts) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            atomicAdd(&steps[y][i * WARP + threadIdx.x % WARP], sign * counts.gains[i]);
    }

    template <class Item, class Key, class Scan>
    DEVICE_INLINE RowCounts count_row(const Region<Item> &region, const Item *row, int y, Key limit,
                                      Scan scan) const {
        RowCounts counts = {};
        for (int first = 0; first < region.args.sizes.width; first += SPAN)
            counts.first += __popc(scan(row, y, first) & first_columns(width - first));
        Key leaving[WORDS], entering[WORDS];
        region.read(row, int(threadIdx.x) % WARP, leaving);
        region.read(row, int(threadIdx.x) % WARP + width, entering);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            counts.gains[i] = int(entering[i] < limit) - int(leaving[i] < limit);
        return counts;
    }

  public:
    DEVICE_INLINE BoxWindow(const Bracketing &args, void *memory)
        : steps(static_cast<int (*)[SIDE]>(memory)), height(args.stencil.extent[GIMG_Y]),
          width(args.stencil.extent[GIMG_X]) {}

    template <class Item, class Key, class Scan>
    DEVICE_INLINE void count_below(const Region<Item> &region, Key limit, Scan scan,
                                   int (&counts)[ROWS]) const {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            steps[own_first_row() + i][own_column()] = 0;
        __syncthreads();
        RowCounts top_windows = {};
        for (int plane = 0; plane < region.args.sizes.planes; plane++) {
            const int64_t frame = region.frame_of(plane);
            for (int y = int(threadIdx.x) / WARP; y < region.args.sizes.height; y += WARPS) {
                RowCounts row = count_row(region, region.row(frame, y), y, limit, scan);
                const bool leaves = y < SIDE - 1, enters = y >= height;
                if (!enters)
                    top_windows.add(row);
                if (leaves || enters)
                    row.integrate();
                if (leaves)
                    add_to_steps(y + 1, -1, row);
                if (enters)
                    add_to_steps(y + 1 - height, 1, row);
            }
        }
        top_windows.integrate();
        add_to_steps(0, 1, top_windows);
        __syncthreads();
        int sum = 0;
#pragma unroll ROWS
        for (int y = 0; y < own_first_row(); y++)
            sum += steps[y][own_column()];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            counts[i] = sum += steps[own_first_row() + i][own_column()];
    }

    // A place is in a box if its row is and its column is, so the rows share one transposition.
    DEVICE_INLINE void find_members(int y, int x, uint32_t (&members)[ROWS]) const {
        const auto lowest = [](int count) {
            return count <= 0 ? 0 : count >= WARP ? ALL_LANES : (1U << count) - 1;
        };
        const int end = x + 1 - (own_column() & -WARP);
        const uint32_t in_columns = transpose_bits(lowest(end) & ~lowest(end - width));
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            members[i] = in_columns & __ballot_sync(ALL_LANES, unsigned(y - own_first_row() - i) <
                                                                   unsigned(height));
    }
};

// Any footprint on the last two axes. A count costs two loads for each chord.
class FootprintWindow {
    const Bracketing &args;
    uint32_t *const bitmap;
    uint8_t *const sums; // for each pixel of the region, the low keys before it in its row

  public:
    DEVICE_INLINE FootprintWindow(const Bracketing &args, void *memory)
        : args(args), bitmap(static_cast<uint32_t *>(memory)),
          sums(reinterpret_cast<uint8_t *>(bitmap +
                                           args.stencil.extent[GIMG_Y] * args.sizes.bitmap_pitch)) {
        for (int i = int(threadIdx.x); i < args.stencil.extent[GIMG_Y] * args.sizes.bitmap_pitch;
             i += THREADS)
            bitmap[i] = args.table[2 * args.sizes.chords + i];
    }

    template <class Item, class Key, class Scan>
    DEVICE_INLINE void count_below(const Region<Item> &region, Key, Scan scan,
                                   int (&counts)[ROWS]) const {
        const int pitch = args.sizes.width;
        const uint32_t earlier_lanes = (1U << threadIdx.x % WARP) - 1;
        __syncthreads();
        for (int y = int(threadIdx.x) / WARP; y < args.sizes.height; y += WARPS) {
            const Item *row = region.row(region.frame, y);
            uint32_t low = 0;
            for (int left = 0, sum = 0; left < pitch; left += WARP, low >>= 1) {
                if (left % SPAN == 0)
                    low = scan(row, y, left);
                const uint32_t are_low = __ballot_sync(ALL_LANES, low & 1);
                const int x = left + int(threadIdx.x) % WARP;
                if (x < pitch)
                    sums[y * pitch + x] = uint8_t(sum + __popc(are_low & earlier_lanes));
                sum += __popc(are_low);
            }
        }
        __syncthreads();
#pragma unroll
        for (int &count : counts)
            count = 0;
        const uint8_t *own = sums + own_first_row() * pitch + own_column();
        for (const uint32_t *chord = args.table; chord < args.table + 2 * args.sizes.chords;
             chord += 2) {
            const uint8_t *start = own + chord[0], *end = own + chord[1];
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                counts[i] += uint8_t(end[i * pitch] - start[i * pitch]);
        }
    }

    // The outputs of a row that see a place are 32 bits of one row of the bitmap.
    DEVICE_INLINE void find_members(int y, int x, uint32_t (&members)[ROWS]) const {
        const int width = args.stencil.extent[GIMG_X];
        const unsigned first_bit = WARP + width - 1 - (x - (own_column() & -WARP));
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const unsigned row = y - own_first_row() - i;
            uint32_t seen_by = 0;
            if (row < unsigned(args.stencil.extent[GIMG_Y]) && first_bit < unsigned(WARP + width)) {
                const uint32_t *words = bitmap + row * args.sizes.bitmap_pitch + first_bit / WARP;
                seen_by = __funnelshift_r(words[0], words[1], first_bit);
            }
            members[i] = transpose_bits(seen_by);
        }
    }
};
