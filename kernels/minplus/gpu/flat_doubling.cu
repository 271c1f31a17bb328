// minplus/flat_doubling: a flat window of any length along any one axis.
//
// A tile is part of a few lines that lie side by side. The thread block puts the minimum of each
// *group* of four pixels in shared memory, and doubles those runs until two cover a window. Four
// neighbouring windows share these two look-ups, and each adds the few pixels at its own ends.
#include "minplus/gpu/flat.cuh"

namespace {

constexpr int RUN_MINIMA_BYTES = 32 << 10;
constexpr int SHORTEST = 8; // shorter windows take their taps one by one

struct Arguments {
    FlatArguments flat;
    int tile_lines;    // a power of two
    int groups;        // of outputs, along each line of a tile
    int shared_groups; // that four neighbouring windows all hold, apart from `skipped`
    // If a window is too long for shared memory, this many of its pixels are left out after group
    // number `groups`. Every window of the tile holds them, so they are reduced to one minimum.
    int64_t skipped;
    gimg_divider by_stride, by_tiles;
};

template <class Item>
struct Line : ItemKeys<Item> {
    using typename ItemKeys<Item>::Key;
    using ItemKeys<Item>::pass, ItemKeys<Item>::key_of;

    const Item *pixels;

    __device__ __attribute__((noinline)) static Key folded_key(const Line line, int64_t at) {
        at = gimg_fold(at, line.pass.line.size, line.pass.line.border);
        return at == GIMG_OUTSIDE ? line.outside()
                                  : line.key_of(line.pixels[at * line.pass.line.stride]);
    }

    template <int COUNT>
    DEVICE_INLINE void load(Key (&keys)[COUNT], int64_t first) const {
        if (first >= 0 && first + COUNT <= pass.line.size) {
            const Item *from = pixels + first * pass.line.stride;
#pragma unroll
            for (int i = 0; i < COUNT; i++, from += pass.line.stride)
                keys[i] = key_of(*from);
        } else if (pass.line.border <= GIMG_BORDER_NEAREST) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                const int64_t at = gimg_min(gimg_max(first + i, 0), pass.line.size - 1);
                keys[i] = key_of(pixels[at * pass.line.stride]);
                if (pass.line.border == GIMG_BORDER_CONSTANT && at != first + i)
                    keys[i] = this->outside();
            }
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                keys[i] = folded_key(*this, first + i);
        }
    }

    DEVICE_INLINE Key least_of_group(int64_t first) const {
        Key keys[4];
        load(keys, first);
        return min(min(keys[0], keys[1]), min(keys[2], keys[3]));
    }
};

