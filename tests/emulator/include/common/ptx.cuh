// Takes the place of kernels/common/ptx.cuh.
#pragma once

#include <cstdint>

inline uint32_t spread_lane_signs(uint32_t word) {
    return (word >> 15 & 0x10001) * 0xFFFF;
}
inline uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    return a * b + c;
}
