// Takes the place of kernels/common/gpu/ptx.cuh.
#pragma once

#include "emulator/threads.h"

#include <cmath>
#include <cstdint>

inline uint32_t spread_lane_signs(uint32_t word) {
    return (word >> 15 & 0x10001) * 0xFFFF;
}
inline uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    return a * b + c;
}
inline uint64_t add_min_unless_overflow(uint64_t a, uint64_t b, uint64_t least) {
    return a + b >= a && a + b < least ? a + b : least;
}
template <class Byte>
void advance_global_pointer(Byte *&pointer, int64_t bytes) {
    pointer += bytes;
}
inline void advance_fixed_point(int &whole, uint32_t &fraction, int64_t step) {
    whole += int((fraction + step) >> 32);
    fraction += uint32_t(step);
}
inline const void *index_global_row(const void *row, int index, int size) {
    return static_cast<const char *>(row) + int64_t(index) * size;
}
inline double add_rounding_down(double a, double b) {
    const double sum = a + b;
    return sum - b > a ? std::nextafter(sum, -INFINITY) : sum; // for a large b, as gimg's is
}

inline float approximate_root(float value) {
    return std::sqrt(value);
}

// A read, so that the sanitizer checks the address.
inline void prefetch_to_l2(const void *address) {
    const char byte = *static_cast<const volatile char *>(address);
    (void)byte;
}

inline int truncate_to_int(double value) {
    return int(std::fmin(std::fmax(value, INT32_MIN), INT32_MAX));
}
inline int truncate_to_int(float value) {
    return std::isnan(value) ? 0 : truncate_to_int(double(value));
}
inline uint16_t truncate_to_uint16(float value) {
    return uint16_t(std::fmin(std::fmax(value, 0.0F), 65535.0F));
}

template <class Item>
void start_copy(Item *to, const Item *from, bool exists) {
    const Item item = exists ? *from : 0;
    emulator::write_later(to, &item, sizeof item);
}
inline void finish_copies() {
    emulator::finish_writes();
}
