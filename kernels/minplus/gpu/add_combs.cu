// minplus/add_combs: small or sparse kernels, straight from the array.
#include "common/gpu/combs.cuh"
#include "minplus/gpu/sums.cuh"

namespace {

template <class Sums>
__global__ void __launch_bounds__(GIMG_COMB_THREADS, COMB_THREAD_BLOCKS<typename Sums::Sum>)
    add_combs(ARGUMENTS minplus_add_args args) {
    using Item = typename Sums::Item;
    using Sum = typename Sums::Sum;
    const minplus_add &pass = args.pass;
    const auto *weights = reinterpret_cast<const Sum *>(pass.inline_table);
    Comb comb(pass.combs);
    Sum least[GIMG_TEETH];
#pragma unroll
    for (Sum &sum : least)
        sum = bit_cast<Sum>(pass.upper);
    comb.for_each_tap<Item>(
        0, pass.combs.tap_count, args.in, bit_cast<Sum>(pass.outside),
        [&](Item item) { return Sums::widen(pass, item); },
        [&](int tap, const Sum(&pixels)[GIMG_TEETH]) {
#pragma unroll
            for (int i = 0; i < GIMG_TEETH; i++)
                least[i] = Sums::add_min(pixels[i], weights[tap], least[i]);
        });
    comb.store<Item>(args.out, [&](int i) {
        return Sums::narrow(pass, Sums::at_least(least[i], bit_cast<Sum>(pass.lower)));
    });
}

} // namespace

gimg_status minplus_add_combs(const minplus_add *pass, const gimg_buffers *buffers) {
    return with_plain_sums(pass->dtype, [&](auto sums) {
        return launch(add_combs<decltype(sums)>, comb_grid(pass->combs), buffers->stream,
                      minplus_make_add_args(pass, buffers));
    });
}
