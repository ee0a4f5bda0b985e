#include "generator/run/stream_gather.h"

#include "generator/base/clock.h"
#include "kernels/output/operations.def"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct Gatherer {
    const Items *items;
    StreamOrder order;
    Stream *stream;
    int device_count; // of those with a queue; 0 for pairs
    Queue queues[MAX_DEVICES];
    Pool *pools[MAX_DEVICES];

    Delivery solved;   // the samples in hand, if it has a buffer
    int used;          // of their items
    Delivery batch;    // as far as it is filled
    int64_t delivered; // items
};

static bool gatherer_allocate(Gatherer *gatherer, const Hardware *hardware, const StreamLayout *layout,
                              Error *error) {
    int capacity = stream_batch_items(&gatherer->order);
    PoolShape shape = {.capacity = capacity,
                       .bytes = items_bytes(gatherer->items, capacity),
                       .spares = 1,
                       .per_drain = layout->per_drain};
    for (int d = 0; d < layout->devices; d++) {
        const Device *device = &hardware->setups[d].device;
        Queue *queue = &gatherer->queues[gatherer->device_count++];
        *queue = (Queue){.device = *device};
        device->backend->open(queue, 1);
        gatherer->pools[d] = queue_finish(queue, error) ? pool_create(device, shape, error) : NULL;
        if (!gatherer->pools[d]) return false;
    }
    return true;
}

Gatherer *gatherer_start(const Hardware *hardware, const StreamOrder *order, const StreamLayout *layout,
                         Error *error) {
    Gatherer *gatherer = calloc(1, sizeof *gatherer);
    if (!gatherer) return (void)error_no_memory(error), NULL;
    gatherer->items = order->items;
    gatherer->order = *order;
    if (items_are_pairs(order->items) || gatherer_allocate(gatherer, hardware, layout, error))
        gatherer->stream = stream_start(hardware, order, layout, error);
    if (gatherer->stream) return gatherer;
    gatherer_destroy(gatherer);
    return NULL;
}

void gatherer_destroy(Gatherer *gatherer) {
    if (!gatherer) return;
    if (gatherer->solved.buffer) buffer_drop(gatherer->solved.buffer);
    if (gatherer->batch.buffer) buffer_drop(gatherer->batch.buffer);
    stream_destroy(gatherer->stream);
    for (int d = 0; d < gatherer->device_count; d++) {
        pool_close(gatherer->pools[d]);
        gatherer->queues[d].device.backend->close(&gatherer->queues[d]);
    }
    free(gatherer);
}

// One channel of the next `count` items.
static void gather_channel(const Gatherer *gatherer, Queue *queue, int number, int channel, int count) {
    const Items *items = gatherer->items;
    const ItemArray *array = &items->arrays[number];
    const Results *batch = &gatherer->batch.buffer->output;
    const Channel *source = &array->channels[channel];
    const Output *output = &items->outputs[source->field];

    size_t size = number_type_size(items_dtype(items)), item_bytes = items_array_bytes(items, number);
    int64_t frame_values = (int64_t)(item_bytes / size) / array->frames;
    int64_t values = frame_values / array->channel_count;
    char *target = (char *)batch->memory + items_offset(items, batch->capacity, number) +
                   (size_t)gatherer->batch.count * item_bytes + (size_t)(channel * values) * size;
    Placement placement =
        results_place(items->problem, &gatherer->solved.buffer->output, gatherer->solved.first, source->field,
                      output->time_varying ? array->first_frame : 0, source->component);

    Simulation simulation = {queue, items->problem, {.grid = {.precision = FLOAT64}}};
    Rows rows = {count, {array->frames, (int)((values + GATHER_PIECE - 1) / GATHER_PIECE)}};
    RUN(&simulation, gather, rows, .source = placement,
        .frame_stride = output->time_varying ? values * output->components : 0,
        .per_sample = items->per_sample, .skipped = gatherer->used, .stride = items->stride, .target = target,
        .target_item_stride = frame_values * array->frames, .target_frame_stride = frame_values,
        .values = values, .dtype = items->problem->dtype, .scales = items->scaled,
        .mean = array->mean[channel], .std = array->std[channel]);
}

static bool label_items(Gatherer *gatherer, int count, Error *error) {
    const Items *items = gatherer->items;
    const BatchBuffer *solved = gatherer->solved.buffer;
    BatchBuffer *batch = gatherer->batch.buffer;
    for (int i = 0, row = gatherer->batch.count; i < count; i++, row++) {
        int item = gatherer->used + i, from = gatherer->solved.first + item / items->per_sample;
        batch->samples[row] = solved->samples[from];
        batch->families[row] = solved->families[from];
        batch->frames[row] = items->arrays[ITEM_X].first_frame + item % items->per_sample;
        free(batch->parameters[row]);
        batch->parameters[row] = strdup(solved->parameters[from]);
        if (!batch->parameters[row]) return error_no_memory(error);
    }
    return true;
}

// Adds up to `most` items from the samples in hand. The layout keeps all of a batch's samples on one device.
static bool gather_items(Gatherer *gatherer, int most, Error *error) {
    const Items *items = gatherer->items;
    int device = gatherer->solved.device;
    if (!gatherer->batch.buffer)
        gatherer->batch = (Delivery){pool_take(gatherer->pools[device], error), device};
    if (!gatherer->batch.buffer) return false;

    int64_t left = (int64_t)gatherer->solved.count * items->per_sample - gatherer->used;
    int count = left < most ? (int)left : most;
    for (int a = 0; a < items->array_count; a++)
        for (int c = 0; c < items->arrays[a].channel_count; c++)
            gather_channel(gatherer, &gatherer->queues[device], a, c, count);
    if (!queue_finish(&gatherer->queues[device], error) || !label_items(gatherer, count, error)) return false;

    gatherer->batch.count += count;
    gatherer->used += count;
    if (count < left) return true;
    buffer_drop(gatherer->solved.buffer);
    gatherer->solved = (Delivery){0};
    gatherer->used = 0;
    return true;
}

StreamState gatherer_next(Gatherer *gatherer, double seconds, Delivery *delivery, Error *error) {
    const StreamOrder *order = &gatherer->order;
    if (!gatherer->device_count)
        return stream_next(gatherer->stream, seconds, order->batch_size, delivery, error);
    int64_t left = order->item_count - gatherer->delivered;
    int count = left < order->batch_size ? (int)left : order->batch_size;
    if (!count) return STREAM_ENDED;

    double end = clock_now() + seconds;
    while (gatherer->batch.count < count) {
        int missing = count - gatherer->batch.count,
            samples = (missing - 1) / gatherer->items->per_sample + 1;
        if (!gatherer->solved.buffer) {
            double wait = seconds >= 0 ? fmax(0, end - clock_now()) : seconds;
            StreamState state = stream_next(gatherer->stream, wait, samples, &gatherer->solved, error);
            if (state != STREAM_READY) return state;
        }
        if (!gather_items(gatherer, missing, error)) return STREAM_FAILED;
    }
    *delivery = gatherer->batch;
    gatherer->batch = (Delivery){0};
    gatherer->delivered += count;
    return STREAM_READY;
}
