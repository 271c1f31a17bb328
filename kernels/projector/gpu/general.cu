// Any job of the projectors on a GPU: a thread sums one output, term by term and in double.
#include "common/gpu/launch.cuh"
#include "projector/projector.h"

namespace {

struct Outputs {
    projector_work work;
    int64_t count;
    gimg_divider by_columns, by_rows;
};

__global__ void sum_terms(ARGUMENTS Outputs outputs) {
    int64_t slice = item_index();
    if (slice >= outputs.count)
        return;
    const int64_t column = gimg_split(&slice, &outputs.by_columns);
    const int64_t row = gimg_split(&slice, &outputs.by_rows);
    projector_store(&outputs.work, slice, row, column,
                    projector_sum(&outputs.work, slice, row, column));
}

} // namespace

gimg_status projector_general_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
    const projector_work work = projector_make_work(any_setup, buffers);
    const projector_setup &setup = work.setup;
    const Outputs outputs = {work, setup.slices * setup.rows * setup.columns,
                             gimg_make_divider(setup.columns), gimg_make_divider(setup.rows)};
    return launch(sum_terms, item_grid(outputs.count), buffers->stream, outputs);
}
