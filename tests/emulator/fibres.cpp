// Runs a grid on the host. Each thread of a block is a fibre, and a barrier is a yield.
//
// Between barriers a warp runs as far as it can before the next one starts, so a missing barrier
// reads shared memory too early. Blocks take turns at running their threads first to last and last
// to first.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sanitizer/asan_interface.h>
#include <utility>

constexpr size_t MAX_SHARED_BYTES = 227 * 1024;
uint4 gimg_shared[MAX_SHARED_BYTES / sizeof(uint4)];
dim3 threadIdx, blockIdx, blockDim;

// swapcontext() would make a system call at each switch.
extern "C" void switch_stack(void **from, void *to);
asm(R"(.text
switch_stack:
    .irp reg, rbp, rbx, r12, r13, r14, r15; push %\reg; .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp reg, r15, r14, r13, r12, rbx, rbp; pop %\reg; .endr
    ret
)");

namespace emulator {
namespace {

constexpr int WARP = 32, MAX_THREADS = 1024, STACK_WORDS = 1 << 14;
enum State { READY, AT_WARP, AT_BLOCK, DONE };

struct Fibre {
    void *stack_pointer;
    State state;
    unsigned exchanges;
};

Fibre fibres[MAX_THREADS];
alignas(16) void *stacks[MAX_THREADS][STACK_WORDS];
// Two sets, as a lane may bring its next value before the others have read the last.
uint64_t exchanged[2][MAX_THREADS];
void *scheduler;
const std::function<void()> *body;
bool backwards;
bool coming_votes, last_votes; // at block barriers

void yield(State state) {
    fibres[threadIdx.x].state = state;
    switch_stack(&fibres[threadIdx.x].stack_pointer, scheduler);
}

// A fibre is reused from block to block, so that none is ever left with a stack frame half done.
[[noreturn]] void fibre_main() {
    for (;;) {
        (*body)();
        yield(DONE);
    }
}

// Runs a warp until all its threads are done or at a block barrier.
void run_warp(int first, int lanes) {
    Fibre *warp = fibres + first;
    auto count = [&](State state) {
        return std::count_if(warp, warp + lanes, [&](const Fibre &f) { return f.state == state; });
    };
    for (bool again = true; again;) {
        for (int turn = 0; turn < lanes; turn++) {
            threadIdx.x = first + (backwards ? lanes - 1 - turn : turn);
            if (fibres[threadIdx.x].state != DONE)
                switch_stack(&scheduler, fibres[threadIdx.x].stack_pointer);
        }
        again = count(AT_WARP) > 0;
        if (again && count(AT_WARP) != lanes)
            abort_kernel("only part of a warp reached a warp-wide operation");
    }
}

void run_block(int threads) {
    for (int thread = 0; thread < threads; thread++) {
        if (!fibres[thread].stack_pointer) { // six registers, then an address to return to
            stacks[thread][STACK_WORDS - 2] = reinterpret_cast<void *>(fibre_main);
            fibres[thread].stack_pointer = &stacks[thread][STACK_WORDS - 8];
        }
        fibres[thread].state = READY;
        fibres[thread].exchanges = 0;
    }
    const int warps = (threads + WARP - 1) / WARP;
    do {
        last_votes = std::exchange(coming_votes, false);
        for (int turn = 0; turn < warps; turn++) {
            int first = (backwards ? warps - 1 - turn : turn) * WARP;
            run_warp(first, std::min(WARP, threads - first));
        }
    } while (std::any_of(fibres, fibres + threads, [](const Fibre &f) { return f.state != DONE; }));
}

} // namespace

void abort_kernel(const char *reason) {
    std::fprintf(stderr, "emulator: %s (block %u)\n", reason, blockIdx.x);
    std::abort();
}

bool block_barrier(bool vote) {
    coming_votes |= vote;
    yield(AT_BLOCK);
    return last_votes;
}

const uint64_t *warp_exchange(uint64_t value) {
    uint64_t *values = exchanged[fibres[threadIdx.x].exchanges++ % 2];
    values[threadIdx.x] = value;
    yield(AT_WARP);
    return values + (threadIdx.x & -WARP);
}

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()> &kernel) {
    body = &kernel;
    blockDim.x = threads;
    ASAN_POISON_MEMORY_REGION(gimg_shared, sizeof gimg_shared);
    ASAN_UNPOISON_MEMORY_REGION(gimg_shared, shared_bytes);
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        backwards = !backwards;
        // As floats, these bytes are NaN and a huge negative number; as indices, both are wild.
        std::memset(gimg_shared, blockIdx.x / 2 % 2 ? 0xFF : 0xEB, shared_bytes);
        run_block(int(threads));
    }
}

} // namespace emulator
