// linear/combs: a small window of any weights, straight from the array.
#include "common/gpu/combs.cuh"
#include "linear/combs.h"
#include "linear/gpu/items.cuh"

namespace {

struct Arguments {
    linear_combs setup;
    const void *in;
    void *out;
};

template <class Real>
__global__ void __launch_bounds__(GIMG_COMB_THREADS, COMB_THREAD_BLOCKS<Real>)
    sum_combs(ARGUMENTS Arguments args) {
    const linear_combs &setup = args.setup;
    Comb comb(setup.combs);
    Real sums[GIMG_TEETH] = {};
    with_decoder<Real>(setup.arithmetic.dtype, [&](auto item, auto decode) {
#pragma unroll 1
        for (int first = 0; first < setup.combs.tap_count; first = setup.part_ends[first]) {
            Real parts[GIMG_TEETH] = {};
            comb.for_each_tap<decltype(item)>(
                first, setup.part_ends[first], args.in, Real(setup.arithmetic.fill[0]), decode,
                [&](int tap, const Real(&values)[GIMG_TEETH]) {
                    const Real weight = inline_weights<Real>(setup.weights)[tap];
#pragma unroll
                    for (int i = 0; i < GIMG_TEETH; i++)
                        parts[i] = multiply_add_reals(weight, values[i], parts[i]);
                });
#pragma unroll
            for (int i = 0; i < GIMG_TEETH; i++)
                sums[i] += parts[i];
        }
    });
    finish_sums(setup.arithmetic, sums);
    with_encoder<Real>(setup.arithmetic, [&](auto item, auto encode) {
        comb.store<decltype(item)>(args.out, [&](int i) { return encode(sums[i]); });
    });
}

} // namespace

gimg_status linear_on_combs(const void *any_setup, const gimg_buffers *buffers) {
    const linear_combs &setup = *static_cast<const linear_combs *>(any_setup);
    return launch(setup.arithmetic.precision == LINEAR_FLOAT ? sum_combs<float> : sum_combs<double>,
                  comb_grid(setup.combs), buffers->stream,
                  Arguments{setup, buffers->in[0], buffers->out[0]});
}
