#include "kernels/cpu/variants.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define DECLARE(name)                                                                                        \
    RowRunner cpu_rows32_##name, cpu_rows64_##name;                                                          \
    PassRunner cpu_passes32_##name, cpu_passes64_##name;
#define VARIANT(name)                                                                                        \
    {#name, {cpu_rows32_##name, cpu_rows64_##name}, {cpu_passes32_##name, cpu_passes64_##name}},
#ifdef __x86_64__
#define EACH_VARIANT(f) f(portable) f(avx2) f(avx512)
#else
#define EACH_VARIANT(f) f(portable)
#endif
// NOLINTEND(bugprone-macro-parentheses)

EACH_VARIANT(DECLARE)
static const CpuVariant variants[] = {EACH_VARIANT(VARIANT)};

static int widest(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"));
#else
    return 0;
#endif
}

static int chosen; // an index into `variants`, chosen once for the process

static void choose(void) {
    const char *wanted = getenv("WAVEGEN_CPU");
    while (chosen < widest() && !(wanted && strcmp(wanted, variants[chosen].name) == 0)) chosen++;
}

const CpuVariant *cpu_variant(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return &variants[chosen];
}
