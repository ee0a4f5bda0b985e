// What kernels use that is not plain CUDA C++. The emulated GPU of tests/kernels/cuda has a function for
// each, and runs all other code as it is.
#ifndef WAVEGEN_CUDA_PRIMITIVES_CUH
#define WAVEGEN_CUDA_PRIMITIVES_CUH

#include <cuda_runtime.h>

#ifndef WAVEGEN_EMULATED_GPU

#define ROLLED _Pragma("unroll 1")

__device__ __forceinline__ float *shared_memory() {
    extern __shared__ float4 dynamic_memory[];
    return reinterpret_cast<float *>(dynamic_memory);
}

// Tells `make kernel-report`, in a comment of the PTX, how many cells a thread updates in one turn of the
// kernel's loop. The emulator holds launches to the WARPS of the kernel's __launch_bounds__.
template <int WARPS, int CELLS> __device__ __forceinline__ void describe_kernel() {
    asm volatile("// wavegen: %0 cells" ::"n"(CELLS));
}

// threadIdx.x, read afresh. The compiler would otherwise work out before a loop all that follows from it, and
// hold that in registers that the loop needs.
__device__ __forceinline__ int this_thread() {
    int thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread;
}

#endif

#endif
