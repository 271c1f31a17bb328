// quantile/sorted: a thread sorts one short line in its registers.
#include "common/gpu/keys.cuh"
#include "common/gpu/sorting.cuh"
#include "quantile/gpu/lines.cuh"

namespace {

constexpr int LONGEST = 64, THREADS = 128;

template <class Keys>
struct Sorting {
    Lines lines;
    int64_t offsets[LONGEST]; // of a line's items. Those past its end are 0
    Comparisons<Keys> compare;
};

// The keys past the line's end are the greatest, so that they stay there.
template <class Item, class Keys, class Key, int COUNT>
DEVICE_INLINE void load(const Sorting<Keys> &work, int64_t line, Key (&keys)[COUNT]) {
    const Item *start = start_of<Item>(work.lines, line);
    const int length = int(work.lines.setup.length);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        keys[i] = start[work.offsets[i]];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        keys[i] = i < length ? key_of(work.lines.setup.keying, Item(keys[i])) : ~Key(0);
}

template <class Keys, int COUNT>
__global__ void __launch_bounds__(THREADS) sort_lines(ARGUMENTS Sorting<Keys> work) {
    using Key = typename Keys::Word;
    const quantile_setup &setup = work.lines.setup;
    const int64_t line = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (line >= setup.lines)
        return;
    Key keys[COUNT];
    if (sizeof(Key) == 8 || setup.keying.item_size == 4)
        load<Key>(work, line, keys);
    else if (setup.keying.item_size == 2)
        load<uint16_t>(work, line, keys);
    else
        load<uint8_t>(work, line, keys);
    sort<COUNT>(work.compare, keys);

    int numbers = int(setup.length);
    if (!gimg_is_integer(setup.dtype)) {
        numbers = 0;
#pragma unroll
        for (const Key key : keys)
            numbers += key <= Key(setup.greatest_number);
    }
#pragma unroll 1
    for (int i = 0; i < setup.quantile_count; i++) {
        const quantile_place place = quantile_locate(&setup, work.lines.quantiles[i], numbers);
        quantile_store(&setup, work.lines.out, i, line, pick<COUNT>(keys, int(place.lower)),
                       pick<COUNT>(keys, int(place.upper)), place.share);
    }
}

// Takes the first of the networks that is long enough.
template <class Keys, int COUNT, int... LONGER>
gimg_status launch_network(const Lines &lines, gimg_stream stream) {
    if constexpr (sizeof...(LONGER) > 0)
        if (lines.setup.length > COUNT)
            return launch_network<Keys, LONGER...>(lines, stream);
    Sorting<Keys> work = {lines, {}, {}};
    for (int i = 0; i < lines.setup.length; i++)
        work.offsets[i] = quantile_offset(&lines.setup.along, i);
    return launch(sort_lines<Keys, COUNT>, {gimg_ceil_div(lines.setup.lines, THREADS), THREADS, 0},
                  stream, work);
}

} // namespace

gimg_status quantile_sorted_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const Lines lines = lines_of(setup, buffers);
    return lines.setup.keying.item_size == 8
               ? launch_network<Keys64, 4, 8, 16, 32>(lines, buffers->stream)
               : launch_network<Keys32, 4, 8, 12, 16, 24, 32, 48, LONGEST>(lines, buffers->stream);
}
