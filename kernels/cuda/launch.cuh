// Starting a kernel on a queue.
#ifndef WAVEGEN_CUDA_LAUNCH_CUH
#define WAVEGEN_CUDA_LAUNCH_CUH

#include <cuda_runtime.h>

extern "C" {
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/stream.h"
}

constexpr int WARP = 32;

// Grids have one dimension, since the other two end at 65,535.
struct Launch {
    int64_t blocks;
    int warps; // of a block
    size_t shared_bytes;
};

template <typename... Parameters, typename... Arguments>
static void launch(Queue *queue, void (*kernel)(Parameters...), Launch shape, const Arguments &...arguments) {
    if (shape.blocks == 0 || !stream_enter(queue)) return;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(unsigned(shape.blocks));
    config.blockDim = dim3(unsigned(shape.warps * WARP));
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream_handle(queue);
    cudaError_t status = shape.blocks > INT32_MAX ? cudaErrorInvalidConfiguration : cudaSuccess;
    // The limit is set to the card's maximum, since other threads may launch this kernel with other sizes.
    if (!status && shape.shared_bytes)
        status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      int(cuda_shared_bytes(&queue->device)));
    if (!status) status = cudaLaunchKernelEx(&config, kernel, arguments...);
    stream_leave(queue, status ? status : stream_pace(queue), "run its kernels");
}

__host__ __device__ constexpr int64_t divide_up(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

#endif
