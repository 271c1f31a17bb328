// A task on host arrays, from end to end. Its iterations run in *rounds*, and each round is cut
// into blocks. Most tasks have one iteration, and so one round.
#include "task/cut.h"
#include "task/transfer.h"

#include <math.h>

typedef struct {
    gimg_task task; // its first input is the result so far
    gimg_streaming *streaming;
    int64_t iterations, left, per_round;
    size_t limit;
    bool ran_out; // of memory, so that the limit is no longer a mere wish
    // Rounds write these in turn: the output or a spare, and a spare. A spare's data is null until
    // it is needed.
    gimg_layout ends[2];
    int next; // the end that the next round writes, or -1 until that is chosen
} rounds;

int64_t gimg_iterations_per_round(const gimg_reach *reach, const gimg_shape *shape,
                                  const gimg_shape *side) {
    double reaches_in_a_side = INFINITY;
    int cut_axes = 0;
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (side->size[axis] >= shape->size[axis] || reach->depth[axis] == 0)
            continue;
        cut_axes++;
        reaches_in_a_side =
            fmin(reaches_in_a_side, (double)side->size[axis] / (double)reach->depth[axis]);
    }
    // Halos of 1 / 4n of the side, on n axes, add at most exp(1 / 2) - 1 = 65% to the work.
    return cut_axes ? gimg_max((int64_t)(reaches_in_a_side / (4 * cut_axes)), 1) : INT64_MAX;
}

static void set_iterations(const gimg_task *task, int64_t count) {
    if (task->operation->iterations)
        *task->operation->iterations(task->job) = count;
}

// Halos grow with the iterations, and a progress bar moves only from block to block.
static bool is_round_too_long(const rounds *state, const gimg_cut *cut, double share) {
    const gimg_task *task = &state->task;
    const gimg_reach reach = task->operation->reach(task->job);
    return state->streaming->slow_steps * share > 2 * (double)cut->blocks ||
           state->per_round >
               gimg_iterations_per_round(&reach, &gimg_result_of(task)->shape, &cut->side);
}

static gimg_status cut_round(rounds *state, gimg_cut *cut) {
    state->per_round = gimg_min(state->per_round, state->left);
    for (;; state->per_round -= state->per_round / 2) {
        const double share = (double)state->per_round / (double)state->iterations;
        set_iterations(&state->task, state->per_round);
        const gimg_status status = gimg_choose_cut(&state->task, state->limit,
                                                   (int)(state->streaming->steps * share), cut);
        if (state->per_round == 1 ||
            !(status == GIMG_OK ? is_round_too_long(state, cut, share) : status == GIMG_OVER_LIMIT))
            return status;
        gimg_free_plan(&cut->sample.plan);
    }
}

// Rounds alternate between the output and a spare. Start so that the last lands in the output.
// If the output overlaps an input, spares take every round: blocks would overwrite what others have
// yet to read, and Ctrl-C would leave neither the old data nor the new.
static int choose_first_end(rounds *state, const gimg_cut *cut) {
    const int64_t later_rounds = (state->left - 1) / state->per_round;
    if (gimg_overwrites_input(&state->task) && (cut->blocks > 1 || later_rounds > 0))
        state->ends[0] = state->ends[1];
    return (int)(later_rounds % 2);
}

static gimg_status allocate_end(rounds *state, int end) {
    gimg_layout *layout = &state->ends[end];
    return layout->data || (layout->data = state->streaming->new_spare(state->streaming))
               ? GIMG_OK
               : GIMG_INTERRUPTED;
}

static gimg_status aim_at(rounds *state, int end) {
    gimg_task *task = &state->task;
    GIMG_TRY(allocate_end(state, end));
    task->writes_outputs_last &= state->ends[end].data == gimg_result_of(task)->data;
    task->arrays[task->input_count].layout = state->ends[end];
    state->next = end;
    return GIMG_OK;
}

