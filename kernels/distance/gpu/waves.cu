// distance/waves: the two scans, with the same results as one pixel at a time.
//
// A pixel's *wave* is a weighted sum of its coordinates. Each weight exceeds the sum of those of
// the later axes, so the neighbours that a pixel reads are all in earlier waves. A line along the
// longest axis has at most one pixel in a wave.
#include "common/gpu/launch.cuh"
#include "distance/scans.h"

namespace {

// Up to this many lines, one thread block does many waves, as that is quicker than a launch each.
constexpr int MOST_THREADS = 512, WAVES_IN_A_LAUNCH = 4096;

struct Waves {
    scan_arrays scan;
    int shifts[GIMG_MAX_AXES]; // the weights are powers of two
    int64_t strides[GIMG_MAX_AXES];
    int longest;
    int64_t lines, begin, end;
};

__global__ void __launch_bounds__(MOST_THREADS) scan_waves(ARGUMENTS Waves waves) {
    const scan_setup &setup = waves.scan.setup;
    int64_t line = int64_t(blockIdx.x) * blockDim.x + threadIdx.x, start = 0, first_wave = 0;
    const bool has_line = line < waves.lines;
    uint32_t edges = 0;
    for (int axis = setup.shape.ndim - 1; axis >= 0; axis--) {
        if (axis == waves.longest)
            continue;
        const int64_t at = gimg_split(&line, &setup.by_size[axis]);
        start += at * waves.strides[axis];
        first_wave += at << waves.shifts[axis];
        edges |= scan_edges(axis, at == 0, at == setup.shape.size[axis] - 1);
    }
    const int axis = waves.longest, shift = waves.shifts[axis];
    const int64_t last = setup.shape.size[axis] - 1;
    for (int64_t wave = waves.begin; wave < waves.end; wave++) {
        const int64_t at = (wave - first_wave) >> shift;
        if (has_line && at >= 0 && at <= last && first_wave + (at << shift) == wave)
            scan_visit(&waves.scan, start + at * waves.strides[axis],
                       edges | scan_edges(axis, at == 0, at == last));
        __syncthreads();
    }
}

} // namespace

gimg_status distance_scan_in_waves(const void *any_setup, const gimg_buffers *buffers) {
    const auto *setup = static_cast<const scan_setup *>(any_setup);
    const gimg_shape &shape = setup->shape;
    Waves waves = {};
    int64_t count = 1, stride = 1;
    for (int axis = shape.ndim - 1, shift = 0; axis >= 0; axis--) {
        waves.shifts[axis] = shift;
        waves.strides[axis] = stride;
        waves.longest = shape.size[axis] > shape.size[waves.longest] ? axis : waves.longest;
        count += (shape.size[axis] - 1) << shift;
        shift += shape.size[axis] > 1;
        stride *= shape.size[axis];
    }
    waves.lines = setup->count / shape.size[waves.longest];
    const bool is_one_block = waves.lines <= MOST_THREADS;
    const Grid grid =
        is_one_block ? Grid{1, int(gimg_round_up(waves.lines, WARP)), 0} : item_grid(waves.lines);
    for (int scan = 0; scan < 2; scan++) {
        waves.scan = scan_arrays_of(setup, buffers, scan == 1);
        for (waves.begin = 0; waves.begin < count; waves.begin = waves.end) {
            waves.end = gimg_min(waves.begin + (is_one_block ? WAVES_IN_A_LAUNCH : 1), count);
            GIMG_TRY(gimg_checkpoint());
            GIMG_TRY(launch(scan_waves, grid, buffers->stream, waves));
        }
    }
    return GIMG_OK;
}
