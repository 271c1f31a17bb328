// Queues the steps, each pass and the ending of a distance transform.
#include "common/gpu/launch.cuh"
#include "distance/finish.h"

static __global__ void finish_pixels(ARGUMENTS distance_ending ending) {
    if (item_index() < ending.setup.count)
        distance_finish(&ending, item_index());
}

gimg_status distance_on_gpu(const void *any_setup, const gimg_buffers *buffers) {
    const auto *setup = static_cast<const distance_setup *>(any_setup);
    GIMG_TRY(distance_count_steps(setup, buffers));
    for (int number = 0; number < setup->pass_count; number++) {
        distance_pass pass = distance_pass_of(setup, number, buffers);
        if (!pass.axis.tile_bytes && !pass.choices)
            pass.choices =
                reinterpret_cast<int32_t *>(static_cast<char *>(buffers->scratch) + setup->choices);
        GIMG_TRY(pass.axis.tile_bytes ? distance_pass_in_tiles(&pass, buffers->stream)
                                      : distance_pass_by_levels(&pass, buffers->stream));
    }
    const distance_ending ending = distance_ending_of(setup, buffers);
    if (!ending.distances && !ending.indices)
        return GIMG_OK;
    return launch(finish_pixels, item_grid(setup->count), buffers->stream, ending);
}
