#include "call/host_call.h"
#include "call/record.h"
#include "call/unlocked.h"

enum { MOST_STEPS = 100 };       // of a progress bar
enum { THREADS_IN_A_GPU = 200 }; // roughly, for guesses at a call's length

typedef struct {
    gimg_streaming streaming; // first, so that its callback finds the rest
    gimg_task task;
    gimg_stream stream;
    PyArrayObject *out; // the first
    PyObject *spares[2], *bar;
} host_call;

static void *new_spare(gimg_streaming *streaming) {
    host_call *host = (host_call *)streaming;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *spare = PyObject_CallMethod(core.hooks, "new_spare", "(O)", host->out);
    host->spares[host->spares[0] != NULL] = spare;
    PyGILState_Release(state);
    return spare ? PyArray_DATA((PyArrayObject *)spare) : NULL;
}

static bool show(host_call *host, double share_done) {
    if (!host->bar)
        host->bar = PyObject_CallMethod(core.hooks, "open_bar", "n", PyArray_NBYTES(host->out));
    PyObject *moved =
        host->bar ? PyObject_CallMethod(core.hooks, "move_bar", "Od", host->bar, share_done) : NULL;
    Py_XDECREF(moved);
    return moved != NULL;
}

static bool report(void *context) {
    host_call *host = context;
    return show(host, gimg_share_done(&host->streaming));
}

// Keeps the call's own exception, if it has one.
static bool close_bar(host_call *host, bool done) {
    PyObject *type, *error, *traceback;
    done = done && show(host, 1);
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *closed = PyObject_CallMethod(host->bar, "close", NULL);
    if (type)
        PyErr_Restore(type, error, traceback);
    Py_XDECREF(closed);
    Py_DECREF(host->bar);
    return done && closed;
}

// Two mappings of one file overlap, whatever their addresses. `is_in_file` is for the first output.
static bool look_for_files(const placed_call *placed, gimg_task *task, bool *is_in_file) {
    for (int output = task->array_count - 1; output >= task->input_count; output--) {
        const view *out = placed->views[output];
        *is_in_file = false;
        if (!out || !PyArray_BASE(out->host))
            continue;
        PyObject *arrays = PyTuple_New(task->input_count);
        for (int input = 0; arrays && input < task->input_count; input++)
            PyTuple_SetItem(arrays, input, Py_NewRef((PyObject *)placed->views[input]->host));
        PyObject *shared = PyObject_CallMethod(core.hooks, "shares_file", "ON", out->host, arrays);
        if (!shared)
            return false;
        *is_in_file = shared != Py_None;
        task->writes_outputs_last |= shared == Py_True;
        Py_DECREF(shared);
    }
    return true;
}

static double guess_nanoseconds(const placed_call *placed) {
    const gimg_target *target = &placed->task.target;
    return placed->cpu_nanoseconds /
           (target->device == GIMG_HOST ? target->threads : THREADS_IN_A_GPU);
}

// Whether to write the output through a copy, so that Ctrl-C cannot leave it half written: if the
// call is long, and the copy is small beside it.
static bool is_worth_shielding(const placed_call *placed) {
    static const double LONG_CALL = 2e7, BYTE_COPIED = 4; // in nanoseconds
    static const double MOST_BYTES = 0x1p30;
    const double bytes = (double)gimg_layout_bytes(gimg_result_of(&placed->task));
    const double nanoseconds = guess_nanoseconds(placed);
    return placed->views[placed->task.input_count] && nanoseconds > LONG_CALL &&
           nanoseconds > BYTE_COPIED * bytes &&
           bytes <= fmin(MOST_BYTES, (double)placed->host_limit) && handles_signals();
}

// A step is a few megabytes, or what fits the limit, or a moment of computing.
static void count_steps(const placed_call *placed, gimg_streaming *streaming) {
    const double by_time = guess_nanoseconds(placed) / 5e7;
    const double by_size = host_bytes(&placed->task) / fmin(0x1p22, (double)placed->memory_limit);
    streaming->slow_steps = (int)fmin(by_time, MOST_STEPS);
    streaming->steps = (int)fmin(ceil(fmax(by_time, by_size)), MOST_STEPS);
}

static gimg_status stream_task(void *context) {
    host_call *host = context;
    return gimg_stream_task(&host->task, &host->streaming, host->stream);
}

static bool check_streaming(gimg_status status, const gimg_streaming *streaming) {
    if (streaming->least_bytes == 0)
        return check_status(status);
    const bool needs_whole = status != GIMG_OVER_LIMIT;
    return fail(needs_whole ? PyExc_MemoryError : PyExc_ValueError,
                "memory_limit must be at least about %zu bytes for this call, not %zu: %s",
                streaming->least_bytes, streaming->memory_limit,
                needs_whole ? "it needs a whole array, slice or line on the GPU at once"
                            : "smaller blocks of the result would each read too much of the input");
}

static bool stream_with_bar(placed_call *placed, host_call *host) {
    if (placed->shows_progress)
        count_steps(placed, &host->streaming);
    if (host->streaming.steps > 1 && !show(host, 0))
        return false;
    placed->gpu_status = run_unlocked(stream_task, placed->shows_progress ? report : NULL, host);
    note_run(host->streaming.algorithm, host->streaming.blocks, host->streaming.rounds);
    return check_streaming(placed->gpu_status, &host->streaming);
}

bool stream_host_arrays(placed_call *placed, gimg_stream stream) {
    if (!has_work(&placed->task))
        return true;
    const view *given = placed->views[placed->task.input_count];
    host_call host = {{.memory_limit = placed->memory_limit,
                       .host_limit = placed->host_limit,
                       .new_spare = new_spare},
                      placed->task,
                      stream,
                      .out = given ? given->host : (PyArrayObject *)placed->results[0]};
    bool is_in_file = false;
    if (!look_for_files(placed, &host.task, &is_in_file))
        return false;
    host.streaming.shields_out = !is_in_file && is_worth_shielding(placed);
    const bool done = stream_with_bar(placed, &host);
    Py_XDECREF(host.spares[0]);
    Py_XDECREF(host.spares[1]);
    return host.bar ? close_bar(&host, done) : done;
}
