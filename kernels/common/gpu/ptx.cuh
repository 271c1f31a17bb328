// All inline PTX: instructions that CUDA C++ cannot express, or that the compiler would replace
// with slower ones.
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

// a * b + c, in a form that the compiler must leave on the multiplier.
static __device__ __forceinline__ uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result;
    asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

// The lesser of a + b and `least`, or `least` if the sum overflows. A select would compete with the
// comparison for one unit, so the multiplier copies the sum instead. The factor is gridDim.y, which
// is always 1, though the compiler cannot know that.
static __device__ __forceinline__ uint64_t add_min_unless_overflow(uint64_t a, uint64_t b,
                                                                   uint64_t least) {
    uint32_t low = uint32_t(least), high = uint32_t(least >> 32);
    const __uint128_t sum = __uint128_t(a) + b;
    asm("{.reg .pred less; setp.ne.u32 less, %4, 0;"
        "@less mul.lo.u32 %0, %2, %5; @less mul.lo.u32 %1, %3, %5;}"
        : "+r"(low), "+r"(high)
        : "r"(uint32_t(sum)), "r"(uint32_t(sum >> 32)), "r"(uint32_t(sum < least)), "r"(gridDim.y));
    return uint64_t(high) << 32 | low;
}

// These two advance a position in an unrolled loop. Given plain additions, the compiler would
// precompute each multiple of the stride and spend registers on them.
template <class Byte>
static __device__ __forceinline__ void advance_global_pointer(Byte *&pointer, int64_t bytes) {
    asm("add.s64 %0, %0, %1;" : "+l"(pointer) : "l"(bytes));
    __builtin_assume(__isGlobal(pointer));
}

static __device__ __forceinline__ void advance_fixed_point(int &whole, uint32_t &fraction,
                                                           int64_t step) {
    asm("add.cc.u32 %1, %1, %2; addc.s32 %0, %0, %3;"
        : "+r"(whole), "+r"(fraction)
        : "r"(uint32_t(step)), "r"(int(step >> 32)));
}

// row + index * size. This is one instruction on the multiplier, provided that the compiler does
// not know the size and so cannot turn it into a shift.
static __device__ __forceinline__ const void *index_global_row(const void *row, int index,
                                                               int size) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(row) : "r"(index), "r"(size));
    __builtin_assume(__isGlobal(row));
    return row;
}

__device__ __forceinline__ double add_rounding_down(double a, double b) {
    return __dadd_rd(a, b);
}

// Within one unit in the last place, in one instruction. A subnormal number counts as zero.
static __device__ __forceinline__ float approximate_root(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

static __device__ __forceinline__ void prefetch_to_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

// These drop the fraction and clip, in one instruction. NaN gives 0, but only from a float.
static __device__ __forceinline__ int truncate_to_int(double value) {
    int whole;
    asm("cvt.rzi.s32.f64 %0, %1;" : "=r"(whole) : "d"(value));
    return whole;
}

static __device__ __forceinline__ int truncate_to_int(float value) {
    int whole;
    asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(whole) : "f"(value));
    return whole;
}

static __device__ __forceinline__ uint16_t truncate_to_uint16(float value) {
    uint16_t whole;
    asm("cvt.rzi.u16.f32 %0, %1;" : "=h"(whole) : "f"(value));
    return whole;
}

// Starts a copy from global to shared memory that needs no register, and that the thread does not
// wait for. Unless the item `exists`, nothing is read and zero is written.
template <class Item>
static __device__ __forceinline__ void start_copy(Item *to, const Item *from, bool exists) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :
                 : "r"(uint32_t(__cvta_generic_to_shared(to))), "l"(from), "n"(sizeof(Item)),
                   "r"(exists ? uint32_t(sizeof(Item)) : 0)
                 : "memory");
#else
    *to = exists ? *from : 0;
#endif
}

// Waits for this thread's copies. Other threads need a barrier as well.
__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}
