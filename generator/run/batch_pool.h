// The batches that a Stream or a Solver lends out on one device. A buffer is written again only when nobody
// holds it and the device has done all that its holders queued. The pool lasts until it is closed and its
// last buffer is back.
#ifndef WAVEGEN_BATCH_POOL_H
#define WAVEGEN_BATCH_POOL_H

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
    // Once this many buffers have come back, the pool drains the device: it waits for all work queued there.
    // With 0 it never does, which suits buffers whose holders leave no work on the device.
    int per_drain;
    int spares; // the pool keeps at most spares + per_drain idle buffers, and frees the rest
} PoolShape;

Pool *pool_create(const Device *device, PoolShape shape, Error *error);
void pool_close(Pool *pool);

// A buffer with one holder. May wait for the device.
BatchBuffer *pool_take(Pool *pool, Error *error);

// From any thread. In a forked child, which has no device and may find the lock taken, dropping does nothing.
void batch_buffer_hold(BatchBuffer *buffer);
void batch_buffer_drop(BatchBuffer *buffer);

#endif
