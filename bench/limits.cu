// What the first visible GPU can do at most. Prints JSON.
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>

enum { CHAINS = 8, ROUNDS = 1 << 15, BLOCKS = 8192, THREADS = 256, VECTORS = 1 << 26, TRIES = 8 };

__global__ void run_chains(float4 *memory, float half) {
    float chains[CHAINS], sum = 0;
    for (int c = 0; c < CHAINS; c++) chains[c] = float(threadIdx.x + c);
#pragma unroll 32
    for (int round = 0; round < ROUNDS; round++)
        for (int c = 0; c < CHAINS; c++) chains[c] = fmaf(chains[c], half, 1.0F);
    for (int c = 0; c < CHAINS; c++) sum += chains[c];
    memory[blockIdx.x * THREADS + threadIdx.x].x = sum;
}

__global__ void copy_half(float4 *memory, float) {
    size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x;
    memory[VECTORS + i] = memory[i];
}

static bool succeeded(cudaError_t status) {
    if (status != cudaSuccess) fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    return status == cudaSuccess;
}

static bool time_kernel(void (*kernel)(float4 *, float), int blocks, float4 *memory, double *least_seconds) {
    cudaEvent_t start, stop;
    if (!succeeded(cudaEventCreate(&start)) || !succeeded(cudaEventCreate(&stop))) return false;
    *least_seconds = INFINITY;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        float milliseconds = 0;
        if (!succeeded(cudaEventRecord(start))) return false;
        kernel<<<blocks, THREADS>>>(memory, 0.5F);
        if (!succeeded(cudaGetLastError()) || !succeeded(cudaEventRecord(stop)) ||
            !succeeded(cudaEventSynchronize(stop)) ||
            !succeeded(cudaEventElapsedTime(&milliseconds, start, stop)))
            return false;
        *least_seconds = fmin(*least_seconds, 1e-3 * milliseconds);
    }
    return succeeded(cudaEventDestroy(start)) && succeeded(cudaEventDestroy(stop));
}

int main() {
    const size_t bytes = 2 * sizeof(float4) * VECTORS;
    float4 *memory = nullptr;
    double arithmetic = 0, copy = 0;
    if (!succeeded(cudaMalloc(&memory, bytes)) || !succeeded(cudaMemset(memory, 1, bytes)) ||
        !time_kernel(run_chains, BLOCKS, memory, &arithmetic) ||
        !time_kernel(copy_half, VECTORS / THREADS, memory, &copy) || !succeeded(cudaFree(memory)))
        return 1;
    return printf("{\"instructions_per_s\": %g, \"bytes_per_s\": %g}\n",
                  double(CHAINS) * ROUNDS * BLOCKS * THREADS / arithmetic, bytes / copy) < 0;
}
