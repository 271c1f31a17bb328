// A stand-in CUDA runtime with two devices. Work is done at once, in host memory that ASan guards.
// Tests steer and inspect it through the variables named emulator_*.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <sys/mman.h>

extern "C" {
int emulator_fail_in;    // the runtime call that counts this down to 0 fails
int emulator_dry_run;    // launches are checked and not run, and allocations have no memory
int emulator_live;       // allocations and events
size_t emulator_largest; // allocation
char emulator_log[4096]; // what was done on which stream, until it is full
}

struct emulated_event {
    cudaStream_t stream;
};

namespace {

// Device 0 has the shared memory of an H100, and device 1 that of a T4.
constexpr int SHARED_BYTES[] = {227 * 1024, 64 * 1024}, DEVICES = 2;

struct Allocation {
    size_t bytes;
    int device;
    bool dry;
};

std::mutex lock;
std::map<const char *, Allocation> allocations;
std::map<std::pair<const void *, int>, size_t> allowed_shared_bytes;
thread_local int current;

template <class Work>
cudaError_t call(Work work, bool valid = true, cudaError_t failure = cudaErrorUnknown) {
    std::lock_guard<std::mutex> guard(lock);
    if (emulator_fail_in > 0 && --emulator_fail_in == 0)
        return failure;
    if (!valid)
        return cudaErrorInvalidValue;
    work();
    return cudaSuccess;
}

void record(const std::string &what, cudaStream_t stream) {
    size_t used = std::strlen(emulator_log);
    std::snprintf(emulator_log + used, sizeof emulator_log - used, "%s on %zu of device %d\n",
                  what.c_str(), size_t(stream), current);
}

} // namespace

const char *cudaGetErrorString(cudaError_t) {
    return "emulated failure";
}

cudaError_t cudaDriverGetVersion(int *version) {
    return call([&] { *version = 13000; });
}

cudaError_t cudaGetDeviceCount(int *count) {
    return call([&] { *count = DEVICES; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    return call([&] { *properties = {"Emulated GPU", 9, 0, size_t(1) << 34}; }, device < DEVICES);
}

cudaError_t cudaDeviceGetAttribute(int *value, int, int device) {
    return call([&] { *value = SHARED_BYTES[device]; }, device < DEVICES);
}

cudaError_t cudaGetDevice(int *device) {
    return call([&] { *device = current; });
}

cudaError_t cudaSetDevice(int device) {
    return call([&] { current = device; }, device >= 0 && device < DEVICES);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    return call([&] {
        auto found = allocations.upper_bound(static_cast<const char *>(pointer));
        bool known =
            found != allocations.begin() && (--found, pointer < found->first + found->second.bytes);
        *attributes = {known ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered,
                       known ? found->second.device : -2};
    });
}

cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t) {
    auto allocate = [&] {
        if (emulator_dry_run)
            *memory =
                mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        else if (posix_memalign(memory, 256, bytes) == 0)
            std::memset(*memory, 0xEB, bytes);
        allocations[static_cast<char *>(*memory)] = {bytes, current, emulator_dry_run != 0};
        emulator_largest = std::max(emulator_largest, bytes);
        emulator_live++;
    };
    if (bytes > size_t(1) << (emulator_dry_run ? 42 : 32))
        return cudaErrorMemoryAllocation;
    return call(allocate, bytes > 0, cudaErrorMemoryAllocation);
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t) {
    std::lock_guard<std::mutex> guard(lock);
    Allocation allocation = allocations.at(static_cast<char *>(memory));
    allocations.erase(static_cast<char *>(memory));
    emulator_live--;
    allocation.dry ? void(munmap(memory, allocation.bytes)) : std::free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, cudaStream_t stream) {
    return call([&] {
        record("copy", stream);
        if (!emulator_dry_run)
            std::memcpy(to, from, bytes);
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return call([&] { record("host waits", stream); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    return call([&] {
        *event = new emulated_event();
        emulator_live++;
    });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return call([&] { event->stream = stream; });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return call([&] { record("wait for " + std::to_string(size_t(event->stream)), stream); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    std::lock_guard<std::mutex> guard(lock);
    delete event;
    emulator_live--;
    return cudaSuccess;
}

cudaError_t emulator::allow_shared_bytes(const void *kernel, int bytes) {
    return call(
        [&] {
            allowed_shared_bytes[{kernel, current}] = bytes;
        },
        bytes <= SHARED_BYTES[current]);
}

cudaError_t emulator::launch(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                             cudaStream_t stream, const std::function<void()> &body) {
    bool fits = grid.x >= 1 && grid.x <= INT32_MAX && block.x >= 1 && block.x <= 1024;
    cudaError_t status = call([&] {
        fits &= shared_bytes <= std::max<size_t>(48 << 10, allowed_shared_bytes[{kernel, current}]);
        record("launch", stream);
        if (fits && !emulator_dry_run)
            run_grid(grid.x, block.x, shared_bytes, body);
    });
    return fits ? status : cudaErrorInvalidConfiguration;
}
