#include "generator/run/batch_pool.h"

#include "generator/base/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    BatchBuffer *first;
    int count;
} BufferList;

struct Pool {
    Device device;
    PoolShape shape;
    pid_t process;
    BufferList clean; // safe to write again; only the pool's owner touches these

    atomic_int users; // buffers that are out, plus 1 until the pool is closed; it is freed at 0

    pthread_mutex_t lock;
    BufferList returned; // the device may still be using these
    bool closed;
};

static void list_push(BufferList *list, BatchBuffer *buffer) {
    buffer->next = list->first;
    *list = (BufferList){buffer, list->count + 1};
}

static BatchBuffer *list_pop(BufferList *list) {
    BatchBuffer *buffer = list->first;
    if (buffer) *list = (BufferList){buffer->next, list->count - 1};
    return buffer;
}

static void buffer_free(BatchBuffer *buffer) {
    if (buffer->output.memory) buffer->device->backend->release(buffer->device, buffer->output.memory);
    for (int i = 0; i < buffer->output.capacity; i++) free(buffer->parameters[i]);
    free(buffer);
}

// The host's arrays follow the struct, those of the widest type first. Each call opens a new queue, since one
// stays failed after a failure and the pool may try again.
static BatchBuffer *buffer_create(Pool *pool, Error *error) {
    size_t rows = (size_t)pool->shape.capacity,
           row_bytes = sizeof(int64_t) + sizeof(char *) + 2 * sizeof(int32_t);
    BatchBuffer *buffer = memory_allocate(1, sizeof *buffer + rows * row_bytes, error);
    if (!buffer) return NULL;
    const Device *device = &pool->device;
    *buffer = (BatchBuffer){
        {pool->shape.arrangement, pool->shape.capacity}, device, (int64_t *)(buffer + 1), .pool = pool};
    buffer->parameters = (char **)(buffer->samples + rows);
    buffer->families = (int32_t *)(buffer->parameters + rows);
    buffer->frames = buffer->families + rows;
    Queue queue = {.device = *device};
    device->backend->open(&queue, 1);
    buffer->output.memory = device->backend->allocate(&queue, pool->shape.bytes);
    bool has_memory = device->backend->finish(&queue) && buffer->output.memory;
    device->backend->close(&queue);
    if (has_memory) return buffer;
    error_write(error, ERROR_RUN,
                "%s has no room for %s more of batches; hold on to fewer, or lower the batch size (%s)",
                device->label, label_bytes((double)pool->shape.bytes).text, queue.error.message);
    buffer_free(buffer);
    return NULL;
}

static bool pool_drain(const Pool *pool, Error *error) {
    const Device *device = &pool->device;
    return !pool->shape.per_drain || !device->backend->drain || device->backend->drain(device, error);
}

static void list_free(BufferList *list, const Pool *pool) {
    Error ignored; // a device that has failed, or is shutting down, runs nothing more
    if (list->first) (void)pool_drain(pool, &ignored);
    while (list->first) buffer_free(list_pop(list));
}

Pool *pool_create(const Device *device, PoolShape shape, Error *error) {
    if (shape.bytes > device->memory) {
        error_write(error, ERROR_RUN, "a batch takes %s and %s has %s; lower the batch size",
                    label_bytes((double)shape.bytes).text, device->label,
                    label_bytes((double)device->memory).text);
        return NULL;
    }
    Pool *pool = memory_allocate(1, sizeof *pool, error);
    if (pool) *pool = (Pool){*device, shape, getpid(), .users = 1, PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

// Waits for the device and moves the returned buffers to `clean`, if there are at least `least` of them.
static bool pool_recycle(Pool *pool, int least, Error *error) {
    BufferList returned = {0};
    pthread_mutex_lock(&pool->lock);
    if (pool->returned.count >= least) {
        returned = pool->returned;
        pool->returned = (BufferList){0};
    }
    pthread_mutex_unlock(&pool->lock);
    bool drained = !returned.first || pool_drain(pool, error);
    while (drained && returned.first && pool->clean.count < pool->shape.spares + pool->shape.per_drain)
        list_push(&pool->clean, list_pop(&returned));
    list_free(&returned, pool);
    return drained;
}

BatchBuffer *pool_take(Pool *pool, Error *error) {
    if (!pool->clean.first && !pool_recycle(pool, pool->shape.per_drain, error)) return NULL;
    BatchBuffer *buffer = pool->clean.first ? list_pop(&pool->clean) : buffer_create(pool, error);
    if (!buffer && pool_recycle(pool, 1, error)) buffer = list_pop(&pool->clean);
    if (!buffer) return NULL;
    buffer->holders = 1;
    pool->users++;
    return buffer;
}

static void pool_leave(Pool *pool) {
    if (--pool->users) return;
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_close(Pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    BufferList idle = pool->returned;
    pool->returned = (BufferList){0};
    pool->closed = true;
    pthread_mutex_unlock(&pool->lock);
    while (pool->clean.first) list_push(&idle, list_pop(&pool->clean));
    list_free(&idle, pool);
    pool_leave(pool);
}

void batch_buffer_hold(BatchBuffer *buffer) {
    __atomic_fetch_add(&buffer->holders, 1, __ATOMIC_RELAXED);
}

void batch_buffer_drop(BatchBuffer *buffer) {
    Pool *pool = buffer->pool;
    if (pool->process != getpid() || __atomic_sub_fetch(&buffer->holders, 1, __ATOMIC_ACQ_REL) > 0) return;
    BufferList orphans = {0};
    pthread_mutex_lock(&pool->lock);
    list_push(pool->closed ? &orphans : &pool->returned, buffer);
    pthread_mutex_unlock(&pool->lock);
    list_free(&orphans, pool);
    pool_leave(pool);
}
