#include "generator/run/stream.h"

#include "generator/base/waiting.h"
#include "generator/ensemble/random.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define WORKERS_SHARE 0.4 // of the memory budget
#define GPU_BUDGET (LIBRARY_WORKER_BYTES / WORKERS_SHARE)
#define SHUFFLED_BYTES 2e8 // the most that a shuffled group holds, unless whole batches need more

enum {
    FEWEST_SHUFFLED = 2,
    USUALLY_SHUFFLED = 32, // samples; or as many as a batch has items
    BATCH_ALIGNMENT = 64,
    FEWEST_BLOCKS = 3,  // one being solved, and the two that a loop holds as it moves on
    AMPLE_BLOCKS = 12,  // a block holds several batches only if this many such blocks fit the budget
    MOST_PER_DRAIN = 8, // waiting for the device stalls the consumer, so one wait should free several buffers
};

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
    const StreamOrder *order;
    Hardware hardware;
    int device_count;          // that take turns at the blocks; a device without a worker takes none
    PoolShape blocks, batches; // the second has no bytes if batches are not gathered
    int piece_size;            // in samples
    int ring_size, depth;      // blocks solved ahead; the second is less once memory has run out
    double bytes;

    StreamDevice devices[MAX_DEVICES];
    Executor *executor;
    int stop;
    Delivery batch;     // the next one, as far as it is filled
    int64_t delivered;  // the number of items handed out
    int64_t *shuffled;  // the order of the oldest block's items, if they are shuffled
    int64_t head, tail; // blocks head, ..., tail - 1 are in the ring
    Block *ring;
};

// ---- The budget of memory

static double block_bytes(const StreamOrder *order, int samples) {
    return (double)results_bytes(order->items->problem, items_arrangement(order->items), samples);
}

int stream_group(const StreamOrder *order) {
    int unit = 1;
    while ((int64_t)unit * order->items->per_sample % order->batch_size) unit++;
    double wanted = fmin(fmax(order->batch_size, USUALLY_SHUFFLED), SHUFFLED_BYTES / block_bytes(order, 1));
    return order->shuffle ? unit * (int)ceil(fmax(floor(wanted), FEWEST_SHUFFLED) / unit) : unit;
}

// The fewest samples in a block. A block must hold whole batches if they are handed over without a copy, or
// if there are several devices, since a batch cannot be gathered from two. A shuffled group is one block.
static int smallest_block(const Stream *stream) {
    if (stream->batches.bytes && !stream->order->shuffle && stream->device_count <= 1) return 1;
    return (int)fmax(1, fmin(stream_group(stream->order), (double)stream->order->count));
}

static double worker_memory(const Stream *stream, bool on_host) {
    double memory = stream->order->memory;
    double block = block_bytes(stream->order, smallest_block(stream)) + (double)stream->batches.bytes;
    if (memory) return fmax(1, fmin(WORKERS_SHARE * memory, memory - FEWEST_BLOCKS * block));
    // With only one block to solve, a GPU idles between each and the next. So workers make room for a second.
    double left = GPU_BUDGET - (FEWEST_BLOCKS + 1) * block;
    return on_host                           ? 0
           : left > LIBRARY_WORKER_BYTES / 2 ? fmin(left, LIBRARY_WORKER_BYTES)
                                             : LIBRARY_WORKER_BYTES;
}

// Small batches share a block, unless one would then start off a 64-byte boundary, where JAX copies it.
static int choose_block_size(const Stream *stream, double ring_bytes) {
    const StreamOrder *order = stream->order;
    int least = smallest_block(stream);
    bool aligned = !order->shuffle;
    for (int a = 0; !stream->batches.bytes && a < MAX_ITEM_ARRAYS; a++)
        aligned &= least * items_array_bytes(order->items, a) % BATCH_ALIGNMENT == 0;
    double ample = ring_bytes / AMPLE_BLOCKS / block_bytes(order, least);
    double multiple = aligned ? fmax(1, floor(fmin((double)stream->hardware.batch / least, ample))) : 1;
    return (int)fmax(1, fmin(least * multiple, (double)order->count));
}

