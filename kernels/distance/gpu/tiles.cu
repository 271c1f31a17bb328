// distance/tiles: a pass over lines that fit shared memory.
//
// A thread first searches outward from a *quad* of four pixels, until the cost alone is more than
// any of them has found. That is quickest where sites are near. If some quad has to go too far, or
// choices are wanted, the thread block solves its tile by halving instead.
#include "distance/gpu/halving.cuh"

namespace {

constexpr int QUAD = DISTANCE_QUAD;
constexpr int FARTHEST_QUAD = 16; // that the outward search looks at
constexpr int THREADS = 256, MOST_THREADS = 512;
constexpr int LARGE_TILE_BYTES = 64 * 1024; // a larger tile has the most threads

template <class T>
struct alignas(sizeof(T) == 2 ? 8 : 16) Quad {
    T item[QUAD];
};

struct Job {
    distance_pass pass;
    bool moves_quads; // each is an aligned part of the arrays
};

// A quad of a tile.
struct Place {
    int line, quad;
    int64_t item; // of its first pixel, in the arrays
};

// Quads that are still to be solved. They follow it in memory.
struct List {
    int count;

    DEVICE_INLINE uint16_t *quads() const { return (uint16_t *)(this + 1); }
};

template <class M>
struct Tile {
    using Value = typename M::Value;
    const distance_pass &pass;
    const bool moves_quads;
    const int length = int(pass.axis.length), quads = int(pass.axis.by_quads.divisor);
    const int shift = pass.axis.tile_shift;
    const int64_t first_line = int64_t(blockIdx.x) << shift;
    const int lines = int(gimg_min(1 << shift, pass.axis.lines - first_line));
    const int64_t stride = distance_stride(&pass);

    // Each line has a far quad before it, and one after it.
    DEVICE_INLINE Quad<Value> *quads_of(int line) const {
        return shared_memory<Quad<Value>>() + line * pass.axis.quad_pitch + 1;
    }
    DEVICE_INLINE uint16_t *choices_of(int line) const {
        return reinterpret_cast<uint16_t *>(quads_of(1 << shift) - 1) +
               line * pass.axis.choice_pitch;
    }
    DEVICE_INLINE Value value(int line, int x) const {
        return reinterpret_cast<const Value *>(quads_of(line))[x];
    }
    DEVICE_INLINE int choice(int line, int x) const { return choices_of(line)[x]; }
    DEVICE_INLINE void choose(int line, int x, int choice, Value) const {
        choices_of(line)[x] = uint16_t(choice);
    }

    DEVICE_INLINE bool is_in_rows() const { return pass.axis.by_inner.divisor == 1; }

    // Of a tile of rows, whose quads are numbered in C order.
    DEVICE_INLINE Place place_in_rows(int index) const {
        const int quad = gimg_split32(&index, &pass.axis.by_quads);
        return {index, quad, first_line * length + (index * length + QUAD * quad)};
    }

    // Visits this thread's quads. Adjacent threads take those that are adjacent in the arrays:
    // along a row, or across columns. For rows, a list may name the quads.
    template <int UNROLLED, class Visit>
    DEVICE_INLINE void for_each_quad(Visit visit, const List *list = nullptr) const {
        const int own_line = is_in_rows() ? 0 : int(threadIdx.x) & ((1 << shift) - 1);
        const int64_t start = distance_line_start(&pass, first_line + own_line);
        const int count = list               ? list->count
                          : is_in_rows()     ? lines * quads
                          : own_line < lines ? quads << shift
                                             : 0;
#pragma unroll UNROLLED
        for (int index = int(threadIdx.x); index < count; index += int(blockDim.x))
            visit(is_in_rows()
                      ? place_in_rows(list ? list->quads()[index] : index)
                      : Place{own_line, index >> shift, start + QUAD * (index >> shift) * stride});
    }

