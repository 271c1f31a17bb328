// Reads the keys of lines.
#include "quantile/cpu/cpu.h"

quantile_work quantile_begin(const quantile_setup *setup, const gimg_buffers *buffers) {
    const int item_size = setup->keying.item_size;
    return (quantile_work){setup, GIMG_SIMD_PICK(quantile_loops_for)(item_size), buffers,
                           item_size};
}

void quantile_read(const quantile_work *work, int64_t line, int64_t first, int64_t count,
                   void *keys) {
    const quantile_axes *along = &work->setup->along;
    const int64_t start = quantile_offset(&work->setup->across, line),
                  whole_run = along->sizes[0].divisor;
    for (int64_t done = 0, run = whole_run - first % whole_run; done < count;
         done += run, run = whole_run) {
        const int64_t offset = start + quantile_offset(along, first + done);
        work->loops->read((char *)keys + done * work->item_size,
                          (const char *)work->buffers->in[0] + offset * work->item_size,
                          along->strides[0], gimg_min(run, count - done), &work->setup->keying);
    }
}

void quantile_stage(const quantile_work *work, int64_t first_line, int count, char *tile,
                    int pitch) {
    const quantile_setup *setup = work->setup;
    const int64_t run = setup->across.sizes[0].divisor;
    const bool is_one_run = first_line % run + count <= run;
    int64_t offsets[QUANTILE_MOST_LANES];
    offsets[0] = quantile_offset(&setup->across, first_line);
    for (int lane = 1; lane < count && !is_one_run; lane++)
        offsets[lane] = quantile_offset(&setup->across, first_line + lane);
    for (int64_t row = 0; row < setup->length; row++, tile += pitch) {
        const char *items = (const char *)work->buffers->in[0] +
                            quantile_offset(&setup->along, row) * work->item_size;
        if (is_one_run)
            work->loops->read(tile, items + offsets[0] * work->item_size, setup->across.strides[0],
                              count, &setup->keying);
        else
            work->loops->gather(tile, items, offsets, count, &setup->keying);
    }
}
