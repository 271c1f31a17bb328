// median/line_*: windows along one axis, by selection networks that generate.py writes as
// Network::select.
//
// A network of LENGTH taps serves any shorter window of at least OUTPUTS taps, and any rank near
// the middle. The missing taps become *fillers*: lowest and highest keys, in numbers that move the
// wanted rank to the middle.
//
// A tile is 32 runs of outputs, staged side by side with one run for each lane. So the network is
// the same for any axis. The axis decides only whether memory is read along the runs or across
// them.
#pragma once

#include "common/gpu/comparisons.cuh"
#include "common/gpu/item_types.cuh"
#include "common/gpu/keys.cuh"
#include "median/gpu/counting.cuh"
#include "median/median.h"

constexpr int LINE_WARPS = 4, LINE_PITCH = WARP + 1;
constexpr int LINE_OUTPUTS = MEDIAN_LINE_RUN / LINE_WARPS; // of one thread

template <int TAPS, int OUTPUTS_AT_ONCE>
struct LineShape {
    static constexpr int LENGTH = TAPS, OUTPUTS = OUTPUTS_AT_ONCE;
};

template <class Keys>
struct LineArguments {
    median_rule rule;
    median_line line;
    Comparisons<Keys> comparisons;
    const void *in;
    void *out;
};

// What a network runs on: the pixels and the results of OUTPUTS consecutive outputs.
template <class Network, class Keys>
struct LinePatch : Comparisons<Keys> {
    using Word = typename Keys::Word;

    const Word *pixels;
    int extent, lowest_until;
    Word *medians;

    // The taps from OUTPUTS - 1 to LENGTH - 1 lie in all the patch's windows, so fillers go there.
    DEVICE_INLINE Word load(int tap) const {
        if (tap >= Network::LENGTH)
            return pixels[(extent + tap - Network::LENGTH) * LINE_PITCH];
        if (tap < Network::OUTPUTS || tap < extent)
            return pixels[tap * LINE_PITCH];
        return tap < lowest_until ? 0 : ~Word(0);
    }
    DEVICE_INLINE void keep(int output, Word median) { medians[output] = median; }
};

struct Run {
    int64_t in_start, out_start; // the indices of its line's first pixel
    int64_t first;               // the position of its first output along the line
};

DEVICE_INLINE bool reads_across(const median_line &line) {
    return line.by_stride.divisor >= WARP / 4;
}

DEVICE_INLINE int count_runs(const median_line &line) {
    return int(gimg_min(line.runs - int64_t(blockIdx.x) * WARP, WARP));
}

// A warp reads its runs one after another. This way only the first waits for memory.
DEVICE_INLINE void prefetch_runs(const median_line &line, const Run *runs, const void *in,
                                 int item_size) {
    constexpr int SPACING = 16;
    const int column = int(threadIdx.x) / LINE_WARPS, member = int(threadIdx.x) % LINE_WARPS;
#pragma unroll
    for (int done = 0; done < MEDIAN_LINE_RUN; done += LINE_WARPS * SPACING) {
        const int64_t at = runs[column].first + done + member * SPACING;
        if (column < count_runs(line) && at < line.size)
            prefetch_to_l2(static_cast<const char *>(in) +
                           (runs[column].in_start + at * line.in_strides.along) * item_size);
    }
}

// Shares the tile among the threads, so that a warp's accesses are close together in memory. Calls
// `work(column, run, first, hop)`, which must do positions first, first + hop, ... of that run.
template <class Work>
DEVICE_INLINE void for_each_run(const median_line &line, const Run *runs, Work work) {
    const int lane = int(threadIdx.x) % WARP, warp = int(threadIdx.x) / WARP;
    const int count = count_runs(line);
    const bool across = reads_across(line);
    for (int column = across ? lane : warp; column < count; column += across ? WARP : LINE_WARPS)
        work(column, runs[column], across ? warp : lane, across ? LINE_WARPS : WARP);
}

