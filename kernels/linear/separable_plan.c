// Plans a separable filter as a chain of passes.
//
// A *term* filters each axis once. Its last two axes share a pass where they can, and so do the two
// terms that differ only there. The terms are joined one by one, as each last pass stores its sums.
#include "common/chain.h"
#include "common/reach.h"
#include "common/strides.h"
#include "linear/separable.h"

typedef struct {
    linear_separable lines;
    const gimg_target *target;
    gimg_plan *plan;
    const int64_t *strides;       // of the input, or null if it is dense
    linear_strides first_strides; // the same, as a first pass sees them
    int cut;                      // which of the filtered axes is cut into sections
    bool fuses;                   // the last two axes share a pass
    gimg_link between[2], joined; // for the passes of a term, and for the terms so far
} planner;

// Outputs that are computed together: some positions on the axes before the cut one, and some on
// that axis. Only one of the two counts is ever cut short.
typedef struct {
    int64_t first_frame, frames, first_row, rows;
    // The rows that the cut axis's pass is given: all of the input's, or those with their halo that
    // earlier passes have filtered.
    int64_t first_held, held;
} section;

static int64_t product(const gimg_shape *shape, int begin, int end) {
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= shape->size[axis];
    return count;
}

// Passes --------------------------------------------------------------------------------------

// For `terms` terms, from the one whose derivative is on axes[term].
static linear_line line_of(const planner *p, int axis, int term, int terms) {
    const gimg_separable_job *job = &p->lines.job;
    const gimg_window *window = &job->filter.window;
    const bool has_terms = job->join != GIMG_NO_JOIN;
    linear_line line = {(int)window->extent[axis],
                        (int)window->before[axis],
                        window->border[has_terms ? job->axes[term] : axis],
                        .box_weight = p->lines.box_weights[axis],
                        p->lines.divisors[axis],
                        p->lines.headrooms[axis]};
    for (int i = 0; i < terms; i++)
        line.weights[i] =
            has_terms && job->axes[term + i] == axis ? job->derivatives[axis] : job->weights[axis];
    return line;
}

// Whether a term's pass along axes[index] takes the next axis too.
static bool is_fused(const planner *p, int index) {
    return p->fuses && index == p->lines.job.axis_count - 2;
}

static linear_pass pass_of(const planner *p, const section *part, int index, int term, int terms) {
    const int axis = p->lines.job.axes[index], cut_axis = p->lines.job.axes[p->cut];
    gimg_shape frame = p->lines.job.filter.shape, *shape = &frame;
    for (int earlier = 0; earlier < cut_axis; earlier++)
        frame.size[earlier] = 1;
    frame.size[cut_axis] = index <= p->cut ? part->held : part->rows;
    linear_pass pass = {p->lines.arithmetic,
                        {part->frames * product(shape, 0, axis), shape->size[axis],
                         product(shape, axis + 1, shape->ndim), 1,
                         index == p->cut ? part->first_row - part->first_held : 0,
                         index == p->cut ? part->rows : shape->size[axis]},
                        line_of(p, axis, term, terms),
                        LINEAR_UNFILTERED,
                        .terms = 1};
    if (is_fused(p, index)) {
        const int next = p->lines.job.axes[index + 1];
        pass.view.channels = product(shape, next + 1, shape->ndim);
        pass.view.width = shape->size[next];
        pass.across = line_of(p, next, term, terms);
        pass.terms = terms;
    }
    return pass;
}

// Finds the strides for a term's first pass. Returns false if that cannot read the input as it
// lies.
static bool find_strides(const planner *p, linear_strides *strides) {
    const int *axes = p->lines.job.axes, ndim = p->lines.job.filter.shape.ndim;
    const int64_t *sizes = p->lines.job.filter.shape.size;
    const int pixels_end = is_fused(p, 0) ? axes[1] + 1 : ndim;
    const linear_line line = line_of(p, axes[0], 0, 1);
    bool reads = p->cut == 0 && p->lines.arithmetic.precision <= LINEAR_DOUBLE &&
                 !linear_takes_scratch(&line, p->target);
    strides->frame = gimg_merged_stride(sizes, p->strides, 0, axes[0], &reads);
    strides->row = p->strides[axes[0]];
    strides->pixel = gimg_merged_stride(sizes, p->strides, axes[0] + 1, pixels_end, &reads);
    strides->channel = gimg_merged_stride(sizes, p->strides, pixels_end, ndim, &reads);
    return reads;
}

static int count_passes(const planner *p) {
    return p->lines.job.axis_count - p->fuses;
}

// How many terms, from this one on, share their passes.
static int terms_together(const planner *p, int term) {
    return p->lines.job.join != GIMG_NO_JOIN && p->lines.has_one_border && is_fused(p, term) ? 2
                                                                                             : 1;
}

