// The module gimg._core. Importing it makes no CUDA call, as one would spoil a later fork.
#define CORE_IMPORTS_NUMPY
#include "api/api.h"

static PyObject *set_hooks(PyObject *module, PyObject *hooks) {
    Py_XDECREF(core.hooks);
    Py_XDECREF(core.outline);
    core.hooks = Py_NewRef(hooks);
    core.outline = PyObject_GetAttrString(hooks, "Outline");
    return core.outline ? Py_NewRef(Py_None) : NULL;
}

// Returns a borrowed reference.
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    int added = type ? PyModule_AddType(module, type) : -1;
    Py_XDECREF((PyObject *)type);
    return added < 0 ? NULL : type;
}

PyDoc_STRVAR(
    cuda_error_doc,
    "CUDA failed, or no GPU is usable. It is a RuntimeError.\n\n"
    "Later calls work, unless the CUDA context was lost. Too little memory is a MemoryError.\n\n"
    ">>> try:\n"
    "...     with gimg.options(device='cuda'):\n"
    "...         padded = gimg.pad([1, 2], 1)\n"
    "... except gimg.CudaError:\n"
    "...     with gimg.options(device='cpu'):\n"
    "...         padded = gimg.pad([1, 2], 1)\n"
    ">>> padded\n"
    "array([0, 1, 2, 0])");

static int exec_module(PyObject *module) {
    import_array1(-1);
#define INTERN_NAME(name)                                                                          \
    if (!(core.names.name = PyUnicode_InternFromString(#name)))                                    \
        return -1;
    CORE_NAMES(INTERN_NAME)
#define ADD_TABLE(name)                                                                            \
    if (PyModule_AddFunctions(module, name##_functions) < 0)                                       \
        return -1;
    API_FUNCTION_TABLES(ADD_TABLE)
    core.cuda_error =
        PyErr_NewExceptionWithDoc("gimg.CudaError", cuda_error_doc, PyExc_RuntimeError, NULL);
    PyTypeObject *padding;
    if (PyModule_AddObjectRef(module, "CudaError", core.cuda_error) < 0 ||
        !add_type(module, &median_filter_spec) || !(padding = add_type(module, &padding_spec)) ||
        !add_supported_modes(padding) ||
        !(core.device_array = add_type(module, &device_array_spec)))
        return -1;
    Py_INCREF((PyObject *)core.device_array);
    return 0;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "gimg._core",
    .m_methods = (PyMethodDef[]){{"_set_hooks", set_hooks, METH_O, NULL}, {NULL}},
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, exec_module}, {0, NULL}},
};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
