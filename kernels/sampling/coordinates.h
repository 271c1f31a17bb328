// The arithmetic of coordinates. It rounds at the same points as SciPy's, so that a coordinate
// halfway between two samples picks the same one.
#pragma once

#include "common/unfused.h"
#include "jobs/resample.h" // for gimg_scale

GIMG_INLINE double sampling_coordinate(gimg_scale along, double index) {
    return gimg_add_product(along.after, index + along.before, along.factor);
}
