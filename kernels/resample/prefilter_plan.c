#include "resample/prefilter.h"

static const struct {
    double pole[2];
    int run_in[2]; // leaves 1e-7 for float32, and 1e-15 for float64
} splines[] = {
    [2] = {{-0.171572875253809902397}, {9, 20}},
    [3] = {{-0.267949192431122706473}, {13, 27}},
    [4] = {{-0.361341225900220177092, -0.0137254292973391213603}, {17, 35}},
    [5] = {{-0.430575347099973791851, -0.0430962882032646538227}, {21, 43}},
};

static bool is_plain(const prefilter_axis *axis) {
    return !axis->filtered && axis->size == axis->in_size;
}

static void add_axis(prefilter_setup *setup, prefilter_axis axis) {
    axis.filtered &= axis.size > 1;
    if (is_plain(&axis) && setup->ndim > 0) {
        prefilter_axis *last = &setup->axes[setup->ndim - 1];
        if (is_plain(last))
            last->in_size = last->size *= axis.size;
        if (is_plain(last) || axis.size == 1)
            return;
    }
    setup->axes[setup->ndim++] = axis;
}

void prefilter_plan(const prefilter_job *job, const gimg_target *target, prefilter_setup *setup) {
    (void)target;
    const gimg_dtype out_dtype = gimg_part_dtype(job->out_dtype);
    *setup = (prefilter_setup){
        .shape = job->shape,
        .dtype = gimg_part_dtype(job->dtype),
        .out_dtype = out_dtype,
        .count = 1,
        .is_complex = gimg_is_complex(job->out_dtype),
        .pads_with_fill = job->pads_with_fill,
        .fill = {job->fill[0], job->fill[1]},
        .poles = job->order / 2,
        .gain = 1,
        .run_in = splines[job->order].run_in[out_dtype == GIMG_FLOAT64],
    };
    for (int i = 0; i < setup->poles; i++) {
        const double z = setup->pole[i] = splines[job->order].pole[i];
        setup->gain *= (1 - z) * (1 - z);
    }
    for (int i = 0; i < job->shape.ndim; i++) {
        setup->shape.size[i] += 2 * job->padding[i];
        add_axis(setup, (prefilter_axis){.in_size = job->shape.size[i],
                                         .size = setup->shape.size[i],
                                         .padding = job->padding[i],
                                         .filtered = job->filtered[i],
                                         .boundary = job->boundary[i]});
    }
    add_axis(setup, (prefilter_axis){.in_size = 1 + gimg_is_complex(job->dtype),
                                     .size = 1 + setup->is_complex});
    for (prefilter_axis *axis = setup->axes + setup->ndim; axis-- != setup->axes;) {
        axis->by_size = gimg_make_divider(axis->size);
        axis->step = setup->count;
        setup->count *= axis->size;
    }
    setup->bytes = setup->count * gimg_item_size(out_dtype);
}
