// The general kernel: any window on an array of any shape, such as one of many short axes.
//
// A thread keeps the minima of a 4 x 4 patch that lies on two of the axes, outer ones if it can.
// Threads follow each other through memory along the rest, so they read straight from the array,
// and 36 loads serve the 144 sums of a 3 x 3 square of taps.
#include "minplus/windows.cuh"

namespace {

constexpr int PATCH = MINPLUS_PATCH, TAPS = MINPLUS_PATCH_TAPS, READ = PATCH + TAPS - 1;
constexpr int THREADS = 128;

struct Axis {
    int index; // in the stencil
    gimg_border border;
    int64_t size, stride;
};

struct Arguments {
    minplus_task task;
    gimg_divider by_patches[GIMG_MAX_AXES];
    int64_t patches;
    Axis down, across, others[GIMG_MAX_AXES - 2];
    int other_count;
    int steps_alike; // that share their offsets on the patch's axes
};

// A thread's position, by the stencil's axes, is in shared memory, as registers cannot be indexed.
DEVICE_INLINE int64_t &position_on(int axis) {
    return shared_memory<int64_t>()[axis * THREADS + threadIdx.x];
}

// What an axis adds to the index of a pixel `distance` from the thread's first. Negative if
// outside.
DEVICE_INLINE int64_t offset_on(const Axis &axis, int distance) {
    return gimg_fold(position_on(axis.index) + distance, axis.size, axis.border) * axis.stride;
}

// Adds the steps that share their offsets on the patch's axes.
template <class Sums, class Sum>
DEVICE_INLINE void add_steps(Quad<Sum> (&best)[PATCH], const Arguments &args, const char *entry) {
    const minplus_weighted &pass = args.task.pass;
    const Sum outside = bit_cast<Sum>(pass.outside);
    const auto *step = reinterpret_cast<const minplus_patch_step *>(entry);
    int64_t rows[READ], columns[READ];
    WindowRow<Sum, TAPS> pixels[READ]; // those beyond a border of the patch's axes keep this value
#pragma unroll
    for (int i = 0; i < READ; i++) {
        rows[i] = offset_on(args.down, step->offset[args.down.index] + i);
        columns[i] = offset_on(args.across, step->offset[args.across.index] + i);
#pragma unroll
        for (Sum &pixel : pixels[i].at)
            pixel = outside;
    }
    Sum beyond = bit_cast<Sum>(pass.upper); // the least sum beyond a border of the other axes
    for (int left = args.steps_alike; left > 0;
         left--, entry += minplus_patch_step_bytes(sizeof(Sum))) {
        step = reinterpret_cast<const minplus_patch_step *>(entry);
        Sum weights[TAPS * TAPS];
#pragma unroll
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            weights[tap] = reinterpret_cast<const Sum *>(step + 1)[tap];
        int64_t index = 0, signs = 0;
#pragma unroll
        for (int other = 0; other < GIMG_MAX_AXES - 2 && other < args.other_count; other++) {
            const Axis &axis = args.others[other];
            const int64_t offset = offset_on(axis, step->offset[axis.index]);
            index += offset;
            signs |= offset;
        }
        if (signs < 0) {
#pragma unroll
            for (Sum weight : weights)
                beyond = Sums::add_min(outside, weight, beyond);
            continue;
        }
        const auto *in = static_cast<const typename Sums::Item *>(args.task.in);
#pragma unroll
        for (int i = 0; i < READ * READ; i++)
            if (rows[i / READ] >= 0 && columns[i % READ] >= 0)
                pixels[i / READ].at[i % READ] =
                    Sums::widen(pass, (in + index + rows[i / READ])[columns[i % READ]]);
        add_square<Sums, TAPS>(best, weights, [&](int y) { return pixels[y]; });
    }
#pragma unroll
    for (int i = 0; i < PATCH * PATCH; i++)
        best[i / PATCH].at[i % PATCH] = Sums::least(best[i / PATCH].at[i % PATCH], beyond);
}

template <class Sums>
__global__ void __launch_bounds__(THREADS) minplus_patches(ARGUMENTS Arguments args) {
    using Sum = typename Sums::Sum;
    const minplus_weighted &pass = args.task.pass;
    int64_t rest = int64_t(blockIdx.x) * THREADS + threadIdx.x, first = 0;
    if (rest >= args.patches)
        return;
#pragma unroll 1
    for (int64_t axis = GIMG_X, stride = 1; axis >= 0; stride *= pass.stencil.size[axis--]) {
        const int length = axis == args.down.index || axis == args.across.index ? PATCH : 1;
        position_on(int(axis)) = gimg_split(&rest, &args.by_patches[axis]) * length;
        first += position_on(int(axis)) * stride;
    }

    Quad<Sum> best[PATCH];
    fill_quads(best, pass.upper);
    for (int step = 0; step < pass.steps; step += args.steps_alike)
        add_steps<Sums>(best, args,
                        minplus_table(&args.task) + step * minplus_patch_step_bytes(sizeof(Sum)));
    clip_quads<Sums>(pass, best);

    const int height = int(gimg_min(args.down.size - position_on(args.down.index), PATCH)),
              width = int(gimg_min(args.across.size - position_on(args.across.index), PATCH));
    auto *out = static_cast<typename Sums::Item *>(args.task.out) + first;
#pragma unroll
    for (int i = 0; i < PATCH * PATCH; i++)
        if (i / PATCH < height && i % PATCH < width)
            out[i / PATCH * args.down.stride + i % PATCH * args.across.stride] =
                Sums::narrow(pass, best[i / PATCH].at[i % PATCH]);
}

} // namespace

gimg_status minplus_in_patches(const minplus_weighted *pass, const gimg_buffers *buffers) {
    const gimg_stencil &stencil = pass->stencil;
    Arguments args = {};
    args.task = minplus_make_task(pass, buffers);
    args.patches = args.steps_alike = 1;
    int64_t stride = 1;
    for (int index = GIMG_X; index >= 0; stride *= stencil.size[index--]) {
        const Axis axis = {index, stencil.border[index], stencil.size[index], stride};
        const bool in_patch = index == pass->patch_axes[0] || index == pass->patch_axes[1];
        if (in_patch) {
            (index == pass->patch_axes[0] ? args.down : args.across) = axis;
        } else if (index >= stencil.first_axis) {
            args.others[args.other_count++] = axis;
            args.steps_alike *= stencil.extent[index];
        }
        args.by_patches[index] = gimg_make_divider(gimg_ceil_div(axis.size, in_patch ? PATCH : 1));
        args.patches *= args.by_patches[index].divisor;
    }
    return with_plain_sums(pass->dtype, [&](auto sums) {
        return launch(minplus_patches<decltype(sums)>,
                      {gimg_ceil_div(args.patches, THREADS), THREADS,
                       sizeof(int64_t) * GIMG_MAX_AXES * THREADS},
                      buffers->stream, args);
    });
}
