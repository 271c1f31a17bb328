// Resampling an image in tiles, in float32 with 32.32 fixed-point coordinates.
//
// A block stages the box of samples that its tile reads in shared memory, with the border folded
// in. Gathering from there costs the same at every angle. An output is left to resample_exactly()
// if it is near a tie or is not finite, since the last bits of its coordinates then matter.
#include "common/words.cuh"
#include "resample/exact.h"

namespace {

constexpr int THREADS = 256;
constexpr int ROW_STEP = THREADS / RESAMPLE_TILE_WIDTH;
constexpr int OUTPUTS = RESAMPLE_TILE_HEIGHT / ROW_STEP; // of one thread, down a column
constexpr int BOX_CAPACITY = 101 * 93;                   // holds a tile turned by 45 degrees
constexpr int BLOCKS_PER_MULTIPROCESSOR = 4; // more would leave too little L1 for loads in flight

// Below this, double and fixed-point coordinates differ by less than TIE_MARGIN / 2^32.
constexpr double COORDINATE_LIMIT = 0x1p27;
constexpr uint32_t TIE_MARGIN = 1 << 10;

enum class Source { BOX, FOLDED_BOX, ARRAY, FILL, EXACT };

// How a tile maps to the input, along one axis of the input.
struct Axis {
    int first, size;             // of the box
    int64_t origin, down, right; // in fixed point, from the start of the box
};

struct Mapping {
    Axis y, x;
    Source source;
    int pitch;
};

struct Tile {
    int matrix, y, x, height, width;
};

DEVICE_INLINE Tile locate_tile(const resample_setup &setup) {
    int matrix = int(blockIdx.x);
    int x = gimg_split32(&matrix, &setup.by_tiles_across) * RESAMPLE_TILE_WIDTH;
    int y = gimg_split32(&matrix, &setup.by_tiles_down) * RESAMPLE_TILE_HEIGHT;
    return {matrix, y, x, min(int(RESAMPLE_TILE_HEIGHT), int(setup.out_shape.size[0]) - y),
            min(int(RESAMPLE_TILE_WIDTH), int(setup.out_shape.size[1]) - x)};
}

// The box is rounded out to multiples of `grain`.
// False if the coordinates are too large for fixed point, or not numbers.
template <int TAPS>
DEVICE_INLINE bool map_axis(const resample_task &task, const Tile &tile, int row, int grain,
                            Axis &axis) {
    double down = resample_matrix_entry(&task, tile.matrix, row, 0);
    double right = resample_matrix_entry(&task, tile.matrix, row, 1);
    double offset = resample_matrix_entry(&task, tile.matrix, row, 2);
    if (!(fabs(offset) + fabs(down) * (tile.y + RESAMPLE_TILE_HEIGHT) +
              fabs(right) * (tile.x + RESAMPLE_TILE_WIDTH) <
          COORDINATE_LIMIT))
        return false;
    axis.down = llrint(down * 0x1p32);
    axis.right = llrint(right * 0x1p32);
    axis.origin = llrint((offset + down * tile.y + right * tile.x + (TAPS % 2 ? 0.5 : 0)) * 0x1p32);
    int64_t to_bottom = axis.down * (tile.height - 1), to_side = axis.right * (tile.width - 1);
    int64_t lowest = axis.origin + gimg_min(to_bottom, 0) + gimg_min(to_side, 0);
    int64_t highest = axis.origin + gimg_max(to_bottom, 0) + gimg_max(to_side, 0);
    axis.first = int(lowest >> 32) & -grain;
    axis.size = (int(highest >> 32) - axis.first + TAPS + grain - 1) & -grain;
    axis.origin -= axis.first * (int64_t(1) << 32);
    return true;
}

template <int TAPS>
DEVICE_INLINE Mapping map_tile(const resample_task &task, const Tile &tile) {
    Mapping map = {};
    map.source = Source::EXACT;
    if (!map_axis<TAPS>(task, tile, 0, 1, map.y) || !map_axis<TAPS>(task, tile, 1, 4, map.x))
        return map;
    const int height = int(task.setup.axes[0].size), width = int(task.setup.axes[1].size);
    const int bottom = map.y.first + map.y.size, side = map.x.first + map.x.size;
    const int overread = gimg_item_size(task.setup.dtype) < 4 ? 4 : 0; // by load_unaligned
    const bool inside =
        map.y.first >= 0 && bottom <= height && map.x.first >= overread && side + overread <= width;
    // A warp reads along a slanted line. With a pitch one off a multiple of the 32 banks, on the
    // right side, its steps down and across add up, and no three lanes meet in a bank.
    const int bank_step = (map.y.right < 0) == (map.x.right < 0) ? 1 : -1;
    map.pitch = (map.x.size - bank_step + WARP - 1) / WARP * WARP + bank_step;
    if (int64_t(map.pitch) * map.y.size > BOX_CAPACITY)
        map.pitch = map.x.size | 1;
    // One sample of margin keeps ties out of the tiles that are all fill.
    if (task.setup.border == GIMG_BORDER_CONSTANT &&
        (bottom < 0 || map.y.first > height || side < 0 || map.x.first > width))
        map.source = Source::FILL;
    else if (int64_t(map.pitch) * map.y.size <= BOX_CAPACITY)
        map.source = inside ? Source::BOX : Source::FOLDED_BOX;
    else if (inside)
        map.source = Source::ARRAY;
    return map;
}

template <gimg_dtype DTYPE>
DEVICE_INLINE float as_float(uint32_t bits) {
    if constexpr (DTYPE == GIMG_FLOAT32)
        return gimg_float_from_bits(bits);
    else if constexpr (DTYPE == GIMG_FLOAT16)
        return gimg_float_from_half(uint16_t(bits));
    else
        return float(gimg_is_signed(DTYPE) ? int(gimg_sign_extend(bits, gimg_item_size(DTYPE)))
                                           : int(bits));
}

template <gimg_dtype DTYPE>
DEVICE_INLINE float load_float(const void *array, int64_t index) {
    return as_float<DTYPE>(uint32_t(gimg_load_bits(array, index, gimg_item_size(DTYPE))));
}

// A warp loads eight quads from each of four rows, whose samples then fall in 32 different banks.
template <gimg_dtype DTYPE, class Item>
DEVICE_INLINE void stage_inside(float *box, const Mapping &map, const Item *image, int width) {
    constexpr int ACROSS = 8, DOWN = THREADS / ACROSS, BATCH = 3;
    using Items = Words<sizeof(Item)>;
    const int rows = map.y.size, columns = map.x.size, pitch = map.pitch;
    const Item *corner = image + int64_t(map.y.first) * width + map.x.first;
    auto sweep = [&](auto load) {
        for (int y = int(threadIdx.x) / ACROSS; y < rows; y += DOWN * 2) {
            for (int x = int(threadIdx.x) % ACROSS * 4; x < columns; x += BATCH * ACROSS * 4) {
                const Item *from[2] = {corner + int64_t(y) * width + x,
                                       corner + int64_t(y + DOWN) * width + x};
                float *to[2] = {box + y * pitch + x, box + (y + DOWN) * pitch + x};
                auto exists = [&](int i) {
                    return y + i / BATCH * DOWN < rows && x + i % BATCH * ACROSS * 4 < columns;
                };
                Items quads[2 * BATCH];
#pragma unroll
                for (int i = 0; i < 2 * BATCH; i++)
                    if (exists(i))
                        quads[i] = load(from[i / BATCH] + i % BATCH * ACROSS * 4);
#pragma unroll
                for (int i = 0; i < 2 * BATCH; i++)
#pragma unroll
                    for (int item = 0; item < 4; item++)
                        if (exists(i))
                            to[i / BATCH][i % BATCH * ACROSS * 4 + item] =
                                as_float<DTYPE>(extract_item<Item>(quads[i], item));
            }
        }
    };
    if (width % 4 == 0 && uintptr_t(image) % alignof(Items) == 0)
        sweep([](const Item *items) { return *reinterpret_cast<const Items *>(items); });
    else
        sweep([](const Item *items) { return load_unaligned<sizeof(Item)>(items); });
}

template <gimg_dtype DTYPE>
DEVICE_INLINE void stage_folded(float *box, const Mapping &map, const resample_task &task) {
    constexpr int WARPS = THREADS / WARP, BATCH = 4;
    const resample_setup &setup = task.setup;
    const int height = int(setup.axes[0].size), width = int(setup.axes[1].size), rows = map.y.size;
    for (int x = int(threadIdx.x) % WARP; x < map.x.size; x += WARP) {
        const int column = int(gimg_fold(map.x.first + x, width, setup.border));
        for (int top = int(threadIdx.x) / WARP; top < rows; top += BATCH * WARPS) {
            float samples[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                int row = int(gimg_fold(map.y.first + top + i * WARPS, height, setup.border));
                samples[i] = row < 0 || column < 0
                                 ? setup.tile_fill
                                 : load_float<DTYPE>(task.in, int64_t(row) * width + column);
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (top + i * WARPS < rows)
                    box[(top + i * WARPS) * map.pitch + x] = samples[i];
        }
    }
}

DEVICE_INLINE bool is_near_whole(int64_t coordinate) {
    return uint32_t(coordinate) + TIE_MARGIN < 2 * TIE_MARGIN;
}

DEVICE_INLINE float blend(float a, float b, int64_t coordinate) {
    return fmaf(float(uint32_t(coordinate)) * 0x1p-32F, b - a, a);
}

// Returns a bit for each output that is in doubt. `sample(y, x)` reads the box.
template <int TAPS, class Sample>
DEVICE_INLINE unsigned interpolate(const Mapping &map, int row, int column, int count,
                                   float (&values)[OUTPUTS], Sample sample) {
    int64_t y = map.y.origin + row * map.y.down + column * map.y.right;
    int64_t x = map.x.origin + row * map.x.down + column * map.x.right;
    const int64_t y_step = ROW_STEP * map.y.down, x_step = ROW_STEP * map.x.down;
    unsigned in_doubt = 0;
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) {
        const int top = int(y >> 32), left = int(x >> 32);
        if constexpr (TAPS == 1) {
            values[i] = sample(top, left);
            in_doubt |= is_near_whole(y) || is_near_whole(x) ? 1U << i : 0;
        } else {
            values[i] = blend(blend(sample(top, left), sample(top, left + 1), x),
                              blend(sample(top + 1, left), sample(top + 1, left + 1), x), y);
            in_doubt |= fabsf(values[i]) < INFINITY ? 0 : 1U << i;
        }
        // Outputs below the tile repeat the last one: a branch would keep loads from overlapping.
        if (i + 1 < count) {
            y += y_step;
            x += x_step;
        }
    }
    return in_doubt;
}

DEVICE_INLINE void store_column(const resample_task &task, int64_t first, int count,
                                const float (&values)[OUTPUTS]) {
    const gimg_dtype dtype = task.setup.out_dtype;
    const int64_t step = ROW_STEP * task.setup.out_shape.size[1];
    auto store = [&](auto *out, auto convert) {
        out += first;
#pragma unroll
        for (int i = 0; i < OUTPUTS; i++, out += step)
            if (i < count)
                *out = convert(values[i]);
    };
    const float lowest = task.setup.tile_lowest, highest = task.setup.tile_highest;
    // Adding just under a half rounds half away from zero, and cannot carry a smaller value over.
    auto to_integer = [&](float value) {
        float nudged = value + copysignf(0.49999997F, value);
        return value == value ? int(fminf(fmaxf(nudged, lowest), highest)) : 0;
    };
    if (dtype == GIMG_FLOAT32)
        store(static_cast<float *>(task.out), [](float value) { return value; });
    else if (dtype == GIMG_FLOAT16)
        store(static_cast<uint16_t *>(task.out),
              [](float value) { return gimg_half_from_float(value); });
    else if (gimg_item_size(dtype) == 2)
        store(static_cast<uint16_t *>(task.out), to_integer);
    else
        store(static_cast<uint8_t *>(task.out), to_integer);
}

template <gimg_dtype DTYPE, class Item, int TAPS>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    resample_tiles(ARGUMENTS resample_task task) {
    const resample_setup &setup = task.setup;
    Mapping &map = *shared_memory<Mapping>();
    float *box = reinterpret_cast<float *>(&map + 1);
    const Tile tile = locate_tile(setup);
    if (threadIdx.x == 0) // once, as many GPUs are slow at doubles
        map = map_tile<TAPS>(task, tile);
    __syncthreads();

    const Source source = map.source;
    const int width = int(setup.axes[1].size);
    const int top = map.y.first, left = map.x.first, pitch = map.pitch;
    auto load_inside = [&](int y, int x) {
        return load_float<DTYPE>(task.in, int64_t(top + y) * width + left + x);
    };
    if (source == Source::BOX)
        stage_inside<DTYPE>(box, map, static_cast<const Item *>(task.in), width);
    if (source == Source::FOLDED_BOX)
        stage_folded<DTYPE>(box, map, task);
    __syncthreads();

    const int row = int(threadIdx.x) / RESAMPLE_TILE_WIDTH,
              column = int(threadIdx.x) % RESAMPLE_TILE_WIDTH;
    if (row >= tile.height || column >= tile.width)
        return;
    const int count = (tile.height - row + ROW_STEP - 1) / ROW_STEP;
    const int64_t out_width = setup.out_shape.size[1];
    const int64_t first =
        (tile.matrix * setup.out_shape.size[0] + tile.y + row) * out_width + tile.x + column;
    float values[OUTPUTS];
    unsigned in_doubt = source == Source::EXACT ? ~0U : 0;
    if (source == Source::BOX || source == Source::FOLDED_BOX) {
        in_doubt = interpolate<TAPS>(map, row, column, count, values,
                                     [&](int y, int x) { return box[y * pitch + x]; });
    } else if (source == Source::ARRAY) {
        in_doubt = interpolate<TAPS>(map, row, column, count, values, load_inside);
    } else {
#pragma unroll
        for (float &value : values)
            value = setup.tile_fill;
    }
    store_column(task, first, count, values);
    for (in_doubt &= (1U << count) - 1; in_doubt; in_doubt &= in_doubt - 1)
        resample_exactly(&task, first + (__ffs(int(in_doubt)) - 1) * ROW_STEP * out_width);
}

template <int TAPS>
auto kernel_for(gimg_dtype dtype) {
    switch (dtype) {
    case GIMG_FLOAT32:
        return resample_tiles<GIMG_FLOAT32, uint32_t, TAPS>;
    case GIMG_FLOAT16:
        return resample_tiles<GIMG_FLOAT16, uint16_t, TAPS>;
    case GIMG_UINT16:
        return resample_tiles<GIMG_UINT16, uint16_t, TAPS>;
    case GIMG_INT16:
        return resample_tiles<GIMG_INT16, uint16_t, TAPS>;
    case GIMG_INT8:
        return resample_tiles<GIMG_INT8, uint8_t, TAPS>;
    default:
        return resample_tiles<GIMG_UINT8, uint8_t, TAPS>;
    }
}

} // namespace

gimg_status resample_in_tiles(const void *setup, const gimg_buffers *buffers) {
    resample_task task;
    GIMG_TRY(resample_prepare(setup, buffers, &task));
    return launch(task.setup.interpolation == GIMG_NEAREST ? kernel_for<1>(task.setup.dtype)
                                                           : kernel_for<2>(task.setup.dtype),
                  {task.setup.tiles, THREADS, sizeof(Mapping) + BOX_CAPACITY * sizeof(float)},
                  buffers->stream, task);
}
