// Walks over the runs of pixels that have one label.
//
// A thread takes a *span* of eight pixels at a time, and moves down the image. So it mostly meets
// the label that it has just met, and can keep a tally in registers until that changes.
#pragma once

#include "common/divider.h"
#include "common/gpu/launch.cuh"
#include "measure/labels.h"

constexpr int SPAN = 8;

struct Walk {
    gimg_divider by_pitch; // the spans from one of a thread's to its next
    int depth;             // the spans that a thread takes
    int64_t threads;
};

inline Walk plan_walk(const measure_labels &labels, int multiprocessors) {
    constexpr int LEAST_DEPTH = 4, MOST_DEPTH = 32;
    constexpr int THREADS_WANTED = 4096; // for each multiprocessor, so that all end together
    const int64_t spans = gimg_ceil_div(labels.count, SPAN);
    const int64_t depth =
        gimg_max(gimg_min(spans / THREADS_WANTED / multiprocessors, MOST_DEPTH), LEAST_DEPTH);
    // Whole rows that are also whole spans, and enough of them for a warp.
    int64_t pixels = labels.row_length;
    while (pixels % SPAN != 0 || pixels < WARP * SPAN)
        pixels *= 2;
    const int64_t pitch = pixels * depth <= labels.count ? pixels / SPAN : WARP;
    return {gimg_make_divider(pitch), int(depth), gimg_ceil_div(spans, pitch * depth) * pitch};
}

// A bit for each pixel of a span, but the first, whose label differs from the one before.
template <class Label>
DEVICE_INLINE unsigned find_changes(const void *items, int64_t start, int length) {
    struct alignas(sizeof(Label) == 1 ? 8 : 16) Span {
        Label label[SPAN];
    };
    const Label *labels = static_cast<const Label *>(items) + start;
    unsigned changes = 0;
    if (length == SPAN && uintptr_t(labels) % alignof(Span) == 0) {
        const Span span = *reinterpret_cast<const Span *>(labels);
#pragma unroll
        for (int i = 1; i < SPAN; i++)
            changes |= unsigned(span.label[i] != span.label[i - 1]) << i;
    } else {
#pragma unroll 1
        for (int i = 1; i < length; i++)
            changes |= unsigned(labels[i] != labels[i - 1]) << i;
    }
    return changes;
}

// Calls visit(label, start, length) for each of this thread's runs, except those of the label 0
// unless `wants_zero`.
template <class Visit>
DEVICE_INLINE void for_each_run(const measure_labels &labels, const Walk &walk, bool wants_zero,
                                Visit visit) {
    const void *items = labels.items;
    const int size = gimg_item_size(labels.dtype);
    const int64_t pitch = walk.by_pitch.divisor;
    int64_t band = item_index();
    const int64_t column = gimg_split(&band, &walk.by_pitch);
    int64_t start = (band * walk.depth * pitch + column) * SPAN;
#pragma unroll 1
    for (int left = walk.depth; left > 0 && start < labels.count; left--, start += pitch * SPAN) {
        const int length = int(gimg_min(SPAN, labels.count - start));
        const auto label_at = [&](int i) {
            return !items      ? 1
                   : size == 4 ? static_cast<const uint32_t *>(items)[start + i]
                               : gimg_load_bits(items, start + i, size);
        };
        unsigned ends = 1U << length | (!items      ? 0
                                        : size == 4 ? find_changes<uint32_t>(items, start, length)
                                        : size > 4  ? find_changes<uint64_t>(items, start, length)
                                        : size > 1  ? find_changes<uint16_t>(items, start, length)
                                                    : find_changes<uint8_t>(items, start, length));
        // Each turn first skips any background, so that the lanes of a warp visit together.
#pragma unroll 1
        for (int first = 0; ends; first = __ffs(int(ends)) - 1, ends &= ends - 1) {
            uint64_t label = label_at(first);
            if (label == 0 && !wants_zero) {
                first = __ffs(int(ends)) - 1;
                ends &= ends - 1;
                if (!ends)
                    break;
                label = label_at(first);
            }
            visit(label, start + first, __ffs(int(ends)) - 1 - first);
        }
    }
}
