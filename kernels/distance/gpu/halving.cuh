// What the GPU's passes share: the arithmetic of each kind of value, and one level of halving.
#pragma once

#include "common/gpu/launch.cuh"
#include "distance/distance.h"

#include <type_traits>

template <distance_kind KIND>
struct Metric {
    static constexpr bool IS_REAL = KIND == DISTANCE_REAL_SQUARES;
    using Value = std::conditional_t<IS_REAL, double, uint32_t>;
    using Distance = std::conditional_t<KIND >= DISTANCE_TAXICAB, int32_t, double>;

    static DEVICE_INLINE Value far() {
        if constexpr (IS_REAL)
            return INFINITY;
        else
            return DISTANCE_FAR;
    }
    template <class Steps>
    static DEVICE_INLINE Value cost(Steps steps, double spacing) {
        if constexpr (IS_REAL)
            return distance_real_cost(double(steps), spacing);
        else
            return distance_whole_cost(KIND, int(steps));
    }
    static DEVICE_INLINE Value join(Value value, Value cost) {
        if constexpr (IS_REAL)
            return value + cost;
        else
            return distance_whole_join(KIND, value, cost);
    }
    // No value is NaN, and min() would spend instructions on that.
    static DEVICE_INLINE Value least(Value a, Value b) { return a < b ? a : b; }

    static DEVICE_INLINE Value of_short_steps(uint16_t steps, const distance_pass &pass) {
        return steps == UINT16_MAX ? far() : cost(int(steps), pass.step_spacing);
    }
    static DEVICE_INLINE Distance distance(Value value) {
        if constexpr (KIND >= DISTANCE_TAXICAB) {
            return value < far() ? int32_t(value) : -1;
        } else if constexpr (IS_REAL) {
            // sqrt() branches to slow code for 0, which many pixels are.
            const double root = sqrt(value > 0 ? value : 1);
            return value > 0 ? root : 0;
        } else {
            const double root = sqrt(double(max(value, 1U)));
            return value == 0 ? 0 : value < far() ? root : INFINITY;
        }
    }

    static DEVICE_INLINE Value load(const distance_pass &pass, int64_t item) {
        if (pass.step_size == 0)
            return static_cast<const Value *>(pass.in)[item];
        if (pass.step_size == 2)
            return of_short_steps(static_cast<const uint16_t *>(pass.in)[item], pass);
        const uint64_t steps = gimg_load_bits(pass.in, item, pass.step_size);
        return steps == distance_no_steps(pass.step_size) ? far() : cost(steps, pass.step_spacing);
    }
    static DEVICE_INLINE void store(const distance_pass &pass, int64_t item, Value value) {
        if (!pass.is_last)
            static_cast<Value *>(pass.out)[item] = least(value, far());
        else if (pass.out)
            static_cast<Distance *>(pass.out)[item] = distance(value);
    }
};

// Calls `work` with the Metric of a kind.
template <class Work>
gimg_status with_metric(distance_kind kind, Work work) {
    return kind == DISTANCE_SQUARES        ? work(Metric<DISTANCE_SQUARES>())
           : kind == DISTANCE_REAL_SQUARES ? work(Metric<DISTANCE_REAL_SQUARES>())
           : kind == DISTANCE_TAXICAB      ? work(Metric<DISTANCE_TAXICAB>())
                                           : work(Metric<DISTANCE_CHESSBOARD>());
}

// A level solves the pixels that lie a `gap` from those of earlier levels, or from just beyond the
// line's start.
GIMG_INLINE int widest_gap(int length) {
    int gap = 1;
    while (gap <= length / 2)
        gap *= 2;
    return gap;
}
GIMG_INLINE int pixels_in_level(int length, int gap) {
    return (length / gap + 1) / 2;
}

constexpr int LONGEST_LONE_SEARCH = 24; // the whole warp helps with a longer one

// Each lane of a warp that `has_work` solves the pixel of a line that has a `rank` in its level.
// `Lines` gives value(line, x) and choice(line, x), and takes choose(line, x, choice, value).
template <class M, class Lines, class Line>
DEVICE_INLINE void solve_pixels(const Lines &lines, const distance_axis &axis, int gap,
                                bool has_work, Line line, int rank) {
    using Value = typename M::Value;
    const int last = int(axis.length) - 1, lane = int(threadIdx.x % WARP);
    const int x = has_work ? (2 * rank + 1) * gap - 1 : 0;
    const int low = has_work && x >= gap ? lines.choice(line, x - gap) : 0;
    const int high = !has_work ? 0 : gap <= last - x ? lines.choice(line, x + gap) : last;
    const auto tried = [&](Line in_line, int from, int at) {
        return M::join(lines.value(in_line, at), M::cost(from - at, axis.spacing));
    };

    const bool is_long = high - low > LONGEST_LONE_SEARCH;
    if (has_work && !is_long) {
        Value best = tried(line, x, low);
        int choice = low;
#pragma unroll 1
        for (int at = low + 1; at <= high; at++) {
            const Value value = tried(line, x, at);
            choice = value < best ? at : choice;
            best = M::least(value, best);
        }
        lines.choose(line, x, choice, best);
    }
    for (unsigned rest = __ballot_sync(ALL_LANES, is_long); rest; rest &= rest - 1) {
        const int owner = __ffs(int(rest)) - 1;
        const Line their_line = __shfl_sync(ALL_LANES, line, owner);
        const int their_x = __shfl_sync(ALL_LANES, x, owner);
        const int end = __shfl_sync(ALL_LANES, high, owner);
        int choice = min(__shfl_sync(ALL_LANES, low, owner) + lane, end);
        Value best = tried(their_line, their_x, choice);
#pragma unroll 4
        for (int at = choice + WARP; at <= end; at += WARP) {
            const Value value = tried(their_line, their_x, at);
            choice = value < best ? at : choice;
            best = M::least(value, best);
        }
#pragma unroll
        for (int apart = WARP / 2; apart > 0; apart /= 2) {
            const Value value = __shfl_xor_sync(ALL_LANES, best, apart);
            const int at = __shfl_xor_sync(ALL_LANES, choice, apart);
            choice = value < best || (value == best && at < choice) ? at : choice;
            best = M::least(value, best);
        }
        if (lane == owner)
            lines.choose(line, x, choice, best);
    }
}
