// The call path on a GPU: streams, allocation, and copies to and from the form that kernels take.
#include "arguments.h"
#include "call.h"
#include "device_array.h"
#include "dtypes.h"

enum { IN, OPERAND, OUT, ARRAYS };
enum { SCRATCH_ALIGNMENT = 256 };
// The fields of gimg._libraries.Library.
enum { CURRENT_STREAM, ALLOCATE, ALLOCATE_SCRATCH, ADOPT };

typedef struct {
    bool present, on_host;
    gimg_layout layout;
    gimg_stream stream; // that its owner uses, or null
    bool needs_copy;
    size_t copy_offset; // in the workspace
} gpu_array;

typedef struct {
    const call *request;
    gimg_target target;
    int previous_device; // or GIMG_HOST if the target was current
    gimg_stream stream;
    gpu_array arrays[ARRAYS];
    PyObject *library; // the input's, or None
    bool must_wait, is_captured;
    gimg_plan plan;
    char *workspace; // holds the copies, the table, the scratch and the unconverted result
    size_t workspace_bytes, table_offset, scratch_offset, unconverted_offset;
} gpu_call;

// A borrowed reference, or null if there is no library or it lacks that function.
static PyObject *library_function(PyObject *library, int field) {
    PyObject *function = is_given(library) ? PyTuple_GetItem(library, field) : NULL;
    return is_given(function) ? function : NULL;
}

// Consumes a Python handle or None. Libraries call the legacy default stream 0.
static bool take_stream(PyObject *handle, gimg_stream *stream) {
    if (is_given(handle)) {
        gimg_stream given = PyLong_AsVoidPtr(handle);
        *stream = given ? given : GIMG_LEGACY_STREAM;
    }
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}

static bool admit(gpu_call *gpu, int role, const view *given) {
    if (!given || !given->object)
        return true;
    gpu_array *array = &gpu->arrays[role];
    *array = (gpu_array){.present = true,
                         .on_host = given->host != NULL,
                         .layout = given->layout,
                         .stream = given->stream};
    array->needs_copy = array->on_host || !layout_is_clean(&given->layout);
    gpu->must_wait |= array->on_host;
    if (array->on_host)
        return true;
    PyObject *library =
        PyObject_CallMethodObjArgs(core.hooks, core.names.library_of, Py_TYPE(given->object), NULL);
    // A library that only adopts results cannot be told that its arrays are still in use.
    const bool has_no_streams = library_function(library, ADOPT) != NULL;
    gpu->must_wait |= has_no_streams;
    // CuPy's interface names the current stream, but that of the device that was current then.
    const bool is_named = given->stream && gpu->previous_device == GIMG_HOST && !has_no_streams;
    PyObject *current_stream = is_named ? NULL : library_function(library, CURRENT_STREAM);
    bool known =
        library &&
        (!current_stream ||
         take_stream(PyObject_CallFunction(current_stream, "Oi", given->object, gpu->target.device),
                     &array->stream));
    if (role == IN)
        gpu->library = library;
    else
        Py_XDECREF(library);
    return known;
}

static bool choose_stream(gpu_call *gpu, const call *request) {
    gpu->stream = GIMG_THREAD_STREAM;
    for (const gpu_array *array = &gpu->arrays[OUT]; array >= gpu->arrays; array--)
        if (array->present && !array->on_host)
            gpu->stream = array->stream ? array->stream : GIMG_LEGACY_STREAM;
    PyObject *overrides = request->cuda_options ? request->cuda_options : Py_None;
    return take_stream(
        PyObject_CallMethodObjArgs(core.hooks, core.names.chosen_stream, overrides, NULL),
        &gpu->stream);
}

static void describe_result(gpu_call *gpu, const call *request) {
    gpu->arrays[OUT] =
        (gpu_array){.present = true,
                    .layout = dense_layout(NULL, request->dtype, &request->shape),
                    .stream = library_function(gpu->library, ALLOCATE) ? gpu->arrays[IN].stream
                                                                       : DEVICE_ARRAY_STREAM};
}

#define CANNOT_CAPTURE(...)                                                                        \
    fail(core.cuda_error, "this call cannot be captured in a CUDA graph: " __VA_ARGS__)

