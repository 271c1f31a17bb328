// A thread's share of a pass of lines: a group of consecutive outputs along one line. Each value
// that it loads then serves up to a group of taps.
//
// A *source* gives the values along that line, counted from the first output's first tap. Its
// group(first) and run(first) return functions from 0 to 15 to a value. For a group, `first` is a
// multiple of 16.
#pragma once

#include "common/gpu/ptx.cuh"
#include "linear/gpu/items.cuh"
#include "linear/lines.h"

constexpr int GROUP = LINEAR_GROUP;

// Adds a whole group of taps. `held` has the values that the tap before them read, and moves on.
//
// A multiply-add stalls if it reads two registers of one bank. Going value by value, it reads only
// its sum, as the value stays at hand and the weight is a constant.
template <class Real, class Next>
DEVICE_INLINE void add_group(Real (&sums)[GROUP], Real (&held)[GROUP], Next next,
                             PairedWeights<Real> weight) {
    Real part[GROUP];
#pragma unroll
    for (int value = 1; value < 2 * GROUP; value++) {
        if (value >= GROUP)
            held[value - GROUP] = next(value - GROUP);
#pragma unroll
        for (int tap = 0; tap < GROUP; tap++)
            if (const int i = value - 1 - tap; i >= 0 && i < GROUP)
                part[i] = tap ? multiply_add_reals(weight(tap), held[value % GROUP], part[i])
                              : weight(0) * held[value % GROUP];
    }
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        sums[i] += part[i];
}

// The same for fewer taps. Weights of zero could fill up the group, but they would spread NaN.
template <class Real, class Next>
DEVICE_INLINE void add_rest(Real (&sums)[GROUP], Real (&held)[GROUP], Next next,
                            PairedWeights<Real> weight, int count) {
    Real part[GROUP];
#pragma unroll
    for (int tap = 0; tap < GROUP - 1; tap++) {
        if (tap > 0 && tap == count)
            break;
        held[tap] = next(tap);
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            const Real value = held[(tap + 1 + i) % GROUP];
            part[i] = tap ? multiply_add_reals(weight(tap), value, part[i]) : weight(0) * value;
        }
    }
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        sums[i] += part[i];
}

// The weights are operands that take no register only if the whole warp calls this together, in a
// way that the compiler can see. They lie as linear_planned_line has them.
template <class Real, class Source>
DEVICE_INLINE void sum_with_weights(Real (&sums)[GROUP], const Source &source, const Real *weights,
                                    int taps) {
    Real held[GROUP];
    const auto first = source.group(0);
#pragma unroll
    for (int i = 0; i < GROUP; i++) {
        held[i] = first(i);
        sums[i] = weights[0] * held[i];
    }
    PairedWeights<Real> next = {weights + 1};
    int done = GROUP;
#pragma unroll 1
    for (; done < taps; done += GROUP, next.first += GROUP)
        add_group(sums, held, source.group(done), next);
    if (const int left = (taps - 1) % GROUP)
        add_rest(sums, held, source.group(done), next, left);
}

// The windows of a group differ only at their ends, so each sum is a suffix of the first values, a
// middle that all share, and a prefix of the last. Nothing is subtracted again, so a NaN or a huge
// value stays in its own windows.
//
// The sums are of differences from a value that every window holds. A flat image then gives the
// same bits at each output. The caller may have the sum of some groups of the middle.
template <class Real, class Source>
DEVICE_INLINE void sum_box(Real (&sums)[GROUP], const Source &source,
                           const linear_planned_line &line, int summed_groups, Real summed) {
    const Real weight = Real(line.box_weight);
    const auto head = source.group(0);
    const Real level = fabs(head(GROUP - 1)) < INFINITY ? head(GROUP - 1) * weight : 0;
    const auto excess = [&](Real value) { return multiply_add_reals(value, weight, -level); };
    Real running = 0, middle = 0;
#pragma unroll
    for (int i = GROUP - 1; i >= 0; i--)
        sums[i] = running += excess(head(i));
    const auto add_middle = [&](int done, int count) {
        const auto values = source.group(done);
        Real parts[2] = {}; // two, so that an addition need not wait for the last
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            if (i < count)
                parts[i % 2] += excess(values(i));
        middle += parts[0] + parts[1];
    };
    int done = (1 + summed_groups) * GROUP;
#pragma unroll 1
    for (; done + GROUP < line.taps; done += GROUP)
        add_middle(done, GROUP);
    add_middle(done, line.taps - 1 - done);
    const auto tail = source.run(line.taps - 1);
    const Real rest =
        multiply_add_reals(level, Real(line.taps - summed_groups * GROUP), middle) + summed;
    running = 0;
#pragma unroll
    for (int i = 0; i < GROUP; i++) {
        running += excess(tail(i));
        sums[i] = sums[i] + running + rest;
    }
}

