// Device memory for what the host sends anew with each batch. It grows as needed. Start from a zeroed one.
#ifndef WAVEGEN_BUFFER_H
#define WAVEGEN_BUFFER_H

#include "kernels/core/backend.h"

typedef struct {
    void *memory;
    size_t capacity;
} Buffer;

// Growing loses what it held. A failure stays in the queue.
void *buffer_reserve(Buffer *buffer, Queue *queue, size_t bytes);
// Returns the device's copy. A failure stays in the queue.
const void *buffer_upload(Buffer *buffer, Queue *queue, const void *items, size_t bytes);
void buffer_release(Buffer *buffer, const Device *device);

// Tables that the host makes once, and that stay on a queue's device. Start from a zeroed one.
typedef struct {
    Queue *queue;
    NumberType precision;
    void **pieces;
    int count;
} Tables;

// Each returns the device's copy. A failure stays in the queue.
const void *tables_add(Tables *tables, const void *items, size_t bytes);
// Rounds the values to the tables' precision, and spoils them.
const void *tables_add_reals(Tables *tables, double *values, int64_t count);
void tables_release(Tables *tables);

// Packs the values at their own start, in this precision. Returns their bytes.
size_t round_to_reals(NumberType precision, double *values, int64_t count);
// Zeroed host memory, or NULL with the failure in the queue.
void *queue_calloc(Queue *queue, int64_t count, size_t size);

#endif
