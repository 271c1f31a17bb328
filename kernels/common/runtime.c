// The CUDA runtime, as the call path needs it.
#include "common/portable.h"

#include <cuda_runtime_api.h>
#include <string.h>

_Static_assert((int)GIMG_NO_DEVICE_MEMORY == (int)cudaErrorMemoryAllocation, "statuses agree");

const char *gimg_status_text(gimg_status status) {
    return cudaGetErrorString((cudaError_t)status);
}

gimg_status gimg_device_count(int *count) {
    return cudaGetDeviceCount(count);
}

gimg_status gimg_driver_version(int *version) {
    return cudaDriverGetVersion(version);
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
    struct cudaPointerAttributes attributes;
    GIMG_TRY(cudaPointerGetAttributes(&attributes, pointer));
    *device = attributes.type == cudaMemoryTypeUnregistered ? GIMG_HOST : attributes.device;
    return GIMG_OK;
}

gimg_status gimg_enter_device(gimg_target *target, int *previous) {
    int current;
    GIMG_TRY(cudaGetDevice(&current));
    if (target->device == GIMG_HOST)
        target->device = current;
    // Setting the device that is current already would replace a context of the caller's own.
    if (current != target->device) {
        GIMG_TRY(cudaSetDevice(target->device));
        *previous = current;
    }
    return cudaDeviceGetAttribute(&target->shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                  target->device);
}

gimg_status gimg_restore_device(int previous) {
    return cudaSetDevice(previous);
}

gimg_status gimg_allocate(void **memory, size_t bytes, gimg_stream stream) {
    return cudaMallocAsync(memory, bytes, stream);
}

gimg_status gimg_release(void *memory, gimg_stream stream) {
    return cudaFreeAsync(memory, stream);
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

gimg_status gimg_wait(gimg_stream stream) {
    return cudaStreamSynchronize(stream);
}

gimg_status gimg_copy(void *to, const void *from, size_t bytes, gimg_stream stream) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}
