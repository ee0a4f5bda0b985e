// What this CPU can do at most, on the threads that OpenMP gives. Prints JSON.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

// A cell update is additions and fused multiply-adds, and some CPUs have separate units for the two. Fourteen
// independent chains hide the latency, and fit sixteen registers.
enum { ADDS = 9, FMAS = 5, ROUNDS = 20000000, FLOATS = 1 << 27, TRIES = 5 };

static double now(void) {
    struct timespec time;
    if (clock_gettime(CLOCK_MONOTONIC, &time) != 0) abort();
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void run_chains(void) {
    volatile float seed = 0.5F;
    Vector half = (Vector){0} + seed, chains[ADDS + FMAS];
    for (int c = 0; c < ADDS + FMAS; c++) chains[c] = half + seed;
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 14
        for (int c = 0; c < ADDS + FMAS; c++)
            chains[c] = c < ADDS ? chains[c] + half : chains[c] * half + half;
    }
    for (int c = 0; c < ADDS + FMAS; c++)
        for (int lane = 0; lane < LANES; lane++) seed += chains[c][lane];
}

static double instructions_per_s(void) {
    double start = now(), count = 0;
#pragma omp parallel reduction(+ : count)
    {
        run_chains();
        count += (double)ROUNDS * (ADDS + FMAS) * LANES;
    }
    return count / (now() - start);
}

// Reads and writes three arrays in place.
static double bytes_per_s(float *memory) {
    const long third = FLOATS / 3;
    double start = now();
#pragma omp parallel for simd
    for (long i = 0; i < third; i++) memory[i] += 1, memory[i + third] += 1, memory[i + 2 * third] += 1;
    return 2.0 * FLOATS * sizeof(float) / (now() - start);
}

int main(void) {
    float *memory = calloc(FLOATS, sizeof(float));
    if (!memory) return 1;
    double instructions = 0, bytes = 0;
    for (int try = 0; try < TRIES; try++) {
        instructions = __builtin_fmax(instructions, instructions_per_s());
        bytes = __builtin_fmax(bytes, bytes_per_s(memory));
    }
    free(memory);
    return printf("{\"instructions_per_s\": %g, \"bytes_per_s\": %g}\n", instructions, bytes) < 0;
}
