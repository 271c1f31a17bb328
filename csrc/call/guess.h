// Hides most of what it costs to plan a call from values that are on the GPU.
//
// To read those waits for the GPU, which then idles until the call is planned and launched. But a
// loop over frames passes the same values each time. So the call is prepared from a *guess*, the
// values that were last at that address, and they are read only just before it writes anything. If
// they have changed, it starts again.
#pragma once

#include "arrays/view.h"

typedef struct guess guess;

// Returns the result of `use`, which is given the object or its values on the host. It must pass
// the guess, which may be null, on to run_call, and do nothing else that cannot be repeated.
typedef PyObject *values_user(PyObject *values, guess *guessed, void *context);
PyObject *call_with_values(PyObject *object, const char *name, values_user *use, void *context);

// Reads the values, once, and fails unless the guess is null or right.
bool confirm_guess(guess *guessed);
