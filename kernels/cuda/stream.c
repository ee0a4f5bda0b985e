#include "kernels/cuda/stream.h"

#include <stdlib.h>

enum { LAUNCHES_A_MILESTONE = 32 };

typedef struct {
    cudaStream_t handle;
    cudaEvent_t milestone; // waiting for it sleeps, where cudaStreamSynchronize would spin
    int launches;          // since the milestone
    DeviceScope scope;
} CudaStream;

static void queue_note(Queue *queue, cudaError_t status, const char *action) {
    if (queue->error.kind == ERROR_NONE) cuda_succeeded(status, &queue->device, action, &queue->error);
}

bool stream_enter(Queue *queue) {
    if (queue_halted(queue)) return false;
    CudaStream *stream = queue->state;
    stream->scope = device_scope_enter(&queue->device);
    if (stream->scope.status == cudaSuccess) return true;
    stream_leave(queue, stream->scope.status, "start");
    return false;
}

void stream_leave(Queue *queue, cudaError_t status, const char *action) {
    const CudaStream *stream = queue->state;
    device_scope_leave(stream->scope);
    queue_note(queue, status, action);
}

cudaStream_t stream_handle(const Queue *queue) {
    const CudaStream *stream = queue->state;
    return stream->handle;
}

static cudaError_t stream_create(CudaStream *stream, Device *device) {
    size_t total;
    cudaError_t status = cudaMemGetInfo(&device->free_memory, &total);
    if (status) return status;
    // Non-blocking, or it would wait for the default stream of a training loop in the same process.
    status = cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking);
    if (status) return status;
    return cudaEventCreateWithFlags(&stream->milestone, cudaEventBlockingSync | cudaEventDisableTiming);
}

void stream_open(Queue *queue, int threads) {
    (void)threads;
    CudaStream *stream = calloc(1, sizeof *stream);
    queue->state = stream;
    if (!stream) {
        (void)error_no_memory(&queue->error);
        return;
    }
    if (stream_enter(queue)) stream_leave(queue, stream_create(stream, &queue->device), "start");
}

// A halted queue is waited for too, as its memory is about to be released.
bool stream_finish(Queue *queue) {
    CudaStream *stream = queue->state;
    if (stream && stream->milestone) {
        DeviceScope scope = device_scope_enter(&queue->device);
        cudaError_t status = scope.status ? scope.status : cudaEventRecord(stream->milestone, stream->handle);
        if (!status) status = cudaEventSynchronize(stream->milestone);
        device_scope_leave(scope);
        queue_note(queue, status, "run its kernels");
        stream->launches = 0;
    }
    return !queue_halted(queue);
}

cudaError_t stream_pace(Queue *queue) {
    CudaStream *stream = queue->state;
    if (++stream->launches < LAUNCHES_A_MILESTONE) return cudaSuccess;
    stream->launches = 0;
    // This waits for the launches before the latest 32, which keep the card busy meanwhile.
    cudaError_t status = cudaEventSynchronize(stream->milestone);
    return status ? status : cudaEventRecord(stream->milestone, stream->handle);
}

void stream_close(Queue *queue) {
    CudaStream *stream = queue->state;
    if (stream && stream->handle) {
        stream_finish(queue);
        // These fail only on a broken device, where nothing is left to free.
        DeviceScope scope = device_scope_enter(&queue->device);
        if (stream->milestone) (void)cudaEventDestroy(stream->milestone);
        (void)cudaStreamDestroy(stream->handle);
        device_scope_leave(scope);
    }
    free(stream);
    queue->state = NULL;
}
