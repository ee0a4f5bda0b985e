#include "kernels/core/buffer.h"

#include <stdlib.h>
#include <string.h>

void *buffer_reserve(Buffer *buffer, Queue *queue, size_t bytes) {
    if (bytes > buffer->capacity) {
        // Growing a GPU's buffer stalls all its streams, so it is kept rare.
        size_t capacity = bytes + bytes / 2 + (bytes < (1 << 20) ? bytes + 65536 : 0);
        buffer_release(buffer, &queue->device);
        buffer->memory = queue->device.backend->allocate(queue, capacity);
        buffer->capacity = buffer->memory ? capacity : 0;
    }
    return buffer->memory;
}

const void *buffer_upload(Buffer *buffer, Queue *queue, const void *items, size_t bytes) {
    void *memory = buffer_reserve(buffer, queue, bytes);
    if (bytes && !queue_halted(queue)) queue->device.backend->upload(queue, memory, items, bytes);
    return memory;
}

void buffer_release(Buffer *buffer, const Device *device) {
    if (buffer->memory) device->backend->release(device, buffer->memory);
    *buffer = (Buffer){0};
}

const void *tables_add(Tables *tables, const void *items, size_t bytes) {
    Queue *queue = tables->queue;
    if (queue_halted(queue)) return NULL;
    void **pieces = (void **)realloc((void *)tables->pieces, sizeof *pieces * (size_t)(tables->count + 1));
    if (!pieces) return (void)error_no_memory(&queue->error), NULL;
    tables->pieces = pieces;
    void *piece = queue->device.backend->allocate(queue, bytes);
    if (!piece) return NULL;
    if (bytes) queue->device.backend->upload(queue, piece, items, bytes);
    return pieces[tables->count++] = piece;
}

size_t round_to_reals(NumberType precision, double *values, int64_t count) {
    for (int64_t i = 0; values && precision == FLOAT32 && i < count; i++) {
        float rounded = (float)values[i];
        memcpy((char *)values + (size_t)i * sizeof rounded, &rounded, sizeof rounded);
    }
    return (size_t)count * number_type_size(precision);
}

const void *tables_add_reals(Tables *tables, double *values, int64_t count) {
    return tables_add(tables, values, round_to_reals(tables->precision, values, count));
}

void tables_release(Tables *tables) {
    for (int i = 0; i < tables->count; i++)
        tables->queue->device.backend->release(&tables->queue->device, tables->pieces[i]);
    free((void *)tables->pieces);
    *tables = (Tables){0};
}

void *queue_calloc(Queue *queue, int64_t count, size_t size) {
    void *memory = queue_halted(queue) ? NULL : calloc((size_t)count + 1, size);
    if (!memory && !queue_halted(queue)) (void)error_no_memory(&queue->error);
    return memory;
}
