// The prefilter on a GPU: a padded copy, then a thread per line for each axis.
#include "common/launch.cuh"
#include "resample/prefilter.h"

namespace {

struct Pass {
    prefilter_setup setup;
    const void *in;
    void *out;
    int axis;
};

__global__ void copy_padded(ARGUMENTS Pass pass) {
    const prefilter_setup &setup = pass.setup;
    const int64_t flat = item_index();
    if (flat >= setup.count)
        return;
    const int64_t source = prefilter_flat_source(&setup, setup.ndim, flat);
    gimg_store(pass.out, flat, setup.out_dtype,
               source < 0 ? prefilter_outside(&setup, source, flat)
                          : gimg_load(pass.in, source, setup.dtype));
}

template <class T>
__global__ void filter_lines(ARGUMENTS Pass pass) {
    const prefilter_setup &setup = pass.setup;
    const prefilter_axis &axis = setup.axes[pass.axis];
    const int64_t size = axis.size, step = axis.step, last = size - 1;
    if (item_index() >= setup.count / size)
        return;
    T *line = static_cast<T *>(pass.out) + item_index() / step * size * step + item_index() % step;
    for (int pole = 0; pole < setup.poles; pole++) {
        const double z = setup.pole[pole];
        auto run_in = [&](int64_t first, int direction) {
            double sum = 0;
            for (int back = setup.run_in; back >= 0; back--)
                sum =
                    z * sum + line[gimg_fold(first - direction * back, size, axis.boundary) * step];
            return sum;
        };
        double y = line[0] = run_in(0, 1);
        for (int64_t i = 1; i < size; i++)
            line[i * step] = y = line[i * step] + z * y;
        y = axis.boundary == GIMG_BORDER_WRAP ? run_in(last, -1)
            : axis.boundary == GIMG_BORDER_REFLECT
                ? y / (1 - z)
                : (y + z * line[(last - 1) * step]) / (1 - z * z);
        for (int64_t i = last; i >= 0; i--) {
            y = i == last ? y : line[i * step] + z * y;
            line[i * step] = y * (1 - z) * (1 - z);
        }
    }
}

} // namespace

gimg_status prefilter_on_gpu(const prefilter_setup *setup, const void *in, void *out,
                             gimg_stream stream) {
    Pass pass = {*setup, in, out, 0};
    GIMG_TRY(launch(copy_padded, item_grid(setup->count), stream, pass));
    auto *kernel = setup->out_dtype == GIMG_FLOAT32 ? filter_lines<float> : filter_lines<double>;
    for (; pass.axis < setup->ndim; pass.axis++) {
        const prefilter_axis &axis = setup->axes[pass.axis];
        if (axis.filtered)
            GIMG_TRY(launch(kernel, item_grid(setup->count / axis.size), stream, pass));
    }
    return GIMG_OK;
}
