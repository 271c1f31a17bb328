// CUDA C++ for the host compiler: the keywords, intrinsics and launches that gimg uses.
#pragma once

#include "cuda_runtime_api.h"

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

struct dim3 {
    unsigned x;
    explicit dim3(unsigned size = 1) : x(size) {}
};

extern dim3 threadIdx, blockIdx, blockDim;

namespace emulator {
// One launch runs at a time, with a fibre for each thread of one block at a time.
void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()> &kernel);
// Returns whether any thread voted.
bool block_barrier(bool vote = false);
// Waits for the warp, and returns the value that each lane brought.
const uint64_t *warp_exchange(uint64_t value);
[[noreturn]] void abort_kernel(const char *reason);

cudaError_t allow_shared_bytes(const void *kernel, int bytes);
cudaError_t launch(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                   cudaStream_t stream, const std::function<void()> &body);
} // namespace emulator

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, int, int bytes) {
    return emulator::allow_shared_bytes(reinterpret_cast<const void *>(kernel), bytes);
}

template <class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    return emulator::launch(reinterpret_cast<const void *>(kernel), grid, block, shared_bytes,
                            stream, [=] { kernel(*static_cast<Arguments *>(arguments[0])); });
}

inline void __syncthreads() {
    emulator::block_barrier();
}
inline int __syncthreads_or(int vote) {
    return emulator::block_barrier(vote);
}
inline void __syncwarp() {
    emulator::warp_exchange(0);
}
template <class T>
T __shfl_sync(unsigned, T value, int lane, int width = 32) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = emulator::warp_exchange(bits)[(threadIdx.x % 32 & -width) | (lane & (width - 1))];
    std::memcpy(&value, &bits, sizeof value);
    return value;
}
inline unsigned __ballot_sync(unsigned, bool vote) {
    const uint64_t *votes = emulator::warp_exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++)
        bits |= unsigned(votes[lane]) << lane;
    return bits;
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

template <class T>
T atomicAdd(T *address, T value) {
    return (*address += value) - value;
}

inline float __fdividef(float a, float b) {
    return a / b;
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
