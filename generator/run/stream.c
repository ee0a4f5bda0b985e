#include "generator/run/stream.h"

#include "generator/base/signals.h"
#include "generator/base/waiting.h"
#include "generator/ensemble/sample.h"
#include "kernels/core/threads.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// One buffer in the ring. It may hold several batches, and workers fill it piece by piece.
typedef struct {
    Buffer *buffer;
    int count, claimed, finished, delivered; // samples
    int failed_at; // the first row of the earliest piece that failed; `count` if none has
    Error error;
} Block;

// The rows of a block that one worker solves at a time.
typedef struct {
    Block *block;
    int row;
    SampleRange range;
} Piece;

typedef struct {
    Stream *stream;
    int device;
    Slot *slot;
} Worker;

struct Stream {
    const Fleet *fleet;
    StreamOrder order;
    StreamLayout layout;
    int depth; // the layout's, or less once memory has run out
    Pool *pools[MAX_DEVICES];
    Worker *workers;
    int worker_count; // of those that have a slot
    ThreadGroup threads;
    int stop;

    pthread_mutex_t lock;
    pthread_cond_t scheduled, solved;
    Block *ring;
    int64_t head, tail; // blocks head, ..., tail - 1 are in the ring; only the consumer moves these
};

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static Block *stream_block(const Stream *stream, int64_t number) {
    return &stream->ring[number % stream->layout.depth];
}

// The earliest unsolved piece on a device. The caller holds the lock.
static bool stream_claim(Stream *stream, int device, Piece *piece) {
    const StreamOrder *order = &stream->order;
    for (int64_t number = stream->head; number < stream->tail; number++) {
        Block *block = stream_block(stream, number);
        if (number % stream->layout.devices != device || block->claimed == block->count) continue;
        int64_t first = order->first + (number * stream->layout.block_size + block->claimed) * order->stride;
        int count = (int)smaller(stream->layout.piece_size, block->count - block->claimed);
        *piece = (Piece){block, block->claimed, {order->split, first, order->stride, count, order->indices}};
        block->claimed += count;
        return true;
    }
    return false;
}

static bool worker_solve(Worker *worker, const Piece *piece, Error *error) {
    Buffer *buffer = piece->block->buffer;
    if (!slot_solve_into(worker->slot, piece->range, &buffer->output, piece->row, error)) return false;
    for (int i = 0, row = piece->row; i < piece->range.count; i++, row++) {
        int64_t sample = range_sample(piece->range, i);
        buffer->samples[row] = sample;
        buffer->families[row] = sample_family(worker->stream->fleet->ensemble, piece->range.split, sample);
        free(buffer->parameters[row]);
        buffer->parameters[row] = strdup(slot_parameters(worker->slot, i));
        if (!buffer->parameters[row]) return error_no_memory(error);
    }
    return true;
}

// The caller holds the lock. The earliest failure wins, whichever thread was quicker.
static void stream_finish_piece(Stream *stream, const Piece *piece, const Error *failure) {
    Block *block = piece->block;
    if (failure && piece->row < block->failed_at) {
        block->failed_at = piece->row;
        block->error = *failure;
    }
    block->finished += piece->range.count;
    if (block->finished == block->count) pthread_cond_signal(&stream->solved);
}

static void worker_run(void *context, int number) {
    Stream *stream = context;
    Worker *worker = &stream->workers[number];
    pthread_mutex_lock(&stream->lock);
    while (!__atomic_load_n(&stream->stop, __ATOMIC_RELAXED)) {
        Piece piece;
        if (!stream_claim(stream, worker->device, &piece)) {
            pthread_cond_wait(&stream->scheduled, &stream->lock);
            continue;
        }
        pthread_mutex_unlock(&stream->lock);
        Error error;
        bool solved = worker_solve(worker, &piece, &error);
        pthread_mutex_lock(&stream->lock);
        stream_finish_piece(stream, &piece, solved ? NULL : &error);
    }
    pthread_mutex_unlock(&stream->lock);
}

static bool stream_allocate(Stream *stream, Error *error) {
    const Fleet *fleet = stream->fleet;
    const Items *items = stream->order.items;
    Arrangement arrangement = items_arrangement(items);
    PoolShape shape = {.arrangement = arrangement,
                       .capacity = stream->layout.block_size,
                       .bytes = results_bytes(items->problem, arrangement, stream->layout.block_size),
                       .per_drain = items_are_pairs(items) ? stream->layout.per_drain : 0,
                       .spares = stream->layout.depth + !items_are_pairs(items)};
    stream->depth = stream->layout.depth;
    stream->ring = calloc(stream->layout.depth, sizeof *stream->ring);
    stream->workers = calloc(fleet->slot_count, sizeof *stream->workers);
    if (!stream->ring || !stream->workers) return error_no_memory(error);
    for (int d = 0; d < fleet->device_count; d++) {
        stream->pools[d] = pool_create(&fleet->setups[d].device, shape, error);
        if (!stream->pools[d]) return false;
    }
    return true;
}

