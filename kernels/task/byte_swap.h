// Copies consecutive numbers between the two byte orders, as FITS files need.
#pragma once

#include "common/cpu/isa.h"

#include <stdint.h>

// A number has 2, 4 or 8 bytes. Neither run need be aligned, and they must not overlap.
GIMG_SIMD_DECLARE(void, gimg_swap_bytes,
                  (char *restrict to, const char *restrict from, int64_t count, int size));
