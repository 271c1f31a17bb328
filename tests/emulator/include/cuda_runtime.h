// CUDA C++ for the host compiler: the keywords, intrinsics and launches that gimg uses.
#pragma once

#include "cuda_runtime_api.h"
#include "emulator/atomics.h"
#include "emulator/threads.h"
#include "emulator/warp_intrinsics.h"

#include <cstdint>
#include <cstring>
#include <functional>
#include <math.h>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __device__
#define __host__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

namespace emulator {
cudaError_t allow_shared_bytes(const void *kernel, int bytes);
cudaError_t launch(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                   cudaStream_t stream, const std::function<void()> &body);
// One of CUB's device primitives. With no storage, it only sets `bytes` to what it needs.
cudaError_t run_primitive(const char *name, void *storage, size_t &bytes, size_t scratch_bytes,
                          cudaStream_t stream, const std::function<void()> &work);
} // namespace emulator

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, int, int bytes) {
    return emulator::allow_shared_bytes(reinterpret_cast<const void *>(kernel), bytes);
}

template <class Kernel, class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    return emulator::launch(reinterpret_cast<const void *>(kernel), grid, block, shared_bytes,
                            stream, [=] { kernel(*static_cast<Arguments *>(arguments[0])); });
}

inline void __syncthreads() {
    emulator::block_barrier();
}
inline int __syncthreads_or(int vote) {
    return emulator::block_barrier(vote) > 0;
}
inline int __syncthreads_and(int vote) {
    return emulator::block_barrier(!vote) == 0;
}
inline int __syncthreads_count(int vote) {
    return emulator::block_barrier(vote);
}

// As on a GPU, the forms for floats prefer a number to NaN.
template <class T>
T min(T a, T b) {
    return b < a || a != a ? b : a;
}
template <class T>
T max(T a, T b) {
    return b > a || a != a ? b : a;
}

inline float __fdividef(float a, float b) {
    return a / b;
}
inline void sincospif(float half_turns, float *sine, float *cosine) {
    *sine = float(std::sin(M_PI * half_turns));
    *cosine = float(std::cos(M_PI * half_turns));
}
inline int __double2int_rd(double value) {
    return int(std::fmin(std::fmax(std::floor(value), INT32_MIN), INT32_MAX));
}
inline int __popc(unsigned word) {
    return __builtin_popcount(word);
}
inline int __clz(int word) {
    return word ? __builtin_clz(word) : 32;
}
inline int __ffs(int word) {
    return __builtin_ffs(word);
}
inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, unsigned shift) {
    return uint32_t((uint64_t(high) << 32 | low) >> shift % 32);
}
inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, unsigned shift) {
    return uint32_t((uint64_t(high) << 32 | low) << shift % 32 >> 32);
}
inline uint32_t __byte_perm(uint32_t low, uint32_t high, unsigned selector) {
    uint32_t result = 0;
    for (int i = 0; i < 4; i++)
        result |= uint32_t(uint8_t((uint64_t(high) << 32 | low) >> 8 * (selector >> 4 * i & 7)))
                  << 8 * i;
    return result;
}

#define LANE_WISE(name, Lane, expression)                                                          \
    inline uint32_t name(uint32_t x, uint32_t y) {                                                 \
        auto one = [](Lane a, Lane b) { return uint32_t(uint16_t(expression)); };                  \
        return one(Lane(x), Lane(y)) | one(Lane(x >> 16), Lane(y >> 16)) << 16;                    \
    }
LANE_WISE(__vadd2, uint16_t, a + b)
LANE_WISE(__vminu2, uint16_t, a < b ? a : b)
LANE_WISE(__vmaxu2, uint16_t, a > b ? a : b)
LANE_WISE(__vmins2, int16_t, a < b ? a : b)
LANE_WISE(__vmaxs2, int16_t, a > b ? a : b)
// NOLINTEND(bugprone-reserved-identifier)