static bool can_be_captured(const gpu_call *gpu, const call *request) {
    if (!request->operation)
        return CANNOT_CAPTURE("it must wait to read %s from the GPU", request->in->name);
    if (gpu->must_wait)
        return CANNOT_CAPTURE("it must wait for the GPU, as an array is on the host or is JAX's");
    if (request->is_temporary)
        return CANNOT_CAPTURE("it frees an array between its steps; capture the erosion and the "
                              "dilation, and keep the result of each");
    if (!request->out && !library_function(gpu->library, ALLOCATE))
        return CANNOT_CAPTURE("it would make a gimg.DeviceArray; give it an output");
    if (gpu->stream == GIMG_LEGACY_STREAM)
        return CANNOT_CAPTURE("it would run on the default stream; choose the capturing one with "
                              "gimg.options(stream=)");
    return true;
}

// The call is captured if any of its streams is. A refusal comes before anything is queued, so the
// capture can go on.
static bool check_capture(gpu_call *gpu) {
    gimg_capture own, theirs[ARRAYS];
    if (!check_status(gimg_capture_of(gpu->stream, &own)))
        return false;
    bool is_barred = own == GIMG_BARRED;
    gpu->is_captured = own == GIMG_CAPTURING;
    for (int role = 0; role < ARRAYS; role++) {
        gimg_stream stream = gpu->arrays[role].stream;
        theirs[role] = own;
        if (stream && stream != gpu->stream &&
            !check_status(gimg_capture_of(stream, &theirs[role])))
            return false;
        is_barred |= theirs[role] == GIMG_BARRED;
        gpu->is_captured |= theirs[role] == GIMG_CAPTURING;
    }
    if (!gpu->is_captured)
        return !is_barred || fail(core.cuda_error, "this call uses the default stream, which is "
                                                   "barred while a CUDA graph is captured");
    // A graph cannot depend on work outside it. Whoever launches it orders the two.
    for (int role = 0; role < ARRAYS; role++)
        if (theirs[role] != GIMG_CAPTURING)
            gpu->arrays[role].stream = NULL;
    return can_be_captured(gpu, gpu->request);
}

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

static PyObject *allocate_result(gpu_call *gpu) {
    gimg_layout *layout = &gpu->arrays[OUT].layout;
    PyObject *allocate = library_function(gpu->library, ALLOCATE);
    if (!allocate)
        return new_device_array(layout, gpu->target.device);
    return take_allocation(PyObject_CallFunction(allocate, "NNi", shape_to_python(&layout->shape),
                                                 dtype_to_numpy(layout->dtype), gpu->target.device),
                           &layout->data);
}

