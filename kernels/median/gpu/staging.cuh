// Stages a tile as keys, and finds out on the way whether it holds a NaN.
#pragma once

#include "common/gpu/keys.cuh"
#include "common/gpu/staging.cuh"
#include "median/median.h"

#include <type_traits>

// Stages the box at each corner, and ends with a barrier. Returns whether the boxes may hold a NaN
// that the policy omits or propagates.
template <int THREADS, int BATCH, class Keys, class Word>
DEVICE_INLINE bool stage_keys(Quad<Word> *staged, const median_rule &rule, const void *in,
                              const gimg_tiling &tiling, const Corner (&corners)[Keys::LANES],
                              Box box) {
    // For 64-bit keys, only the top half is compared, at a quarter of the cost. Infinity then
    // counts as a possible NaN, which is only slower.
    using Halves = std::conditional_t<sizeof(Word) == 8, Keys32, Keys>;
    const auto top = [](Word key) { return uint32_t(key >> (8 * sizeof(Word) - 32)); };
    const BoxLoader<THREADS, Keys::LANES, true> loader(
        staged + box.rows() * box.quads, in, Keys::item_size(rule.keying), tiling, corners, box);
    uint32_t highest = 0;
    Keys::with_item(rule.keying, [&](auto item) {
        using Item = decltype(item);
        const Word fill =
            Keys::narrow(rule.keying, gimg_to_key(rule.fill_bits, sizeof(Item), &rule.keying));
        const auto convert = [&](const auto &items) {
            if constexpr (sizeof(Item) == 2) // uint16 is common, and its items are their own keys
                if (!GIMG_UNLIKELY(rule.keying.offset != 0))
                    return interleave<Item>(items[0], items[1]);
            Quad<Word> keys = Keys::template from_items<Item>(rule.keying, items);
#pragma unroll
            for (int i = 0; i < 4 && sizeof(Item) > 1; i += 2)
                highest = Halves::max(Halves::max(top(keys.at[i]), top(keys.at[i + 1])), highest);
            return keys;
        };
        loader.template stage<Item, BATCH>(staged, fill, convert);
        if (loader.may_cross_border())
            highest = Halves::max(highest, top(fill));
    });
    const uint32_t counted =
        top(Keys::narrow(rule.keying, rule.highest_counted)) - (sizeof(Word) == 8);
    return __syncthreads_or(Halves::max(highest, counted) != counted) && median_heeds_nan(&rule);
}
