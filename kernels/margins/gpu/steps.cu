// Strips and folds on a GPU, with a thread for each output.
#include "common/gpu/launch.cuh"
#include "gimg_runtime.h"
#include "margins/fold.h"
#include "margins/strip.h"

namespace {

constexpr int BATCH = 8; // loads in flight for each thread of a fold

struct Strip {
    margin_strip strip;
    const void *repeated;
    void *padded;
    int *has_level; // null unless it is a ramp
};

__global__ void __launch_bounds__(ITEM_THREADS) find_level_ramps(ARGUMENTS Strip args) {
    const int64_t line = item_index();
    if (line < args.strip.outer * args.strip.by_inner.divisor &&
        strip_is_level(&args.strip, args.padded, line))
        *args.has_level = 1;
}

__global__ void __launch_bounds__(ITEM_THREADS) write_strip(ARGUMENTS Strip args) {
    strip_write(&args.strip, args.repeated, args.padded, item_index(),
                args.has_level && *args.has_level);
}

struct Fold {
    margin_fold fold;
    const void *in;
    void *out;
};

template <class Item, class Use>
DEVICE_INLINE void for_each_row(const margin_fold &fold, const Item *span, int64_t column,
                                Use use) {
    const int64_t columns = fold.by_columns.divisor;
    for (int64_t first = column; first < fold.items; first += BATCH * columns) {
        Item items[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            items[i] = first + i * columns < fold.items ? span[first + i * columns] : 0;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * columns < fold.items)
                use(items[i]);
    }
}

template <class Item, gimg_dtype DTYPE>
__global__ void __launch_bounds__(ITEM_THREADS) fold_columns(ARGUMENTS Fold args) {
    const margin_fold &fold = args.fold;
    int64_t span = item_index();
    const int64_t column = gimg_split(&span, &fold.by_columns);
    if (span >= fold.spans)
        return;
    const Item *const items = static_cast<const Item *>(args.in) + span * fold.stride;
    if (fold.rule == GIMG_MARGIN_MEAN) {
        double sum = 0;
        for_each_row(fold, items, column, [&](Item item) { sum += gimg_decode(item, DTYPE); });
        fold_store_sum(&fold, args.out, item_index(), sum);
        return;
    }
    Item best = items[column];
    for_each_row(fold, items, column, [&](Item item) {
        best = fold_beats(item, best, DTYPE, fold.rule == GIMG_MARGIN_MAXIMUM) ? item : best;
    });
    static_cast<Item *>(args.out)[item_index()] = best;
}

__global__ void __launch_bounds__(ITEM_THREADS) fold_complex_columns(ARGUMENTS Fold args) {
    int64_t span = item_index();
    const int64_t column = gimg_split(&span, &args.fold.by_columns);
    if (span < args.fold.spans)
        fold_complex_column(&args.fold, args.in, args.out, span, column);
}

} // namespace

gimg_status margins_write_on_gpu(const void *setup, const gimg_buffers *buffers) {
    const margin_strip &strip = *static_cast<const margin_strip *>(setup);
    const Strip args = {strip, buffers->in[0], buffers->out[0],
                        static_cast<int *>(buffers->scratch)};
    const int64_t lines = strip.outer * strip.by_inner.divisor;
    if (strip.kind == STRIP_RAMP) {
        const int none = 0;
        GIMG_TRY(gimg_send(args.has_level, &none, sizeof none, buffers->stream));
        GIMG_TRY(launch(find_level_ramps, item_grid(lines), buffers->stream, args));
    }
    return launch(write_strip, item_grid(lines * strip.by_width.divisor), buffers->stream, args);
}

gimg_status margins_fold_on_gpu(const void *setup, const gimg_buffers *buffers) {
    void (*const by_dtype[GIMG_DTYPE_COUNT])(Fold) = {fold_columns<uint8_t, GIMG_UINT8>,
                                                      fold_columns<uint8_t, GIMG_UINT8>,
                                                      fold_columns<uint16_t, GIMG_UINT16>,
                                                      fold_columns<uint32_t, GIMG_UINT32>,
                                                      fold_columns<uint64_t, GIMG_UINT64>,
                                                      fold_columns<uint8_t, GIMG_INT8>,
                                                      fold_columns<uint16_t, GIMG_INT16>,
                                                      fold_columns<uint32_t, GIMG_INT32>,
                                                      fold_columns<uint64_t, GIMG_INT64>,
                                                      fold_columns<uint16_t, GIMG_FLOAT16>,
                                                      fold_columns<uint32_t, GIMG_FLOAT32>,
                                                      fold_columns<uint64_t, GIMG_FLOAT64>,
                                                      fold_complex_columns,
                                                      fold_complex_columns};
    const margin_fold &fold = *static_cast<const margin_fold *>(setup);
    return launch(by_dtype[fold.dtype], item_grid(fold.spans * fold.by_columns.divisor),
                  buffers->stream, Fold{fold, buffers->in[0], buffers->out[0]});
}