// The weights are those of the setup, or of its table.
template <class Real, class Source>
DEVICE_INLINE void sum_line(Real (&sums)[GROUP], const Source &source,
                            const linear_planned_line &line, int term, const Real *weights) {
    if (line.is_box)
        sum_box(sums, source, line, 0, Real(0));
    else
        sum_with_weights(sums, source, weights + line.first_weight[term], line.taps);
}

template <class Real>
DEVICE_INLINE void join_term(gimg_join join, Real (&totals)[GROUP], const Real (&sums)[GROUP],
                             bool is_first) {
    if (join != GIMG_JOIN_MAGNITUDE) {
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            totals[i] += sums[i];
    } else if (is_first) {
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            totals[i] = fabs(sums[i]);
    } else {
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            if constexpr (sizeof(Real) == 4)
                totals[i] = linear_magnitude_float(totals[i], sums[i]);
            else
                totals[i] = linear_magnitude_double(totals[i], sums[i]);
    }
}

// A group of outputs that lie `stride` items apart, of which the first `count` exist.
struct Destination {
    int64_t first, stride;
    int count;

    // Sets `totals` to the earlier terms, or to zero.
    template <class Real>
    DEVICE_INLINE void recall(const linear_arithmetic &arithmetic, const void *earlier,
                              Real (&totals)[GROUP]) const {
#pragma unroll
        for (Real &total : totals)
            total = 0;
        if (!arithmetic.continues)
            return;
        const char *from = static_cast<const char *>(earlier) + first * sizeof(Real);
#pragma unroll
        for (int i = 0; i < GROUP; i++, advance_global_pointer(from, stride * sizeof(Real)))
            if (i < count)
                totals[i] = *reinterpret_cast<const Real *>(from);
    }

    template <class Real>
    DEVICE_INLINE void store(const linear_arithmetic &arithmetic, void *out,
                             Real (&totals)[GROUP]) const {
        finish_sums(arithmetic, totals);
        with_encoder<Real>(arithmetic, [&](auto item, auto encode) {
            decltype(item) items[GROUP];
#pragma unroll
            for (int i = 0; i < GROUP; i++)
                items[i] = encode(totals[i]);
            const auto store_some = [&](int wanted) {
                char *to = static_cast<char *>(out) + first * sizeof item;
#pragma unroll
                for (int i = 0; i < GROUP; i++, advance_global_pointer(to, stride * sizeof item))
                    if (i < wanted)
                        *reinterpret_cast<decltype(item) *>(to) = items[i];
            };
            if (count >= GROUP)
                store_some(GROUP);
            else
                store_some(count);
        });
    }

    // For a pass whose terms are in one set of sums.
    template <class Real>
    DEVICE_INLINE void join_and_store(const linear_arithmetic &arithmetic, const void *earlier,
                                      void *out, Real (&sums)[GROUP]) const {
        if (arithmetic.join != GIMG_NO_JOIN) {
            Real totals[GROUP];
            recall(arithmetic, earlier, totals);
            join_term(arithmetic.join, totals, sums, !arithmetic.continues);
            memcpy(sums, totals, sizeof sums);
        }
        store(arithmetic, out, sums);
    }
};
