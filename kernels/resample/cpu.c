// Resampling on the CPU. Long rows are taken in patches, whose samples stay in cache at any angle.
#include "common/threads.h"
#include "resample/lanes.h"

enum { PATCH_ROWS = 64, SHORTEST_PATCHED_ROW = LANES / 2, PATCH_PLANES = 8 };
enum { CACHE_LINE = 64, ROWS_AHEAD = 4 };

typedef struct {
    resample_rows rows;
    int64_t width, height, planes; // of the output
    // A patch is `run` outputs wide. Without patches, runs go on from row to row.
    int64_t run, patch_height, patches_across, patches_down;
    int64_t ahead; // see lane_source
    bool is_linear;
} cpu_task;

// A thread's current run.
typedef struct {
    const resample_rows *rows;
    lane_taps *axes;
    lane_source source;
    int64_t output; // the first
    int count;
} lane_run;

static const void *list_of(const lane_run *run, int axis) {
    const resample_task *task = &run->rows->task;
    return (const char *)task->operand +
           (axis * task->setup.outputs + run->output) * gimg_item_size(task->setup.operand_dtype);
}

static void list_coordinates(const lane_run *run, int axis, double *at) {
    GIMG_SIMD_PICK(lanes_load)
    (list_of(run, axis), run->rows->task.setup.operand_dtype, at, run->count);
}

static void map_short_rows(const lane_run *run, int axis, double *at) {
    const resample_task *task = &run->rows->task;
    const int last = task->setup.out_shape.ndim - 1;
    int64_t row = run->output, x = gimg_split(&row, &task->setup.by_out_size[last]);
    for (int lane = 0; lane < run->count; row++, x = 0) {
        const gimg_scale along = resample_map_row(task, axis, row);
        for (; lane < run->count && x < task->setup.out_shape.size[last]; x++)
            at[lane++] = resample_coordinate(along, (double)x + task->setup.out_start[last]);
    }
}

// The share of each lane's weight that is not the fill's, or null if none has any.
static const double *find_inside(const lane_run *run, double *room) {
    const double *inside = NULL;
    for (const lane_taps *axis = run->axes; axis < run->axes + run->rows->task.setup.ndim; axis++) {
        if (!axis->has_fill)
            continue;
        for (int i = 0; inside && i < run->count; i++)
            room[i] = inside[i] * axis->inside[i];
        inside = inside ? room : axis->inside;
    }
    return inside;
}

GIMG_INLINE void fill_as(char *out, const gimg_item item, ptrdiff_t size, int count) {
    for (int i = 0; i < count; i++)
        memcpy(out + i * size, &item, size);
}

static void store_fill(const lane_run *run, int begin, int end) {
    const resample_task *task = &run->rows->task;
    const int size = task->setup.out_item_size, channels = run->rows->channels;
    char *out = (char *)task->out + (run->output + begin) * channels * size;
#define FILL(size) fill_as(out, task->setup.fill_item, size, (end - begin) * channels)
    size == 1   ? FILL(1)
    : size == 2 ? FILL(2)
    : size == 4 ? FILL(4)
    : size == 8 ? FILL(8)
                : FILL(16);
#undef FILL
}

GIMG_INLINE void scatter_as(char *out, ptrdiff_t step, const void *items, int size, int count) {
    for (int i = 0; i < count; i++)
        gimg_store_bits(out + i * step, 0, size, gimg_load_bits(items, i, size));
}

// Stores one of the real numbers of each output.
static void store_number(const lane_run *run, int number, const double *values) {
    const resample_rows *rows = run->rows;
    const int numbers = rows->channels * rows->parts, size = gimg_item_size(rows->out_part);
    char *out = (char *)rows->task.out + (run->output * numbers + number) * size;
    uint64_t items[LANES] LANE_ALIGNED;
    GIMG_SIMD_PICK(lanes_store)
    (numbers > 1 ? (char *)items : out, rows->out_part, values, run->count);
#define SCATTER(size) scatter_as(out, (ptrdiff_t)numbers *(size), items, size, run->count)
    if (numbers > 1)
        size == 1 ? SCATTER(1) : size == 2 ? SCATTER(2) : size == 4 ? SCATTER(4) : SCATTER(8);
#undef SCATTER
}

// Whether a double might not hold the fill.
static bool has_wide_fill(const resample_setup *setup) {
    return setup->out_dtype == GIMG_INT64 || setup->out_dtype == GIMG_UINT64;
}

