#include "call/gpu_call.h"
#include "arrays/device_array.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/host_call.h"
#include "call/record.h"
#include "call/unlocked.h"

// The fields of gimg._libraries.Library.
enum { CURRENT_STREAM, ALLOCATE, ALLOCATE_SCRATCH, ADOPT };
// From this many iterations, Ctrl-C may come between the launches.
enum { LONG_QUEUE = 256 };

typedef struct {
    placed_call *placed;
    gimg_task *task;
    gimg_visit visit;
    gimg_stream stream;
    gimg_stream streams[GIMG_MAX_ARRAYS]; // that each array's owner uses, or null
    PyObject *library;                    // the first input's, or None
    bool must_wait, is_captured;
    bool makes_arrays; // some result is a new device array
    gimg_block block;
    void *workspace;
    size_t workspace_bytes;
} gpu_call;

// A borrowed reference, or null if there is no library or it lacks that function.
static PyObject *library_function(PyObject *library, int field) {
    PyObject *function = is_given(library) ? PyTuple_GetItem(library, field) : NULL;
    return is_given(function) ? function : NULL;
}

// Streams -------------------------------------------------------------------------------------

static bool find_stream_of(gpu_call *gpu, int index, const view *given) {
    gpu->streams[index] = given->stream;
    PyObject *library =
        PyObject_CallMethodObjArgs(core.hooks, core.names.library_of, Py_TYPE(given->object), NULL);
    // A library that only adopts results cannot be told that its arrays are still in use.
    const bool has_no_streams = library_function(library, ADOPT) != NULL;
    gpu->must_wait |= has_no_streams || given->loan; // nor can one that lends by DLPack
    // CuPy's interface names the current stream, but that of the device that was current then.
    const bool is_named = given->stream && gpu->visit.was_on_device && !has_no_streams;
    PyObject *current_stream = is_named ? NULL : library_function(library, CURRENT_STREAM);
    bool known = library && (!current_stream ||
                             take_stream(PyObject_CallFunction(current_stream, "Oi", given->object,
                                                               gpu->task->target.device),
                                         &gpu->streams[index]));
    if (index == 0)
        gpu->library = library;
    else
        Py_XDECREF(library);
    return known;
}

// The call takes the stream that the options name, or else that of its first device array.
static bool find_streams(gpu_call *gpu) {
    gpu->stream = gpu->placed->stream;
    for (int index = 0; index < gpu->task->array_count; index++) {
        const view *given = gpu->placed->views[index];
        if (!gpu->task->arrays[index].is_on_device) {
            gpu->must_wait = true;
        } else if (!given) {
            gpu->makes_arrays = true;
            gpu->streams[index] =
                library_function(gpu->library, ALLOCATE) ? gpu->streams[0] : DEVICE_ARRAY_STREAM;
        } else if (!find_stream_of(gpu, index, given)) {
            return false;
        } else if (!gpu->stream) {
            gpu->stream = gpu->streams[index] ? gpu->streams[index] : GIMG_LEGACY_STREAM;
        }
    }
    gpu->stream = gpu->stream ? gpu->stream : GIMG_THREAD_STREAM;
    return true;
}

// Graph captures ------------------------------------------------------------------------------

#define CANNOT_CAPTURE(...)                                                                        \
    fail(core.cuda_error, "this call cannot be captured in a CUDA graph: " __VA_ARGS__)

static bool can_be_captured(const gpu_call *gpu) {
    if (!gpu->task->operation)
        return CANNOT_CAPTURE("it must wait to read %s from the GPU", gpu->placed->views[0]->name);
    if (gpu->must_wait)
        return CANNOT_CAPTURE("it must wait for the GPU, as an array is on the host, or is JAX's "
                              "or known only by DLPack");
    if (gpu->makes_arrays && !library_function(gpu->library, ALLOCATE))
        return CANNOT_CAPTURE("it would make a gimg.DeviceArray; give it an output");
    if (gpu->stream == GIMG_LEGACY_STREAM)
        return CANNOT_CAPTURE("it would run on the default stream; choose the capturing one with "
                              "gimg.options(stream=)");
    return true;
}

// The call is captured if any of its streams is. A refusal comes before anything is queued, so the
// capture can go on.
static bool check_capture(gpu_call *gpu) {
    gimg_capture own, theirs[GIMG_MAX_ARRAYS];
    const int count = gpu->task->array_count;
    if (!check_status(gimg_capture_of(gpu->stream, &own)))
        return false;
    bool is_barred = own == GIMG_BARRED;
    gpu->is_captured = own == GIMG_CAPTURING;
    for (int index = 0; index < count; index++) {
        gimg_stream stream = gpu->streams[index];
        theirs[index] = own;
        if (stream && stream != gpu->stream &&
            !check_status(gimg_capture_of(stream, &theirs[index])))
            return false;
        is_barred |= theirs[index] == GIMG_BARRED;
        gpu->is_captured |= theirs[index] == GIMG_CAPTURING;
    }
    if (!gpu->is_captured)
        return !is_barred || fail(core.cuda_error, "this call uses the default stream, which is "
                                                   "barred while a CUDA graph is captured");
    // A graph cannot depend on work outside it. Whoever launches it orders the two.
    for (int index = 0; index < count; index++)
        if (theirs[index] != GIMG_CAPTURING)
            gpu->streams[index] = NULL;
    return can_be_captured(gpu);
}

// Memory --------------------------------------------------------------------------------------

