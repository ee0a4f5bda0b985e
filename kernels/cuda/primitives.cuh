// The device's own instructions that kernels use, beyond shuffles and block barriers. The emulated GPU of
// tests/kernels/cuda has a function for each, and runs all other code as it is.
#ifndef WAVEGEN_CUDA_PRIMITIVES_CUH
#define WAVEGEN_CUDA_PRIMITIVES_CUH

#include <cuda_runtime.h>
#include <stdint.h>

#ifndef WAVEGEN_EMULATED_GPU

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

__device__ __forceinline__ float4 *shared_memory() {
    extern __shared__ float4 dynamic_memory[];
    return dynamic_memory;
}

// Tells `make kernel-report`, in a comment of the PTX: the cells that a thread updates in one turn of the
// kernel's loop; the multiply-adds of a cell, which show how far the compiler has unrolled that loop; and the
// most shared memory that a launch asks for. The emulator holds launches to that, and to the WARPS of the
// kernel's __launch_bounds__.
template <int WARPS, int CELLS, int FMAS, int SHARED_BYTES>
__device__ __forceinline__ void describe_kernel() {
    asm volatile("// wavegen: %0 cells, %1 fmas, %2 shared bytes" ::"n"(CELLS), "n"(FMAS), "n"(SHARED_BYTES));
}

// Has the compiler keep a pointer into global memory, where it would work it out again at each use.
template <typename T> __device__ __forceinline__ T *settled(T *pointer) {
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// A place in global memory, in one instruction. The compiler would widen an offset before a loop, and then
// take two instructions and two registers.
template <typename T> __device__ __forceinline__ T *indexed(T *first, int offset) {
    int64_t bytes;
    asm volatile("mul.wide.s32 %0, %1, %2;" : "=l"(bytes) : "r"(offset), "n"(sizeof(T)));
    return settled(reinterpret_cast<T *>(uintptr_t(first) + bytes));
}

// Has the compiler work a value out here, where it would put that off until its use.
__device__ __forceinline__ void finish(float &value) {
    asm volatile("" : "+f"(value));
}

// Changes every 2^20 cycles, which is about 0.6 ms.
__device__ __forceinline__ uint32_t clock_tick() {
    uint32_t cycles;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
    return cycles >> 20;
}

// The rest needs sm_90.

// Every thread of the cluster takes part; what each wrote before is visible to all after.
__device__ __forceinline__ void cluster_sync() {
    asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
}

__device__ __forceinline__ uint32_t shared_address(const void *pointer) {
    return uint32_t(__cvta_generic_to_shared(pointer));
}

template <typename T> __device__ __forceinline__ T *shared_pointer(uint32_t address) {
    return static_cast<T *>(__cvta_shared_to_generic(address));
}

// A place in the shared memory of any block of the cluster.
using ClusterAddress = uint32_t;

__device__ __forceinline__ ClusterAddress cluster_address(const void *pointer, int rank) {
    ClusterAddress address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

// A barrier's phase ends once it has had all its arrivals, and all the bytes that they announced.
__device__ __forceinline__ void barrier_init(uint64_t *barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals)
                 : "memory");
}

__device__ __forceinline__ void barrier_arrive(uint64_t *barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

__device__ __forceinline__ void barrier_arrive_expecting(uint64_t *barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
                 "r"(bytes)
                 : "memory");
}

// Whether the phase of this parity has ended. It may sleep a little first.
__device__ __forceinline__ bool barrier_passed(uint64_t *barrier, int parity) {
    uint32_t passed;
    asm volatile("{ .reg .pred done;\n\t"
                 "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%1], %2;\n\t"
                 "selp.u32 %0, 1, 0, done; }"
                 : "=r"(passed)
                 : "r"(shared_address(barrier)), "r"(parity)
                 : "memory");
    return passed;
}

// Stores into another block, and counts the 16 bytes on a barrier of that block when they land.
__device__ __forceinline__ void cluster_store(ClusterAddress to, float4 value, ClusterAddress barrier) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
                 "[%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
                 "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w), "r"(barrier)
                 : "memory");
}

#endif

constexpr unsigned ALL_LANES = ~0u;

// Has the compiler keep an address in a register. It cannot see through a shuffle, and would otherwise work
// the address out again at each use.
__device__ __forceinline__ uint32_t kept(uint32_t address) {
    return __shfl_sync(ALL_LANES, address, threadIdx.x % 32);
}

// The compiler moves no arithmetic up across a branch that it cannot prove to be idle.
__device__ __forceinline__ void keep_order(bool never) {
    if (never) __trap();
}

__device__ __forceinline__ float4 pack(const float *values) {
    return make_float4(values[0], values[1], values[2], values[3]);
}

__device__ __forceinline__ void unpack(float *values, float4 quad) {
    values[0] = quad.x, values[1] = quad.y, values[2] = quad.z, values[3] = quad.w;
}

#endif
