// Memory that a queue holds until it is closed, so that its users need no clean-up. In all of these a failure
// gives NULL, and stays in the queue.
#ifndef WAVEGEN_BUFFER_H
#define WAVEGEN_BUFFER_H

#include "kernels/core/backend.h"

typedef enum { DEVICE_MEMORY, STAGING_MEMORY, HOST_MEMORY } MemoryKind; // only the last starts as zeros
typedef void Release(const Device *device, void *memory);

// `owner` may be NULL. Otherwise it is any address, by which the memory can be released early.
void *queue_take(Queue *queue, const void *owner, MemoryKind kind, size_t bytes);
// The same for memory that comes from elsewhere. On failure it is released at once.
void *queue_hold(Queue *queue, const void *owner, Release *release, void *memory);
void queue_release(Queue *queue, const void *owner);
// Waits for its work, and releases all that it holds.
void queue_close(Queue *queue);

// Zeroed host memory, which the caller frees.
void *queue_calloc(Queue *queue, int64_t count, size_t size);

// Device memory for what the host sends anew with each batch. It is its own owner. Start from a zeroed one.
typedef struct {
    void *memory;
    size_t capacity;
} Buffer;

// Growing loses what it held.
void *buffer_reserve(Buffer *buffer, Queue *queue, size_t bytes);
const void *buffer_upload(Buffer *buffer, Queue *queue, const void *items, size_t bytes);

// The owner of tables that the host makes once.
typedef struct {
    Queue *queue;
    NumberType precision;
} Tables;

// Each returns the device's copy. The second rounds the values to the tables' precision, and spoils them.
const void *tables_add(Tables *tables, const void *items, size_t bytes);
const void *tables_add_reals(Tables *tables, double *values, int64_t count);
// Packs the values at their own start, in this precision. Returns their bytes.
size_t round_to_reals(NumberType precision, double *values, int64_t count);

#endif
