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
#define __builtin_assume(fact) emulator::require(fact, "a kernel's assumption is false")
#define UNROLL
#define ROLLED

using std::max;
using std::min;

struct uint3 {
    unsigned x, y, z;
};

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

enum cudaLaunchAttributeID { cudaLaunchAttributeClusterDimension = 4 };
enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributeNonPortableClusterSizeAllowed = 14
};

struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    struct {
        uint3 clusterDim;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

namespace emulator {

// For what is undefined on a real card: prints the message and aborts.
void require(bool fact, const char *message);

size_t shared_bytes(); // of the launch that is running

// A card's read-only cache does not see stores, so these bytes must be the same at the launch's end.
void hold_constant(const void *address, size_t bytes);

cudaError_t set_attribute(const void *kernel, cudaFuncAttribute attribute, int value);
cudaError_t count_clusters(int *count, const void *kernel, const cudaLaunchConfig_t &config);
cudaError_t launch(const void *kernel, const cudaLaunchConfig_t &config, bool flush,
                   std::function<void()> body);

} // namespace emulator

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute which, int value) {
    return emulator::set_attribute(reinterpret_cast<const void *>(kernel), which, value);
}

template <typename Kernel>
cudaError_t cudaOccupancyMaxActiveClusters(int *count, Kernel *kernel, const cudaLaunchConfig_t *config) {
    return emulator::count_clusters(count, reinterpret_cast<const void *>(kernel), *config);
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
void __syncwarp();
void __trap();
float __shfl_sync(unsigned mask, float value, int lane);
unsigned __ballot_sync(unsigned mask, bool holds);

inline bool __any_sync(unsigned mask, bool holds) {
    return __ballot_sync(mask, holds) != 0;
}

inline unsigned __shfl_sync(unsigned mask, unsigned value, int lane) {
    float bits;
    memcpy(&bits, &value, sizeof bits);
    bits = __shfl_sync(mask, bits, lane);
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline float __shfl_up_sync(unsigned mask, float value, int distance) {
    int lane = int(threadIdx.x % 32);
    return __shfl_sync(mask, value, lane >= distance ? lane - distance : lane);
}

inline float __shfl_down_sync(unsigned mask, float value, int distance) {
    int lane = int(threadIdx.x % 32);
    return __shfl_sync(mask, value, lane + distance < 32 ? lane + distance : lane);
}

template <typename T> T __ldg(const T *address) {
    emulator::hold_constant(address, sizeof(T));
    return *address;
}

inline void __stwb(float4 *address, float4 value) {
    *address = value;
}

inline int __ffs(unsigned bits) {
    return __builtin_ffs(int(bits));
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

template <int WARPS, int CELLS, int FMAS, int SHARED_BYTES> void describe_kernel() {
    emulator::require(blockDim.x <= 32 * WARPS, "a block has more threads than its kernel's launch bounds");
    emulator::require(emulator::shared_bytes() <= size_t(SHARED_BYTES),
                      "a launch has more shared memory than was said");
}

template <typename T> T *settled(T *pointer) {
    return pointer;
}

// In integers, as on a card: an array that a problem lacks is null, and gets addresses that nothing uses.
template <typename T> T *indexed(T *first, int offset) {
    return reinterpret_cast<T *>(uintptr_t(first) + int64_t(offset) * sizeof(T));
}

inline void finish(float &) {}

// The block's rank in the upper bits, and an offset into its shared memory in the lower 24.
using ClusterAddress = uint32_t;

float4 *shared_memory();
uint32_t shared_address(const void *pointer);
void *shared_place(uint32_t address);
uint32_t clock_tick();
void cluster_sync();
ClusterAddress cluster_address(const void *pointer, int rank);
void cluster_store(ClusterAddress to, float4 value, ClusterAddress barrier);
void barrier_init(uint64_t *barrier, int arrivals);
void barrier_arrive(uint64_t *barrier);
void barrier_arrive_expecting(uint64_t *barrier, int bytes);
bool barrier_passed(uint64_t *barrier, int parity);

template <typename T> T *shared_pointer(uint32_t address) {
    return static_cast<T *>(shared_place(address));
}

#endif
