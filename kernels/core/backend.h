// What a kind of device must offer. The solver is written once against this.
#ifndef WAVEGEN_BACKEND_H
#define WAVEGEN_BACKEND_H

#include "kernels/core/batch.h"
#include "kernels/core/error.h"

typedef struct Backend Backend;
typedef struct Stepper Stepper;
typedef int Operation; // see operation.h

typedef struct {
    const Backend *backend;
    int ordinal;    // among its back end's devices
    char label[16]; // as --device names it: cpu, cuda:0
    char name[256];
    size_t memory, free_memory;
    int processors; // cores or multiprocessors
    int capability; // 90 for sm_90; 0 on a CPU
} Device;

// Work in order on one device: a CUDA stream, or a team of CPU threads. One host thread at a time may use
// it, though not always the same one. Calls may return before their work is done. The first failure stays
// in `error` and turns later work into nothing, so callers look only at what `finish` returns.
typedef struct {
    Device device;
    Error error;
    const int *stop;          // optional; set it, from any thread, to abandon the work
    void *state;              // the back end's own
    struct Holding *holdings; // see buffer.h
} Queue;

// True once the queue has failed or was told to stop; long loops poll it.
bool queue_halted(Queue *queue);
// Waits for its work. False, with its error, if that failed or was stopped.
bool queue_finish(Queue *queue, Error *error);

struct Backend {
    bool is_host;             // its memory is the host's
    int64_t batch_cells;      // a batch of about this many cells keeps a queue busy
    int64_t updates_per_wait; // the solver waits after this many cell updates, so that it can stop soon
    // The tuned steppers, fastest first, ending in NULL. The plain one serves when all decline.
    const Stepper *const *steppers;

    // Fills up to `capacity` devices and returns how many there are; on 0 the error gives the reason.
    int (*list)(Device *devices, int capacity, Error *error);
    // Optional. Whether a driver is installed, and yet listing fails for another reason than a lack of
    // devices.
    bool (*driver_fails)(void);
    void (*open)(Queue *queue, int threads);
    void (*close)(Queue *queue);
    bool (*finish)(Queue *queue);

    // Memory is aligned to 256 bytes and not cleared. It may outlive the queue, and be released from any
    // thread. Staging memory is the host's, and pinned where that speeds up copies.
    void *(*allocate)(Queue *queue, size_t bytes);
    void (*release)(const Device *device, void *memory);
    void *(*allocate_staging)(Queue *queue, size_t bytes);
    void (*release_staging)(const Device *device, void *memory);
    void (*clear)(Queue *queue, void *memory, size_t bytes);
    // `from` is ordinary host memory, and free to change on return.
    void (*upload)(Queue *queue, void *to, const void *from, size_t bytes);
    void (*download)(Queue *queue, void *to, const void *from, size_t bytes);

    // `arguments` is the operation's own struct, in host memory.
    void (*run)(Queue *queue, Operation operation, const Batch *batch, Rows rows, const void *arguments);

    // Optional. Waits for all work on the device, that of other libraries in this process included.
    bool (*drain)(const Device *device, Error *error);
    // Optional. Names a stage of the calling thread for a profiler; NULL ends it.
    void (*mark)(const char *stage);
};

static inline void queue_clear(Queue *queue, void *memory, size_t bytes) {
    queue->device.backend->clear(queue, memory, bytes);
}

static inline void queue_upload(Queue *queue, void *to, const void *from, size_t bytes) {
    if (bytes) queue->device.backend->upload(queue, to, from, bytes);
}

static inline void queue_download(Queue *queue, void *to, const void *from, size_t bytes) {
    if (bytes) queue->device.backend->download(queue, to, from, bytes);
}

const Backend *cpu_backend(void);
const Backend *cuda_backend(void); // NULL in a build without CUDA

#endif
