// Counts the steps to a site along the first axis.
//
// A bitmap has a bit for each pixel, set at a site, with 32 pixels of a line to a word. Above it is
// one with a bit for each word that is not zero, and so on until a line is one word. The nearest
// site beyond a word is then a few look-ups away, however long the line.
#include "common/gpu/launch.cuh"
#include "distance/distance.h"

#include <type_traits>

namespace {

constexpr int WORD = DISTANCE_WORD, MOST_LEVELS = 13;
constexpr int64_t NO_SITE = -1;

// Each bitmap has the array's axes: those before the line, its words, and those after it.
struct Level {
    uint32_t *words;
    gimg_divider by_length;
};

struct Place {
    int64_t outer, word, column;
};

DEVICE_INLINE Place locate(int64_t item, const gimg_divider &by_inner, const Level &level) {
    const int64_t column = gimg_split(&item, &by_inner);
    const int64_t word = gimg_split(&item, &level.by_length);
    return {item, word, column};
}

struct Packing {
    const void *below;
    int64_t below_length, count;
    gimg_divider by_inner;
    Level level;
};

template <class Item>
__global__ void pack(ARGUMENTS Packing packing) {
    const int64_t item = item_index(), inner = packing.by_inner.divisor;
    if (item >= packing.count)
        return;
    const Place at = locate(item, packing.by_inner, packing.level);
    const Item *below = static_cast<const Item *>(packing.below) +
                        (at.outer * packing.below_length + at.word * WORD) * inner + at.column;
    const int count = int(gimg_min(WORD, packing.below_length - at.word * WORD));
    constexpr bool IS_PIXEL = sizeof(Item) == 1;
    uint32_t word = 0;
    const auto add = [&](int bit) {
        if ((*below == 0) == IS_PIXEL)
            word |= 1U << bit;
        below += inner;
    };
    if (count == WORD) {
#pragma unroll
        for (int bit = 0; bit < WORD; bit++)
            add(bit);
    } else {
#pragma unroll 1
        for (int bit = 0; bit < count; bit++)
            add(bit);
    }
    packing.level.words[item] = word;
}

struct Counting {
    Level levels[MOST_LEVELS];
    int level_count;
    gimg_divider by_inner;
    int64_t length, count;
    void *steps;
};

DEVICE_INLINE uint32_t word_at(const Counting &job, int level, const Place &at, int64_t word) {
    const Level &bitmap = job.levels[level];
    return bitmap
        .words[(at.outer * bitmap.by_length.divisor + word) * job.by_inner.divisor + at.column];
}

// The nearest site after a word of pixels, or before it.
template <bool AFTER>
DEVICE_INLINE int64_t site_beyond(const Counting &job, const Place &at) {
    int64_t word = at.word;
    int level = 0;
    uint32_t bits = 0;
    while (!bits) {
        if (++level == job.level_count)
            return NO_SITE;
        const int own = int(word % WORD);
        word /= WORD;
        bits = word_at(job, level, at, word) & (AFTER ? ~1U << own : ~(~0U << own));
    }
    for (;;) {
        word = word * WORD + (AFTER ? __ffs(int(bits)) - 1 : WORD - 1 - __clz(int(bits)));
        if (--level < 0)
            return word;
        bits = word_at(job, level, at, word);
    }
}

template <class Steps>
__global__ void count_steps(ARGUMENTS Counting job) {
    using Count = std::conditional_t<sizeof(Steps) == 2, uint32_t, uint64_t>;
    constexpr Count NONE = Steps(~Steps(0)) >> (sizeof(Steps) == 8); // leaves room to count on
    const int64_t item = item_index(), inner = job.by_inner.divisor;
    if (item >= job.count)
        return;
    const Place at = locate(item, job.by_inner, job.levels[0]);
    const int64_t first = at.word * WORD;
    const uint32_t sites = job.levels[0].words[item];
    const int64_t before = sites & 1 ? first : site_beyond<false>(job, at);
    const int64_t after = sites >> (WORD - 1) ? NO_SITE : site_beyond<true>(job, at);

    // Counts forward from the site before, and then backward from the one after.
    Count steps[WORD], since = before == NO_SITE ? NONE : Count(first - 1 - before);
#pragma unroll
    for (int bit = 0; bit < WORD; bit++)
        steps[bit] = since = sites & 1U << bit ? 0 : min(since + 1, NONE);
    since = after == NO_SITE ? NONE : Count(after - first - WORD);
#pragma unroll
    for (int bit = WORD - 1; bit >= 0; bit--)
        steps[bit] = since = min(since + 1, steps[bit]);
    Steps *out =
        static_cast<Steps *>(job.steps) + (at.outer * job.length + first) * inner + at.column;
    const int count = int(gimg_min(WORD, job.length - first));
#pragma unroll
    for (int bit = 0; bit < WORD; bit++, out += inner) {
        if (bit == count)
            return;
        *out = sizeof(Steps) == 8 && steps[bit] == NONE ? ~Steps(0) : Steps(steps[bit]);
    }
}

} // namespace

gimg_status distance_count_steps(const distance_setup *setup, const gimg_buffers *buffers) {
    const distance_axis &axis = setup->first;
    Counting job = {{}, 0, axis.by_inner, axis.length, 0, buffers->scratch};
    auto *words =
        reinterpret_cast<uint32_t *>(static_cast<char *>(buffers->scratch) + setup->bitmaps);
    const void *below = buffers->in[0];
    for (int64_t length = axis.length; job.level_count == 0 || length > 1; job.level_count++) {
        const Level level = {words, gimg_make_divider(gimg_ceil_div(length, WORD))};
        const Packing packing = {below, length, level.by_length.divisor * axis.lines, axis.by_inner,
                                 level};
        GIMG_TRY(launch(job.level_count ? pack<uint32_t> : pack<uint8_t>, item_grid(packing.count),
                        buffers->stream, packing));
        job.levels[job.level_count] = level;
        below = words;
        words += packing.count;
        length = level.by_length.divisor;
    }
    job.count = job.levels[0].by_length.divisor * axis.lines;
    return launch(setup->step_size == 2   ? count_steps<uint16_t>
                  : setup->step_size == 4 ? count_steps<uint32_t>
                                          : count_steps<uint64_t>,
                  item_grid(job.count), buffers->stream, job);
}
