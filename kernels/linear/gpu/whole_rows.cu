// linear/whole_rows: a pass of lines on short rows, small frames or a signal.
//
// A tile is made of whole rows, so it is one run of the array. A thread block stages that run,
// filters it from one buffer to another, and stores the result as one run. Borders are folded as
// the buffers are read, so a long line costs a small frame no halo.
#include "common/strides.h"
#include "linear/gpu/groups.cuh"
#include "linear/gpu/line_tiles.h"

namespace {

constexpr int THREADS = LINEAR_TILE_THREADS;

// Filters a buffer of (outer, size, inner) items along its middle axis, into one of
// (outer, outputs, inner).
struct Step {
    linear_planned_line line;
    int term, from, to;
    bool joins;                              // to what the buffer holds
    int size, outputs, first_entry, entries; // of its map. With none, no tap meets a border
    int tasks;                               // a task is a group of outputs
    gimg_divider by_inner, by_outer;
    double fill, divisor;
};

struct Arguments {
    linear_lines setup;
    linear_rows_tile tile;
    int step_count;
    Step steps[2 * LINEAR_MOST_TERMS];
    gimg_divider by_tiles, by_channels, by_width,
        by_height;       // the first of a frame, the others of a tile
    int64_t item_stride; // or 0 if the input's items are not evenly spaced
    const void *in, *earlier;
    void *out;
};

template <class Real>
DEVICE_INLINE Real *buffer_of(const Arguments &args, int index) {
    return shared_memory<Real>() + index * args.tile.slots;
}

// The values along one line of a buffer.
template <class Real>
struct Line {
    const Real *buffer;
    const int *map;
    int first_item, start, inner;
    Real fill;

    DEVICE_INLINE auto run(int offset) const {
        return [*this, first = start + offset](int i) {
            const int item = map ? map[first + i] : (first + i) * inner;
            return item < 0 ? fill : buffer[linear_slot_of(first_item + item)];
        };
    }
    DEVICE_INLINE auto group(int offset) const { return run(offset); }
};

DEVICE_INLINE void fill_map(const Step &step, int *maps) {
#pragma unroll 1
    for (int entry = int(threadIdx.x); entry < step.entries; entry += THREADS)
        maps[step.first_entry + entry] =
            int(gimg_fold(entry - step.line.before, step.size, step.line.border) *
                step.by_inner.divisor);
}

// Stages `count` items, from row `top` of a frame on.
template <class Real>
DEVICE_INLINE void stage(const Arguments &args, int64_t frame, int64_t top, int count) {
    constexpr int BATCH = 8; // loads in flight
    const linear_lines &setup = args.setup;
    const linear_strides &strides = setup.strides;
    const bool is_run =
        args.item_stride != 0 &&
        (!args.tile.is_band || (top >= 0 && top + args.by_height.divisor <= setup.view.height));
    const int64_t start = frame * strides.frame + top * strides.row;
#pragma unroll 1
    for (int first = int(threadIdx.x); first < count; first += BATCH * THREADS) {
        int64_t sources[BATCH];
        unsigned outside = 0;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            sources[i] = start + min(first + i * THREADS, count - 1) * args.item_stride;
        if (!is_run) {
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                int rest = min(first + i * THREADS, count - 1);
                const int channel = gimg_split32(&rest, &args.by_channels),
                          pixel = gimg_split32(&rest, &args.by_width);
                const int64_t row = gimg_fold(top + gimg_split32(&rest, &args.by_height),
                                              setup.view.height, setup.down.border);
                outside |= unsigned(row == GIMG_OUTSIDE) << i;
                sources[i] = (frame + rest) * strides.frame + gimg_max(row, 0) * strides.row +
                             pixel * strides.pixel + channel * strides.channel;
            }
        }
        Real values[BATCH];
        with_decoder<Real>(setup.arithmetic.dtype, [&](auto item, auto decode) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                values[i] = decode(static_cast<const decltype(item) *>(args.in)[sources[i]]);
        });
        Real *const to = buffer_of<Real>(args, 0) + linear_slot_of(first);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * THREADS < count)
                to[linear_slot_of(i * THREADS)] =
                    outside >> i & 1 ? Real(setup.arithmetic.fill[0]) : values[i];
    }
}

