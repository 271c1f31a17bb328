// The inline PTX: instructions that CUDA C++ cannot name, or would optimise into others.
#pragma once

#include <stdint.h>

static __device__ __forceinline__ float convert_half_to_float(uint16_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

static __device__ __forceinline__ uint16_t convert_float_to_half(float value) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

static __device__ __forceinline__ uint16_t convert_double_to_half(double value) {
    uint16_t half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
    return half;
}

// Fills each 16-bit lane with its sign bit.
static __device__ __forceinline__ uint32_t spread_lane_signs(uint32_t word) {
    uint32_t signs;
    asm("prmt.b32 %0, %1, 0, 0xBB99;" : "=r"(signs) : "r"(word));
    return signs;
}

// a * b + c, on the multiplier.
static __device__ __forceinline__ uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result;
    asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}
