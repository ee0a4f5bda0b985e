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
    int cluster_blocks; // 0 for no clusters
};

static inline cudaLaunchConfig_t launch_config(Launch shape, cudaLaunchAttribute *cluster) {
    *cluster = {};
    cluster->id = cudaLaunchAttributeClusterDimension;
    cluster->val.clusterDim = {unsigned(shape.cluster_blocks), 1, 1};
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(unsigned(shape.blocks));
    config.blockDim = dim3(unsigned(shape.warps * WARP));
    config.dynamicSmemBytes = shape.shared_bytes;
    config.attrs = cluster;
    config.numAttrs = shape.cluster_blocks > 0;
    return config;
}

template <typename... Parameters, typename... Arguments>
static void launch(Queue *queue, void (*kernel)(Parameters...), Launch shape, const Arguments &...arguments) {
    if (shape.blocks == 0 || !stream_enter(queue)) return;
    cudaLaunchAttribute cluster;
    cudaLaunchConfig_t config = launch_config(shape, &cluster);
    config.stream = stream_handle(queue);
    cudaError_t status = shape.blocks > INT32_MAX ? cudaErrorInvalidConfiguration
                                                  : cudaLaunchKernelEx(&config, kernel, arguments...);
    stream_leave(queue, status ? status : stream_pace(queue), "run its kernels");
}

__host__ __device__ constexpr int64_t divide_up(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

#endif