template <class Real>
DEVICE_INLINE void filter(const Arguments &args, const Step &step, const int *maps) {
    const int inner = int(step.by_inner.divisor);
#pragma unroll 1
    for (int done = 0; done < step.tasks; done += THREADS) {
        const int task = done + int(threadIdx.x);
        if (__all_sync(ALL_LANES, task >= step.tasks))
            break;
        int group = min(task, step.tasks - 1); // a thread with no task still sums with its warp
        const int within = gimg_split32(&group, &step.by_inner),
                  outer = gimg_split32(&group, &step.by_outer), start = group * GROUP;
        Real sums[GROUP];
        sum_line(sums,
                 Line<Real>{buffer_of<Real>(args, step.from),
                            step.entries ? maps + step.first_entry : nullptr,
                            outer * step.size * inner + within, start, inner, Real(step.fill)},
                 step.line, step.term, inline_weights<Real>(args.setup.weights));
        if (step.divisor != 1)
            divide_sums(sums, Real(step.divisor));

        const int count = task < step.tasks ? step.outputs - start : 0,
                  first = (outer * step.outputs + start) * inner + within;
        const auto output = [&](int i) -> Real & {
            return buffer_of<Real>(args, step.to)[linear_slot_of(first + i * inner)];
        };
        if (step.joins) {
            Real others[GROUP];
#pragma unroll
            for (int i = 0; i < GROUP; i++)
                others[i] = i < count ? output(i) : 0;
            join_term(args.setup.arithmetic.join, others, sums, false);
            memcpy(sums, others, sizeof sums);
        }
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            if (i < count)
                output(i) = sums[i];
    }
}

template <class Real>
DEVICE_INLINE void store(const Arguments &args, const Real *results, int64_t start, int count) {
#pragma unroll 1
    for (int first = int(threadIdx.x); first < count; first += GROUP * THREADS) {
        const Destination outputs = {start + first, THREADS,
                                     (count - first + THREADS - 1) / THREADS};
        Real sums[GROUP];
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            sums[i] = i < outputs.count
                          ? results[linear_slot_of(first) + linear_slot_of(i * THREADS)]
                          : 0;
        outputs.join_and_store(args.setup.arithmetic, args.earlier, args.out, sums);
    }
}

template <class Real>
__global__ void __launch_bounds__(THREADS,
                                  fitting_thread_blocks(sizeof(Real) == 8 ? 4 : 6, THREADS))
    whole_rows(ARGUMENTS Arguments args) {
    const linear_view &view = args.setup.view;
    const linear_rows_tile &tile = args.tile;
    int index = int(blockIdx.x);
    const int64_t top = int64_t(gimg_split32(&index, &args.by_tiles)) * tile.rows,
                  frame = int64_t(index) * tile.frames;
    const int frames = int(gimg_min(tile.frames, view.frames - frame)),
              rows = int(gimg_min(tile.rows, view.rows - top));
    const int row_items = int(view.width * view.channels);

    int *const maps = reinterpret_cast<int *>(buffer_of<Real>(args, tile.buffers));
#pragma unroll 1
    for (int step = 0; step < args.step_count / args.setup.terms; step++)
        fill_map(args.steps[step], maps);
    stage<Real>(args, frame, tile.is_band ? view.first_row + top - args.setup.down.before : 0,
                frames * int(args.by_height.divisor) * row_items);
    __syncthreads();
#pragma unroll 1
    for (int step = 0; step < args.step_count; step++) {
        filter<Real>(args, args.steps[step], maps);
        __syncthreads();
    }
    store(args, buffer_of<Real>(args, args.steps[args.step_count - 1].to),
          (frame * view.rows + top) * row_items, frames * rows * row_items);
}