static void interpolate(const lane_run *run, const double *inside) {
    const resample_rows *rows = run->rows;
    const resample_setup *setup = &rows->task.setup;
    lane_source source = run->source;
    double sums[LANES] LANE_ALIGNED;
    for (int number = 0; number < rows->channels * rows->parts; number++) {
        const int part = number & (rows->parts - 1);
        if (part < rows->in_parts) {
            GIMG_SIMD_PICK(lanes_sum)
            (&source, rows->in_part, run->axes, setup->ndim, sums, run->count);
            source = (lane_source){source.origin + rows->part_size, 0};
        } else {
            memset(sums, 0, sizeof sums);
        }
        if (inside && setup->border == GIMG_BORDER_CONSTANT && setup->fill[part] != 0)
            for (int i = 0; i < run->count; i++)
                sums[i] = resample_add_fill(setup, sums[i], inside[i], part);
        if (inside && !has_wide_fill(setup))
            GIMG_SIMD_PICK(lanes_put_fill)
            (inside, resample_load_any(&setup->fill_item, part, rows->out_part), sums, run->count);
        store_number(run, number, sums);
    }
}

// For a run whose taps are found.
static void store_outputs(const lane_run *run) {
    const resample_task *task = &run->rows->task;
    double room[LANES];
    const double *inside = find_inside(run, room);
    const int size = task->setup.out_item_size * run->rows->channels;
    if (resample_only_copies(&task->setup))
        GIMG_SIMD_PICK(lanes_copy)
        (&run->source, size, run->axes, task->setup.ndim, (char *)task->out + run->output * size,
         run->count);
    else
        interpolate(run, inside);
    if (!inside || !(resample_only_copies(&task->setup) || has_wide_fill(&task->setup)))
        return;
    for (int begin = 0, end = 0; begin < run->count; begin = ++end) {
        while (end < run->count && isnan(inside[end]))
            end++;
        if (end > begin)
            store_fill(run, begin, end);
    }
}

// Only with taps on many axes can a batch take long enough to need checkpoints of its own.
static bool goes_on(const resample_rows *rows) {
    return rows->planes <= RESAMPLE_MAX_TAPS || gimg_checkpoint() == GIMG_OK;
}

// `row` and `x` are for a map that is not listed.
static bool try_linear(const lane_run *run, int64_t row, double x) {
    const resample_rows *rows = run->rows;
    const resample_setup *setup = &rows->task.setup;
    lane_source source = run->source;
    for (const resample_track *fixed = rows->tracks + rows->count;
         fixed < rows->tracks + setup->ndim; fixed++) {
        resample_taps found = {0};
        if (!resample_find_taps(setup, &fixed->axis,
                                resample_map_row(&rows->task, fixed->index, row).after, &found))
            return false;
        source.origin += found.offset[0];
    }
    lane_coordinates coordinates;
    coordinates.x = x;
    for (int i = 0; i < rows->count; i++) {
        const bool is_listed = setup->map == GIMG_MAP_COORDINATES;
        coordinates.listed[i] = is_listed ? list_of(run, rows->tracks[i].index) : NULL;
        if (!is_listed)
            coordinates.along[i] = resample_map_row(&rows->task, rows->tracks[i].index, row);
    }
    double values[LANES] LANE_ALIGNED;
    if (!GIMG_SIMD_PICK(lanes_linear)(setup, rows->tracks, rows->count, &source, &coordinates,
                                      values, run->count))
        return false;
    store_number(run, 0, values);
    return true;
}

static void do_runs(const void *context, int64_t begin, int64_t end, void *workspace) {
    const cpu_task *task = context;
    const resample_rows *rows = &task->rows;
    const resample_setup *setup = &rows->task.setup;
    lane_run run = {rows, lanes_aligned(workspace), {rows->task.in, 0}, begin * LANES, 0};
    for (; begin < end && goes_on(rows); begin++, run.output += LANES) {
        run.count = (int)gimg_min(LANES, setup->outputs - run.output);
        if (task->is_linear && setup->map == GIMG_MAP_COORDINATES && try_linear(&run, 0, 0))
            continue;
        bool is_fill = false;
        for (int i = 0; i < setup->ndim && !is_fill; i++) {
            (setup->map == GIMG_MAP_COORDINATES ? list_coordinates : map_short_rows)(
                &run, rows->tracks[i].index, run.axes[i].at);
            GIMG_SIMD_PICK(lanes_locate)(setup, &rows->tracks[i], &run.axes[i], run.count);
            is_fill = run.axes[i].is_all_fill;
        }
        is_fill ? store_fill(&run, 0, run.count) : store_outputs(&run);
    }
}

// An axis keeps its taps while it has the same coordinates as in the row before, which `known`
// describes.
static void do_row(const cpu_task *task, const lane_run *run, int64_t row, int64_t x,
                   gimg_scale known[]) {
    const resample_rows *rows = run->rows;
    const resample_setup *setup = &rows->task.setup;
    const double start = (double)x + setup->out_start[setup->out_shape.ndim - 1];
    if (task->is_linear && try_linear(run, row, start))
        return;
    for (int i = 0; i < setup->ndim; i++) {
        const gimg_scale along = resample_map_row(&rows->task, rows->tracks[i].index, row);
        if (along.after != known[i].after || along.factor != known[i].factor) {
            known[i] = along;
            GIMG_SIMD_PICK(lanes_along_row)(run->axes[i].at, along, start, run->count);
            GIMG_SIMD_PICK(lanes_locate)(setup, &rows->tracks[i], &run->axes[i], run->count);
        }
        if (run->axes[i].is_all_fill) {
            store_fill(run, 0, run->count);
            return;
        }
    }
    store_outputs(run);
}

