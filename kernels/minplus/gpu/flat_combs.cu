// minplus/flat_combs: a short flat window along any one axis, straight from the array.
#include "common/gpu/combs.cuh"
#include "minplus/gpu/flat.cuh"

namespace {

struct Arguments {
    FlatArguments flat;
    gimg_combs combs;
};

template <class Item>
__global__ void __launch_bounds__(GIMG_COMB_THREADS, COMB_THREAD_BLOCKS<Item>)
    flat_combs(ARGUMENTS Arguments args) {
    using Key = typename ItemKeys<Item>::Key;
    const ItemKeys<Item> keys = {args.flat.pass};
    Comb comb(args.combs);
    Key least[GIMG_TEETH];
#pragma unroll
    for (Key &key : least)
        key = ~Key(0);
    comb.for_each_tap<Item>(
        0, args.combs.tap_count, args.flat.in, keys.outside(),
        [&](Item item) { return keys.key_of(item); },
        [&](int, const Key(&pixels)[GIMG_TEETH]) {
#pragma unroll
            for (int i = 0; i < GIMG_TEETH; i++)
                least[i] = min(least[i], pixels[i]);
        });
    comb.store<Item>(args.flat.out, [&](int i) { return keys.item_of(least[i]); });
}

} // namespace

gimg_status minplus_flat_combs(const minplus_flat *pass, const gimg_buffers *buffers) {
    Arguments args = {{*pass, nullptr, buffers->in[0], buffers->out[0]}, {}};
    minplus_lay_combs(pass, &args.combs);
    for (int tap = 0; tap < pass->line.extent; tap++)
        gimg_list_comb_tap(&args.combs, tap);
    void (*const by_size_log2[])(Arguments) = {flat_combs<uint8_t>, flat_combs<uint16_t>,
                                               flat_combs<uint32_t>, flat_combs<uint64_t>};
    return launch(by_size_log2[__builtin_ctz(pass->keying.item_size)], comb_grid(args.combs),
                  buffers->stream, args);
}