static gimg_status run_round(rounds *state, const gimg_cut *cut, gimg_stream stream) {
    gimg_streaming *streaming = state->streaming;
    gimg_task *task = &state->task;
    if (state->next < 0) {
        const void *planned_for = gimg_result_of(task)->data;
        GIMG_TRY(aim_at(state, choose_first_end(state, cut)));
        if (gimg_result_of(task)->data != planned_for)
            return GIMG_OK; // a spare has another layout, and so needs a cut of its own
    }
    if (state->left > state->per_round) // a lack of memory must show before the output is written
        GIMG_TRY(allocate_end(state, !state->next));
    streaming->algorithm = cut->sample.plan.algorithm;
    streaming->blocks = cut->blocks;
    streaming->blocks_done = 0;
    streaming->share_before = 1 - (double)state->left / (double)state->iterations;
    streaming->share = (double)state->per_round / (double)state->iterations;
    GIMG_TRY(
        gimg_run_cut(task, cut, gimg_count_workers(task, cut, state->limit), streaming, stream));
    streaming->rounds++;
    state->left -= state->per_round;
    task->arrays[0].layout = state->ends[state->next];
    return state->left > 0 ? aim_at(state, !state->next) : GIMG_OK;
}

// Either runs a round, or changes the limit or the output for another try.
static gimg_status advance(rounds *state, gimg_stream stream) {
    enum { HOPELESS_BYTES = 1 << 20 };
    const bool on_host = state->task.target.device == GIMG_HOST;
    const gimg_status no_memory = on_host ? GIMG_NO_HOST_MEMORY : GIMG_NO_DEVICE_MEMORY;
    gimg_cut cut;
    gimg_status status = cut_round(state, &cut);
    if (status == GIMG_OK)
        status = run_round(state, &cut, stream);
    gimg_free_plan(&cut.sample.plan);
    if (status == GIMG_NO_ROOM) {
        // Only an allocation tells for sure what is free, as others allocate too. On the host,
        // threads need some room besides.
        const size_t asked =
            gimg_count_workers(&state->task, &cut, state->limit) * cut.workspace_bytes;
        state->limit = on_host ? asked / 2 : asked / 4 * 3;
        state->ran_out = true;
        if (state->streaming->rounds == 0 && gimg_overwrites_input(&state->task))
            state->next = -1; // one block could write in place, but several cannot
        return asked > HOPELESS_BYTES ? GIMG_OK : no_memory;
    }
    if (status != GIMG_OVER_LIMIT)
        return status;
    if (state->ran_out)
        return no_memory;
    if (on_host) { // where a limit is only a wish
        const size_t unasked = state->streaming->host_limit;
        state->limit = state->limit < unasked ? unasked : SIZE_MAX;
        state->per_round = state->left;
        return GIMG_OK;
    }
    state->streaming->least_bytes = cut.workspace_bytes;
    const gimg_operation *operation = state->task.operation;
    return operation->narrow && !operation->reads_whole_axes ? status : no_memory;
}

gimg_status gimg_stream_task(const gimg_task *task, gimg_streaming *streaming, gimg_stream stream) {
    const gimg_operation *operation = task->operation;
    const gimg_layout *out = gimg_result_of(task);
    const gimg_layout spare = gimg_dense_layout(NULL, out->dtype, &out->shape);
    const int64_t iterations = operation->iterations ? *operation->iterations(task->job) : 1;
    const bool has_host_limit =
        task->target.device == GIMG_HOST && streaming->host_limit < streaming->memory_limit;
    rounds state = {.task = *task,
                    .streaming = streaming,
                    .iterations = iterations,
                    .left = iterations,
                    .per_round = iterations,
                    .limit = has_host_limit ? streaming->host_limit : streaming->memory_limit,
                    .ends = {streaming->shields_out ? spare : *out, spare},
                    .next = -1};
    gimg_status status = GIMG_OK;
    while (status == GIMG_OK && state.left > 0)
        status = advance(&state, stream);
    set_iterations(task, iterations);
    if (status != GIMG_OK || state.ends[state.next].data == out->data)
        return status;
    const gimg_box whole = gimg_whole(&out->shape);
    const gimg_target host = {.device = GIMG_HOST, .threads = task->target.threads};
    return gimg_deliver(out, &whole, &state.ends[state.next], &host, NULL);
}

double gimg_share_done(const gimg_streaming *streaming) {
    const int64_t done = __atomic_load_n(&streaming->blocks_done, __ATOMIC_RELAXED);
    return streaming->share_before +
           streaming->share * (double)done / (double)gimg_max(streaming->blocks, 1);
}