// Returns the highest key that this thread staged.
template <class Item, class Keys>
DEVICE_INLINE typename Keys::Word stage_lines(typename Keys::Word *staged, const Run *runs,
                                              const LineArguments<Keys> &args) {
    using Word = typename Keys::Word;
    constexpr int BATCH = 6, SIZE = sizeof(Item);
    const median_line &line = args.line;
    const int length = MEDIAN_LINE_RUN + line.extent - 1;
    const int64_t stride = line.in_strides.along;
    Word highest = 0;
    auto key_of = [&](Item item) {
        const Word key =
            Word(gimg_to_key(item, SIZE, &args.rule.keying) >> (64 - 8 * sizeof(Word)));
        highest = max(highest, key);
        return key;
    };
    for_each_run(line, runs, [&](int column, Run run, int at, int hop) {
        const Item *const in = static_cast<const Item *>(args.in) + run.in_start;
        const int64_t start = run.first - line.before;
        // Pixels within the line are loaded in batches. Those beyond its ends are folded one by
        // one.
        const int inside_end = int(gimg_min(length, line.size - start));
        auto fold_until = [&](int64_t end) {
#pragma unroll 1
            for (; at < end; at += hop) {
                const int64_t folded = gimg_fold(start + at, line.size, line.border);
                staged[at * LINE_PITCH + column] = key_of(
                    folded == GIMG_OUTSIDE ? Item(args.rule.fill_bits) : in[folded * stride]);
            }
        };
        fold_until(-start);
        const int inside_begin = at;
        int64_t index = (start + at) * stride;
        for (; at < inside_end; at += BATCH * hop) {
            Item items[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, index += hop * stride)
                if (at + i * hop < inside_end)
                    items[i] = in[index];
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (at + i * hop < inside_end)
                    staged[(at + i * hop) * LINE_PITCH + column] = key_of(items[i]);
        }
        at = inside_begin + ((max(inside_end - inside_begin, 0) + hop - 1) & -hop);
        fold_until(gimg_min(length, inside_end + line.extent - 1));
    });
    return highest;
}

template <class Item, class Keys>
DEVICE_INLINE void store_lines(const typename Keys::Word *staged, const Run *runs,
                               const LineArguments<Keys> &args) {
    const int64_t stride = args.line.by_stride.divisor;
    for_each_run(args.line, runs, [&](int column, Run run, int at, int hop) {
        const int outputs = int(gimg_min(MEDIAN_LINE_RUN, args.line.size - run.first));
        int64_t index = run.out_start + (run.first + at) * stride;
#pragma unroll 2
        for (; at < outputs; at += hop, index += hop * stride)
            median_finish(&args.rule, args.in, args.out, index,
                          uint64_t(staged[at * LINE_PITCH + column]) << (64 - 8 * sizeof *staged),
                          sizeof(Item));
    });
}

template <class Network, class Keys>
__global__ void __launch_bounds__(LINE_WARPS *WARP)
    select_along_lines(ARGUMENTS LineArguments<Keys> args) {
    using Word = typename Keys::Word;
    const median_line &line = args.line;
    Run *runs = shared_memory<Run>();
    Word *staged = reinterpret_cast<Word *>(runs + WARP);
    if (threadIdx.x < WARP) {
        int64_t outer = int64_t(blockIdx.x) * WARP + threadIdx.x;
        int64_t inner = gimg_split(&outer, &line.by_stride);
        int64_t first = gimg_split(&outer, &line.by_runs) * MEDIAN_LINE_RUN;
        runs[threadIdx.x] = {outer * line.in_strides.outer + inner * line.in_strides.inner,
                             outer * line.size * line.by_stride.divisor + inner, first};
    }
    __syncthreads();
    if (!reads_across(line))
        prefetch_runs(line, runs, args.in, args.rule.item_size);
    const Word highest_counted = Keys::narrow(args.rule.keying, args.rule.highest_counted);
    Word highest = 0;
    with_item_in<Word>(args.rule.item_size, [&](auto item) {
        highest = stage_lines<decltype(item)>(staged, runs, args);
    });
    const bool has_nan = __syncthreads_or(highest > highest_counted);

    Word *mine = staged + threadIdx.x / WARP * LINE_OUTPUTS * LINE_PITCH + threadIdx.x % WARP;
    Word medians[LINE_OUTPUTS];
#pragma unroll
    for (int done = 0; done < LINE_OUTPUTS; done += Network::OUTPUTS) {
        LinePatch<Network, Keys> patch = {args.comparisons, mine + done * LINE_PITCH, line.extent,
                                          line.extent + Network::LENGTH / 2 - args.rule.position,
                                          medians + done};
        Network::select(patch);
    }
    if (has_nan)
        change_each(medians, [&](int output, Word found) {
            const auto visit = [&](auto use) {
#pragma unroll 2
                for (int tap = 0; tap < line.extent; tap++)
                    use(mine[(output + tap) * LINE_PITCH]);
            };
            return heed_nan(args.rule, visit, found, highest_counted);
        });
    __syncthreads();
#pragma unroll
    for (int i = 0; i < LINE_OUTPUTS; i++)
        mine[i * LINE_PITCH] = medians[i];
    __syncthreads();
    with_item_in<Word>(args.rule.item_size,
                       [&](auto item) { store_lines<decltype(item)>(staged, runs, args); });
}

template <class Network, class Keys>
gimg_status launch_line(const median_setup &setup, const gimg_buffers &buffers) {
    size_t words = size_t(MEDIAN_LINE_RUN + setup.line.extent - 1) * LINE_PITCH;
    Grid grid = {gimg_ceil_div(setup.line.runs, WARP), LINE_WARPS * WARP,
                 WARP * sizeof(Run) + words * sizeof(typename Keys::Word)};
    return launch(select_along_lines<Network, Keys>, grid, buffers.stream,
                  LineArguments<Keys>{setup.rule, setup.line, {}, buffers.in[0], buffers.out[0]});
}
