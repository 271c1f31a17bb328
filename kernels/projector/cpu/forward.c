// Projection on the CPU. A thread takes a run of neighbouring rays, and adds one step to all of
// them at a time. Those samples are a run of a rotated image, which sampling/cpu/runs.h computes.
#include "common/cpu/threads.h"
#include "projector/projector.h"
#include "sampling/cpu/runs.h"

enum { STEPS_AHEAD = 4 }; // how early samples are prefetched
enum { STEPS_BETWEEN_CHECKPOINTS = 1 << 12 };

typedef struct {
    projector_work work;
    sampling_array image; // with its axes in the order across, down
    sampling_track tracks[2];
    bool is_linear;
} cpu_work;

static void add_step(const cpu_work *cpu, const sampling_source *source,
                     const sampling_coordinates *coordinates, sampling_run_taps axes[2],
                     double *sums, int count) {
    double values[RUN_LENGTH] RUN_ALIGNED;
    if (!cpu->is_linear || !RUN_CALL(sampling_linear_run, &cpu->image, cpu->tracks, 2, source,
                                     coordinates, values, count)) {
        for (int i = 0; i < 2; i++) {
            RUN_CALL(sampling_map_run, axes[i].at, coordinates->along[i], coordinates->x, count);
            RUN_CALL(sampling_find_run_taps, &cpu->image, &cpu->tracks[i], &axes[i], count);
            if (axes[i].is_all_fill)
                return;
        }
        RUN_CALL(sampling_sum_run, source, cpu->image.dtype, axes, 2, values, count);
        for (const sampling_run_taps *axis = axes; axis < axes + 2; axis++)
            if (axis->has_fill)
                RUN_CALL(sampling_put_fill, axis->inside, 0, values, count);
    }
    FOR_RUN (i, count)
        sums[i] += values[i];
}

static gimg_scale along_run(projector_map map, int64_t step) {
    return (gimg_scale){0, map.across, projector_coordinate(map, (double)step, 0)};
}

static void sum_run(const cpu_work *cpu, int64_t run, sampling_run_taps *axes) {
    const projector_work *work = &cpu->work;
    const gimg_projector_job *job = &work->setup.job;
    const int64_t runs = gimg_ceil_div(job->rays, RUN_LENGTH), first = run % runs * RUN_LENGTH;
    const int64_t angle = run / runs % job->angles, slice = run / runs / job->angles;
    const int64_t size = gimg_item_size(job->dtype), row_bytes = job->width * size;
    const int count = (int)gimg_min(RUN_LENGTH, job->rays - first);
    const projector_rotation to_image = projector_to_image(work, slice, angle);
    const projector_range steps = projector_steps(job, to_image, first, count);
    const sampling_source source = {(const char *)work->in + slice * job->height * row_bytes,
                                    lrint(STEPS_AHEAD * to_image.y.down) * row_bytes +
                                        lrint(STEPS_AHEAD * to_image.x.down) * size};
    sampling_coordinates coordinates = {.x = (double)first};
    double sums[RUN_LENGTH] RUN_ALIGNED = {0};
    for (int64_t step = steps.first; step < steps.end && job->height * job->width > 0; step++) {
        if ((step - steps.first + 1) % STEPS_BETWEEN_CHECKPOINTS == 0 &&
            gimg_checkpoint() != GIMG_OK)
            return;
        coordinates.along[0] = along_run(to_image.x, step);
        coordinates.along[1] = along_run(to_image.y, step);
        add_step(cpu, &source, &coordinates, axes, sums, count);
    }
    for (int i = 0; i < count; i++)
        projector_store(work, slice, angle, first + i, sums[i]);
}

static void sum_runs(const void *context, int64_t begin, int64_t end, void *memory) {
    for (int64_t run = begin; run < end; run++)
        sum_run(context, run, sampling_taps_in(memory));
}

static sampling_axis make_axis(int64_t size, int64_t stride, int taps) {
    return (sampling_axis){.size = size,
                           .stride = stride,
                           .taps = taps,
                           .low = -taps / 2.0,
                           .high = (double)(size - 1) + taps / 2.0,
                           .held = size};
}

gimg_status project_on_cpu(const void *setup, const gimg_buffers *buffers) {
    cpu_work cpu = {.work = projector_make_work(setup, buffers)};
    const gimg_projector_job *job = &cpu.work.setup.job;
    const int taps = sampling_tap_count(job->interpolation);
    cpu.image = (sampling_array){
        .ndim = 2,
        .dtype = job->dtype,
        .axes = {make_axis(job->width, 1, taps), make_axis(job->height, job->width, taps)},
        .interpolation = job->interpolation,
        .border = GIMG_BORDER_CONSTANT,
        .fill_is_finite = true};
    for (int i = 0; i < 2; i++)
        cpu.tracks[i] = sampling_make_track(&cpu.image, i);
    cpu.is_linear = RUN_CALL(sampling_can_be_linear, &cpu.image, cpu.tracks, 2);
    // The rays of one angle share the image's pixels.
    const int64_t runs = gimg_ceil_div(job->rays, RUN_LENGTH);
    const double terms =
        (double)((job->height + RUN_GROUP) * (job->width + RUN_GROUP)) / (double)runs + RUN_LENGTH;
    gimg_loop loop = {sum_runs, &cpu, cpu.work.setup.slices * job->angles * runs,
                      terms * projector_term_nanoseconds(job), sampling_taps_bytes(2)};
    return gimg_run_loop(&loop, buffers->threads);
}
