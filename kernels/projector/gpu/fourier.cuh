// A Fourier transform of 4,096 complex floats, by a thread block of 256. Before and after it,
// thread t holds items t, t + 256, and so on, in registers.
#pragma once

#include "common/gpu/launch.cuh"

constexpr int RADIX = 16, FOURIER_THREADS = RADIX * RADIX, FOURIER_LENGTH = RADIX * FOURIER_THREADS;

struct alignas(8) Complex {
    float real, imag;

    DEVICE_INLINE Complex operator+(Complex other) const {
        return {real + other.real, imag + other.imag};
    }
    DEVICE_INLINE Complex operator-(Complex other) const {
        return {real - other.real, imag - other.imag};
    }
    DEVICE_INLINE Complex operator*(Complex other) const {
        return {real * other.real - imag * other.imag, real * other.imag + imag * other.real};
    }
    DEVICE_INLINE Complex times_minus_i() const { return {imag, -real}; }
    // Swapping the parts before and after a transform inverts it, but for a factor of its length.
    DEVICE_INLINE Complex swapped() const { return {imag, real}; }
};

// The odd pitch spreads a column over the banks.
using FourierExchange = Complex[RADIX][FOURIER_THREADS + 1];

// In place, on items that lie `step` apart.
DEVICE_INLINE void transform_four(Complex *items, size_t step) {
    const Complex even_sum = items[0] + items[2 * step], even_rest = items[0] - items[2 * step],
                  odd_sum = items[step] + items[3 * step],
                  odd_rest = (items[step] - items[3 * step]).times_minus_i();
    items[0] = even_sum + odd_sum;
    items[step] = even_rest + odd_rest;
    items[2 * step] = even_sum - odd_sum;
    items[3 * step] = even_rest - odd_rest;
}

DEVICE_INLINE void transform_sixteen(Complex (&items)[RADIX]) {
    // The cosines of sixteenths of a turn.
    constexpr float NEAR = 0.92387953F, HALFWAY = 0.70710678F, FAR = 0.38268343F;
    constexpr float cosines[] = {1,     NEAR, HALFWAY, FAR,      0,    -FAR, -HALFWAY,
                                 -NEAR, -1,   -NEAR,   -HALFWAY, -FAR, 0,    FAR};
    Complex turned[RADIX];
#pragma unroll
    for (int column = 0; column < 4; column++)
        transform_four(items + column, 4);
#pragma unroll
    for (int i = 0; i < RADIX; i++) {
        const int row = i / 4, column = i % 4, turn = row * column;
        turned[4 * column + row] =
            turn == 0 ? items[i] : items[i] * Complex{cosines[turn], cosines[turn + 4]};
    }
#pragma unroll
    for (int column = 0; column < 4; column++)
        transform_four(turned + column, 4);
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        items[i] = turned[i];
}

// Turns item i backward by i times `steps` of the FOURIER_LENGTH in a whole turn. Each factor is a
// product of few others, which keeps the rounding small.
DEVICE_INLINE void twiddle(Complex (&items)[RADIX], int steps) {
    Complex powers[RADIX];
#pragma unroll
    for (int i = 1; i < RADIX; i++) {
        const int known = i < 4 ? 1 : i % 4 ? i % 4 : 4;
        if (i == known)
            sincospif(float(i * steps) * (-2.0F / FOURIER_LENGTH), &powers[i].imag,
                      &powers[i].real);
        else
            powers[i] = powers[i - known] * powers[known];
        items[i] = items[i] * powers[i];
    }
}

// An index has three digits of 16. Each pass transforms along one, which the exchange before it has
// brought into a thread's registers.
DEVICE_INLINE void transform(Complex (&items)[RADIX], FourierExchange &exchange) {
    const int thread = int(threadIdx.x), high = thread / RADIX, low = thread % RADIX;
    transform_sixteen(items);
    twiddle(items, thread);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        exchange[i][thread] = items[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        items[i] = exchange[low][RADIX * i + high];

    transform_sixteen(items);
    twiddle(items, RADIX * high);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        exchange[high][RADIX * i + low] = items[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        items[i] = exchange[i][thread];

    transform_sixteen(items);
}
