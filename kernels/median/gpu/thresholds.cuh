// Applies the median's threshold to keys in registers, lane by lane.
#pragma once

#include "common/gpu/keys.cuh"
#include "median/median.h"

#include <type_traits>

// The rises from a median to its pixel at which an integer pixel is kept.
template <class Keys>
class KeptRises {
    using Word = typename Keys::Word;
    using Rise = std::conditional_t<Keys::LANES == 2, int,
                                    std::conditional_t<sizeof(Word) == 4, int64_t, __int128>>;
    using Count = std::conditional_t<Keys::LANES == 2, uint32_t,
                                     std::conditional_t<sizeof(Word) == 4, uint64_t, __uint128_t>>;
    Rise first;
    Count count;

  public:
    DEVICE_INLINE explicit KeptRises(const median_rule &rule) {
        const int scale = Keys::item_size(rule.keying) == 1 ? 0x101 : 1; // a byte fills its lane
        const Rise last = Rise(rule.keep_upto) * scale;
        first = Rise(rule.keep_from) * scale;
        count = last < first ? 0 : last - first + 1;
    }

    // The median where the pixel passes the threshold, else the pixel.
    DEVICE_INLINE Word apply(Word pixel, Word median) const {
        Word result = pixel;
#pragma unroll
        for (int lane = 0; lane < Keys::LANES; lane++) {
            const Rise rise =
                Rise(in_lane<Keys::LANES>(pixel, lane)) - Rise(in_lane<Keys::LANES>(median, lane));
            if (Count(rise - first) >= count)
                result = with_lane<Keys::LANES>(result, median, lane);
        }
        return result;
    }
};

// The same for floats.
template <class Keys, class Word>
DEVICE_INLINE Word apply_float_threshold(const median_rule &rule, Word pixel, Word median) {
    constexpr int LANES = Keys::LANES;
    Word result = pixel;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        if (median_replaces_float(&rule, in_lane<LANES>(Keys::to_bits(rule.keying, pixel), lane),
                                  in_lane<LANES>(Keys::to_bits(rule.keying, median), lane),
                                  sizeof(Word) / LANES))
            result = with_lane<LANES>(result, median, lane);
    return result;
}
