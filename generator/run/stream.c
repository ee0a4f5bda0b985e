#include "generator/run/stream.h"

#include "generator/base/clock.h"
#include "generator/ensemble/random.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// One buffer in the ring, and the job that fills it. It may hold several batches.
typedef struct {
    const StreamOrder *order;
    int64_t first; // the place of its first sample in the order
    BatchBuffer *buffer;
    int64_t used; // of its items
    Job job;
} Block;

// What a stream holds on one device. Pairs need only the blocks.
typedef struct {
    Pool *blocks, *batches;
    Queue gathering;
} StreamDevice;

struct Stream {
    const Hardware *hardware;
    const StreamOrder *order;
    const StreamLayout *layout;
    int depth; // the layout's, or less once memory has run out
    bool gathers;
    StreamDevice devices[MAX_DEVICES];
    Executor *executor;
    int stop;
    Delivery batch;     // the next one, as far as it is filled
    int64_t delivered;  // the number of items handed out
    int64_t *shuffled;  // the order of the oldest block's items, if they are shuffled
    int64_t head, tail; // blocks head, ..., tail - 1 are in the ring
    Block ring[];
};

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static Block *block_at(Stream *stream, int64_t number) {
    return &stream->ring[number % stream->layout->depth];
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

static bool open_device(Stream *stream, int number, Error *error) {
    const StreamLayout *layout = stream->layout;
    const Items *items = stream->order->items;
    const Device *device = &stream->hardware->setups[number].device;
    StreamDevice *own = &stream->devices[number];
    Arrangement arrangement = items_arrangement(items);
    PoolShape blocks = {.arrangement = arrangement,
                        .capacity = layout->block_size,
                        .bytes = results_bytes(items->problem, arrangement, layout->block_size),
                        .per_drain = stream->gathers ? 0 : layout->per_drain,
                        .spares = layout->depth};
    if (stream->gathers) {
        int capacity = stream_batch_items(stream->order);
        PoolShape batches = {.capacity = capacity,
                             .bytes = items_bytes(items, capacity),
                             .per_drain = layout->per_drain,
                             .spares = 1};
        own->batches = pool_create(device, batches, error);
        if (!own->batches) return false;
        own->gathering.device = *device;
        device->backend->open(&own->gathering, 1);
        if (!queue_finish(&own->gathering, error)) return false;
    }
    own->blocks = pool_create(device, blocks, error);
    return own->blocks != NULL;
}

Stream *stream_start(const Hardware *hardware, const StreamOrder *order, const StreamLayout *layout,
                     Error *error) {
    Stream *stream = malloc(sizeof *stream + sizeof(Block) * (size_t)layout->depth);
    if (!stream) return (void)error_no_memory(error), NULL;
    *stream = (Stream){hardware, order, layout, layout->depth, stream_gathers(order)};
    if (order->shuffle)
        stream->shuffled =
            calloc((size_t)layout->block_size * (size_t)order->items->per_sample, sizeof(int64_t));
    bool is_open = !order->shuffle || stream->shuffled || error_no_memory(error);
    for (int d = 0; is_open && d < layout->devices; d++) is_open = open_device(stream, d, error);
    if (is_open) stream->executor = executor_create(hardware, hardware->worker_count, &stream->stop, error);
    if (stream->executor) return stream;
    stream_destroy(stream);
    return NULL;
}

void stream_destroy(Stream *stream) {
    if (!stream) return;
    __atomic_store_n(&stream->stop, 1, __ATOMIC_RELAXED);
    executor_destroy(stream->executor);
    if (stream->batch.buffer) buffer_drop(stream->batch.buffer);
    for (int64_t number = stream->head; number < stream->tail; number++)
        buffer_drop(block_at(stream, number)->buffer);
    for (StreamDevice *own = stream->devices; own < stream->devices + stream->layout->devices; own++) {
        if (own->batches) own->gathering.device.backend->close(&own->gathering);
        pool_close(own->batches);
        pool_close(own->blocks);
    }
    free(stream->shuffled);
    free(stream);
}

// Short of memory, the stream looks less far ahead, and fails only if it cannot go on.
static bool fill_ring(Stream *stream, Error *error) {
    const StreamLayout *layout = stream->layout;
    for (; stream->tail < smaller(stream->head + stream->depth, layout->block_count); stream->tail++) {
        int device = (int)(stream->tail % layout->devices);
        BatchBuffer *buffer = pool_take(stream->devices[device].blocks, error);
        if (!buffer) {
            stream->depth = stream->tail > stream->head ? (int)(stream->tail - stream->head) : 1;
            return stream->tail > stream->head;
        }
        Block *block = block_at(stream, stream->tail);
        *block = (Block){stream->order, stream->tail * layout->block_size, buffer};
        block->job =
            (Job){solve_rows, block, smaller(layout->block_size, stream->order->count - block->first),
                  layout->piece_size, &stream->hardware->setups[device].device};
        executor_submit(stream->executor, &block->job);
    }
    return true;
}

// By Fisher and Yates. The block's place in the split selects the order, so a resumed stream has the same.
static void shuffle(Stream *stream, const Block *block) {
    const StreamOrder *order = stream->order;
    Random random = {order->shuffle, order->split, (uint64_t)(order->first + block->first * order->stride)};
    for (int64_t n = 0; n < block->job.count * order->items->per_sample; n++) {
        int64_t other = (int64_t)((double)(n + 1) * random_uniform(random, "shuffle", (uint32_t)n));
        stream->shuffled[n] = stream->shuffled[other];
        stream->shuffled[other] = n;
    }
}

static int64_t item_at(const Stream *stream, int64_t place) {
    return stream->shuffled ? stream->shuffled[place] : place;
}

// Copies the block's next `count` items to the batch. The layout keeps all of a batch's blocks on one device.
static bool gather(Stream *stream, const Block *block, int count, Error *error) {
    const Items *items = stream->order->items;
    StreamDevice *own = &stream->devices[stream->head % stream->layout->devices];
    if (!stream->batch.buffer) stream->batch.buffer = pool_take(own->batches, error);
    BatchBuffer *batch = stream->batch.buffer, *solved = block->buffer;
    if (!batch) return false;
    if (stream->shuffled && !block->used) shuffle(stream, block);
    for (int n = 0, in_a_row = stream->shuffled ? 1 : count; n < count; n += in_a_row) {
        int64_t item = item_at(stream, block->used + n);
        for (int a = 0; a < MAX_ITEM_ARRAYS; a++)
            items_gather(items, a, &own->gathering, &solved->output, (int)(item / items->per_sample),
                         (int)(item % items->per_sample), &batch->output, stream->batch.count + n, in_a_row);
    }
    if (!queue_finish(&own->gathering, error)) return false;
    for (int n = 0; n < count; n++) {
        int64_t item = item_at(stream, block->used + n), sample = item / items->per_sample,
                row = stream->batch.count++;
        batch->samples[row] = solved->samples[sample];
        batch->families[row] = solved->families[sample];
        batch->frames[row] = items->arrays[ITEM_X].first_frame + (int)(item % items->per_sample);
        free(batch->parameters[row]);
        batch->parameters[row] = strdup(solved->parameters[sample]);
        if (!batch->parameters[row]) return error_no_memory(error);
    }
    return true;
}

// Adds up to `most` items of the oldest block, whose job has ended, to the batch.
static bool take_items(Stream *stream, int most, Error *error) {
    Block *block = block_at(stream, stream->head);
    int64_t per_sample = stream->order->items->per_sample, left = block->job.count * per_sample - block->used;
    int count = (int)smaller(most, left);
    if (block->used + (stream->shuffled ? left : count) > block->job.failed_at * per_sample)
        return job_succeeded(&block->job, error);
    if (!stream->gathers) {
        buffer_hold(block->buffer);
        stream->batch = (Delivery){block->buffer, (int)block->used, count};
    } else if (!gather(stream, block, count, error)) {
        return false;
    }
    block->used += count;
    if (count < left) return true;
    buffer_drop(block->buffer);
    stream->head++;
    Error ignored; // the items in hand are good, and the next call tries again
    (void)fill_ring(stream, &ignored);
    return true;
}

StreamState stream_next(Stream *stream, double seconds, Delivery *delivery, Error *error) {
    int count = (int)smaller(stream->order->batch_size, stream->order->item_count - stream->delivered);
    if (!count) return STREAM_ENDED;
    for (double end = clock_now() + seconds; stream->batch.count < count;) {
        if (!fill_ring(stream, error)) return STREAM_FAILED;
        double wait = seconds >= 0 ? fmax(0, end - clock_now()) : seconds;
        if (!executor_wait(stream->executor, &block_at(stream, stream->head)->job, wait))
            return STREAM_WAITING;
        if (!take_items(stream, count - stream->batch.count, error)) return STREAM_FAILED;
    }
    *delivery = stream->batch;
    stream->batch = (Delivery){0};
    stream->delivered += count;
    return STREAM_READY;
}
