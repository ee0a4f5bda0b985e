// The batches that callers get: as structs, as DLPack 1.0 tensors, and as the Python capsules that carry
// those.
#include "generator/api/api.h"
#include "generator/api/dlpack/dlpack.h"
#include "generator/api/python.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    wavegen_batch public; // first, so that a pointer to it is one to the LentBatch
    wavegen_array arrays[MAX_ITEM_ARRAYS];
    BatchBuffer *buffer;
} LentBatch;

static const wavegen_array *add_array(LentBatch *batch, const Items *items, Delivery delivery, int number) {
    if (!items->arrays[number].channel_count) return NULL;
    const Results *output = &delivery.buffer->output;
    const Device *device = delivery.buffer->device;
    wavegen_array *array = &batch->arrays[number];
    *array = (wavegen_array){
        .data = (char *)output->memory + items_offset(items, output->capacity, number) +
                delivery.first * items_array_bytes(items, number),
        .gpu = device->backend->is_host ? -1 : device->ordinal,
        .bits = 8 * (int32_t)number_type_size(items_dtype(items)),
        .shape = {delivery.count},
    };
    array->dims = 1 + items_shape(items, number, array->shape + 1);
    return array;
}

const wavegen_batch *batch_create(const Items *items, Delivery delivery, Error *error) {
    BatchBuffer *buffer = delivery.buffer;
    LentBatch *batch = malloc(sizeof *batch);
    if (!batch) {
        batch_buffer_drop(buffer);
        return (void)error_no_memory(error), NULL;
    }
    batch->buffer = buffer;
    batch->public = (wavegen_batch){.count = delivery.count,
                                    .x = add_array(batch, items, delivery, ITEM_X),
                                    .y = add_array(batch, items, delivery, ITEM_Y),
                                    .samples = buffer->samples + delivery.first,
                                    .families = buffer->families + delivery.first,
                                    .parameters = (const char *const *)buffer->parameters + delivery.first,
                                    .frames = buffer->frames + delivery.first,
                                    .traces = add_array(batch, items, delivery, ITEM_RECORD),
                                    .trajectory = add_array(batch, items, delivery, ITEM_TRAJECTORY)};
    return &batch->public;
}

void wavegen_batch_release(const wavegen_batch *batch) {
    if (!batch) return;
    batch_buffer_drop(((const LentBatch *)batch)->buffer);
    free((void *)batch);
}

static bool holds(const wavegen_batch *batch, const wavegen_array *array) {
    return batch && array &&
           (array == batch->x || array == batch->y || array == batch->traces || array == batch->trajectory);
}

wavegen_status wavegen_batch_copy(const wavegen_batch *batch, const wavegen_array *array, void *host) {
    if (!host || !holds(batch, array))
        return api_misuse("wavegen_batch_copy needs a batch, one of its arrays, and memory for that");
    size_t bytes = (size_t)array->bits / 8;
    for (int axis = 0; axis < array->dims; axis++) bytes *= (size_t)array->shape[axis];
    Queue queue = {.device = *((const LentBatch *)batch)->buffer->device};
    Error error;
    queue.device.backend->open(&queue, 1);
    if (bytes) queue.device.backend->download(&queue, host, array->data, bytes);
    bool copied = queue_finish(&queue, &error);
    queue.device.backend->close(&queue);
    return api_status(copied, &error);
}

// ---- DLPack

enum { MOST_DIMS = 1 + MAX_ITEM_DIMS };

typedef struct {
    union { // first, so that a pointer to either is one to the LentTensor
        DLManagedTensor legacy;
        DLManagedTensorVersioned versioned;
    };
    int64_t shape[MOST_DIMS], strides[MOST_DIMS];
    BatchBuffer *buffer;
} LentTensor;

static void tensor_free(LentTensor *lent) {
    if (!lent) return;
    batch_buffer_drop(lent->buffer);
    free(lent);
}

static void delete_legacy(DLManagedTensor *tensor) {
    tensor_free((LentTensor *)tensor);
}

static void delete_versioned(DLManagedTensorVersioned *tensor) {
    tensor_free((LentTensor *)tensor);
}

