// The call path on a GPU: streams, allocation, and copies to and from the form that kernels take.
#include "arguments.h"
#include "call.h"
#include "device_array.h"
#include "dtypes.h"

enum { IN, OPERAND, OUT, ARRAYS };
enum { SCRATCH_ALIGNMENT = 256 };
// The fields of gimg._libraries.Library.
enum { CURRENT_STREAM, ALLOCATE, ADOPT };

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
    gimg_stream stream;
    gpu_array arrays[ARRAYS];
    PyObject *library; // the input's, or None
    bool must_wait;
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
    PyObject *library = PyObject_CallMethod(core.hooks, "library_of", "O", Py_TYPE(given->object));
    PyObject *current_stream = library_function(library, CURRENT_STREAM);
    bool known =
        library &&
        (!current_stream ||
         take_stream(PyObject_CallFunction(current_stream, "Oi", given->object, gpu->target.device),
                     &array->stream));
    // A library that only adopts results cannot be told that its arrays are still in use.
    gpu->must_wait |= library_function(library, ADOPT) != NULL;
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
    return take_stream(PyObject_CallMethod(core.hooks, "chosen_stream", "O",
                                           request->cuda_options ? request->cuda_options : Py_None),
                       &gpu->stream);
}

// An array from the input's library, whose pool orders it on that library's current stream.
static PyObject *allocate_from_library(const gpu_call *gpu, gimg_dtype dtype,
                                       const gimg_shape *shape, void **data) {
    PyObject *array = NULL;
    unsigned long long address = 0;
    PyObject *pair =
        PyObject_CallFunction(library_function(gpu->library, ALLOCATE), "NNi",
                              shape_to_python(shape), dtype_to_numpy(dtype), gpu->target.device);
    if (pair && PyArg_ParseTuple(pair, "OK", &array, &address))
        Py_INCREF(array);
    Py_XDECREF(pair);
    *data = (void *)(uintptr_t)address;
    return array;
}

static PyObject *allocate_result(gpu_call *gpu, const call *request) {
    gpu_array *out = &gpu->arrays[OUT];
    *out =
        (gpu_array){.present = true, .layout = dense_layout(NULL, request->dtype, &request->shape)};
    if (library_function(gpu->library, ALLOCATE)) {
        out->stream = gpu->arrays[IN].stream;
        return allocate_from_library(gpu, request->dtype, &request->shape, &out->layout.data);
    }
    out->stream = DEVICE_ARRAY_STREAM;
    return new_device_array(&out->layout, gpu->target.device);
}

static size_t reserve(gpu_call *gpu, size_t bytes) {
    size_t offset = gpu->workspace_bytes;
    gpu->workspace_bytes += (bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    return offset;
}

static void lay_out_workspace(gpu_call *gpu) {
    gpu_array *out = &gpu->arrays[OUT];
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
            GIMG_TRY(array->on_host ? gimg_copy(clean[role], array->layout.data,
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
    return layout_is_clean(out) ? gimg_copy(out->data, result, layout_bytes(out), gpu->stream)
                                : gimg_unpack(out, result, gpu->stream);
}

static void keep_first(gimg_status *status, gimg_status next) {
    if (*status == GIMG_OK)
        *status = next;
}

// Runs without the GIL. The streams are joined again whatever fails: work may be queued already.
static gimg_status queue_work(gpu_call *gpu) {
    for (int role = 0; role < ARRAYS; role++)
        if (gpu->arrays[role].stream)
            GIMG_TRY(gimg_follow(gpu->stream, gpu->arrays[role].stream));
    bool owns_workspace = gpu->workspace_bytes > 0 && !gpu->workspace;
    if (owns_workspace)
        GIMG_TRY(gimg_allocate((void **)&gpu->workspace, gpu->workspace_bytes, gpu->stream));
    gimg_status status = compute(gpu);
    if (owns_workspace)
        keep_first(&status, gimg_release(gpu->workspace, gpu->stream));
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
    if (gpu->workspace_bytes > 0 && library_function(gpu->library, ALLOCATE)) {
        gimg_shape bytes = {1, {(int64_t)gpu->workspace_bytes}};
        if (!(workspace_owner =
                  allocate_from_library(gpu, GIMG_UINT8, &bytes, (void **)&gpu->workspace)))
            return false;
    }
    gimg_status status;
    Py_BEGIN_ALLOW_THREADS
    status = queue_work(gpu);
    Py_END_ALLOW_THREADS
    Py_XDECREF(workspace_owner);
    return check_status(status);
}

PyObject *run_on_gpu(const call *request, int device) {
    gpu_call gpu = {.request = request, .target = {.device = device}};
    int previous_device = GIMG_HOST;
    PyObject *result = NULL;
    if (check_status(gimg_enter_device(&gpu.target, &previous_device)) &&
        admit(&gpu, IN, request->in) && admit(&gpu, OPERAND, request->operand) &&
        admit(&gpu, OUT, request->out) && choose_stream(&gpu, request) &&
        plan_call(request, &gpu.target, &gpu.plan))
        result = request->out ? Py_NewRef(request->out->object) : allocate_result(&gpu, request);
    if (result && gimg_count(&request->shape) > 0 && !execute(&gpu))
        Py_CLEAR(result);

    PyObject *adopt = library_function(gpu.library, ADOPT);
    if (result && !request->out && adopt)
        result = PyObject_CallFunction(adopt, "NO", result, request->in->object);
    Py_XDECREF(gpu.library);
    gimg_free_plan(&gpu.plan);
    gimg_status restored =
        previous_device == GIMG_HOST ? GIMG_OK : gimg_restore_device(previous_device);
    if (result && !check_status(restored))
        Py_CLEAR(result);
    return result;
}
