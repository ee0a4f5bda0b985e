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

// A place in shared memory that the compiler must keep in a register. Left to itself, it works each one of an
// unrolled loop out afresh, with several instructions.
struct SharedPointer {
    unsigned address;

    __device__ explicit SharedPointer(const float *place)
        : address(unsigned(__cvta_generic_to_shared(place))) {
        move(0);
    }

    __device__ void move(int floats) {
        address += floats * sizeof(float);
        asm volatile("" : "+r"(address));
    }

    __device__ operator float *() const {
        return static_cast<float *>(__cvta_shared_to_generic(address));
    }
};

// Tells `make kernel-report`, in a comment of the PTX, how many cells a thread updates in one turn of the
// kernel's loop. The emulator holds launches to the WARPS of the kernel's __launch_bounds__.
template <int WARPS, int CELLS> __device__ __forceinline__ void describe_kernel() {
    asm volatile("// wavegen: %0 cells" ::"n"(CELLS));
}

// Starts bringing an address's line into the L2 cache. Unlike an early load, it takes no registers.
__device__ __forceinline__ void prefetch(const float *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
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
