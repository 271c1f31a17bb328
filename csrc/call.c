// The call path: checks, placement, and arrays on the host.
#include "call.h"
#include "arguments.h"
#include "dtypes.h"

static _Thread_local const char *last_algorithm;

bool plan_call(const call *request, const gimg_target *target, gimg_plan *plan) {
    if (!request->operation || gimg_count(&request->shape) == 0)
        return true;
    if (!check_status(request->operation->plan(request->job, target, plan)))
        return false;
    last_algorithm = plan->algorithm->name;
    return true;
}

size_t unconverted_bytes(const call *request) {
    gimg_dtype written = request->job_keeps_dtype ? request->in->layout.dtype : request->dtype;
    return written == request->dtype
               ? 0
               : (size_t)gimg_count(&request->shape) * gimg_dtype_size(written);
}

gimg_conversion conversion_of(const call *request, void *to, const void *from) {
    return (gimg_conversion){to, from, request->dtype, request->in->layout.dtype,
                             gimg_count(&request->shape)};
}

PyArrayObject *new_host_array(gimg_dtype dtype, const gimg_shape *shape) {
    return (PyArrayObject *)PyArray_Empty(shape->ndim, (const npy_intp *)shape->size,
                                          dtype_to_numpy(dtype), 0);
}

static bool has_output(const call *request) {
    return request->out && request->out->object;
}

static bool check_output(const call *request) {
    const view *out = request->out;
    if (!has_output(request))
        return check_size(&request->shape, "the result");
    if (out->layout.dtype != request->dtype)
        return fail(PyExc_TypeError, "%s must have dtype %s, not %s", out->name,
                    dtype_name(request->dtype), dtype_name(out->layout.dtype));
    return require_shape(&out->layout.shape, out->name, &request->shape);
}

// Device arrays decide where a call runs. Without any, the options do.
static bool place(const call *request, gimg_target *target, bool *on_gpu) {
    const view *arrays[] = {request->in, request->operand, request->out}, *decider = NULL;
    *target = (gimg_target){.device = GIMG_HOST};
    *on_gpu = false;
    for (int i = 0; i < 3; i++) {
        *on_gpu |= view_on_device(arrays[i]);
        if (!view_on_device(arrays[i]) || arrays[i]->device == GIMG_HOST)
            continue;
        if (decider && decider->device != arrays[i]->device)
            return fail(PyExc_ValueError,
                        "%s is on GPU %d and %s on GPU %d; they must be on the same one",
                        decider->name, decider->device, arrays[i]->name, arrays[i]->device);
        decider = arrays[i];
        target->device = decider->device;
    }
    if (*on_gpu)
        return true;
    double items = (double)gimg_count(&request->shape);
    size_t read_bytes = layout_bytes(&request->in->layout) +
                        (request->operand ? layout_bytes(&request->operand->layout) : 0);
    PyObject *answer = PyObject_CallMethod(
        core.hooks, "place", "Odd", request->cuda_options ? request->cuda_options : Py_None,
        (double)read_bytes + items * gimg_dtype_size(request->dtype),
        items * request->cpu_nanoseconds);
    bool placed = answer && PyArg_ParseTuple(answer, "ii", &target->device, &target->threads);
    Py_XDECREF(answer);
    *on_gpu = target->device != GIMG_HOST;
    return placed;
}

// A view of a new array, which it owns. The array is a copy of `source` unless that is null.
static bool open_clean(view *clean, gimg_dtype dtype, const gimg_shape *shape,
                       PyArrayObject *source) {
    PyArrayObject *array = new_host_array(dtype, shape);
    bool opened = array && (!source || PyArray_CopyInto(array, source) == 0) &&
                  view_open(clean, (PyObject *)array, "a copy");
    Py_XDECREF((PyObject *)array);
    return opened;
}

// Points `input` at a copy, if it is a host array that the kernels cannot take as it is.
static bool clean_input(const view **input, view *copy) {
    const view *given = *input;
    if (!given || !given->host || layout_is_clean(&given->layout))
        return true;
    *input = copy;
    return open_clean(copy, given->layout.dtype, &given->layout.shape, given->host);
}

bool overlap_needs_copy(const call *request, const gimg_layout *in, const gimg_layout *out) {
    bool same_items =
        in->data == out->data && gimg_dtype_size(in->dtype) == gimg_dtype_size(out->dtype);
    return !(request->works_in_place && same_items) && layouts_may_overlap(in, out);
}

static bool overlaps_an_input(const call *request, const view *out) {
    return overlap_needs_copy(request, &request->in->layout, &out->layout) ||
           (request->operand &&
            overlap_needs_copy(request, &request->operand->layout, &out->layout));
}