// Consumes a library's (owner, address). Its pool orders the memory on its current stream.
static PyObject *take_allocation(PyObject *pair, void **data) {
    PyObject *owner = NULL;
    unsigned long long address = 0;
    if (pair && PyArg_ParseTuple(pair, "OK", &owner, &address))
        Py_INCREF(owner);
    Py_XDECREF(pair);
    *data = (void *)(uintptr_t)address;
    return owner;
}

static PyObject *allocate_result(const gpu_call *gpu, gimg_layout *layout) {
    PyObject *allocate = library_function(gpu->library, ALLOCATE);
    if (!allocate)
        return new_device_array(layout, gpu->task->target.device);
    return take_allocation(PyObject_CallFunction(allocate, "NNi", shape_to_python(&layout->shape),
                                                 dtype_to_numpy(layout->dtype),
                                                 gpu->task->target.device),
                           &layout->data);
}

static bool allocate_results(const gpu_call *gpu) {
    PyObject **result = gpu->placed->results;
    for (int index = gpu->task->input_count; index < gpu->task->array_count; index++, result++)
        if (!*result && !(*result = allocate_result(gpu, &gpu->task->arrays[index].layout)))
            return false;
    return true;
}

// Hands new DeviceArrays to a library that lets no one write its arrays.
static bool adopt_results(const gpu_call *gpu) {
    PyObject *adopt = library_function(gpu->library, ADOPT), **result = gpu->placed->results;
    for (int index = gpu->task->input_count; adopt && index < gpu->task->array_count;
         index++, result++)
        if (!gpu->placed->views[index] && gpu->task->arrays[index].is_on_device &&
            !(*result = PyObject_CallFunction(adopt, "NO", *result, gpu->placed->views[0]->object)))
            return false;
    return true;
}

// The work ------------------------------------------------------------------------------------

static gimg_status compute(const gpu_call *gpu) {
    return gimg_run_block(gpu->task, &gpu->block, gpu->workspace, gpu->stream);
}

static void keep_first(gimg_status *status, gimg_status next) {
    if (*status == GIMG_OK)
        *status = next;
}

static gimg_status compute_in_own_memory(gpu_call *gpu) {
    GIMG_TRY(gimg_allocate(&gpu->workspace, gpu->workspace_bytes, gpu->stream));
    gimg_status status = compute(gpu);
    keep_first(&status, gimg_release(gpu->workspace, gpu->stream));
    return status;
}

// The streams are joined again whatever fails: work may be queued already.
static gimg_status queue_work(void *context) {
    gpu_call *gpu = context;
    for (int index = 0; index < gpu->task->array_count; index++)
        if (gpu->streams[index])
            GIMG_TRY(gimg_follow(gpu->stream, gpu->streams[index]));
    gimg_status status =
        gpu->workspace_bytes > 0 && !gpu->workspace ? compute_in_own_memory(gpu) : compute(gpu);
    for (int index = 0; index < gpu->task->array_count; index++)
        if (gpu->streams[index])
            keep_first(&status, gimg_follow(gpu->streams[index], gpu->stream));
    if (gpu->must_wait)
        keep_first(&status, gimg_wait(gpu->stream));
    return status;
}

static bool plan_and_run(gpu_call *gpu) {
    gimg_task *task = gpu->task;
    if (!check_status(gimg_plan_whole(task, &gpu->block)))
        return false;
    note_run(gpu->block.plan.algorithm, 1, 1);
    gpu->workspace = NULL;
    gpu->workspace_bytes = gimg_workspace_bytes(task, &gpu->block);
    PyObject *workspace_owner = NULL;
    // A pool would hand the memory on while a graph still uses it.
    PyObject *allocate = gpu->is_captured ? NULL : library_function(gpu->library, ALLOCATE_SCRATCH);
    if (gpu->workspace_bytes > 0 && allocate &&
        !(workspace_owner = take_allocation(PyObject_CallFunction(allocate, "ni",
                                                                  (Py_ssize_t)gpu->workspace_bytes,
                                                                  task->target.device),
                                            &gpu->workspace)))
        return false;
    bool done =
        confirm_guess(gpu->placed->guessed) && check_status(run_unlocked(queue_work, NULL, gpu));
    Py_XDECREF(workspace_owner);
    return done;
}

static bool run_as_one_block(gpu_call *gpu) {
    gimg_task *task = gpu->task;
    const gimg_operation *operation = task->operation;
    task->writes_outputs_last = gpu->placed->views[task->input_count] && operation &&
                                operation->iterations &&
                                *operation->iterations(task->job) >= LONG_QUEUE;
    if (plan_and_run(gpu))
        return true;
    // Reordering only saves time, so its copies must not be what exhausts the memory. Each library
    // has its own exception for that.
    if (!gpu->block.is_reordered || gpu->workspace || !PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyErr_Clear();
    gimg_free_plan(&gpu->block.plan);
    task->keeps_order = true;
    return plan_and_run(gpu);
}

static bool run_on_current_device(gpu_call *gpu) {
    if (!find_streams(gpu) || !check_capture(gpu) || !allocate_results(gpu))
        return false;
    if (!gpu->placed->has_device_arrays)
        return stream_host_arrays(gpu->placed, gpu->stream);
    return (!has_work(gpu->task) || run_as_one_block(gpu)) && adopt_results(gpu);
}

bool run_on_gpu(placed_call *placed) {
    gpu_call gpu = {.placed = placed, .task = &placed->task};
    placed->gpu_status = gimg_enter_device(&placed->task.target, &gpu.visit);
    const bool done = check_status(placed->gpu_status) && run_on_current_device(&gpu);
    Py_XDECREF(gpu.library);
    gimg_free_plan(&gpu.block.plan);
    const gimg_status left = gimg_leave_device(&gpu.visit);
    return done && check_status(left);
}
