// Computes one item of an elementwise formula, on either the CPU or the GPU. Where the job is a
// compile-time constant, each function reduces to a few instructions.
#pragma once

#include "common/items.h"
#include "jobs/elementwise.h"

enum { ELEMENTWISE_TERMS = GIMG_LAPLACIAN + 1 };

#define ELEMENTWISE_APPLY(formula, a, b, c)                                                        \
    ((formula) == GIMG_COPY         ? (a)                                                          \
     : (formula) == GIMG_DIFFERENCE ? (a) - (b)                                                    \
                                    : (a) + (b) - (c) - (c))

// Whether `test(dtype)` holds for some input.
#define ELEMENTWISE_ANY_INPUT(job, test)                                                           \
    (test((job)->in_dtypes[0]) || ((job)->formula > GIMG_COPY && test((job)->in_dtypes[1])) ||     \
     ((job)->formula > GIMG_DIFFERENCE && test((job)->in_dtypes[2])))

GIMG_INLINE bool elementwise_has_one_dtype(const gimg_elementwise_job *job) {
    return !ELEMENTWISE_ANY_INPUT(job, job->dtype !=);
}

GIMG_INLINE bool elementwise_is_long_integer(gimg_dtype dtype) {
    return dtype == GIMG_INT64 || dtype == GIMG_UINT64;
}

GIMG_INLINE __int128 elementwise_whole(uint64_t bits, gimg_dtype dtype) {
    return dtype == GIMG_BOOL ? bits != 0 : gimg_decode_whole(bits, dtype);
}

// The result for integer inputs, computed in an integer wide enough not to overflow.
GIMG_INLINE uint64_t elementwise_exactly(const gimg_elementwise_job *job, const uint64_t bits[]) {
#define TERM(i) elementwise_whole(bits[i], job->in_dtypes[i])
    if (elementwise_has_one_dtype(job) && gimg_item_size(job->dtype) <= 2)
        return gimg_clip_short(
            ELEMENTWISE_APPLY(job->formula, (int)TERM(0), (int)TERM(1), (int)TERM(2)), job->dtype);
    const __int128 value = ELEMENTWISE_APPLY(job->formula, TERM(0), TERM(1), TERM(2));
#undef TERM
    if (gimg_is_integer(job->dtype))
        return gimg_clip(value, job->dtype);
    // Going through a double would round a 64-bit integer twice.
    return job->dtype == GIMG_FLOAT32 ? gimg_bits_of_float((float)value)
                                      : gimg_encode((double)value, job->dtype);
}

// Floats of one dtype are rounded after each operation, which gives SciPy's result to the bit. If a
// Laplacian is not finite that way, it is computed again with the differences first.
#define ELEMENTWISE_DEFINE_FORMULAS(name, Real, rounded)                                           \
    GIMG_INLINE Real name(gimg_formula formula, Real a, Real b, Real c) {                          \
        if (formula != GIMG_LAPLACIAN)                                                             \
            return formula == GIMG_COPY ? a : a - b;                                               \
        const Real sum = rounded(rounded(rounded(a + b) - c) - c);                                 \
        return sum - sum == 0 ? sum : (a - c) + (b - c);                                           \
    }
#define ELEMENTWISE_AS_HALF(value) gimg_float_from_half(gimg_half_from_float(value))
ELEMENTWISE_DEFINE_FORMULAS(elementwise_halves, float, ELEMENTWISE_AS_HALF)
ELEMENTWISE_DEFINE_FORMULAS(elementwise_floats, float, )
ELEMENTWISE_DEFINE_FORMULAS(elementwise_doubles, double, )

