// What each file of api/ adds to the module.
#pragma once

#include "base/core.h"

#define KEYWORD_FUNCTION(name, function, doc)                                                      \
    { name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, doc }

#define API_FUNCTION_TABLES(each)                                                                  \
    each(affine_transformation) each(array) each(binary) each(device) each(distance_kernel)        \
        each(distance_transform) each(dtype) each(grouping) each(inf_convolution) each(inspection) \
            each(interpolation) each(label) each(linear) each(margin) each(measurement)            \
                each(morphology) each(pad) each(projector) each(quantile) each(rank_filter)        \
                    each(region) each(spline_filter) each(stripes) each(tomo)
#define API_DECLARE_TABLE(name) extern PyMethodDef name##_functions[];
API_FUNCTION_TABLES(API_DECLARE_TABLE)

extern PyType_Spec device_array_spec, median_filter_spec, padding_spec;
bool add_supported_modes(PyTypeObject *padding_type);
