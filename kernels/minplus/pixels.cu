// The general kernel: any window, any number of axes, a thread per pixel.
#include "common/launch.cuh"
#include "minplus/minplus.h"

#include <type_traits>

namespace {

template <class Sum>
struct Arguments {
    gimg_stencil stencil;
    gimg_dtype dtype;
    bool negate;
    Sum lower, upper;
    const Sum *weights;
    const gimg_run *runs;
    int run_count;
    const void *in;
    void *out;
};

template <class Sum>
__global__ void minplus_pixels(ARGUMENTS Arguments<Sum> args) {
    constexpr bool IN_DOUBLE = std::is_same_v<Sum, double>;
    const int64_t pixel = item_index();
    if (pixel >= args.stencil.pixels)
        return;
    const gimg_position position = gimg_locate(&args.stencil, pixel);
    Sum best = args.upper;
    for (const gimg_run *run = args.runs; run < args.runs + args.run_count; run++) {
        int64_t row = gimg_source_row(&args.stencil, &position, run);
        int64_t x = position.at[GIMG_X] + run->offset[GIMG_X];
        for (int i = 0; i < run->length; i++) {
            int64_t index = gimg_source_pixel(&args.stencil, row, x + i);
            if (index == GIMG_OUTSIDE)
                continue;
            Sum value = IN_DOUBLE ? Sum(gimg_load(args.in, index, args.dtype))
                                  : Sum(gimg_load_integer(args.in, index, args.dtype));
            Sum sum = (args.negate ? -value : value) + args.weights[run->first_tap + i];
            best = sum < best ? sum : best;
        }
    }
    best = best < args.lower ? args.lower : best;
    best = args.negate ? -best : best;
    if constexpr (IN_DOUBLE)
        gimg_store(args.out, pixel, args.dtype, best);
    else
        static_cast<uint64_t *>(args.out)[pixel] = uint64_t(best);
}

template <class Sum>
gimg_status launch_pixels(const minplus_setup &setup, Sum lower, Sum upper,
                          const gimg_buffers &buffers) {
    const char *table = static_cast<const char *>(buffers.table);
    return launch(minplus_pixels<Sum>, item_grid(setup.stencil.pixels), buffers.stream,
                  Arguments<Sum>{setup.stencil, setup.dtype, setup.negate, lower, upper,
                                 reinterpret_cast<const Sum *>(table),
                                 reinterpret_cast<const gimg_run *>(table + setup.runs_offset),
                                 setup.run_count, buffers.in, buffers.out});
}

gimg_status one_pass(const minplus_setup *setup, const gimg_buffers *buffers) {
    if (setup->sum == MINPLUS_DOUBLE)
        return launch_pixels(*setup, setup->lower.as_double, setup->upper.as_double, *buffers);
    return launch_pixels(*setup, setup->lower.as_int128, setup->upper.as_int128, *buffers);
}

} // namespace

gimg_status minplus_by_pixel(const void *any_setup, const gimg_buffers *buffers) {
    const auto *setup = static_cast<const minplus_setup *>(any_setup);
    return minplus_repeat(one_pass, setup->iterations, setup, buffers);
}
