// The memory of a stream on one device. A buffer is written again only when nobody holds it and the device
// has done all that its holders queued. The pool lasts until it is closed and its last buffer is back.
#ifndef WAVEGEN_STREAM_POOL_H
#define WAVEGEN_STREAM_POOL_H

#include "kernels/core/backend.h"
#include "kernels/output/output.h"

typedef struct Pool Pool;

// Samples or items on the device, and what is known of each on the host.
typedef struct BatchBuffer {
    Results output;
    const Device *device;
    int64_t *samples;
    int32_t *families, *frames;
    char **parameters; // each NULL or from malloc

    Pool *pool;
    int holders;
    struct BatchBuffer *next;
} BatchBuffer;

typedef struct {
    Arrangement arrangement;
    int capacity; // rows of a buffer
    size_t bytes;
    // It waits for the device once this many buffers have come back; with 0, whose holders leave no work on
    // the device, it never does.
    int per_drain;
    int spares; // it keeps at most this many more than that idle
} PoolShape;

Pool *pool_create(const Device *device, PoolShape shape, Error *error);
void pool_close(Pool *pool);

// A buffer with one holder. May wait for the device.
BatchBuffer *pool_take(Pool *pool, Error *error);

// From any thread. In a forked child, which has no device and may find the lock taken, dropping does nothing.
void buffer_hold(BatchBuffer *buffer);
void buffer_drop(BatchBuffer *buffer);

#endif