static void prefetch_output(const lane_run *run, int64_t ahead) {
    const int64_t size = (int64_t)run->rows->task.setup.out_item_size * run->rows->channels;
    const uintptr_t soon = (uintptr_t)run->rows->task.out + (run->output + ahead) * size;
    for (int64_t byte = 0; byte < run->count * size; byte += CACHE_LINE)
        __builtin_prefetch((const void *)(soon + byte), 1);
}

static void do_patch(const cpu_task *task, int64_t patch, lane_taps *axes) {
    const int64_t x = patch % task->patches_across * task->run;
    const int64_t top = patch / task->patches_across % task->patches_down * task->patch_height;
    const int64_t front = patch / task->patches_across / task->patches_down * PATCH_PLANES;
    lane_run run = {&task->rows,
                    axes,
                    {task->rows.task.in, task->ahead},
                    0,
                    (int)gimg_min(task->run, task->width - x)};
    gimg_scale known[GIMG_MAX_AXES];
    for (int i = 0; i < GIMG_MAX_AXES; i++)
        known[i] = (gimg_scale){NAN, NAN, NAN};
    for (int64_t plane = front; plane < gimg_min(front + PATCH_PLANES, task->planes); plane++) {
        for (int64_t y = top; y < gimg_min(top + task->patch_height, task->height); y++) {
            if (!goes_on(&task->rows))
                return;
            const int64_t row = plane * task->height + y;
            run.output = row * task->width + x;
            prefetch_output(&run, ROWS_AHEAD * task->width);
            do_row(task, &run, row, x, known);
        }
    }
}

static void do_patches(const void *context, int64_t begin, int64_t end, void *workspace) {
    for (int64_t patch = begin; patch < end; patch++)
        do_patch(context, patch, lanes_aligned(workspace));
}

// By the first matrix, which is a fair guess for the others.
static int64_t bytes_ahead(const resample_rows *rows) {
    const resample_setup *setup = &rows->task.setup;
    double bytes = 0;
    for (int i = 0; i < setup->ndim && setup->out_shape.ndim > 1; i++) {
        const resample_axis *axis = &rows->tracks[i].axis;
        const double slope =
            resample_matrix_entry(&rows->task, 0, rows->tracks[i].index, setup->out_shape.ndim - 2);
        bytes += (double)axis->stride * rint(ROWS_AHEAD * slope + 0.5 * (axis->taps - 1));
    }
    return fabs(bytes) < 0x1p40 ? (int64_t)bytes : 0;
}

gimg_status resample_on_cpu(const void *any_setup, const gimg_buffers *buffers) {
    cpu_task task;
    GIMG_TRY(resample_prepare(any_setup, buffers, &task.rows.task));
    resample_prepare_rows(&task.rows);
    const resample_setup *setup = &task.rows.task.setup;
    const gimg_shape *shape = &setup->out_shape;
    double taps = task.rows.channels * task.rows.parts;
    for (int axis = 0; axis < setup->ndim; axis++)
        taps *= setup->axes[axis].taps;
    const double nanoseconds = 0.5 * setup->ndim + 0.3 * taps;
    gimg_loop loop = {do_runs, &task, gimg_ceil_div(setup->outputs, LANES), LANES * nanoseconds,
                      setup->ndim * sizeof(lane_taps) + LANE_ALIGNMENT};
    task.is_linear = task.rows.channels * task.rows.parts == 1 && !has_wide_fill(setup) &&
                     GIMG_SIMD_PICK(lanes_can_be_linear)(setup, task.rows.tracks, task.rows.count);
    task.width = shape->size[shape->ndim - 1];
    if (setup->map != GIMG_MAP_COORDINATES && task.width >= SHORTEST_PATCHED_ROW) {
        task.height = shape->ndim > 1 ? shape->size[shape->ndim - 2] : 1;
        task.planes = setup->outputs / task.width / task.height;
        task.patches_across = gimg_ceil_div(task.width, LANES);
        task.run = lanes_in_groups((int)gimg_ceil_div(task.width, task.patches_across));
        const int64_t depth = gimg_min(task.planes, PATCH_PLANES);
        task.patch_height = gimg_min(task.height, gimg_max(PATCH_ROWS / depth, 16));
        task.patches_down = gimg_ceil_div(task.height, task.patch_height);
        task.ahead = bytes_ahead(&task.rows);
        loop.work = do_patches;
        loop.items =
            task.patches_across * task.patches_down * gimg_ceil_div(task.planes, PATCH_PLANES);
        loop.item_nanoseconds = (double)(task.run * task.patch_height * depth) * nanoseconds;
    }
    return gimg_run_loop(&loop, buffers->threads);
}
