// The start and the end of the call path: checks the outputs, makes the task, and gathers results.
#include "call/call.h"
#include "arrays/host_arrays.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/gpu_call.h"
#include "call/host_call.h"
#include "call/placement.h"
#include "call/record.h"
#include "call/slabs.h"

static bool check_unit(const view *out, const view *in) {
    const int agrees = !out->unit ? 1
                       : in->unit ? PyObject_RichCompareBool(out->unit, in->unit, Py_EQ)
                                  : 0;
    return agrees > 0 ||
           (agrees == 0 && fail(PyExc_TypeError, "%s has the unit %S, which is not that of %s",
                                out->name, out->unit, in->name));
}

static bool check_output(const call_output *output, const view *in) {
    const view *out = output->array;
    if (!view_is_open(out))
        return check_size(output->shape, "the result");
    if (out->layout.dtype != output->dtype)
        return fail(PyExc_TypeError, "%s must have dtype %s, not %s", out->name,
                    dtype_name(output->dtype), dtype_name(out->layout.dtype));
    return require_shape(&out->layout.shape, out->name, output->shape) && check_unit(out, in);
}

static void add_array(placed_call *placed, const view *given, const gimg_layout *layout,
                      bool is_on_device, const gimg_dtype *job_dtype) {
    placed->views[placed->task.array_count] = given;
    placed->task.arrays[placed->task.array_count++] =
        (gimg_array){*layout, is_on_device, job_dtype ? *job_dtype : layout->dtype};
}

// A new result on a GPU has to wait until that is the thread's device.
static bool add_output(placed_call *placed, const call_output *output, bool makes_host_arrays) {
    PyObject **result = &placed->results[placed->task.array_count - placed->task.input_count];
    const view *out = output->array;
    if (view_is_open(out)) {
        *result = Py_NewRef(out->object);
        add_array(placed, out, &out->layout, !out->host, output->job_dtype);
        return true;
    }
    if (makes_host_arrays && !(*result = (PyObject *)new_host_array(output->dtype, output->shape)))
        return false;
    const gimg_layout layout = gimg_dense_layout(
        *result ? PyArray_DATA((PyArrayObject *)*result) : NULL, output->dtype, output->shape);
    add_array(placed, NULL, &layout, !makes_host_arrays, output->job_dtype);
    return true;
}

static bool make_task(const call *request, bool makes_host_arrays, placed_call *placed) {
    gimg_task *task = &placed->task;
    task->operation = request->operation;
    task->job = request->job;
    task->target = (gimg_target){
        .device = GIMG_HOST, .threads = 1, .forced = this_threads_record()->forced_algorithm};
    for (const call_input *in = request->in;
         in < request->in + GIMG_MAX_INPUTS && view_is_open(in->array); in++)
        add_array(placed, in->array, &in->array->layout, !in->array->host, in->job_dtype);
    task->input_count = task->array_count;
    for (const call_output *out = request->out; out < request->out + GIMG_MAX_OUTPUTS && out->shape;
         out++)
        if (!check_output(out, request->in->array) || !add_output(placed, out, makes_host_arrays))
            return false;
    return true;
}

static bool run_placed(placed_call *placed) {
    if (placed->has_device_arrays || placed->task.target.device != GIMG_HOST) {
        if (run_on_gpu(placed))
            return true;
        if (!fall_back_to_cpu(placed))
            return false;
    }
    return stream_host_arrays(placed, NULL);
}

static PyObject *gather_results(const placed_call *placed) {
    const int count = placed->task.array_count - placed->task.input_count;
    PyObject *results = count == 1 ? Py_NewRef(placed->results[0]) : PyTuple_New(count);
    for (int i = 0; results && count > 1 && i < count; i++)
        PyTuple_SetItem(results, i, Py_NewRef(placed->results[i]));
    return results;
}

static PyObject *run_making(const call *request, bool makes_host_arrays) {
    placed_call placed = {.guessed = request->guessed};
    const bool done = make_task(request, makes_host_arrays, &placed) &&
                      place_call(&placed, request->cuda_options) && run_placed(&placed);
    PyObject *results = done ? gather_results(&placed) : NULL;
    for (int i = 0; i < GIMG_MAX_OUTPUTS; i++)
        Py_XDECREF(placed.results[i]);
    return results;
}

static PyObject *describe(const call *request) {
    const gimg_operation *operation = request->operation;
    const gimg_reach reach = operation->reach ? operation->reach(request->job) : (gimg_reach){0};
    gimg_shape depths = {.ndim = request->out->shape->ndim}, wraps = depths;
    for (int axis = 0; axis < depths.ndim; axis++) {
        depths.size[axis] = reach.depth[axis];
        wraps.size[axis] = reach.wraps[axis];
    }
    if (!check_output(request->out, request->in->array))
        return NULL;
    return Py_BuildValue(
        "NNNNL", dtype_to_numpy(request->out->dtype), shape_to_python(request->out->shape),
        shape_to_python(&depths), shape_to_python(&wraps),
        operation->iterations ? (long long)*operation->iterations(request->job) : 1);
}

static PyObject *run_in_memory(const call *request) {
    return run_making(request, request->in->array->host != NULL);
}

PyObject *run_call(const call *request) {
    const view *in = request->in->array;
    // Only the path of device arrays keeps the guess until it is about to write.
    if ((in->host || has_stored_arrays(request)) && !confirm_guess(request->guessed))
        return NULL;
    if ((PyObject *)Py_TYPE(in->object) == core.outline)
        return describe(request);
    PyObject *results = !has_stored_arrays(request)      ? run_in_memory(request)
                        : check_output(request->out, in) ? run_in_slabs(request, run_in_memory)
                                                         : NULL;
    if (!results || !in->host || PyArray_CheckExact(in->object) ||
        view_is_open(request->out->array))
        return results;
    return PyObject_CallMethod(core.hooks, "like_input", "NOO", results, in->object,
                               in->unit ? in->unit : Py_None);
}

PyArrayObject *copy_to_host(const view *in) {
    const call copy = {.in[0].array = in,
                       .out[0] = {.dtype = in->layout.dtype, .shape = &in->layout.shape}};
    return (PyArrayObject *)run_making(&copy, true);
}

PyArrayObject *read_to_host(PyObject *object, const char *name) {
    view in = {0};
    const bool is_known = view_open_if_on_device(&in, object, name);
    if (!is_known || view_is_open(&in)) {
        PyArrayObject *read = is_known ? copy_to_host(&in) : NULL;
        view_close(&in);
        return read;
    }
    PyObject *bare = unwrap(object, name, "", NULL);
    PyArrayObject *array = bare ? as_host_array(bare, name) : NULL;
    Py_XDECREF(bare);
    return array;
}
