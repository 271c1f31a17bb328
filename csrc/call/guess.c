#include "call/guess.h"
#include "call/call.h"

// Larger windows take so long that the wait hardly shows.
enum { MOST_GUESSED_ITEMS = 1024 };

struct guess {
    const view *array;
    PyArrayObject *values; // owned, as another thread may replace those in the memory
    bool is_confirmed;
};

// What was last read from a few addresses. The GIL guards it.
typedef struct {
    const void *address;
    PyArrayObject *values;
    bool was_repeated; // so it is worth a guess
} memory;

static memory *memory_of(const view *array) {
    enum { MEMORIES = 17 }; // a prime, as addresses are multiples of a power of two
    static memory memories[MEMORIES];
    return &memories[(uintptr_t)array->layout.data % MEMORIES];
}

// For two results of copy_to_host.
static bool are_identical(PyArrayObject *a, PyArrayObject *b) {
    return a && PyArray_TYPE(a) == PyArray_TYPE(b) && PyArray_SAMESHAPE(a, b) &&
           memcmp(PyArray_DATA(a), PyArray_DATA(b), PyArray_NBYTES(a)) == 0;
}

static PyArrayObject *read_and_remember(const view *array) {
    PyArrayObject *values = copy_to_host(array);
    if (!values)
        return NULL;
    memory *known = memory_of(array);
    PyArrayObject *earlier = known->values;
    *known = (memory){array->layout.data, (PyArrayObject *)Py_NewRef((PyObject *)values),
                      are_identical(earlier, values)};
    Py_XDECREF((PyObject *)earlier);
    return values;
}

bool confirm_guess(guess *guessed) {
    if (!guessed || guessed->is_confirmed)
        return true;
    PyArrayObject *values = read_and_remember(guessed->array);
    if (!values)
        return false;
    guessed->is_confirmed = are_identical(guessed->values, values);
    Py_DECREF(values);
    return guessed->is_confirmed ||
           fail(PyExc_RuntimeError, "%s has changed", guessed->array->name);
}

static PyObject *call_with_device_values(const view *array, values_user *use, void *context) {
    const memory *known = memory_of(array);
    if (known->was_repeated && known->address == array->layout.data) {
        guess guessed = {array, (PyArrayObject *)Py_NewRef((PyObject *)known->values), false};
        PyObject *result = use((PyObject *)guessed.values, &guessed, context);
        if (result && !confirm_guess(&guessed)) // a call with no outputs has not asked
            Py_CLEAR(result);
        Py_DECREF(guessed.values);
        // An error before the guess is confirmed may be the guess's fault.
        if (guessed.is_confirmed || !PyErr_ExceptionMatches(PyExc_Exception))
            return result;
        PyErr_Clear();
    }
    PyObject *values = (PyObject *)read_and_remember(array);
    PyObject *result = values ? use(values, NULL, context) : NULL;
    Py_XDECREF(values);
    return result;
}

PyObject *call_with_values(PyObject *object, const char *name, values_user *use, void *context) {
    view array = {0};
    PyObject *result = NULL;
    if (view_open_if_on_device(&array, object, name))
        result = view_is_open(&array) && gimg_count(&array.layout.shape) <= MOST_GUESSED_ITEMS
                     ? call_with_device_values(&array, use, context)
                     : use(object, NULL, context);
    view_close(&array);
    return result;
}
