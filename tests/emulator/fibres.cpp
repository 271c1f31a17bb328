// Runs a grid on the host. Each thread of a block is a fibre, which yields at barriers, at warp
// operations and around atomics.
//
// No one order of threads shows every race, so blocks take four schedules in turn. Threads run
// first to last, or last to first. And at an atomic, either the warp runs on ahead of the others,
// which shows a missing barrier, or all other threads get a turn, which shows a lost update.
#include "warp.h"

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <sanitizer/asan_interface.h>
#include <utility>
#include <vector>

extern "C" {
unsigned emulator_schedule; // of the next block, modulo 4
}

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

constexpr int MAX_THREADS = 1024, STACK_WORDS = 1 << 14;
// Even a warp that runs ahead stops in the end, as it may be spinning on a lock that another holds.
constexpr int MOST_SWEEPS_AHEAD = 1024;

alignas(16) void *stacks[MAX_THREADS][STACK_WORDS];
void *stack_pointers[MAX_THREADS];
Warp warps[MAX_THREADS / WARP_LANES];
void *scheduler;
const std::function<void()> *body;
bool backwards, runs_ahead;
uint64_t coins;
int coming_votes, last_votes; // at block barriers

struct Write {
    void *to;
    __uint128_t bits;
    size_t bytes;
};
std::vector<Write> pending_writes[MAX_THREADS];

Warp &own_warp() {
    return warps[threadIdx.x / WARP_LANES];
}

unsigned own_bit() {
    return 1U << threadIdx.x % WARP_LANES;
}

void yield() {
    switch_stack(&stack_pointers[threadIdx.x], scheduler);
}

bool toss_coin() {
    coins = coins * 6364136223846793005 + 1; // a linear congruential generator
    return coins >> 63;
}

// A fibre is reused from block to block, so that none is ever left with a stack frame half done.
[[noreturn]] void fibre_main() {
    for (;;) {
        (*body)();
        if (!pending_writes[threadIdx.x].empty())
            abort_kernel("a thread ended before its copies");
        own_warp().live &= ~own_bit();
        yield();
    }
}

// Runs each ready lane up to its next yield.
void sweep(int index) {
    for (unsigned lanes = std::exchange(warps[index].ready, 0); lanes;) {
        const int lane = backwards ? 31 - __builtin_clz(lanes) : __builtin_ctz(lanes);
        lanes &= ~(1U << lane);
        threadIdx.x = index * WARP_LANES + lane;
        switch_stack(&scheduler, stack_pointers[threadIdx.x]);
    }
}

// Returns whether the warp has more to do before the next block barrier.
bool run_warp(int index) {
    Warp &warp = warps[index];
    for (int patience = runs_ahead ? MOST_SWEEPS_AHEAD : 1; warp.ready && patience > 0;) {
        sweep(index);
        patience -= warp.ready != 0; // only lanes that gave way are still ready
        complete_operations(warp);
    }
    return warp.ready;
}

void run_to_barrier(int count) {
    for (int index = 0; index < count; index++)
        warps[index].ready = warps[index].live;
    for (bool again = true; std::exchange(again, false);)
        for (int turn = 0; turn < count; turn++)
            again |= run_warp(backwards ? count - 1 - turn : turn);
    last_votes = std::exchange(coming_votes, 0);
}

void run_block(int threads) {
    const int count = (threads + WARP_LANES - 1) / WARP_LANES;
    for (int index = 0; index < count; index++)
        warps[index].live = ~0U >> std::max((index + 1) * WARP_LANES - threads, 0);
    while (std::any_of(warps, warps + count, [](const Warp &warp) { return warp.live; }))
        run_to_barrier(count);
}

void make_fibres(unsigned threads) {
    for (unsigned thread = 0; thread < threads; thread++)
        if (!stack_pointers[thread]) { // six registers, then an address to return to
            stacks[thread][STACK_WORDS - 2] = reinterpret_cast<void *>(fibre_main);
            stack_pointers[thread] = &stacks[thread][STACK_WORDS - 8];
        }
}

} // namespace

void abort_kernel(const char *format, ...) {
    char reason[256];
    va_list values;
    va_start(values, format);
    std::vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    std::fprintf(stderr, "emulator: %s (block %u, warp %u)\n", reason, blockIdx.x,
                 threadIdx.x / WARP_LANES);
    std::abort();
}

int block_barrier(bool vote) {
    coming_votes += vote;
    yield();
    return last_votes;
}

uint64_t warp_operation(WarpOperation operation, unsigned mask, uint64_t value, int source) {
    Warp &warp = own_warp();
    const unsigned lane = threadIdx.x % WARP_LANES;
    warp.requests[lane] = {operation, mask, value, source};
    warp.waiting |= 1U << lane;
    yield();
    return warp.results[lane];
}

// Threads wait for different numbers of turns, or they would all stay in step and in one order.
void give_way() {
    for (bool must = !runs_ahead; must || toss_coin(); must = false) {
        own_warp().ready |= own_bit();
        yield();
    }
}

void write_later(void *to, const void *from, size_t bytes) {
    Write &write = pending_writes[threadIdx.x].emplace_back(Write{to, 0, bytes});
    std::memcpy(&write.bits, from, bytes);
    std::memset(to, poison_byte(), bytes);
}

void finish_writes() {
    for (const Write &write : pending_writes[threadIdx.x])
        std::memcpy(write.to, &write.bits, write.bytes);
    pending_writes[threadIdx.x].clear();
}

bool is_shared(const void *address) {
    return uintptr_t(address) - uintptr_t(gimg_shared) < sizeof gimg_shared;
}

// As floats, these bytes are NaN and a huge negative number; as indices, both are wild.
int poison_byte() {
    return blockIdx.x / 2 % 2 ? 0xFF : 0xEB;
}

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()> &kernel) {
    body = &kernel;
    blockDim.x = threads;
    coins = 1;
    make_fibres(threads);
    ASAN_POISON_MEMORY_REGION(gimg_shared, sizeof gimg_shared);
    ASAN_UNPOISON_MEMORY_REGION(gimg_shared, shared_bytes);
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++, emulator_schedule++) {
        backwards = !(emulator_schedule & 1);
        runs_ahead = !(emulator_schedule & 2);
        std::memset(gimg_shared, poison_byte(), shared_bytes);
        run_block(int(threads));
    }
}

} // namespace emulator
