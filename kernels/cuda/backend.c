// The CUDA back end's table, and its memory.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/stream.h"

// NVTX is all headers, which a minimal toolkit may lack.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

static void mark(const char *stage) {
    static _Thread_local bool open;
    if (open) nvtxRangePop();
    if (stage) nvtxRangePushA(stage);
    open = stage != NULL;
}
#else
static void mark(const char *stage) {
    (void)stage;
}
#endif

static void *allocate_by(cudaError_t (*call)(void **, size_t), Queue *queue, size_t bytes,
                         const char *action) {
    if (!stream_enter(queue)) return NULL;
    void *memory = NULL;
    cudaError_t status = call(&memory, bytes ? bytes : 1); // no bytes would give NULL, which means failure
    stream_leave(queue, status, action);
    return status ? NULL : memory;
}

// Freeing fails only on a broken device, whose queues report that.
static void release_by(cudaError_t (*call)(void *), const Device *device, void *memory) {
    if (!memory) return;
    DeviceScope scope = device_scope_enter(device);
    if (scope.status == cudaSuccess) (void)call(memory);
    device_scope_leave(scope);
}

static void *allocate(Queue *queue, size_t bytes) {
    return allocate_by(cudaMalloc, queue, bytes, "allocate memory");
}

static void release(const Device *device, void *memory) {
    release_by(cudaFree, device, memory);
}

static void *allocate_staging(Queue *queue, size_t bytes) {
    return allocate_by(cudaMallocHost, queue, bytes, "pin host memory");
}

static void release_staging(const Device *device, void *memory) {
    release_by(cudaFreeHost, device, memory);
}

static void clear(Queue *queue, void *memory, size_t bytes) {
    if (bytes && stream_enter(queue))
        stream_leave(queue, cudaMemsetAsync(memory, 0, bytes, stream_handle(queue)), "clear memory");
}

static void copy(Queue *queue, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    if (bytes && stream_enter(queue))
        stream_leave(queue, cudaMemcpyAsync(to, from, bytes, kind, stream_handle(queue)), "copy memory");
}

// CUDA does not promise to have read pageable memory by the time it returns, so wait.
static void upload(Queue *queue, void *to, const void *from, size_t bytes) {
    copy(queue, to, from, bytes, cudaMemcpyHostToDevice);
    if (bytes) stream_finish(queue);
}

static void download(Queue *queue, void *to, const void *from, size_t bytes) {
    copy(queue, to, from, bytes, cudaMemcpyDeviceToHost);
}

static void run(Queue *queue, Operation operation, const Batch *batch, Rows rows, const void *arguments) {
    (batch->grid.precision == FLOAT64 ? cuda_rows64 : cuda_rows32)(queue, operation, batch, rows, arguments);
}

const Backend *cuda_backend(void) {
    static const Stepper *const steppers[] = {&cuda_resident, &cuda_marching, NULL};
    static const Backend backend = {
        .batch_cells = INT64_C(1) << 24,
        .updates_per_wait = INT64_C(1) << 35,
        .steppers = steppers,
        .list = cuda_list,
        .driver_fails = cuda_driver_fails,
        .open = stream_open,
        .close = stream_close,
        .finish = stream_finish,
        .allocate = allocate,
        .release = release,
        .allocate_staging = allocate_staging,
        .release_staging = release_staging,
        .clear = clear,
        .upload = upload,
        .download = download,
        .run = run,
        .drain = cuda_drain,
        .mark = mark,
    };
    return &backend;
}
