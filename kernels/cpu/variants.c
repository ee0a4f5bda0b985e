#include "kernels/cpu/variants.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const CpuVariant variants[] = {
    {"portable",
     {cpu_rows32_portable, cpu_rows64_portable},
     {&cpu_blocked_portable},
     &cpu_tiles_portable,
     cpu_history_portable},
#ifdef __x86_64__
    {"avx2",
     {cpu_rows32_avx2, cpu_rows64_avx2},
     {&cpu_blocked_avx2, &cpu_blocked_fma},
     &cpu_tiles_avx2,
     cpu_history_avx2},
    {"avx512",
     {cpu_rows32_avx512, cpu_rows64_avx512},
     {&cpu_blocked_avx512, &cpu_blocked_avx2, &cpu_blocked_fma},
     &cpu_tiles_avx512,
     cpu_history_avx512},
#endif
};

static int widest(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"));
#else
    return 0;
#endif
}

static int chosen; // once, as the processor is the whole process's

static void choose(void) {
    const char *wanted = getenv("WAVEGEN_CPU");
    while (chosen < widest() && !(wanted && strcmp(wanted, variants[chosen].name) == 0)) chosen++;
}

const CpuVariant *cpu_variant(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return &variants[chosen];
}

// The narrowest, if the rows are too short for all.
static const Stepper *blocked_form(const Grid *grid) {
    const Stepper *const *form = cpu_variant()->blocked;
    while (form[1] && form[0]->misfit(grid, NULL)) form++;
    return *form;
}

static const char *misfit(const Grid *grid, const Device *device) {
    return blocked_form(grid)->misfit(grid, device);
}

static size_t state_bytes(const Grid *grid, const Problem *problem) {
    return blocked_form(grid)->state_bytes(grid, problem);
}

static void begin(Simulation *simulation) {
    blocked_form(&simulation->batch.grid)->begin(simulation);
}

static void advance(Simulation *simulation, int64_t steps) {
    blocked_form(&simulation->batch.grid)->advance(simulation, steps);
}

static void advance_summing(Simulation *simulation, int64_t steps, const double *weights, View sum) {
    blocked_form(&simulation->batch.grid)->advance_summing(simulation, steps, weights, sum);
}

static void reveal(Simulation *simulation, int components) {
    blocked_form(&simulation->batch.grid)->reveal(simulation, components);
}

// It can keep one of chebyshev's sums. For more, it must write its fields back after each step.
static double work(const Problem *problem) {
    bool has_more_sums = problem->frames > 2 || problem->stores[1];
    return problem->scheme == SCHEME_CHEBYSHEV && has_more_sums ? 3 : 1;
}

const Stepper cpu_blocked = {
    "blocked",      BLOCKED_SUPPORT,    .misfit = misfit, .state_bytes = state_bytes,
    .begin = begin, .advance = advance, .reveal = reveal, .advance_summing = advance_summing,
    .work = work};
