// The general kernel: any dtype and number of axes, a thread per output item.
#include "common/launch.cuh"
#include "resample/resample.h"

namespace {

// A template argument of 0 leaves that number to run time, and the taps to local memory.
template <int NDIM, int TAPS>
__global__ void resample_items(ARGUMENTS resample_task task) {
    const resample_setup &setup = task.setup;
    if (item_index() < setup.outputs)
        resample_item(&task, NDIM ? NDIM : setup.shape.ndim, TAPS ? TAPS : setup.taps, setup.dtype,
                      setup.out_dtype, item_index());
}

} // namespace

gimg_status resample_by_item(const void *setup, const gimg_buffers *buffers) {
    const resample_task task = resample_make_task(setup, buffers);
    const bool nearest = task.setup.taps == 1;
    auto *kernel = resample_items<0, 0>;
    if (task.setup.shape.ndim == 2)
        kernel = nearest ? resample_items<2, 1> : resample_items<2, 2>;
    if (task.setup.shape.ndim == 3)
        kernel = nearest ? resample_items<3, 1> : resample_items<3, 2>;
    return launch(kernel, item_grid(task.setup.outputs), buffers->stream, task);
}
