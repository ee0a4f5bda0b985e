// Batches as DLPack 1.0 tensors, and as the Python capsules that carry those.
#include "generator/api/api.h"

#include <stdlib.h>
#include <string.h>

enum { DL_CPU = 1, DL_CUDA = 2, DL_FLOAT = 2, MOST_DIMS = 2 + MAX_DIMS };

// The layouts of DLTensor, DLManagedTensor and DLManagedTensorVersioned.
typedef struct {
    void *data;
    int32_t device_type, device_id, dims;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} Tensor;

typedef struct LegacyTensor {
    Tensor tensor;
    void *context;
    void (*deleter)(struct LegacyTensor *);
} LegacyTensor;

typedef struct VersionedTensor {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct VersionedTensor *);
    uint64_t flags;
    Tensor tensor;
} VersionedTensor;

typedef struct {
    union { // first, so that its address is ours
        LegacyTensor legacy;
        VersionedTensor versioned;
    };
    int64_t shape[MOST_DIMS], strides[MOST_DIMS];
    Buffer *buffer;
} Export;

static void export_free(Export *export) {
    if (!export) return;
    buffer_drop(export->buffer);
    free(export);
}

static void delete_legacy(LegacyTensor *tensor) {
    export_free((Export *)tensor);
}

static void delete_versioned(VersionedTensor *tensor) {
    export_free((Export *)tensor);
}

static Export *export_create(const wavegen_array *array, Buffer *buffer, bool versioned) {
    Export *export = calloc(1, sizeof *export);
    if (!export) return NULL;
    for (int64_t axis = array->dims - 1, stride = 1; axis >= 0; stride *= array->shape[axis--]) {
        export->shape[axis] = array->shape[axis];
        export->strides[axis] = stride;
    }
    Tensor tensor = {.data = array->data,
                     .device_type = array->gpu < 0 ? DL_CPU : DL_CUDA,
                     .device_id = array->gpu < 0 ? 0 : array->gpu,
                     .dims = array->dims,
                     .code = DL_FLOAT,
                     .bits = (uint8_t)array->bits,
                     .lanes = 1,
                     .shape = export->shape,
                     .strides = export->strides};
    if (versioned)
        export->versioned = (VersionedTensor){1, 0, export, delete_versioned, 0, tensor};
    else
        export->legacy = (LegacyTensor){tensor, export, delete_legacy};
    export->buffer = buffer;
    buffer_hold(buffer);
    return export;
}

wavegen_status wavegen_batch_dlpack(const wavegen_batch *batch, const wavegen_array *array, int versioned,
                                    void **tensor) {
    Error error;
    if (!batch || !tensor || (array != batch->x && array != batch->y)) {
        error_write(&error, ERROR_USAGE, "wavegen_batch_dlpack needs a batch, its x or y, and a tensor");
        return api_fail(&error);
    }
    *tensor = export_create(array, batch_buffer(batch), versioned);
    if (*tensor) return WAVEGEN_OK;
    (void)error_no_memory(&error);
    return api_fail(&error);
}

// The rest serves our Python package only, which calls it holding the GIL. A capsule's destructor has to be
// C: it runs while exceptions are in flight and while the interpreter shuts down. The references are weak,
// so the library neither needs Python nor depends on its version.
#define FROM_PYTHON __attribute__((weak, visibility("default")))
FROM_PYTHON void *PyCapsule_New(void *pointer, const char *name, void (*destructor)(void *));
FROM_PYTHON void *PyCapsule_GetPointer(void *capsule, const char *name);
FROM_PYTHON int PyCapsule_IsValid(void *capsule, const char *name);
FROM_PYTHON void *PyErr_NoMemory(void);

static const char *const capsule_names[] = {"dltensor", "dltensor_versioned"};

// A consumer that takes the tensor renames its capsule.
static void capsule_destroy(void *capsule) {
    for (int i = 0; i < COUNT_OF(capsule_names); i++)
        if (PyCapsule_IsValid(capsule, capsule_names[i]))
            export_free(PyCapsule_GetPointer(capsule, capsule_names[i]));
}

static void *capsule_create(Export *export, bool versioned) {
    if (!export) return PyErr_NoMemory();
    void *capsule = PyCapsule_New(export, capsule_names[versioned], capsule_destroy);
    if (!capsule) export_free(export);
    return capsule;
}

// An unversioned capsule of one of the batch's arrays.
WAVEGEN_API void *wavegen_python_wrap(const wavegen_batch *batch, const wavegen_array *array) {
    return capsule_create(export_create(array, batch_buffer(batch), false), false);
}

// Another capsule of the array in one from wavegen_python_wrap.
WAVEGEN_API void *wavegen_python_share(void *capsule, int versioned) {
    const Export *original = PyCapsule_GetPointer(capsule, capsule_names[0]);
    if (!original) return NULL;
    const Tensor *tensor = &original->legacy.tensor;
    wavegen_array array = {tensor->data, tensor->device_type == DL_CPU ? -1 : tensor->device_id, tensor->bits,
                           tensor->dims};
    memcpy(array.shape, original->shape, sizeof array.shape);
    return capsule_create(export_create(&array, original->buffer, versioned), versioned);
}
