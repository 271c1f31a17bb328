// distance/levels: a pass over lines of any length, with a launch for each level of halving.
#include "distance/gpu/halving.cuh"

namespace {

struct Level {
    distance_pass pass;
    int gap;
    int share; // the pixels that a warp takes
    int64_t pixels;
};

// A line is known by the item at which it starts.
template <class M>
struct LinesInArrays {
    const distance_pass &pass;
    int64_t stride;

    DEVICE_INLINE auto value(int64_t line, int x) const { return M::load(pass, line + x * stride); }
    DEVICE_INLINE int choice(int64_t line, int x) const { return pass.choices[line + x * stride]; }
    DEVICE_INLINE void choose(int64_t line, int x, int choice, typename M::Value value) const {
        pass.choices[line + x * stride] = choice;
        M::store(pass, line + x * stride, value);
    }
};

template <class M>
__global__ void solve_level(ARGUMENTS Level level) {
    const distance_pass &pass = level.pass;
    const int lane = int(threadIdx.x % WARP);
    int64_t pixel = item_index() / WARP * level.share + lane;
    const bool has_work = lane < level.share && pixel < level.pixels;
    const int64_t column = gimg_split(&pixel, &pass.axis.by_inner);
    const int in_line = pixels_in_level(int(pass.axis.length), level.gap);
    const int64_t line = pixel / in_line * pass.axis.by_inner.divisor + column;
    solve_pixels<M>(LinesInArrays<M>{pass, distance_stride(&pass)}, pass.axis, level.gap, has_work,
                    distance_line_start(&pass, line), int(pixel % in_line));
}

} // namespace

gimg_status distance_pass_by_levels(const distance_pass *pass, gimg_stream stream) {
    constexpr int SEARCHED_BY_A_WARP = 2048; // about, as a search spans two gaps on average
    const int length = int(pass->axis.length);
    for (int gap = widest_gap(length); gap > 0; gap /= 2) {
        const int share = int(gimg_min(gimg_ceil_div(SEARCHED_BY_A_WARP / 2, gap), WARP));
        const Level level = {*pass, gap, share, pass->axis.lines * pixels_in_level(length, gap)};
        const Grid grid = item_grid(gimg_ceil_div(level.pixels, share) * WARP);
        GIMG_TRY(with_metric(pass->kind, [&](auto metric) {
            return launch(solve_level<decltype(metric)>, grid, stream, level);
        }));
    }
    return GIMG_OK;
}
