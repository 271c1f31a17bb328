// Private functions with which tests see and steer the choice of algorithm.
#include "api/api.h"
#include "base/choices.h"
#include "call/record.h"
#include "jobs/binary.h"
#include "jobs/distance.h"
#include "jobs/elementwise.h"
#include "jobs/grouping.h"
#include "jobs/label.h"
#include "jobs/linear.h"
#include "jobs/margins.h"
#include "jobs/measure.h"
#include "jobs/median.h"
#include "jobs/minplus.h"
#include "jobs/morphology.h"
#include "jobs/pad.h"
#include "jobs/prefilter.h"
#include "jobs/projector.h"
#include "jobs/quantile.h"
#include "jobs/resample.h"
#include "jobs/stripes.h"

static const gimg_operation *const operations[] = {
    &gimg_median,   &gimg_minplus,   &gimg_morphology, &gimg_elementwise, &gimg_pad,
    &gimg_resample, &gimg_prefilter, &gimg_projector,  &gimg_dense,       &gimg_binary,
    &gimg_label,    &gimg_flood,     &gimg_distance,   &gimg_measure,     &gimg_census,
    &gimg_grouping, &gimg_quantile,  &gimg_stripes,    &gimg_margins,     NULL,
};

#define FOR_EACH_ALGORITHM(each)                                                                   \
    for (const gimg_operation *const *operation = operations; *operation; operation++)             \
        for (const gimg_algorithm *each = (*operation)->algorithms; each->name; each++)

static PyObject *list_algorithms(PyObject *module, PyObject *unused) {
    PyObject *names = PyList_New(0);
    FOR_EACH_ALGORITHM(each)
    if (names && !append_text(names, each->name))
        Py_CLEAR(names);
    return names;
}

static PyObject *force_algorithm(PyObject *module, PyObject *name) {
    const gimg_algorithm *forced = NULL;
    if (PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, gimg_reordering.name) == 0)
        forced = &gimg_reordering;
    FOR_EACH_ALGORITHM(each)
    if (PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, each->name) == 0)
        forced = each;
    if (!forced && name != Py_None)
        return PyErr_Format(PyExc_ValueError, "there is no algorithm %R", name);
    this_threads_record()->forced_algorithm = forced;
    Py_RETURN_NONE;
}

static PyObject *get_last_algorithm(PyObject *module, PyObject *unused) {
    const gimg_algorithm *last = this_threads_record()->last_algorithm;
    return Py_BuildValue("z", last ? last->name : NULL);
}

static PyObject *get_last_cut(PyObject *module, PyObject *unused) {
    const call_record *record = this_threads_record();
    return Py_BuildValue("LL", (long long)record->last_blocks, (long long)record->last_rounds);
}

PyMethodDef inspection_functions[] = {
    {"_algorithms", list_algorithms, METH_NOARGS, "The names of all algorithms."},
    {"_force_algorithm", force_algorithm, METH_O,
     "Has this thread's calls take an algorithm wherever it is legal. None ends that."},
    {"_last_algorithm", get_last_algorithm, METH_NOARGS,
     "The algorithm that this thread last ran."},
    {"_last_cut", get_last_cut, METH_NOARGS,
     "The blocks in each round of this thread's last call, and its rounds."},
    {NULL},
};
