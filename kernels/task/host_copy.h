// Copies between host arrays of any layout, on one thread.
#pragma once

#include "gimg.h"

typedef enum { GIMG_FROM_ARRAY, GIMG_TO_ARRAY } gimg_direction;

// `buffer` has the array's dtype and the shape of the box, which may wrap. They do not overlap.
void gimg_copy_box(const gimg_layout *array, const gimg_box *box, const gimg_layout *buffer,
                   gimg_direction direction);
