#include "generator/run/stream.h"

#include "generator/run/executor.h"

#include <stdlib.h>

// One buffer in the ring, and the job that fills it. It may hold several batches.
typedef struct {
    const StreamOrder *order;
    int64_t first; // the place of its first sample in the order
    BatchBuffer *buffer;
    int delivered; // samples
    Job job;
} Block;

struct Stream {
    const Hardware *hardware;
    StreamOrder order;
    StreamLayout layout;
    int depth; // the layout's, or less once memory has run out
    Pool *pools[MAX_DEVICES];
    Executor *executor;
    int stop;
    int64_t head, tail; // blocks head, ..., tail - 1 are in the ring
    Block ring[];
};

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static Block *block_at(Stream *stream, int64_t number) {
    return &stream->ring[number % stream->layout.depth];
}

static bool solve_rows(void *context, Worker *worker, int64_t row, int count, Error *error) {
    const Block *block = context;
    const StreamOrder *order = block->order;
    SampleRange range = {order->split, order->first + (block->first + row) * order->stride, order->stride,
                         count, order->indices};
    if (!worker_solve_into(worker, range, &block->buffer->output, (int)row, error)) return false;
    worker_label(worker, block->buffer, (int)row);
    return true;
}

Stream *stream_start(const Hardware *hardware, const StreamOrder *order, const StreamLayout *layout,
                     Error *error) {
    Stream *stream = malloc(sizeof *stream + sizeof(Block) * (size_t)layout->depth);
    if (!stream) return (void)error_no_memory(error), NULL;
    *stream = (Stream){hardware, *order, *layout, layout->depth};
    const Items *items = order->items;
    Arrangement arrangement = items_arrangement(items);
    PoolShape shape = {.arrangement = arrangement,
                       .capacity = layout->block_size,
                       .bytes = results_bytes(items->problem, arrangement, layout->block_size),
                       .per_drain = items_are_pairs(items) ? layout->per_drain : 0,
                       .spares = layout->depth + !items_are_pairs(items)};
    bool has_pools = true;
    for (int d = 0; has_pools && d < hardware->device_count; d++) {
        stream->pools[d] = pool_create(&hardware->setups[d].device, shape, error);
        has_pools = stream->pools[d] != NULL;
    }
    if (has_pools) stream->executor = executor_create(hardware, hardware->worker_count, &stream->stop, error);
    if (stream->executor) return stream;
    stream_destroy(stream);
    return NULL;
}

void stream_destroy(Stream *stream) {
    if (!stream) return;
    __atomic_store_n(&stream->stop, 1, __ATOMIC_RELAXED);
    executor_destroy(stream->executor);
    for (int64_t number = stream->head; number < stream->tail; number++)
        buffer_drop(block_at(stream, number)->buffer);
    for (int d = 0; d < stream->hardware->device_count; d++) pool_close(stream->pools[d]);
    free(stream);
}

// Short of memory, the stream looks less far ahead, and fails only if it cannot go on.
static bool fill_ring(Stream *stream, Error *error) {
    const StreamLayout *layout = &stream->layout;
    for (; stream->tail < smaller(stream->head + stream->depth, layout->block_count); stream->tail++) {
        int device = (int)(stream->tail % layout->devices);
        BatchBuffer *buffer = pool_take(stream->pools[device], error);
        if (!buffer) {
            stream->depth = stream->tail > stream->head ? (int)(stream->tail - stream->head) : 1;
            return stream->tail > stream->head;
        }
        Block *block = block_at(stream, stream->tail);
        *block = (Block){&stream->order, stream->tail * layout->block_size, buffer};
        block->job = (Job){solve_rows, block, smaller(layout->block_size, stream->order.count - block->first),
                           layout->piece_size, &stream->hardware->setups[device].device};
        executor_submit(stream->executor, &block->job);
    }
    return true;
}

StreamState stream_next(Stream *stream, double seconds, int most, Delivery *delivery, Error *error) {
    if (stream->head == stream->layout.block_count) return STREAM_ENDED;
    if (!fill_ring(stream, error)) return STREAM_FAILED;
    Block *block = block_at(stream, stream->head);
    if (!executor_wait(stream->executor, &block->job, seconds)) return STREAM_WAITING;
    int count = (int)smaller(most, block->job.count - block->delivered);
    if (block->delivered + count > block->job.failed_at) {
        *error = block->job.error;
        return STREAM_FAILED;
    }
    *delivery =
        (Delivery){block->buffer, (int)(stream->head % stream->layout.devices), block->delivered, count};
    block->delivered += count;
    if (block->delivered < block->job.count) {
        buffer_hold(block->buffer);
    } else { // the ring's hold passes to the delivery
        stream->head++;
        Error ignored; // the batch in hand is good, and the next call tries again
        (void)fill_ring(stream, &ignored);
    }
    return STREAM_READY;
}
