// Keys: items mapped, one to one, onto unsigned integers in the order of np.sort, NaN last.
//
// A key has the item's width and sits in the top bits of its word, so the top of each constant
// below serves a narrower word too.
#pragma once

#include "common/items.h"

typedef struct {
    uint64_t flip;     // floats are sign and magnitude: these bits are inverted in negative ones
    uint64_t offset;   // brings the lowest number to 0, which wraps negative NaNs to the top
    uint64_t infinity; // NaNs lie above this key
    int item_size;
} gimg_keying;

GIMG_INLINE uint64_t gimg_to_key(uint64_t bits, int size, const gimg_keying *keying) {
    uint64_t word = bits << (64 - 8 * size);
    return (word ^ (((int64_t)word >> 63) & keying->flip)) + keying->offset;
}

GIMG_INLINE uint64_t gimg_from_key(uint64_t key, int size, const gimg_keying *keying) {
    uint64_t word = key - keying->offset;
    return (word ^ (((int64_t)word >> 63) & keying->flip)) >> (64 - 8 * size);
}

static inline gimg_keying gimg_make_keying(gimg_dtype dtype) {
    const uint64_t sign = UINT64_C(1) << 63;
    const int size = gimg_item_size(dtype);
    gimg_keying keying = {0, gimg_is_signed(dtype) ? sign : 0, UINT64_MAX, size};
    if (!gimg_is_integer(dtype)) {
        keying.flip = (UINT64_MAX << (64 - 8 * size)) & ~sign;
        keying.offset -= gimg_to_key(gimg_encode(-INFINITY, dtype), size, &keying);
        keying.infinity = gimg_to_key(gimg_encode(INFINITY, dtype), size, &keying);
    }
    return keying;
}