// How many blocks to solve ahead. By default they hold two pieces for each worker and two batches, so that no
// worker idles while the consumer is busy.
static double wanted_depth(const Stream *stream) {
    const StreamOrder *order = stream->order;
    double block_items = (double)stream->blocks.capacity * order->items->per_sample;
    if (order->prefetch) return ceil((double)order->prefetch * order->batch_size / block_items);
    double for_workers = 2.0 * stream->hardware.worker_count * stream->piece_size / stream->blocks.capacity;
    double for_batches =
        fmin(2.0 * order->batch_size / block_items, GPU_BUDGET / (double)stream->blocks.bytes);
    return fmax(ceil(fmax(for_workers, for_batches)), 2 * stream->device_count);
}

// How many used buffers to collect before waiting for the device, if the budget has room for `buffers`.
static int choose_per_drain(const Device *device, double buffers) {
    return device->backend->drain ? (int)fmax(1, fmin(buffers / 3, MOST_PER_DRAIN)) : 1;
}

static bool size_ring(Stream *stream, Error *error) {
    const StreamOrder *order = stream->order;
    const Hardware *hardware = &stream->hardware;
    const Device *device = &hardware->setups[0].device;
    stream->device_count = (int)fmin(hardware->device_count, hardware->worker_count);
    double budget = order->memory ? order->memory : device->backend->is_host ? INFINITY : GPU_BUDGET;
    double ring = fmin(budget - hardware->device_bytes, (double)device->free_memory / 4);
    double batch = (double)stream->batches.bytes;
    if (batch > 0) stream->batches.per_drain = choose_per_drain(device, ring / 2 / batch);
    double gathered =
        batch * fmin(stream->batches.per_drain + 1, ceil((double)order->item_count / order->batch_size));
    ring -= gathered;

    int size = choose_block_size(stream, ring);
    double block = block_bytes(order, size), fitting = fmax(FEWEST_BLOCKS, floor(ring / block));
    stream->blocks = (PoolShape){items_arrangement(order->items), size, (size_t)block,
                                 batch > 0 ? 0 : choose_per_drain(device, fitting)};
    stream->piece_size = (int)ceil(size / ceil((double)size / hardware->batch));

    // Blocks of pairs leave the ring and are still held. One that a batch is being gathered from stays in it.
    int held = batch > 0 ? 0 : stream->blocks.per_drain + 1;
    double all = ceil((double)order->count / size), depth = fmin(wanted_depth(stream) + (batch > 0), all);
    if (order->memory || !order->prefetch) depth = fmin(depth, (fitting - held) * stream->device_count);
    stream->blocks.spares = stream->ring_size = stream->depth = (int)fmax(1, depth);

    double in_use = ceil((double)stream->depth / stream->device_count) + held;
    stream->bytes = hardware->device_bytes + gathered + block * fmin(in_use, all);
    if (!order->memory || stream->bytes <= order->memory) return true;
    return error_set(
        error, ERROR_USAGE,
        "memory is %s, but the solver and three batches need %s on %s; give at least %.0f bytes, "
        "or lower the batch size",
        label_bytes(order->memory).text, label_bytes(stream->bytes).text, device->label, stream->bytes);
}

Stream *stream_create(const Ensemble *ensemble, HardwareOptions options, const StreamOrder *order,
                      Error *error) {
    Stream *stream = memory_allocate(1, sizeof *stream, error);
    if (!stream) return NULL;
    stream->order = order;
    int most = (int)fmax(1, fmin(order->batch_size, (double)order->item_count));
    if (order->shuffle || !items_are_pairs(order->items))
        stream->batches =
            (PoolShape){.capacity = most, .bytes = items_bytes(order->items, most), .spares = 1};
    options.memory = worker_memory(stream, strcasecmp(options.device, "cpu") == 0);
    options.solves_in_place = true;
    if (hardware_choose(&stream->hardware, ensemble, &options, error) && size_ring(stream, error))
        return stream;
    free(stream);
    return NULL;
}

const Hardware *stream_hardware(const Stream *stream) {
    return &stream->hardware;
}