static LentTensor *tensor_create(const wavegen_array *array, BatchBuffer *buffer, bool versioned) {
    LentTensor *lent = calloc(1, sizeof *lent);
    if (!lent) return NULL;
    for (int64_t axis = array->dims - 1, stride = 1; axis >= 0; stride *= array->shape[axis--]) {
        lent->shape[axis] = array->shape[axis];
        lent->strides[axis] = stride;
    }
    DLTensor tensor = {.data = array->data,
                       .device = array->gpu < 0 ? (DLDevice){kDLCPU, 0} : (DLDevice){kDLCUDA, array->gpu},
                       .ndim = array->dims,
                       .dtype = {.code = kDLFloat, .bits = (uint8_t)array->bits, .lanes = 1},
                       .shape = lent->shape,
                       .strides = lent->strides};
    if (versioned) // it uses nothing newer than 1.0, whichever version the header has
        lent->versioned = (DLManagedTensorVersioned){
            .version = {1, 0}, .manager_ctx = lent, .deleter = delete_versioned, .dl_tensor = tensor};
    else
        lent->legacy = (DLManagedTensor){.dl_tensor = tensor, .manager_ctx = lent, .deleter = delete_legacy};
    lent->buffer = buffer;
    batch_buffer_hold(buffer);
    return lent;
}

wavegen_status wavegen_batch_dlpack(const wavegen_batch *batch, const wavegen_array *array, int versioned,
                                    void **tensor) {
    if (!tensor || !holds(batch, array))
        return api_misuse("wavegen_batch_dlpack needs a batch, one of its arrays, and a tensor");
    *tensor = tensor_create(array, ((const LentBatch *)batch)->buffer, versioned);
    Error error;
    return api_status(*tensor || error_no_memory(&error), &error);
}

// ---- Python's capsules

// A capsule's destructor has to be C: it runs while exceptions are in flight and while the interpreter shuts
// down. The references are weak, so the library neither needs Python nor depends on its version.
#define FROM_PYTHON __attribute__((weak, visibility("default")))
FROM_PYTHON PyObject *PyCapsule_New(void *pointer, const char *name, void (*destructor)(PyObject *));
FROM_PYTHON void *PyCapsule_GetPointer(PyObject *capsule, const char *name);
FROM_PYTHON int PyCapsule_IsValid(PyObject *capsule, const char *name);
FROM_PYTHON PyObject *PyErr_NoMemory(void);

static const char *const capsule_names[] = {"dltensor", "dltensor_versioned"};

// A consumer that takes the tensor renames its capsule.
static void capsule_destroy(PyObject *capsule) {
    for (int i = 0; i < COUNT_OF(capsule_names); i++)
        if (PyCapsule_IsValid(capsule, capsule_names[i]))
            tensor_free(PyCapsule_GetPointer(capsule, capsule_names[i]));
}

static PyObject *capsule_create(LentTensor *lent, bool versioned) {
    if (!lent) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(lent, capsule_names[versioned], capsule_destroy);
    if (!capsule) tensor_free(lent);
    return capsule;
}

int wavegen_python_describe(PyObject *capsule, wavegen_input *input) {
    bool versioned = PyCapsule_IsValid(capsule, capsule_names[1]);
    const void *managed = PyCapsule_GetPointer(capsule, capsule_names[versioned]);
    if (!managed) return -1;
    const DLTensor *tensor = versioned ? &((const DLManagedTensorVersioned *)managed)->dl_tensor
                                       : &((const DLManagedTensor *)managed)->dl_tensor;
    static const DLDataType types[] = {[WAVEGEN_FLOAT32] = {kDLFloat, 32, 1},
                                       [WAVEGEN_FLOAT64] = {kDLFloat, 64, 1},
                                       [WAVEGEN_FLOAT16] = {kDLFloat, 16, 1},
                                       [WAVEGEN_BFLOAT16] = {kDLBfloat, 16, 1}};
    for (int type = 0; type < COUNT_OF(types); type++)
        if (memcmp(&types[type], &tensor->dtype, sizeof tensor->dtype) == 0) input->type = type;
    input->data = tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL;
    input->gpu = tensor->device.device_id;
    input->dims = tensor->ndim;
    for (int a = 0; a < min_int(tensor->ndim, COUNT_OF(input->shape)); a++)
        input->shape[a] = tensor->shape[a];
    input->strides = tensor->strides;
    return tensor->dtype.code;
}

PyObject *wavegen_python_wrap(const wavegen_batch *batch, const wavegen_array *array) {
    return capsule_create(tensor_create(array, ((const LentBatch *)batch)->buffer, false), false);
}

PyObject *wavegen_python_share(PyObject *capsule, int versioned) {
    const LentTensor *original = PyCapsule_GetPointer(capsule, capsule_names[0]);
    if (!original) return NULL;
    const DLTensor *tensor = &original->legacy.dl_tensor;
    wavegen_array array = {tensor->data, tensor->device.device_type == kDLCPU ? -1 : tensor->device.device_id,
                           tensor->dtype.bits, tensor->ndim};
    memcpy(array.shape, original->shape, sizeof array.shape);
    return capsule_create(tensor_create(&array, original->buffer, versioned), versioned);
}