    template <class Item, class Convert>
    DEVICE_INLINE void stage_from(Convert convert) const {
        const Item *in = static_cast<const Item *>(pass.in);
        const auto put = [&](Place at, const Quad<Item> &items, int count) {
            Quad<Value> values;
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                values.item[i] = i < count ? convert(items.item[i]) : M::far();
            quads_of(at.line)[at.quad] = values;
        };
        if (moves_quads)
            for_each_quad<4>([&](Place at) {
                put(at, *reinterpret_cast<const Quad<Item> *>(in + at.item), QUAD);
            });
        else
            for_each_quad<2>([&](Place at) {
                const int count = length - QUAD * at.quad;
                Quad<Item> items;
#pragma unroll
                for (int i = 0; i < QUAD; i++)
                    items.item[i] = in[at.item + (i < count ? i * stride : 0)];
                put(at, items, count);
            });
    }

    // It borrows the choices' memory.
    DEVICE_INLINE List *list() const {
        return reinterpret_cast<List *>(choices_of(0));
    }

    DEVICE_INLINE void stage() const {
        if (threadIdx.x == 0)
            list()->count = 0;
        if (int(threadIdx.x) < lines)
            quads_of(int(threadIdx.x))[-1] =
                quads_of(int(threadIdx.x))[quads] = {{M::far(), M::far(), M::far(), M::far()}};
        if (pass.step_size == 0)
            stage_from<Value>([](Value value) { return value; });
        else if (pass.step_size == 2)
            stage_from<uint16_t>([&](uint16_t steps) { return M::of_short_steps(steps, pass); });
        else
            for_each_quad<1>([&](Place at) {
                for (int i = 0; i < QUAD; i++)
                    quads_of(at.line)[at.quad].item[i] = QUAD * at.quad + i < length
                                                             ? M::load(pass, at.item + i * stride)
                                                             : M::far();
            });
    }

    template <class Item, class Convert>
    DEVICE_INLINE void store_as(Place at, const Quad<Value> &best, Convert convert) const {
        Item *out = static_cast<Item *>(pass.out) + at.item;
        Quad<Item> items;
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            items.item[i] = convert(best.item[i]);
        if (moves_quads) {
            *reinterpret_cast<Quad<Item> *>(out) = items;
            return;
        }
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            if (QUAD * at.quad + i < length)
                out[i * stride] = items.item[i];
    }

    DEVICE_INLINE void store(Place at, const Quad<Value> &best) const {
        if (!pass.is_last)
            store_as<Value>(at, best, [](Value value) { return M::least(value, M::far()); });
        else if (pass.out)
            store_as<typename M::Distance>(at, best,
                                           [](Value value) { return M::distance(value); });
    }

    // Tries the pixels of a quad that starts `offset` pixels after that of `best`.
    DEVICE_INLINE void try_quad(Quad<Value> &best, const Quad<Value> values, int offset,
                                bool is_before) const {
#pragma unroll
        for (int x = 0; x < QUAD; x++)
#pragma unroll
            for (int i = 0; i < QUAD; i++) {
                // Written so that both sides share their seven costs.
                const Value cost = M::cost(offset + (is_before ? x - i : i - x), pass.axis.spacing);
                best.item[x] = M::least(M::join(values.item[i], cost), best.item[x]);
            }
    }

    // Stores the quads that are all sites, and lists the others. A warp then has no lanes that only
    // wait for the rest.
    DEVICE_INLINE void sift() const {
        const int lane = int(threadIdx.x % WARP);
        for (int index = int(threadIdx.x); index - lane < lines * quads; index += int(blockDim.x)) {
            bool is_open = index < lines * quads;
            if (is_open) {
                const Place at = place_in_rows(index);
                const Quad<Value> values = quads_of(at.line)[at.quad];
                is_open = max(max(values.item[0], values.item[1]),
                              max(values.item[2], values.item[3])) > 0;
                if (!is_open)
                    store(at, {});
            }
            const unsigned open = __ballot_sync(ALL_LANES, is_open);
            const int first =
                __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(&list()->count, __popc(open)) : 0, 0);
            if (is_open)
                list()->quads()[first + __popc(open & ((1U << lane) - 1))] = uint16_t(index);
        }
        __syncthreads();
    }