static int count_terms(const planner *p) {
    return p->lines.job.join == GIMG_NO_JOIN ? 1 : p->lines.job.axis_count;
}

static void decide_fusing(planner *p, const section *part) {
    const int index = p->lines.job.axis_count - 2;
    const int *axes = p->lines.job.axes;
    p->fuses = index >= 0 && !p->lines.keeps_order &&
               product(&p->lines.job.filter.shape, axes[index] + 1, axes[index + 1]) == 1;
    if (p->fuses) {
        const int term = count_terms(p) > 1 ? index : 0;
        const linear_pass pass = pass_of(p, part, index, term, terms_together(p, term));
        p->fuses = linear_fuses(&pass, p->target);
    }
}

// Adds the passes of `terms` terms.
static gimg_status add_passes(const planner *p, const section *part, int term, int terms) {
    const gimg_shape *shape = &p->lines.job.filter.shape;
    const gimg_dtype working = linear_dtype_of(p->lines.arithmetic.precision);
    const int cut_axis = p->lines.job.axes[p->cut], passes = count_passes(p);
    const int64_t row = product(shape, cut_axis + 1, shape->ndim),
                  frame = shape->size[cut_axis] * row,
                  start = part->first_frame * frame + part->first_row * row;
    const gimg_link output = {GIMG_OUTPUT, 0,
                              start * gimg_item_size(p->lines.arithmetic.out_dtype)};
    const gimg_link joined = p->joined.kind == GIMG_OUTPUT ? output : p->joined;
    const gimg_link between[] = {p->between[0],
                                 p->between[1].kind == GIMG_OUTPUT ? output : p->between[1]};
    gimg_link source = {GIMG_INPUT, 0,
                        (part->first_frame * (p->strides ? p->first_strides.frame : frame) +
                         part->first_held * row) *
                            gimg_item_size(p->lines.arithmetic.dtype)};
    double fill_gain = 1;
    for (int index = 0; index < passes; index++) {
        linear_pass pass = pass_of(p, part, index, term, terms);
        linear_arithmetic *arithmetic = &pass.arithmetic;
        const bool ends_term = index == passes - 1,
                   ends_all = ends_term && term + terms == count_terms(p);
        const gimg_link target = ends_all    ? output
                                 : ends_term ? joined
                                             : between[(passes - index) % 2];
        pass.is_strided = p->strides && index == 0;
        pass.strides = p->first_strides;
        arithmetic->dtype = index > 0 ? working : arithmetic->dtype;
        arithmetic->out_dtype = ends_all ? arithmetic->out_dtype : working;
        arithmetic->join = ends_term ? p->lines.job.join : GIMG_NO_JOIN;
        arithmetic->continues = ends_term && term > 0;
        arithmetic->divisor = ends_all ? p->lines.divisor : 1;
        arithmetic->headroom = ends_all ? arithmetic->headroom : 1;
        arithmetic->fill[0] *= fill_gain;
        arithmetic->fill[1] *= fill_gain;
        const gimg_links links = {{source, arithmetic->continues ? joined : (gimg_link){0}},
                                  {target}};
        GIMG_TRY(gimg_add_step(p->plan, p->target, &linear_pass_operation, &pass, links));
        source = target;
        // The next pass's fill is scaled as the pixels now are.
        const int axis = p->lines.job.axes[index];
        fill_gain = linear_shrink(fill_gain, pass.down.headroom);
        if (p->lines.box_weights[axis] != 0)
            fill_gain *= linear_line_sum(&p->lines, axis) / pass.down.divisor;
    }
    return GIMG_OK;
}

// Scratch -------------------------------------------------------------------------------------

// Returns the number of temporaries. They get no memory yet. An output of the working dtype stands
// in for one of them.
static int choose_temporaries(planner *p) {
    const bool has_sum = count_terms(p) > terms_together(p, 0);
    const bool output_serves =
        p->lines.arithmetic.out_dtype == linear_dtype_of(p->lines.arithmetic.precision);
    const gimg_link temporary = {.kind = GIMG_TEMPORARY}, output = {.kind = GIMG_OUTPUT};
    if (has_sum)
        p->joined = output_serves ? output : temporary;
    if (count_passes(p) > 1)
        p->between[0] = temporary;
    if (count_passes(p) > 2)
        p->between[1] = output_serves && !has_sum ? output : temporary;
    return (p->joined.kind == GIMG_TEMPORARY) + (p->between[0].kind == GIMG_TEMPORARY) +
           (p->between[1].kind == GIMG_TEMPORARY);
}

