// Where the threads of a kernel wait for each other, or let each other run.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>

struct dim3 {
    unsigned x;
    explicit dim3(unsigned size = 1) : x(size) {}
};

extern dim3 threadIdx, blockIdx, blockDim;

namespace emulator {

constexpr int WARP_LANES = 32;

enum class WarpOperation { SYNC, SHUFFLE, UP, DOWN, XOR, BALLOT, ANY, ALL, MATCH };

// One launch runs at a time, with a fibre for each thread of one block at a time.
void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()> &kernel);
// Returns how many threads voted.
int block_barrier(bool vote = false);
// Waits for the lanes in the mask, and returns this lane's result.
uint64_t warp_operation(WarpOperation operation, unsigned mask, uint64_t value, int source = 0);
// Lets other threads run, and waits for none of them.
void give_way();
// Writes up to 8 bytes when this thread next finishes its writes. Until then they are undefined.
void write_later(void *to, const void *from, size_t bytes);
void finish_writes();

bool is_shared(const void *address);
// The byte that undefined values are made of.
int poison_byte();
template <class T>
T poison() {
    T value;
    std::memset(static_cast<void *>(&value), poison_byte(), sizeof value);
    return value;
}

[[noreturn]] __attribute__((format(printf, 1, 2))) void abort_kernel(const char *format, ...);

} // namespace emulator
