// The limits of each dtype, and the rounding and clipping of a user's number to one.
#include "common/items.h"

int gimg_dtype_size(gimg_dtype dtype) {
    return gimg_item_size(dtype);
}

gimg_number gimg_highest(gimg_dtype dtype) {
    if (!gimg_is_integer(dtype))
        return INFINITY;
    return dtype == GIMG_BOOL ? 1
                              : ldexpl(1, 8 * gimg_item_size(dtype) - gimg_is_signed(dtype)) - 1;
}

gimg_number gimg_lowest(gimg_dtype dtype) {
    return gimg_is_signed(dtype) ? -gimg_highest(dtype) - 1 : 0;
}

gimg_int_range gimg_int_range_of(gimg_dtype dtype) {
    return (gimg_int_range){(int)fmaxl(gimg_lowest(dtype), INT32_MIN),
                            (int)fminl(gimg_highest(dtype), INT32_MAX)};
}

static uint64_t encode_number(gimg_dtype dtype, gimg_number number) {
    if (dtype == GIMG_FLOAT32)
        return gimg_bits_of_float((float)number);
    if (!gimg_is_integer(dtype) || isnan(number))
        return gimg_encode((double)number, dtype);
    return (uint64_t)(__int128)fminl(fmaxl(roundl(number), gimg_lowest(dtype)),
                                     gimg_highest(dtype));
}

gimg_item gimg_make_item(gimg_dtype dtype, gimg_number real, gimg_number imaginary) {
    gimg_item item = {{0}};
    gimg_dtype part = gimg_part_dtype(dtype);
    gimg_store_bits(&item, 0, gimg_item_size(part), encode_number(part, real));
    if (gimg_is_complex(dtype))
        gimg_store_bits(&item, 1, gimg_item_size(part), encode_number(part, imaginary));
    return item;
}

double gimg_round_to(gimg_dtype dtype, gimg_number number) {
    return gimg_decode(encode_number(dtype, number), dtype);
}

gimg_number gimg_as_result(gimg_dtype dtype, gimg_number number) {
    if (!gimg_is_integer(dtype))
        return gimg_round_to(dtype, number);
    if (dtype == GIMG_BOOL || isnan(number))
        return dtype == GIMG_BOOL && number != 0;
    return fminl(fmaxl(roundl(number), gimg_lowest(dtype)), gimg_highest(dtype));
}

gimg_dtype gimg_dtype_for_picking(gimg_dtype dtype, gimg_number fill, gimg_dtype out_dtype) {
    if (out_dtype == dtype || isnan(fill) || gimg_as_result(dtype, fill) == fill)
        return dtype;
    // Integers keep their order in any dtype but bool, so they can be converted first.
    return gimg_is_integer(dtype) && out_dtype != GIMG_BOOL ? out_dtype : GIMG_FLOAT64;
}
