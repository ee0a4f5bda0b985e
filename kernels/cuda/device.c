#include "kernels/cuda/device.h"

#include "kernels/cuda/identity.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

// A scope restores the driver's current context, not the runtime's current device: on a thread that has
// none, "restoring" device 0 would create a context on that card.
static struct {
    int (*get)(void **context);
    int (*set)(void *context);
} contexts;

static void contexts_load(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!driver) return;
    contexts.get = dlsym(driver, "cuCtxGetCurrent");
    contexts.set = dlsym(driver, "cuCtxSetCurrent");
}

DeviceScope device_scope_enter(const Device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, contexts_load);
    DeviceScope scope = {.capture_mode = cudaStreamCaptureModeRelaxed};
    if (!contexts.get || contexts.get(&scope.context) != 0) scope.context = NULL;
    scope.status = cudaSetDevice(device->ordinal);
    // In the default mode, allocating or waiting here would ruin a graph that another thread is capturing.
    if (scope.status == cudaSuccess) scope.status = cudaThreadExchangeStreamCaptureMode(&scope.capture_mode);
    scope.relaxed = scope.status == cudaSuccess;
    return scope;
}

void device_scope_leave(DeviceScope scope) {
    if (scope.relaxed) (void)cudaThreadExchangeStreamCaptureMode(&scope.capture_mode); // it worked before
    if (contexts.set) (void)contexts.set(scope.context);
}

static const char *remedy(cudaError_t status) {
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "; use fewer --streams or a smaller grid, or free the card";
    case cudaErrorInsufficientDriver:
        return "; no NVIDIA driver is installed";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
        return "; build again with this card's architecture in CUDA_ARCHS (sm_75 is the oldest that works)";
    case cudaErrorDevicesUnavailable:
        return "; another process holds the card exclusively";
    default:
        return "";
    }
}

// As 1000 major + 10 minor of the newest CUDA that it supports; 0 if there is no driver.
static int driver_version(void) {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

bool cuda_succeeded(cudaError_t status, const Device *device, const char *action, Error *error) {
    if (status == cudaSuccess) return true;
    error_write(error, ERROR_RUN, "%s failed to %s: %s (%s)", device ? device->label : "CUDA", action,
                cudaGetErrorString(status), cudaGetErrorName(status));
    int driver = status == cudaErrorInsufficientDriver ? driver_version() : 0;
    if (driver)
        error_write(
            error, ERROR_RUN,
            "%s; the NVIDIA driver supports CUDA %d.%d, but wavegen was built with CUDA %d.%d: update "
            "the driver, or build again with an older toolkit (12.2 or later)",
            error->message, driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
            CUDART_VERSION % 1000 / 10);
    else
        error_write(error, ERROR_RUN, "%s%s", error->message, remedy(status));
    error->out_of_memory = status == cudaErrorMemoryAllocation;
    return false;
}

static bool device_describe(Device *device, int ordinal, Error *error) {
    *device = (Device){.backend = cuda_backend(), .ordinal = ordinal};
    (void)snprintf(device->label, sizeof device->label, "cuda:%hu", (unsigned short)ordinal);
    struct cudaDeviceProp properties;
    if (!cuda_succeeded(cudaGetDeviceProperties(&properties, ordinal), device, "describe itself", error))
        return false;
    (void)snprintf(device->name, sizeof device->name, "%s", properties.name);
    device->memory = device->free_memory = properties.totalGlobalMem;
    device->processors = properties.multiProcessorCount;
    device->capability = 10 * properties.major + properties.minor;
    return true;
}

int cuda_list(Device *devices, int capacity, Error *error) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count == 0) status = cudaErrorNoDevice;
    if (!cuda_succeeded(status, NULL, "find a GPU", error)) return 0;
    for (int i = 0; i < count && i < capacity; i++)
        if (!device_describe(&devices[i], i, error)) return 0;
    return count;
}

bool cuda_driver_fails(void) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    return status != cudaSuccess && status != cudaErrorNoDevice && driver_version() > 0;
}

size_t cuda_shared_bytes(const Device *device) {
    int bytes = 0;
    cudaError_t status =
        cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device->ordinal);
    return status == cudaSuccess ? (size_t)bytes : 0;
}

bool cuda_drain(const Device *device, Error *error) {
    DeviceScope scope = device_scope_enter(device);
    cudaError_t status = scope.status ? scope.status : cudaDeviceSynchronize();
    device_scope_leave(scope);
    return cuda_succeeded(status, device, "finish its work", error);
}

bool cuda_identify(const Device *device, Identity *identity) {
    struct cudaDeviceProp properties;
    if (device->backend != cuda_backend() ||
        cudaGetDeviceProperties(&properties, device->ordinal) != cudaSuccess ||
        cudaDeviceGetPCIBusId(identity->bus_id, sizeof identity->bus_id, device->ordinal) != cudaSuccess)
        return false;
    int length = snprintf(identity->uuid, sizeof identity->uuid, "GPU");
    for (int i = 0; i < COUNT_OF(properties.uuid.bytes); i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(identity->uuid + length, sizeof identity->uuid - (size_t)length, "%s%02x",
                           starts_group ? "-" : "", (unsigned char)properties.uuid.bytes[i]);
    }
    return true;
}