template <class Item>
__global__ void __launch_bounds__(FLAT_THREADS) flat_doubling(ARGUMENTS Arguments args) {
    using Key = typename Line<Item>::Key;
    const minplus_line &shape = args.flat.pass.line;
    const int tile_lines = args.tile_lines, line_threads = FLAT_THREADS / tile_lines;
    const int own_line = int(threadIdx.x) & (tile_lines - 1),
              line_thread = int(threadIdx.x) / tile_lines;
    // Consecutive thread blocks go along a line, so that they find each other's halo in the cache.
    int64_t outer = blockIdx.x;
    const int64_t tile = gimg_split(&outer, &args.by_tiles);
    outer = outer * tile_lines + own_line;
    const bool exists = outer < shape.lines;
    outer = gimg_min(outer, shape.lines - 1);
    const int64_t inner = gimg_split(&outer, &args.by_stride),
                  start = outer * shape.size * shape.stride + inner;
    const Line<Item> line = {{args.flat.pass}, static_cast<const Item *>(args.flat.in) + start};
    Item *out = static_cast<Item *>(args.flat.out) + start;
    // On the last axis, tiles start early enough that each group is one aligned store.
    const int skew = shape.stride == 1 ? int(uintptr_t(out) / sizeof(Item) % 4) : 0;
    const int64_t first_output = tile * 4 * args.groups - skew, first = first_output - shape.before;

    Key *partial = shared_memory<Key>(), *run_minima = partial + FLAT_THREADS, common = ~Key(0);
    const int entries = args.groups + args.shared_groups;
    for (int entry = line_thread; entry < entries; entry += line_threads)
        run_minima[entry * tile_lines + own_line] =
            line.least_of_group(first + 4 * entry + (entry > args.groups ? args.skipped : 0));
    for (int64_t at = 4 * line_thread; at < args.skipped; at += 4 * line_threads)
        common = min(common, line.least_of_group(first + 4 * args.groups + 4 + at));
    partial[threadIdx.x] = common;
    __syncthreads();
    for (int other = 0; other < line_threads && args.skipped > 0; other++)
        common = min(common, partial[other * tile_lines + own_line]);
    int run = 1;
    for (; 2 * run <= args.shared_groups; run *= 2)
        double_runs(run_minima, (entries - 2 * run + 1) * tile_lines, run * tile_lines,
                    [](Key a, Key b) { return min(a, b); });

    for (int group = line_thread; exists && group < args.groups; group += line_threads) {
        const int64_t at = first_output + 4 * group;
        if (at >= shape.size)
            break;
        Key minima[4];
        line.load(minima, at - shape.before);
        if (shape.extent >= SHORTEST) {
            Key ends[6];
            line.load(ends, at - shape.before + shape.extent - 3);
            Key least =
                min(min(run_minima[(group + 1) * tile_lines + own_line],
                        run_minima[(group + 1 + args.shared_groups - run) * tile_lines + own_line]),
                    min(min(ends[0], ends[1]), common));
#pragma unroll
            for (int i = 2; i >= 0; i--)
                minima[i] = min(minima[i], minima[i + 1]);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                least = min(least, ends[2 + i]);
                minima[i] = min(minima[i], least);
            }
        }
        for (int tap = 1; tap < shape.extent && shape.extent < SHORTEST; tap++) {
            Key next[4];
            line.load(next, at - shape.before + tap);
#pragma unroll
            for (int i = 0; i < 4; i++)
                minima[i] = min(minima[i], next[i]);
        }
        ItemQuad<Item> items = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
            insert_item(items, i, line.item_of(minima[i]));
        if (shape.stride == 1 && at >= 0 && at + 4 <= shape.size) {
            *reinterpret_cast<ItemQuad<Item> *>(out + at) = items;
            continue;
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (at + i >= 0 && at + i < shape.size)
                out[(at + i) * shape.stride] = extract_item<Item>(items, i);
    }
}

} // namespace

gimg_status minplus_flat_doubling(const minplus_flat *pass, const gimg_buffers *buffers) {
    const minplus_line &line = pass->line;
    const int size = pass->keying.item_size, key_size = size == 8 ? 8 : 4,
              capacity = RUN_MINIMA_BYTES / key_size;
    const int64_t all_groups = gimg_ceil_div(line.size + (line.stride == 1 ? 3 : 0), 4);
    const int64_t shared_groups = gimg_max(line.extent / 4 - 1, 0);
    Arguments args = {};
    args.flat = {*pass, nullptr, buffers->in[0], buffers->out[0]};
    // A tile takes enough lines to read whole 32-byte sectors, and whole cache lines if shared
    // memory has room. It takes more if lines are short, to keep every thread busy.
    int &tile_lines = args.tile_lines = 1;
    while (tile_lines < FLAT_THREADS && tile_lines < line.lines &&
           (tile_lines * all_groups < FLAT_THREADS ||
            (tile_lines < line.stride && tile_lines < WARP &&
             (tile_lines * size < 32 || 4 * tile_lines * shared_groups <= capacity))))
        tile_lines *= 2;
    const int64_t entries = capacity / tile_lines;
    args.shared_groups = int(gimg_min(shared_groups, entries / 2 + 1));
    args.skipped = 4 * (shared_groups - args.shared_groups);
    // Tiles are kept short, so that their pixels are still in the cache for the second read.
    args.groups = int(gimg_even_part(
        all_groups, gimg_min(entries - args.shared_groups,
                             gimg_max(4 * shared_groups, 4 * FLAT_THREADS / tile_lines))));
    args.by_stride = gimg_make_divider(line.stride);
    args.by_tiles = gimg_make_divider(gimg_ceil_div(all_groups, args.groups));
    void (*const by_size_log2[])(Arguments) = {flat_doubling<uint8_t>, flat_doubling<uint16_t>,
                                               flat_doubling<uint32_t>, flat_doubling<uint64_t>};
    return launch(
        by_size_log2[__builtin_ctz(size)],
        {args.by_tiles.divisor * gimg_ceil_div(line.lines, tile_lines), FLAT_THREADS,
         size_t(FLAT_THREADS + (args.groups + args.shared_groups) * tile_lines) * key_size},
        buffers->stream, args);
}