// The outermost filtered axis that has several items. But the innermost may share a pass with the
// one before, and must then be whole.
static int choose_cut(const gimg_separable_job *job) {
    int cut = -1, innermost = 0;
    for (int i = 0; i < job->axis_count; i++)
        innermost = (int)gimg_max(innermost, job->axes[i]);
    for (int axis = 0; axis < innermost; axis++) {
        for (int i = 0; i < job->axis_count; i++)
            cut = job->axes[i] == axis ? i : cut;
        if (cut >= 0 && job->filter.shape.size[job->axes[cut]] > 1)
            break;
    }
    return cut < 0 ? 0 : cut;
}

// The rows to each side of a section that passes before the cut axis's must filter too.
static int64_t halo_of(const planner *p) {
    const gimg_linear_filter *filter = &p->lines.job.filter;
    const int axis = p->lines.job.axes[p->cut];
    bool wraps = false;
    for (int term = 0; term < count_terms(p); term++)
        wraps |= line_of(p, axis, term, 1).border == GIMG_BORDER_WRAP;
    return p->cut == 0 || wraps ? filter->shape.size[axis]
                                : gimg_reach_of(&filter->window, filter->shape.ndim, 1).depth[axis];
}

// Several temporaries would exceed the size of one array, so the output is then made in sections.
// Its `held` is the most rows that a temporary has.
static section size_sections(const planner *p, section whole, int temporaries) {
    bool takes_scratch = false;
    for (int i = 0; i < p->lines.job.axis_count && p->cut == 0; i++) {
        const linear_line line = line_of(p, p->lines.job.axes[i], 0, 1);
        takes_scratch |= linear_takes_scratch(&line, p->target);
    }
    const int parts = temporaries + takes_scratch;
    if (parts <= 1)
        return whole;
    if (whole.frames >= parts)
        return (section){0, whole.frames / parts, 0, whole.rows, 0, whole.rows};
    const int64_t held = gimg_max(whole.rows * whole.frames / parts, 1),
                  halo = p->cut > 0 ? halo_of(p) : 0;
    // Sections that were mostly halo would multiply the work.
    return held < 3 * halo ? whole : (section){0, 1, 0, held - 2 * halo, 0, held};
}

static gimg_status add_sections(planner *p) {
    const gimg_shape *shape = &p->lines.job.filter.shape;
    p->cut = choose_cut(&p->lines.job);
    const int cut_axis = p->lines.job.axes[p->cut];
    const int64_t height = shape->size[cut_axis], halo = halo_of(p);
    const section whole = {0, product(shape, 0, cut_axis), 0, height, 0, height};
    decide_fusing(p, &whole);
    if (p->strides && !find_strides(p, &p->first_strides))
        return GIMG_OK;
    const section most = size_sections(p, whole, choose_temporaries(p));
    const int64_t items = most.frames * most.held * product(shape, cut_axis + 1, shape->ndim);
    gimg_link *const links[] = {&p->joined, &p->between[0], &p->between[1]};
    for (int i = 0; i < 3; i++)
        if (links[i]->kind == GIMG_TEMPORARY)
            *links[i] =
                gimg_add_temporary(p->plan, items, linear_dtype_of(p->lines.arithmetic.precision));
    for (section part = {0}; part.first_frame < whole.frames; part.first_frame += most.frames) {
        part.frames = gimg_min(most.frames, whole.frames - part.first_frame);
        for (part.first_row = 0; part.first_row < whole.rows; part.first_row += most.rows) {
            part.rows = gimg_min(most.rows, whole.rows - part.first_row);
            part.first_held = gimg_max(part.first_row - halo, 0);
            part.held = gimg_min(part.first_row + part.rows + halo, height) - part.first_held;
            for (int term = 0; term < count_terms(p); term += terms_together(p, term))
                GIMG_TRY(add_passes(p, &part, term, terms_together(p, term)));
        }
    }
    return gimg_end_chain(p->plan, p->target, p->plan->step_count - 1);
}

// The operation -------------------------------------------------------------------------------

// Smoothing does nothing to an axis of one item, unless a constant lies beyond it.
static void drop_idle_axes(gimg_separable_job *job) {
    const gimg_window *window = &job->filter.window;
    int kept = 0;
    for (const int *axis = job->axes; axis < job->axes + job->axis_count; axis++) {
        bool is_idle = job->join == GIMG_NO_JOIN && job->filter.shape.size[*axis] == 1 &&
                       window->border[*axis] != GIMG_BORDER_CONSTANT;
        double sum = !job->weights[*axis];
        for (int64_t tap = 0; is_idle && job->weights[*axis] && tap < window->extent[*axis];
             tap++) {
            is_idle = job->weights[*axis][tap] > 0;
            sum += job->weights[*axis][tap];
        }
        if (!is_idle || fabs(sum - 1) > 0x1p-48)
            job->axes[kept++] = *axis;
    }
    job->axis_count = kept;
}

