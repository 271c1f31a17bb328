// gimg.tomo.remove_stripes
#include "jobs/stripes.h"
#include "api/api.h"
#include "arguments/turns.h"
#include "base/dtypes.h"
#include "base/shapes.h"
#include "call/call.h"

// Moves the view's angles to where they lie in memory. A stack of projections that is viewed as
// sinograms is then dense again, and needs no copy.
static void follow_memory(view *in, gimg_stripes_job *job) {
    const gimg_layout given = in->layout;
    const int ndim = given.shape.ndim, angles = ndim - 2;
    job->angle_axis = angles;
    if (in->is_stored) // it is sliced by the axes that it has
        return;
    job->angle_axis = 0;
    for (int axis = 0; axis < ndim; axis++)
        if (given.shape.size[axis] > 1 && llabs(given.strides[axis]) > llabs(given.strides[angles]))
            job->angle_axis = axis < angles ? axis + 1 : axis;
    for (int axis = 0; axis < ndim; axis++) {
        in->layout.shape.size[gimg_stripes_input_axis(job, axis)] = given.shape.size[axis];
        in->layout.strides[gimg_stripes_input_axis(job, axis)] = given.strides[axis];
    }
}

static PyObject *remove_stripes(PyObject *module, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"sinogram", "size", NULL};
    PyObject *sinogram, *size, *result = NULL;
    gimg_stripes_job job = {0};
    view in = {0};
    if (PyArg_ParseTupleAndKeywords(args, kwargs, "OO:remove_stripes", keywords, &sinogram,
                                    &size) &&
        parse_size(size, "size", 1, &job.size) &&
        (job.size <= GIMG_MAX_TAPS ||
         fail(PyExc_ValueError, "size is limited to 2**22, not %.200R", size)) &&
        view_open(&in, sinogram, "sinogram") && require_real(in.layout.dtype, "sinogram") &&
        require_frames(&in.layout.shape, "sinogram")) {
        job.dtype = in.layout.dtype;
        job.shape = in.layout.shape;
        follow_memory(&in, &job);
        result = run_call(&(call){&gimg_stripes, &job, .in[0].array = &in,
                                  .out[0] = {.dtype = job.dtype, .shape = &job.shape}});
    }
    view_close(&in);
    return result;
}

PyMethodDef stripes_functions[] = {
    KEYWORD_FUNCTION(
        "remove_stripes", remove_stripes,
        "remove_stripes(sinogram, size)\n--\n\n"
        "Removes the stripes of a sinogram, which would become rings in the slice.\n\n"
        "Sorts each column over the angles, takes the median of neighbouring columns, and puts\n"
        "the values back (Vo, Atwood and Drakopoulos 2018). The result has the input's dtype.\n\n"
        "sinogram\n"
        "    Real numbers, as (..., angles, width). Pass a stack of projections as\n"
        "    `projections.swapaxes(0, 1)`, which is read with no copy. NaN sorts last, and is\n"
        "    left out of the medians.\n"
        "size\n"
        "    The columns in a median. Stripes narrower than half of this are removed.\n\n"
        ">>> gimg.tomo.remove_stripes([[1, 7, 1, 2], [3, 9, 3, 4]], 3)\n"
        "array([[1, 1, 2, 2],\n"
        "       [3, 3, 4, 4]])"),
    {NULL},
};