// Takes the bits of each input's item, and returns those of the output's.
GIMG_INLINE uint64_t elementwise_value(const gimg_elementwise_job *job, const uint64_t bits[]) {
    if (!ELEMENTWISE_ANY_INPUT(job, !gimg_is_integer))
        return elementwise_exactly(job, bits);
#define TERMS(decode) job->formula, decode(0), decode(1), decode(2)
#define HALF(i) gimg_float_from_half((uint16_t)bits[i])
#define FLOAT(i) gimg_float_from_bits((uint32_t)bits[i])
#define ANY(i) gimg_decode(bits[i], job->in_dtypes[i])
    if (elementwise_has_one_dtype(job) && job->dtype == GIMG_FLOAT16)
        return gimg_half_from_float(elementwise_halves(TERMS(HALF)));
    if (elementwise_has_one_dtype(job) && job->dtype == GIMG_FLOAT32)
        return gimg_bits_of_float(elementwise_floats(TERMS(FLOAT)));
    const double value = elementwise_doubles(TERMS(ANY));
#undef TERMS
#undef HALF
#undef FLOAT
#undef ANY
    return job->dtype == GIMG_BOOL ? value != 0 : gimg_encode(value, job->dtype);
}

GIMG_INLINE void elementwise_load(const gimg_elementwise_job *job, const gimg_buffers *buffers,
                                  int64_t index, uint64_t bits[ELEMENTWISE_TERMS]) {
#define TERM(i) gimg_load_bits(buffers->in[i], index, gimg_item_size(job->in_dtypes[i]))
    bits[0] = TERM(0);
    bits[1] = job->formula > GIMG_COPY ? TERM(1) : 0;
    bits[2] = job->formula > GIMG_DIFFERENCE ? TERM(2) : 0;
#undef TERM
}

GIMG_INLINE void elementwise_item(const gimg_elementwise_job *job, const gimg_buffers *buffers,
                                  int64_t index) {
    uint64_t bits[ELEMENTWISE_TERMS];
    elementwise_load(job, buffers, index, bits);
    gimg_store_bits(buffers->out[0], index, gimg_item_size(job->dtype),
                    elementwise_value(job, bits));
}

GIMG_INLINE gimg_elementwise_job elementwise_in_dtype(gimg_formula formula, gimg_dtype dtype) {
    gimg_elementwise_job job = {formula, {dtype, dtype, dtype}, dtype, 0};
    return job;
}

// The cases of a switch on a dtype. Each runs BODY with a constant dtype and its unsigned item
// type.
#define ELEMENTWISE_CASE(BODY, dtype, Item)                                                        \
    case dtype:                                                                                    \
        BODY(dtype, Item);                                                                         \
        break;
#define ELEMENTWISE_CASES(BODY)                                                                    \
    ELEMENTWISE_CASE(BODY, GIMG_UINT8, uint8_t)                                                    \
    ELEMENTWISE_CASE(BODY, GIMG_INT8, uint8_t)                                                     \
    ELEMENTWISE_CASE(BODY, GIMG_UINT16, uint16_t)                                                  \
    ELEMENTWISE_CASE(BODY, GIMG_INT16, uint16_t)                                                   \
    ELEMENTWISE_CASE(BODY, GIMG_FLOAT16, uint16_t)                                                 \
    ELEMENTWISE_CASE(BODY, GIMG_UINT32, uint32_t)                                                  \
    ELEMENTWISE_CASE(BODY, GIMG_INT32, uint32_t)                                                   \
    ELEMENTWISE_CASE(BODY, GIMG_FLOAT32, uint32_t)                                                 \
    ELEMENTWISE_CASE(BODY, GIMG_UINT64, uint64_t)                                                  \
    ELEMENTWISE_CASE(BODY, GIMG_INT64, uint64_t)                                                   \
    ELEMENTWISE_CASE(BODY, GIMG_FLOAT64, uint64_t)                                                 \
    default:                                                                                       \
        BODY(GIMG_BOOL, uint8_t)

// The setup of each algorithm is the job itself.
GIMG_EXTERN double elementwise_item_nanoseconds(const gimg_elementwise_job *job);
GIMG_EXTERN gimg_status elementwise_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status elementwise_in_packets(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status elementwise_by_item(const void *setup, const gimg_buffers *buffers);