// The strides are null for a dense input. It sets the bytes of one array of the working precision.
static gimg_status plan_passes(const void *any_job, const int64_t strides[],
                               const gimg_target *target, gimg_plan *plan, size_t *array_bytes) {
    static const double ONE = 1;
    planner p = {.lines.job = *(const gimg_separable_job *)any_job,
                 .target = target,
                 .plan = plan,
                 .strides = strides};
    gimg_linear_filter *filter = &p.lines.job.filter;
    drop_idle_axes(&p.lines.job);
    if (strides && (p.lines.job.axis_count == 0 || gimg_is_complex(filter->dtype)))
        return GIMG_OK;
    if (p.lines.job.axis_count == 0) { // a copy, which is one tap along all the items
        filter->shape = (gimg_shape){1, {gimg_count(&filter->shape)}};
        filter->window = (gimg_window){.extent = {1}};
        p.lines.job = (gimg_separable_job){*filter, .axis_count = 1, .weights = {&ONE}};
    }
    if (p.lines.job.join != GIMG_JOIN_MAGNITUDE)
        linear_split_complex(filter);
    gimg_status status = linear_prepare_lines(&p.lines);
    if (status == GIMG_OK)
        status = add_sections(&p);
    *array_bytes =
        gimg_count(&filter->shape) * gimg_item_size(linear_dtype_of(p.lines.arithmetic.precision));
    linear_free_lines(&p.lines);
    return status;
}

static gimg_status plan_box(const void *job, const gimg_target *target, gimg_plan *plan) {
    size_t unused;
    return plan_passes(job, NULL, target, plan, &unused);
}

static gimg_status plan_strided(const void *job, const int64_t strides[], const gimg_target *target,
                                gimg_plan *plan) {
    enum { PADDING = 2048, LITTLE_SCRATCH = 1 << 20 };
    static const gimg_operation IN_PASSES = {.plan = plan_box};
    size_t array_bytes = 0;
    GIMG_TRY(plan_passes(job, strides, target, plan, &array_bytes));
    const size_t most = gimg_max((int64_t)array_bytes + PADDING, LITTLE_SCRATCH);
    if (plan->scratch_bytes <= most)
        return GIMG_OK;
    if (!strides)
        return linear_replan_in_boxes(job, &IN_PASSES, most, target, plan);
    gimg_free_plan(plan); // boxes are cut from a dense input
    *plan = (gimg_plan){0};
    return GIMG_OK;
}

static gimg_status plan_separable(const void *job, const gimg_target *target, gimg_plan *plan) {
    return plan_strided(job, NULL, target, plan);
}

static double cpu_nanoseconds(const void *any_job) {
    const gimg_separable_job *job = any_job;
    const gimg_linear_filter *filter = &job->filter;
    double taps = 0;
    for (const int *axis = job->axes; axis < job->axes + job->axis_count; axis++)
        taps += (double)gimg_min(filter->window.extent[*axis], job->weights[*axis]
                                                                   ? 2 * filter->shape.size[*axis]
                                                                   : LINEAR_SHORT_BOX);
    return linear_cpu_nanoseconds(filter, taps * (job->join == GIMG_NO_JOIN ? 1 : job->axis_count));
}

static gimg_reach reach(const void *any_job) {
    const gimg_separable_job *job = any_job;
    const int *const end = job->axes + job->axis_count;
    gimg_reach found = gimg_reach_of(&job->filter.window, job->filter.shape.ndim, 1);
    int wrapping = 0;
    for (const int *axis = job->axes; axis < end; axis++)
        wrapping += found.wraps[*axis];
    // If only some terms wrap, no halo suits them all.
    if (job->join != GIMG_NO_JOIN && wrapping > 0 && wrapping < job->axis_count) {
        for (const int *axis = job->axes; axis < end; axis++) {
            found.depth[*axis] = job->filter.shape.size[*axis];
            found.wraps[*axis] = false;
        }
    }
    return found;
}

static void narrow(void *any_job, const gimg_box *block, gimg_part *part) {
    gimg_separable_job *job = any_job;
    gimg_narrow_filter(&job->filter.shape, reach(job), block, part);
}

const gimg_operation gimg_separable = {.plan = plan_separable,
                                       .algorithms = linear_algorithms,
                                       .job_bytes = sizeof(gimg_separable_job),
                                       .cpu_nanoseconds = cpu_nanoseconds,
                                       .narrow = narrow,
                                       .plan_strided = plan_strided,
                                       .reach = reach};