// Whether to write `out` through a copy, so that Ctrl-C cannot leave it half written: if the call
// is long, and the copy is small beside it.
static bool is_worth_shielding(const call *request, const view *out, int threads) {
    const double bytes = (double)layout_bytes(&out->layout);
    const double nanoseconds =
        (double)gimg_count(&request->shape) * request->cpu_nanoseconds / threads;
    return nanoseconds > 2e7 && nanoseconds > 4 * bytes && bytes <= 0x1p30 && handles_signals();
}

typedef struct {
    const call *request;
    int threads;
    gimg_plan plan;
} cpu_call;

static gimg_status compute_on_cpu(void *context) {
    const cpu_call *cpu = context;
    const call *request = cpu->request;
    const gimg_plan *plan = &cpu->plan;
    void *result = request->out->layout.data;
    size_t staged_bytes = unconverted_bytes(request);
    void *staged = staged_bytes ? malloc(staged_bytes) : NULL;
    gimg_buffers buffers = {.in = request->in->layout.data,
                            .out = staged_bytes ? staged : result,
                            .operand = request->operand ? request->operand->layout.data : NULL,
                            .table = plan->table,
                            .scratch = malloc(plan->scratch_bytes + 1),
                            .threads = cpu->threads};
    gimg_status status = buffers.out && buffers.scratch
                             ? plan->algorithm->run(plan->setup, &buffers)
                             : GIMG_NO_HOST_MEMORY;
    if (status == GIMG_OK && staged) {
        gimg_conversion conversion = conversion_of(request, result, staged);
        status = gimg_convert_on_cpu(&conversion, cpu->threads);
    }
    free(buffers.scratch);
    free(staged);
    return status;
}

static PyObject *run_on_cpu(const call *request, const gimg_target *target) {
    cpu_call cpu = {.request = request, .threads = target->threads};
    bool done = plan_call(request, target, &cpu.plan) &&
                (!cpu.plan.algorithm || run_unlocked(&cpu.plan, compute_on_cpu, &cpu));
    gimg_free_plan(&cpu.plan);
    return done ? Py_NewRef(request->out->object) : NULL;
}

PyObject *run_call(const call *request) {
    gimg_target target;
    bool on_gpu;
    if (!check_output(request) || !place(request, &target, &on_gpu))
        return NULL;

    call clean = *request;
    view in_copy = {0}, operand_copy = {0}, new_out = {0};
    PyObject *result = NULL;
    const view *in = request->in, *out = has_output(request) ? request->out : NULL;
    if (!clean_input(&clean.in, &in_copy) || !clean_input(&clean.operand, &operand_copy))
        goto done;
    clean.out = out;
    const bool cpu_needs_copy =
        out && !on_gpu &&
        (overlaps_an_input(&clean, out) || is_worth_shielding(request, out, target.threads));
    if (out ? out->host && (!layout_is_clean(&out->layout) || cpu_needs_copy) : in->host != NULL) {
        if (!open_clean(&new_out, request->dtype, &request->shape, NULL))
            goto done;
        clean.out = &new_out;
    }

    result = on_gpu ? run_on_gpu(&clean, target.device) : run_on_cpu(&clean, &target);
    if (result && out && clean.out != out) {
        Py_DECREF(result);
        result = PyArray_CopyInto(out->host, new_out.host) < 0 ? NULL : Py_NewRef(out->object);
    }
done:
    view_close(&in_copy);
    view_close(&operand_copy);
    view_close(&new_out);
    return result;
}

PyArrayObject *read_to_host(PyObject *object, const char *name) {
    int on_device = is_device_array(object, name);
    if (on_device <= 0)
        return on_device < 0 ? NULL : as_host_array(object, name);
    view in = {0}, out = {0};
    PyObject *result = NULL;
    if (view_open(&in, object, name) && open_clean(&out, in.layout.dtype, &in.layout.shape, NULL))
        result = run_call(
            &(call){.in = &in, .out = &out, .dtype = in.layout.dtype, .shape = in.layout.shape});
    view_close(&in);
    view_close(&out);
    return (PyArrayObject *)result;
}

static PyObject *get_last_algorithm(PyObject *module, PyObject *unused) {
    return Py_BuildValue("z", last_algorithm);
}

static PyObject *list_algorithms(PyObject *module, PyObject *unused) {
    const gimg_operation *operations[] = {
        &gimg_median,    &gimg_minplus,   &gimg_pad,        &gimg_resample,
        &gimg_prefilter, &gimg_projector, &gimg_morphology, NULL};
    PyObject *names = PyList_New(0);
    for (const gimg_operation **operation = operations; *operation; operation++)
        for (const gimg_algorithm *each = (*operation)->algorithms; names && each->name; each++)
            if (!append_text(names, each->name))
                Py_CLEAR(names);
    return names;
}

PyMethodDef call_functions[] = {
    {"_last_algorithm", get_last_algorithm, METH_NOARGS,
     "The algorithm that this thread last ran."},
    {"_algorithms", list_algorithms, METH_NOARGS, "The names of all algorithms."},
    {NULL},
};
