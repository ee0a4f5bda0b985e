#include "kernels/core/buffer.h"

#include <stdlib.h>

typedef struct Holding {
    struct Holding *next;
    const void *owner;
    Release *release;
    void *memory;
} Holding;

void *queue_calloc(Queue *queue, int64_t count, size_t size) {
    void *memory = queue_halted(queue) ? NULL : calloc((size_t)count + 1, size);
    if (!memory && !queue_halted(queue)) (void)error_no_memory(&queue->error);
    return memory;
}

static void free_on_host(const Device *device, void *memory) {
    (void)device;
    free(memory);
}

void *queue_hold(Queue *queue, const void *owner, Release *release, void *memory) {
    Holding *holding = memory ? queue_calloc(queue, 0, sizeof *holding) : NULL;
    if (!holding) return release(&queue->device, memory), NULL;
    *holding = (Holding){queue->holdings, owner, release, memory};
    queue->holdings = holding;
    return memory;
}

void *queue_take(Queue *queue, const void *owner, MemoryKind kind, size_t bytes) {
    const Backend *backend = queue->device.backend;
    if (kind == HOST_MEMORY)
        return queue_hold(queue, owner, free_on_host, queue_calloc(queue, (int64_t)bytes, 1));
    return kind == DEVICE_MEMORY
               ? queue_hold(queue, owner, backend->release, backend->allocate(queue, bytes))
               : queue_hold(queue, owner, backend->release_staging, backend->allocate_staging(queue, bytes));
}

void queue_release(Queue *queue, const void *owner) {
    for (Holding **link = &queue->holdings, *holding; (holding = *link);)
        if (holding->owner == owner) {
            *link = holding->next;
            holding->release(&queue->device, holding->memory);
            free(holding);
        } else {
            link = &holding->next;
        }
}

void queue_close(Queue *queue) {
    (void)queue->device.backend->finish(queue); // only to be sure that nothing still uses the memory
    while (queue->holdings) queue_release(queue, queue->holdings->owner);
    queue->device.backend->close(queue);
}

void *buffer_reserve(Buffer *buffer, Queue *queue, size_t bytes) {
    if (bytes > buffer->capacity) {
        // Growing a GPU's buffer stalls all its streams, so it is kept rare.
        size_t capacity = bytes + bytes / 2 + (bytes < (1 << 20) ? bytes + 65536 : 0);
        queue_release(queue, buffer);
        buffer->memory = queue_take(queue, buffer, DEVICE_MEMORY, capacity);
        buffer->capacity = buffer->memory ? capacity : 0;
    }
    return buffer->memory;
}

const void *buffer_upload(Buffer *buffer, Queue *queue, const void *items, size_t bytes) {
    queue_upload(queue, buffer_reserve(buffer, queue, bytes), items, bytes);
    return buffer->memory;
}

const void *tables_add(Tables *tables, const void *items, size_t bytes) {
    void *table = queue_take(tables->queue, tables, DEVICE_MEMORY, bytes);
    queue_upload(tables->queue, table, items, bytes);
    return table;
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
