// Calls on masks, in which every item but zero is true.
#pragma once

#include "call/call.h"

// For a job that takes any byte but 0 in a bool input as true, and whose results have no unit. The
// views are those of the call's inputs, and `mask` may be absent.
PyObject *run_on_masks(const call *request, view *image, view *mask);
