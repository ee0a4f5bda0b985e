#include "generator/api/api.h"

#include <stdlib.h>

typedef struct {
    wavegen_batch public; // first, so that its address is ours
    wavegen_array arrays[MAX_ITEM_ARRAYS];
    wavegen_array trajectory;
    BatchBuffer *buffer;
} LentBatch;

static wavegen_array array_describe(const Items *items, Delivery delivery, int number) {
    const Results *output = &delivery.buffer->output;
    const Device *device = delivery.buffer->device;
    wavegen_array array = {
        .data = (char *)output->memory + items_offset(items, output->capacity, number) +
                delivery.first * items_array_bytes(items, number),
        .gpu = device->backend->is_host ? -1 : device->ordinal,
        .bits = 8 * (int32_t)number_type_size(items_dtype(items)),
        .shape = {delivery.count},
    };
    array.dims = 1 + items_shape(items, number, array.shape + 1);
    return array;
}

const wavegen_batch *batch_create(const Items *items, Delivery delivery, Error *error) {
    BatchBuffer *buffer = delivery.buffer;
    LentBatch *batch = malloc(sizeof *batch);
    if (!batch) {
        buffer_drop(buffer);
        return (void)error_no_memory(error), NULL;
    }
    *batch = (LentBatch){
        .public = {.count = delivery.count,
                   .x = &batch->arrays[ITEM_X],
                   .y = &batch->arrays[ITEM_Y],
                   .samples = buffer->samples + delivery.first,
                   .families = buffer->families + delivery.first,
                   .parameters = (const char *const *)buffer->parameters + delivery.first,
                   .frames = buffer->frames + delivery.first,
                   .traces = items->array_count > ITEM_TRACES ? &batch->arrays[ITEM_TRACES] : NULL},
        .buffer = buffer,
    };
    for (int a = 0; a < items->array_count; a++) batch->arrays[a] = array_describe(items, delivery, a);
    return &batch->public;
}

void batch_add_trajectory(const wavegen_batch *batch, const Problem *problem) {
    LentBatch *lent = (LentBatch *)batch;
    const Results *output = &lent->buffer->output;
    wavegen_array *array = &lent->trajectory;
    *array = *batch->y;
    array->data = (char *)output->memory + call_frames_offset(problem, output->capacity);
    for (int axis = array->dims++; axis > 1; axis--) array->shape[axis] = array->shape[axis - 1];
    array->shape[1] = problem->frames;
    lent->public.trajectory = array;
}

BatchBuffer *batch_buffer(const wavegen_batch *batch) {
    return ((const LentBatch *)batch)->buffer;
}

void wavegen_batch_release(const wavegen_batch *batch) {
    if (!batch) return;
    buffer_drop(batch_buffer(batch));
    free((void *)batch);
}