static bool stream_start_workers(Stream *stream, Error *error) {
    for (; stream->worker_count < stream->fleet->slot_count; stream->worker_count++) {
        int number = stream->worker_count;
        Slot *slot = slot_create(stream->fleet, number, &stream->stop, error);
        if (!slot) return false;
        stream->workers[number] = (Worker){stream, number % stream->fleet->device_count, slot};
    }
    return threads_start(&stream->threads, stream->worker_count, worker_run, stream) ||
           threads_fail(error, "use fewer");
}

static bool stream_start_workers_masked(Stream *stream, Error *error) {
    SignalMask mask = signals_block();
    bool started = stream_start_workers(stream, error);
    signals_restore(&mask);
    return started;
}

Stream *stream_start(const Fleet *fleet, const StreamOrder *order, const StreamLayout *layout, Error *error) {
    Stream *stream = malloc(sizeof *stream);
    if (!stream) return (void)error_no_memory(error), NULL;
    *stream = (Stream){.fleet = fleet,
                       .order = *order,
                       .layout = *layout,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .scheduled = PTHREAD_COND_INITIALIZER};
    if (!condition_create(&stream->solved)) {
        free(stream);
        return (void)error_no_memory(error), NULL;
    }
    if (stream_allocate(stream, error) && stream_start_workers_masked(stream, error)) return stream;
    stream_destroy(stream);
    return NULL;
}

void stream_destroy(Stream *stream) {
    if (!stream) return;
    pthread_mutex_lock(&stream->lock);
    __atomic_store_n(&stream->stop, 1, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&stream->scheduled);
    pthread_mutex_unlock(&stream->lock);
    threads_join(&stream->threads);
    for (int i = 0; i < stream->worker_count; i++) slot_destroy(stream->workers[i].slot);
    for (int64_t number = stream->head; number < stream->tail; number++)
        buffer_drop(stream_block(stream, number)->buffer);
    for (int d = 0; d < stream->fleet->device_count; d++) pool_close(stream->pools[d]);
    pthread_cond_destroy(&stream->solved);
    pthread_cond_destroy(&stream->scheduled);
    pthread_mutex_destroy(&stream->lock);
    free(stream->workers);
    free(stream->ring);
    free(stream);
}

// Fills the ring. Short of memory, the stream looks less far ahead, and fails only if it cannot go on.
static bool stream_schedule(Stream *stream, Error *error) {
    while (stream->tail < smaller(stream->head + stream->depth, stream->layout.block_count)) {
        Buffer *buffer = pool_take(stream->pools[stream->tail % stream->layout.devices], error);
        if (!buffer) {
            stream->depth = (int)larger(1, stream->tail - stream->head);
            return stream->tail > stream->head;
        }
        int count = (int)smaller(stream->layout.block_size,
                                 stream->order.count - stream->tail * stream->layout.block_size);
        pthread_mutex_lock(&stream->lock);
        *stream_block(stream, stream->tail++) = (Block){.buffer = buffer, .count = count, .failed_at = count};
        pthread_cond_broadcast(&stream->scheduled);
        pthread_mutex_unlock(&stream->lock);
    }
    return true;
}

static bool stream_await(Stream *stream, const Block *block, double seconds) {
    const double century = 3e9;
    double end = clock_now() + (seconds >= 0 ? fmin(seconds, century) : century);
    pthread_mutex_lock(&stream->lock);
    while (block->finished < block->count && condition_wait_until(&stream->solved, &stream->lock, end))
        continue;
    bool finished = block->finished == block->count;
    pthread_mutex_unlock(&stream->lock);
    return finished;
}

static void stream_retire_head(Stream *stream) {
    Buffer *buffer = stream_block(stream, stream->head)->buffer;
    pthread_mutex_lock(&stream->lock);
    stream->head++;
    pthread_mutex_unlock(&stream->lock);
    buffer_drop(buffer);
    Error ignored; // the batch in hand is good, and the next call tries again
    (void)stream_schedule(stream, &ignored);
}

StreamState stream_next(Stream *stream, double seconds, int most, Delivery *delivery, Error *error) {
    if (stream->head == stream->layout.block_count) return STREAM_ENDED;
    if (!stream_schedule(stream, error)) return STREAM_FAILED;
    Block *block = stream_block(stream, stream->head);
    if (!stream_await(stream, block, seconds)) return STREAM_WAITING;
    int count = (int)smaller(most, block->count - block->delivered);
    if (block->delivered + count > block->failed_at) {
        *error = block->error;
        return STREAM_FAILED;
    }
    *delivery =
        (Delivery){block->buffer, (int)(stream->head % stream->layout.devices), block->delivered, count};
    buffer_hold(block->buffer);
    block->delivered += count;
    if (block->delivered == block->count) stream_retire_head(stream);
    return STREAM_READY;
}