    // False if it gave up.
    DEVICE_INLINE bool search_outward(Place at) const {
        const Quad<Value> *line = quads_of(at.line);
        Quad<Value> best = line[at.quad];
        try_quad(best, best, 0, false);
        const int farthest = max(at.quad, quads - 1 - at.quad);
#pragma unroll 1
        for (int apart = 1; apart <= farthest; apart++) {
            const Value least_cost = M::cost(QUAD * apart - (QUAD - 1), pass.axis.spacing);
            if (best.item[0] <= least_cost && best.item[1] <= least_cost &&
                best.item[2] <= least_cost && best.item[3] <= least_cost)
                break;
            if (apart > FARTHEST_QUAD)
                return false;
            try_quad(best, line[max(at.quad - apart, -1)], QUAD * apart, true);
            try_quad(best, line[min(at.quad + apart, quads)], QUAD * apart, false);
        }
        store(at, best);
        return true;
    }

    DEVICE_INLINE void halve() const {
        const int warps = int(blockDim.x / WARP), lane = int(threadIdx.x % WARP);
        for (int gap = widest_gap(length); gap > 0; gap /= 2) {
            // The first levels have few pixels, and those are spread over all warps.
            const int pixels = pixels_in_level(length, gap) << shift;
            const int share = min((pixels + warps - 1) / warps, WARP);
            for (int first = int(threadIdx.x / WARP) * share; first < pixels;
                 first += warps * share) {
                const int pixel = first + lane, line = pixel & ((1 << shift) - 1);
                solve_pixels<M>(*this, pass.axis, gap,
                                lane < share && pixel < pixels && line < lines, line,
                                pixel >> shift);
            }
            __syncthreads();
        }
    }

    DEVICE_INLINE void store_chosen(Place at) const {
        Quad<Value> best;
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            const int x = min(QUAD * at.quad + i, length - 1), chosen = choice(at.line, x);
            best.item[i] = M::join(value(at.line, chosen), M::cost(x - chosen, pass.axis.spacing));
            if (pass.choices && QUAD * at.quad + i < length)
                pass.choices[at.item + i * stride] = chosen;
        }
        store(at, best);
    }
};

template <class M>
__global__ void __launch_bounds__(MOST_THREADS, fitting_thread_blocks(2, MOST_THREADS))
    solve_tiles(ARGUMENTS Job job) {
    const Tile<M> tile = {job.pass, job.moves_quads};
    tile.stage();
    __syncthreads();
    bool is_solved = !job.pass.choices;
    const bool sifts = is_solved && tile.is_in_rows();
    if (sifts)
        tile.sift();
    tile.template for_each_quad<1>(
        [&](Place at) { is_solved = is_solved && tile.search_outward(at); },
        sifts ? tile.list() : nullptr);
    if (__syncthreads_and(is_solved))
        return;
    tile.halve();
    tile.template for_each_quad<1>([&](Place at) { tile.store_chosen(at); });
}

} // namespace

gimg_status distance_pass_in_tiles(const distance_pass *pass, gimg_stream stream) {
    const distance_axis &axis = pass->axis;
    const Job job = {*pass, distance_stride(pass) == 1 && axis.length % QUAD == 0 &&
                                (uintptr_t(pass->in) | uintptr_t(pass->out)) % 16 == 0};
    const Grid grid = {gimg_ceil_div(axis.lines, 1 << axis.tile_shift),
                       axis.tile_bytes > LARGE_TILE_BYTES ? MOST_THREADS : THREADS,
                       size_t(axis.tile_bytes)};
    return with_metric(pass->kind, [&](auto metric) {
        return launch(solve_tiles<decltype(metric)>, grid, stream, job);
    });
}
