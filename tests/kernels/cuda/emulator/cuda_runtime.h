// Enough of CUDA C++ to compile the .cu files for the host, and a stand-in for each of
// kernels/cuda/primitives.cuh.
#ifndef WAVEGEN_EMULATOR_CUDA_RUNTIME_H
#define WAVEGEN_EMULATOR_CUDA_RUNTIME_H

#include "cuda_runtime_api.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define ROLLED

using std::max;
using std::min;

struct dim3 {
    unsigned x, y = 1, z = 1;
    dim3(unsigned size = 1) : x(size) {}
};

struct alignas(16) float4 {
    float x, y, z, w;
};

inline float4 make_float4(float x, float y, float z, float w) {
    return {x, y, z, w};
}

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

namespace emulator {

// For what is undefined on a real card: prints the message and aborts.
void require(bool fact, const char *message);

// A card's read-only cache does not see stores, so these bytes must be the same at the launch's end.
void load_constant(void *value, const void *address, size_t bytes);

cudaError_t allow_shared_bytes(const void *kernel, int bytes);
cudaError_t launch(const void *kernel, const cudaLaunchConfig_t &config, bool flush,
                   std::function<void()> body);

} // namespace emulator

template <typename Kernel> cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int value) {
    return emulator::allow_shared_bytes(reinterpret_cast<const void *>(kernel), value);
}

#ifdef REAL_BITS
template <typename... Parameters, typename... Arguments>
static cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                                      const Arguments &...arguments) {
    static_assert((sizeof(Parameters) + ...) <= 4096, "a kernel takes 4 KB of parameters at most");
    std::tuple<Parameters...> copies(arguments...);
    return emulator::launch(reinterpret_cast<const void *>(kernel), *config, REAL_BITS == 32,
                            [kernel, copies] { std::apply(kernel, copies); });
}
#endif

// One kernel runs at a time in the process, so these need not be thread-local.
extern dim3 threadIdx, blockIdx, blockDim;

void __syncthreads(int line = __builtin_LINE());

template <typename T> T __ldg(const T *address) {
    T value = *address; // for the sanitizers
    emulator::load_constant(&value, address, sizeof(T));
    return value;
}

float *shared_memory();

struct SharedPointer {
    float *place;

    explicit SharedPointer(float *first) : place(first) {}

    void move(int floats) {
        place += floats;
    }

    operator float *() const {
        return place;
    }
};

template <int WARPS, int CELLS> void describe_kernel() {
    emulator::require(blockDim.x <= 32 * WARPS, "a block has more threads than its kernel's launch bounds");
}

inline void prefetch(const float *) {}

inline int this_thread() {
    return int(threadIdx.x);
}

#endif
