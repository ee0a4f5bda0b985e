// The visible GPUs, and working on one without disturbing the caller's own choice of device.
#ifndef WAVEGEN_CUDA_DEVICE_H
#define WAVEGEN_CUDA_DEVICE_H

#include "kernels/core/backend.h"

#include <cuda_runtime_api.h>

// Creates no context, which would take time and memory on cards that other jobs may own.
int cuda_list(Device *devices, int capacity, Error *error);
bool cuda_driver_fails(void);
// The most shared memory that a block may have; 0 if the card does not say.
size_t cuda_shared_bytes(const Device *device);
bool cuda_drain(const Device *device, Error *error);

typedef struct {
    cudaError_t status;
    void *context;                           // the thread's, before the scope
    enum cudaStreamCaptureMode capture_mode; // likewise
    bool relaxed;
} DeviceScope;

// Makes the device current on this thread until device_scope_leave, which must follow whatever the status.
DeviceScope device_scope_enter(const Device *device);
void device_scope_leave(DeviceScope scope);

// Is true on success; else reports "cuda:0 failed to <action>", with CUDA's reason.
bool cuda_succeeded(cudaError_t status, const Device *device, const char *action, Error *error);

#endif