double stream_bytes(const Stream *stream) {
    return stream->bytes;
}

// ---- Solving ahead

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static Block *block_at(Stream *stream, int64_t number) {
    return &stream->ring[number % stream->ring_size];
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

static bool start(Stream *stream, Error *error) {
    size_t items =
        stream->order->shuffle ? (size_t)stream->blocks.capacity * stream->order->items->per_sample : 0;
    if (items && !(stream->shuffled = memory_allocate(items, sizeof *stream->shuffled, error))) return false;
    if (!(stream->ring = memory_allocate(stream->ring_size, sizeof *stream->ring, error))) return false;
    for (int d = 0; d < stream->device_count; d++) {
        const Device *device = &stream->hardware.setups[d].device;
        StreamDevice *own = &stream->devices[d];
        if (stream->batches.bytes) {
            if (!(own->batches = pool_create(device, stream->batches, error))) return false;
            own->gathering.device = *device;
            device->backend->open(&own->gathering, 1);
            if (!queue_finish(&own->gathering, error)) return false;
        }
        if (!(own->blocks = pool_create(device, stream->blocks, error))) return false;
    }
    stream->executor =
        executor_create(&stream->hardware, stream->hardware.worker_count, &stream->stop, error);
    return stream->executor != NULL;
}

void stream_destroy(Stream *stream) {
    if (!stream) return;
    __atomic_store_n(&stream->stop, 1, __ATOMIC_RELAXED);
    executor_destroy(stream->executor);
    if (stream->batch.buffer) batch_buffer_drop(stream->batch.buffer);
    for (int64_t number = stream->head; number < stream->tail; number++)
        batch_buffer_drop(block_at(stream, number)->buffer);
    for (StreamDevice *own = stream->devices; own < stream->devices + stream->device_count; own++) {
        if (own->batches) own->gathering.device.backend->close(&own->gathering);
        pool_close(own->batches);
        pool_close(own->blocks);
    }
    free(stream->shuffled);
    free(stream->ring);
    free(stream);
}

// Short of memory, the stream looks less far ahead, and fails only if it cannot go on.
static bool fill_ring(Stream *stream, Error *error) {
    int64_t size = stream->blocks.capacity, count = stream->order->count;
    for (; stream->tail < stream->head + stream->depth && stream->tail * size < count; stream->tail++) {
        int device = (int)(stream->tail % stream->device_count);
        BatchBuffer *buffer = pool_take(stream->devices[device].blocks, error);
        if (!buffer) {
            stream->depth = stream->tail > stream->head ? (int)(stream->tail - stream->head) : 1;
            return stream->tail > stream->head;
        }
        Block *block = block_at(stream, stream->tail);
        *block = (Block){stream->order, stream->tail * size, buffer};
        block->job = (Job){solve_rows, block, smaller(size, count - block->first), stream->piece_size,
                           &stream->hardware.setups[device].device};
        executor_submit(stream->executor, &block->job);
    }
    return true;
}

// ---- Delivering

// A Fisher-Yates shuffle, seeded by the block's place in the split so that a resumed stream repeats it.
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

// Copies the block's next `count` items to the batch. All of a batch's blocks are on one device.
static bool gather(Stream *stream, const Block *block, int count, Error *error) {
    const Items *items = stream->order->items;
    StreamDevice *own = &stream->devices[stream->head % stream->device_count];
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
    if (!stream->batches.bytes) {
        batch_buffer_hold(block->buffer);
        stream->batch = (Delivery){block->buffer, (int)block->used, count};
    } else if (!gather(stream, block, count, error)) {
        return false;
    }
    block->used += count;
    if (count < left) return true;
    batch_buffer_drop(block->buffer);
    stream->head++;
    Error ignored; // the items in hand are good, and the next call tries again
    (void)fill_ring(stream, &ignored);
    return true;
}

StreamState stream_next(Stream *stream, double seconds, Delivery *delivery, Error *error) {
    int count = (int)smaller(stream->order->batch_size, stream->order->item_count - stream->delivered);
    if (!count) return STREAM_ENDED;
    if (!stream->executor && !start(stream, error)) return STREAM_FAILED;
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