static size_t reserve(gpu_call *gpu, size_t bytes) {
    size_t offset = gpu->workspace_bytes;
    gpu->workspace_bytes += (bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    return offset;
}

static void lay_out_workspace(gpu_call *gpu) {
    gpu_array *out = &gpu->arrays[OUT];
    out->needs_copy |= gpu->request->queues_long && gpu->request->out;
    for (gpu_array *array = gpu->arrays; array <= out; array++) {
        if (array != out && array->present && !array->needs_copy)
            out->needs_copy |= overlap_needs_copy(gpu->request, &array->layout, &out->layout);
        if (array->needs_copy)
            array->copy_offset = reserve(gpu, layout_bytes(&array->layout));
    }
    gpu->table_offset = reserve(gpu, gpu->plan.table_bytes);
    gpu->scratch_offset = reserve(gpu, gpu->plan.scratch_bytes);
    gpu->unconverted_offset = reserve(gpu, unconverted_bytes(gpu->request));
}

static gimg_status compute(const gpu_call *gpu) {
    void *clean[ARRAYS];
    for (int role = 0; role < ARRAYS; role++) {
        const gpu_array *array = &gpu->arrays[role];
        clean[role] = array->needs_copy ? gpu->workspace + array->copy_offset : array->layout.data;
        if (role != OUT && array->needs_copy && layout_bytes(&array->layout) > 0)
            GIMG_TRY(array->on_host ? gimg_transfer(clean[role], array->layout.data,
                                                    layout_bytes(&array->layout), gpu->stream)
                                    : gimg_pack(clean[role], &array->layout, gpu->stream));
    }
    const gimg_plan *plan = &gpu->plan;
    if (plan->algorithm) {
        void *table = plan->table_bytes ? gpu->workspace + gpu->table_offset : NULL;
        bool converts = unconverted_bytes(gpu->request) > 0;
        gimg_buffers buffers = {clean[IN],
                                converts ? gpu->workspace + gpu->unconverted_offset : clean[OUT],
                                clean[OPERAND],
                                table,
                                plan->scratch_bytes ? gpu->workspace + gpu->scratch_offset : NULL,
                                gpu->stream,
                                0};
        GIMG_TRY(gimg_send(table, plan->table, plan->table_bytes, gpu->stream));
        GIMG_TRY(plan->algorithm->run(plan->setup, &buffers));
        if (converts) {
            gimg_conversion conversion = conversion_of(gpu->request, clean[OUT], buffers.out);
            GIMG_TRY(gimg_convert(&conversion, gpu->stream));
        }
    }
    const void *result = clean[plan->algorithm ? OUT : IN];
    const gimg_layout *out = &gpu->arrays[OUT].layout;
    if (result == out->data)
        return GIMG_OK;
    if (gpu->arrays[OUT].on_host)
        return gimg_transfer(out->data, result, layout_bytes(out), gpu->stream);
    return layout_is_clean(out) ? gimg_copy(out->data, result, layout_bytes(out), gpu->stream)
                                : gimg_unpack(out, result, gpu->stream);
}

static void keep_first(gimg_status *status, gimg_status next) {
    if (*status == GIMG_OK)
        *status = next;
}

static gimg_status compute_in_own_memory(gpu_call *gpu) {
    GIMG_TRY(gimg_allocate((void **)&gpu->workspace, gpu->workspace_bytes, gpu->stream));
    gimg_status status = compute(gpu);
    keep_first(&status, gimg_release(gpu->workspace, gpu->stream));
    return status;
}

// The streams are joined again whatever fails: work may be queued already.
static gimg_status queue_work(void *context) {
    gpu_call *gpu = context;
    for (int role = 0; role < ARRAYS; role++)
        if (gpu->arrays[role].stream)
            GIMG_TRY(gimg_follow(gpu->stream, gpu->arrays[role].stream));
    gimg_status status =
        gpu->workspace_bytes > 0 && !gpu->workspace ? compute_in_own_memory(gpu) : compute(gpu);
    for (int role = 0; role < ARRAYS; role++)
        if (gpu->arrays[role].stream)
            keep_first(&status, gimg_follow(gpu->arrays[role].stream, gpu->stream));
    if (gpu->must_wait)
        keep_first(&status, gimg_wait(gpu->stream));
    return status;
}

static bool execute(gpu_call *gpu) {
    lay_out_workspace(gpu);
    PyObject *workspace_owner = NULL;
    // A pool would hand the memory on while a graph still uses it.
    PyObject *allocate = gpu->is_captured ? NULL : library_function(gpu->library, ALLOCATE_SCRATCH);
    if (gpu->workspace_bytes > 0 && allocate &&
        !(workspace_owner = take_allocation(PyObject_CallFunction(allocate, "ni",
                                                                  (Py_ssize_t)gpu->workspace_bytes,
                                                                  gpu->target.device),
                                            (void **)&gpu->workspace)))
        return false;
    bool done = run_unlocked(&gpu->plan, queue_work, gpu);
    Py_XDECREF(workspace_owner);
    return done;
}

static bool prepare(gpu_call *gpu, const call *request) {
    if (!check_status(gimg_enter_device(&gpu->target, &gpu->previous_device)) ||
        !admit(gpu, IN, request->in) || !admit(gpu, OPERAND, request->operand) ||
        !admit(gpu, OUT, request->out) || !choose_stream(gpu, request))
        return false;
    if (!request->out)
        describe_result(gpu, request);
    return check_capture(gpu) && plan_call(request, &gpu->target, &gpu->plan);
}

PyObject *run_on_gpu(const call *request, int device) {
    gpu_call gpu = {.request = request, .target = {.device = device}, .previous_device = GIMG_HOST};
    PyObject *result = NULL;
    if (prepare(&gpu, request))
        result = request->out ? Py_NewRef(request->out->object) : allocate_result(&gpu);
    if (result && gimg_count(&request->shape) > 0 && !execute(&gpu))
        Py_CLEAR(result);

    PyObject *adopt = library_function(gpu.library, ADOPT);
    if (result && !request->out && adopt)
        result = PyObject_CallFunction(adopt, "NO", result, request->in->object);
    Py_XDECREF(gpu.library);
    gimg_free_plan(&gpu.plan);
    gimg_status restored =
        gpu.previous_device == GIMG_HOST ? GIMG_OK : gimg_restore_device(gpu.previous_device);
    if (result && !check_status(restored))
        Py_CLEAR(result);
    return result;
}
