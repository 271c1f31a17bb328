// Products that are rounded before they are added, as in NumPy and SciPy. A GPU's compiler would
// otherwise fuse the two steps, round once, and break ties differently from the CPU.
#pragma once

#include "common/portable.h"

GIMG_INLINE double gimg_product(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b; // host code is compiled with -ffp-contract=off
#endif
}

GIMG_INLINE double gimg_add_product(double sum, double a, double b) {
#ifdef __CUDA_ARCH__
    return __dadd_rn(sum, gimg_product(a, b)); // `sum` may be a product too
#else
    return sum + a * b;
#endif
}
