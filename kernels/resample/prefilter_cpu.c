// The prefilter on the CPU: a padded copy, then a pass in place for each axis.
#include "common/threads.h"
#include "resample/prefilter.h"

// Lines that are filtered side by side, in double, so that the recursions vectorise.
enum { LANES = 16 };

typedef struct {
    const prefilter_setup *setup;
    const void *in;
    void *out;
    const prefilter_axis *axis;
} pass;

GIMG_INLINE void copy_items(const pass *copy, gimg_dtype dtype, gimg_dtype out_dtype, int64_t begin,
                            int64_t end) {
    const prefilter_setup *setup = copy->setup;
    const prefilter_axis last = setup->axes[setup->ndim - 1];
    for (int64_t flat = begin; flat < end;) {
        int64_t row = flat, position = gimg_split(&row, &last.by_size);
        row = prefilter_flat_source(setup, setup->ndim - 1, row);
        for (; position < last.size && flat < end; position++, flat++) {
            int64_t source =
                prefilter_join(row, prefilter_source(setup, &last, position), last.in_size);
            gimg_store(copy->out, flat, out_dtype,
                       source < 0 ? prefilter_outside(setup, source, flat)
                                  : gimg_load(copy->in, source, dtype));
        }
    }
}

static void copy_batch(const void *context, int64_t begin, int64_t end, void *workspace) {
    (void)workspace;
    const pass *copy = context;
    if (copy->setup->out_dtype == GIMG_FLOAT32)
        copy_items(copy, copy->setup->dtype, GIMG_FLOAT32, begin, end);
    else
        copy_items(copy, copy->setup->dtype, GIMG_FLOAT64, begin, end);
}

// Gives the sample at `first` the value that a recursion in `direction` has there, had it run
// over the extended line for ever. A short period makes that a geometric series.
GIMG_INLINE void start_recursion(const pass *along, double *lines, int lanes, double z,
                                 int64_t first, int direction) {
    const prefilter_axis *axis = along->axis;
    const int64_t period = prefilter_period(axis);
    const int64_t terms = gimg_min(period, along->setup->run_in + 1);
    double sum[LANES] = {0}, power = 1;
    for (int64_t back = 0; back < terms; back++, power *= z) {
        int64_t at = gimg_fold(first - direction * back, axis->size, axis->boundary);
        for (int lane = 0; lane < lanes; lane++)
            sum[lane] += power * lines[at * lanes + lane];
    }
    for (int lane = 0; lane < lanes; lane++)
        lines[first * lanes + lane] = sum[lane] / (terms == period ? 1 - power : 1);
}

GIMG_INLINE void filter_lines(const pass *along, double *lines, int lanes, double z) {
    const int64_t size = along->axis->size;
    const gimg_border boundary = along->axis->boundary;
    start_recursion(along, lines, lanes, z, 0, 1);
    for (int64_t i = lanes; i < size * lanes; i++)
        lines[i] += z * lines[i - lanes];
    // The result has the boundary's symmetry, which settles its last sample.
    double *last = lines + (size - 1) * lanes;
    if (boundary == GIMG_BORDER_WRAP)
        start_recursion(along, lines, lanes, z, size - 1, -1);
    for (int lane = 0; lane < lanes && boundary != GIMG_BORDER_WRAP; lane++)
        last[lane] = boundary == GIMG_BORDER_REFLECT
                         ? last[lane] / (1 - z)
                         : (last[lane] + z * last[lane - lanes]) / (1 - z * z);
    for (int64_t i = (size - 1) * lanes - 1; i >= 0; i--)
        lines[i] += z * lines[i + lanes];
}

GIMG_INLINE void filter_bundle(const pass *along, gimg_dtype dtype, int64_t first_line, int lanes,
                               double *lines) {
    const prefilter_setup *setup = along->setup;
    const int64_t size = along->axis->size, step = along->axis->step;
    void *const out = along->out;
    int64_t start[LANES];
    for (int64_t lane = 0, outer = first_line / step, inner = first_line % step; lane < lanes;
         lane++, inner++) {
        if (inner == step)
            inner = 0, outer++;
        start[lane] = outer * size * step + inner;
    }
    const double gain = setup->gain;
    for (int64_t i = 0; i < size; i++)
        for (int lane = 0; lane < lanes; lane++)
            lines[i * lanes + lane] = gain * gimg_load(out, start[lane] + i * step, dtype);
    for (int pole = 0; pole < setup->poles; pole++)
        filter_lines(along, lines, lanes, setup->pole[pole]);
    for (int64_t i = 0; i < size; i++)
        for (int lane = 0; lane < lanes; lane++)
            gimg_store(out, start[lane] + i * step, dtype, lines[i * lanes + lane]);
}

// An item is a full bundle of lines, or one of the lines that are left over.
static void filter_batch(const void *context, int64_t begin, int64_t end, void *workspace) {
    const pass *along = context;
    const gimg_dtype dtype = along->setup->out_dtype;
    const int64_t bundles = along->setup->count / along->axis->size / LANES;
    for (int64_t item = begin; item < end; item++) {
        if (item >= bundles)
            filter_bundle(along, dtype, bundles * LANES + item - bundles, 1, workspace);
        else if (dtype == GIMG_FLOAT32)
            filter_bundle(along, GIMG_FLOAT32, item * LANES, LANES, workspace);
        else
            filter_bundle(along, GIMG_FLOAT64, item * LANES, LANES, workspace);
    }
}

gimg_status prefilter_on_cpu(const prefilter_setup *setup, const void *in, void *out, int threads) {
    pass along = {setup, in, out, NULL};
    GIMG_TRY(gimg_run_loop(&(gimg_loop){copy_batch, &along, setup->count, 2, 0}, threads));
    for (along.axis = setup->axes; along.axis < setup->axes + setup->ndim; along.axis++) {
        const int64_t size = along.axis->size, lines = setup->count / size;
        const int64_t samples = size * (lines < LANES ? 1 : LANES);
        gimg_loop loop = {filter_batch, &along, lines / LANES + lines % LANES, 3.0 * samples,
                          samples * sizeof(double)};
        if (along.axis->filtered)
            GIMG_TRY(gimg_run_loop(&loop, threads));
    }
    return GIMG_OK;
}