Step make_step(const linear_planned_line &line, int outer, int size, int outputs, int inner) {
    Step step = {};
    step.line = line;
    step.divisor = 1;
    step.size = size;
    step.outputs = outputs;
    step.tasks = outer * int(gimg_ceil_div(outputs, GROUP)) * inner;
    step.by_inner = gimg_make_divider(inner);
    step.by_outer = gimg_make_divider(outer);
    return step;
}

// What a column of the fill becomes once it is filtered down.
double filtered_fill(const linear_lines &setup, int term) {
    const linear_planned_line &line = setup.down;
    double sum = line.is_box ? line.taps * line.box_weight : 0;
    for (int tap = 0; !line.is_box && tap < line.taps; tap++)
        sum += gimg_load(&setup.weights, line.first_weight[term] + tap,
                         linear_dtype_of(setup.arithmetic.precision));
    return setup.arithmetic.fill[0] * sum / setup.early_divisor;
}

void list_steps(Arguments &args) {
    const linear_lines &setup = args.setup;
    const linear_rows_tile &tile = args.tile;
    const int width = int(setup.view.width), channels = int(setup.view.channels),
              height = int(args.by_height.divisor);
    Step down = make_step(setup.down, tile.frames, height, tile.rows, width * channels);
    down.to = 1;
    down.entries = tile.down_map;
    down.fill = setup.arithmetic.fill[0];
    down.divisor = setup.early_divisor;
    Step across = make_step(setup.across, tile.frames * tile.rows, width, width, channels);
    across.from = 1;
    across.to = setup.terms > 1 ? 2 : 0; // a second term needs the staged items
    across.first_entry = tile.down_map;
    across.entries = tile.across_map;
    args.step_count = 0;
    for (int term = 0; term < setup.terms; term++) {
        across.term = down.term = term;
        across.fill = filtered_fill(setup, term);
        args.steps[args.step_count++] = down;
        if (setup.has_across)
            args.steps[args.step_count++] = across;
        args.steps[args.step_count - 1].joins = term > 0;
    }
}

int64_t even_spacing(const linear_view &view, const linear_strides &strides) {
    const int64_t sizes[] = {view.frames, view.height, view.width, view.channels},
                  steps[] = {strides.frame, strides.row, strides.pixel, strides.channel};
    bool is_even = true;
    const int64_t spacing = gimg_merged_stride(sizes, steps, 0, 4, &is_even);
    return is_even ? spacing : 0;
}

} // namespace

gimg_status linear_in_whole_rows(const void *any_setup, const gimg_buffers *buffers) {
    Arguments args;
    const linear_lines &setup = args.setup = *static_cast<const linear_lines *>(any_setup);
    const linear_extents extents = LINEAR_EXTENTS(&setup, setup.has_across);
    const linear_rows_tile &tile = args.tile = linear_shape_rows_tile(&extents);
    args.by_tiles = gimg_make_divider(gimg_ceil_div(setup.view.rows, tile.rows));
    args.by_channels = gimg_make_divider(setup.view.channels);
    args.by_width = gimg_make_divider(setup.view.width);
    args.by_height = gimg_make_divider(tile.rows + (tile.is_band ? setup.down.taps - 1 : 0));
    list_steps(args);
    args.item_stride = even_spacing(setup.view, setup.strides);
    args.in = buffers->in[0];
    args.earlier = buffers->in[1];
    args.out = buffers->out[0];
    return launch(setup.arithmetic.precision == LINEAR_FLOAT ? whole_rows<float>
                                                             : whole_rows<double>,
                  {gimg_ceil_div(setup.view.frames, tile.frames) * args.by_tiles.divisor, THREADS,
                   size_t(tile.shared_bytes)},
                  buffers->stream, args);
}
