// Wraps the CUDA runtime for the call path. The wrappers are safe after a fork, leave the caller's
// context as it was, and do not disturb a graph capture on another stream.
#include "common/gpu/runtime.h"
#include "common/cpu/threads.h"
#include "common/gpu/driver.h"

#include <cuda_runtime_api.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#if __has_include(<nvtx3/nvToolsExt.h>) // conda's compiler comes without it
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) ((void)(name))
#define nvtxRangePop() ((void)0)
#endif

_Static_assert((int)GIMG_NO_DEVICE_MEMORY == (int)cudaErrorMemoryAllocation, "statuses agree");
_Static_assert((int)GIMG_CANNOT_START == (int)cudaErrorInitializationError, "statuses agree");

static atomic_bool started, forked_since;

static void note_fork(void) {
    forked_since = started;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

// Starts the driver, but no context. Call it before any CUDA call that may be the process's first.
// It fails in a child forked after the start, which has the driver's locks but not its threads.
static gimg_status start(void) {
    int count;
    if (forked_since)
        return GIMG_CANNOT_START;
    if (started)
        return GIMG_OK;
    GIMG_TRY(cudaGetDeviceCount(&count));
    started = true;
    return GIMG_OK;
}

// Makes a call in relaxed capture mode. In the default mode, allocating or waiting on one stream
// invalidates a graph capture that is under way on any other.
#define SPARING_CAPTURES(call)                                                                     \
    ({                                                                                             \
        enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;                            \
        GIMG_TRY(cudaThreadExchangeStreamCaptureMode(&mode));                                      \
        gimg_status outcome = (call);                                                              \
        cudaThreadExchangeStreamCaptureMode(&mode);                                                \
        outcome;                                                                                   \
    })

const char *gimg_status_text(gimg_status status) {
    return cudaGetErrorString((cudaError_t)status);
}

gimg_status gimg_device_count(int *count) {
    GIMG_TRY(start());
    return cudaGetDeviceCount(count);
}

gimg_status gimg_driver_version(int *version) {
    return forked_since ? GIMG_CANNOT_START : cudaDriverGetVersion(version);
}

gimg_status gimg_describe_device(int device, gimg_device_info *info) {
    struct cudaDeviceProp properties;
    GIMG_TRY(cudaGetDeviceProperties(&properties, device));
    memcpy(info->name, properties.name, sizeof info->name);
    info->major = properties.major;
    info->minor = properties.minor;
    info->memory_bytes = properties.totalGlobalMem;
    return GIMG_OK;
}

gimg_status gimg_device_of(const void *pointer, int *device) {
    static const int attributes[] = {GIMG_POINTER_MEMORY_TYPE, GIMG_POINTER_DEVICE_ORDINAL};
    int type = 0, ordinal = GIMG_HOST;
    *device = GIMG_HOST;
    GIMG_TRY(start());
    const gimg_status status = gimg_get_driver()->get_pointer_attributes(
        2, attributes, (void *[]){&type, &ordinal}, (uintptr_t)pointer);
    if (status == GIMG_OK && type != 0)
        *device = ordinal;
    return status == cudaErrorInvalidValue ? GIMG_OK : status; // an invalid address is not a GPU's
}

static gimg_status find_context(void **context, int *device) {
    *device = GIMG_HOST;
    GIMG_TRY(start());
    GIMG_TRY(gimg_get_driver()->get_context(context));
    return *context ? gimg_get_driver()->get_device(device) : GIMG_OK;
}

gimg_status gimg_device_of_thread(int *device) {
    void *context;
    return find_context(&context, device);
}

gimg_status gimg_device_of_stream(gimg_stream stream, int *device) {
    gimg_visit visit = {.is_changed = true};
    void *context;
    *device = GIMG_HOST;
    if ((uintptr_t)stream <= (uintptr_t)GIMG_THREAD_STREAM)
        return GIMG_OK;
    GIMG_TRY(start());
    const gimg_driver *driver = gimg_get_driver();
    GIMG_TRY(driver->get_context(&visit.context));
    GIMG_TRY(driver->get_stream_context(stream, &context));
    GIMG_TRY(driver->set_context(context));
    const gimg_status status = driver->get_device(device), left = gimg_leave_device(&visit);
    return status != GIMG_OK ? status : left;
}

// A thread mostly keeps to one device, so it asks once.
static gimg_status find_size(gimg_target *target) {
    static _Thread_local gimg_target known = {.device = GIMG_HOST};
    if (known.device != target->device) {
        known.device = GIMG_HOST;
        GIMG_TRY(cudaDeviceGetAttribute(&known.multiprocessors, cudaDevAttrMultiProcessorCount,
                                        target->device));
        GIMG_TRY(cudaDeviceGetAttribute(&known.shared_bytes,
                                        cudaDevAttrMaxSharedMemoryPerBlockOptin, target->device));
        known.device = target->device;
    }
    target->multiprocessors = known.multiprocessors;
    target->shared_bytes = known.shared_bytes;
    return GIMG_OK;
}

gimg_status gimg_enter_device(gimg_target *target, gimg_visit *visit) {
    int current;
    GIMG_TRY(find_context(&visit->context, &current));
    if (target->device == GIMG_HOST)
        target->device = current == GIMG_HOST ? 0 : current;
    visit->was_on_device = current == target->device;
    visit->is_changed = !visit->was_on_device;
    if (visit->is_changed)
        GIMG_TRY(cudaSetDevice(target->device));
    return find_size(target);
}

gimg_status gimg_leave_device(const gimg_visit *visit) {
    return visit->is_changed ? gimg_get_driver()->set_context(visit->context) : GIMG_OK;
}

bool gimg_is_unavailable(gimg_status status) {
    switch (status) {
    case cudaErrorMemoryAllocation:
    case cudaErrorDevicesUnavailable: // another process has the GPU for itself
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidPtx:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilationDisabled:
        return true;
    default:
        return false;
    }
}

gimg_status gimg_current_context(void **context) {
    return gimg_get_driver()->get_context(context);
}

gimg_status gimg_join_context(void *context) {
    return gimg_get_driver()->set_context(context);
}

gimg_status gimg_capture_of(gimg_stream stream, gimg_capture *capture) {
    enum cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    cudaError_t error = cudaStreamIsCapturing(stream, &state);
    *capture = error == cudaErrorStreamCaptureImplicit ? GIMG_BARRED
               : state == cudaStreamCaptureStatusNone  ? GIMG_NOT_CAPTURING
                                                       : GIMG_CAPTURING;
    return *capture == GIMG_BARRED ? GIMG_OK : (gimg_status)error;
}

// Not every device has memory pools. A slice of a virtual GPU has none.
static gimg_status has_pools(int *has) {
    int device;
    GIMG_TRY(cudaGetDevice(&device));
    return cudaDeviceGetAttribute(has, cudaDevAttrMemoryPoolsSupported, device);
}

gimg_status gimg_allocate(void **memory, size_t bytes, gimg_stream stream) {
    int is_pooled;
    gimg_capture capture;
    GIMG_TRY(has_pools(&is_pooled));
    if (is_pooled)
        return SPARING_CAPTURES(cudaMallocAsync(memory, bytes, stream));
    GIMG_TRY(gimg_capture_of(stream, &capture));
    if (capture == GIMG_CAPTURING)
        return cudaErrorStreamCaptureUnsupported;
    return SPARING_CAPTURES(cudaMalloc(memory, bytes));
}

// Frees the memory even if an earlier call here fails.
gimg_status gimg_release(void *memory, gimg_stream stream) {
    int is_pooled = true;
    const gimg_status asked = has_pools(&is_pooled);
    const gimg_status waited = is_pooled ? asked : SPARING_CAPTURES(cudaStreamSynchronize(stream));
    GIMG_TRY(SPARING_CAPTURES(is_pooled ? cudaFreeAsync(memory, stream) : cudaFree(memory)));
    return waited;
}

gimg_status gimg_follow(gimg_stream follower, gimg_stream leader) {
    if (follower == leader)
        return GIMG_OK;
    cudaEvent_t event;
    GIMG_TRY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    gimg_status status = cudaEventRecord(event, leader);
    if (status == GIMG_OK)
        status = cudaStreamWaitEvent(follower, event, 0);
    gimg_status destroyed = cudaEventDestroy(event);
    return status != GIMG_OK ? status : destroyed;
}

// Polls, because a signal cannot interrupt cudaStreamSynchronize. It pauses between queries, as
// each takes a lock that other workers need. A pause is a small share of the wait so far, so that a
// short wait ends promptly.
static gimg_status poll_until_idle(gimg_stream stream) {
    enum { WAIT_PER_PAUSE = 32, NAP_NANOSECONDS = 50000, PROMPT_NANOSECONDS = 30000 };
    for (const int64_t start = gimg_clock();;) {
        GIMG_TRY(gimg_checkpoint());
        cudaError_t state = cudaStreamQuery(stream);
        if (state != cudaErrorNotReady)
            return state;
        const int64_t now = gimg_clock(), pause = (now - start) / WAIT_PER_PAUSE;
        if (pause >= NAP_NANOSECONDS)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        else if (now - start >= PROMPT_NANOSECONDS)
            while (gimg_clock() < now + pause)
                sched_yield();
    }
}

gimg_status gimg_await_idle(gimg_stream stream) {
    return SPARING_CAPTURES(poll_until_idle(stream));
}

gimg_status gimg_wait(gimg_stream stream) {
    GIMG_TRY(gimg_await_idle(stream));
    // The stream is idle, but CUDA's pool gives freed memory back only on a synchronisation.
    return SPARING_CAPTURES(cudaStreamSynchronize(stream));
}

gimg_status gimg_copy(void *to, const void *from, size_t bytes, gimg_stream stream) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

gimg_status gimg_copy_now(void *to, const void *from, size_t bytes, gimg_stream stream) {
    GIMG_TRY(SPARING_CAPTURES(gimg_copy(to, from, bytes, stream)));
    return SPARING_CAPTURES(cudaStreamSynchronize(stream));
}

gimg_status gimg_pin(void *memory, size_t bytes) {
    return SPARING_CAPTURES(cudaHostRegister(memory, bytes, cudaHostRegisterPortable));
}

gimg_status gimg_new_stream(gimg_stream *stream) {
    return cudaStreamCreateWithFlags((cudaStream_t *)stream, cudaStreamNonBlocking);
}

gimg_status gimg_destroy_stream(gimg_stream stream) {
    return cudaStreamDestroy(stream);
}

void gimg_begin_range(const char *name) {
    char text[64] = "gimg ";
    nvtxRangePushA(strncat(text, name, sizeof text - sizeof "gimg "));
}

void gimg_end_range(void) {
    nvtxRangePop();
}
