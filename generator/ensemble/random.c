#include "generator/ensemble/random.h"

#include "generator/base/hash.h"
#include "kernels/core/elementary.h"
#include "kernels/core/error.h"

#include <Random123/philox.h>

enum { MAX_ATTEMPTS = 10000 };

typedef struct {
    double first, second;
} Uniforms;

static uint64_t hash_of(const char *purpose) {
    return hash_bytes(HASH_START, purpose, strlen(purpose));
}

static Uniforms uniforms(const Random *random, uint64_t purpose, uint32_t component, uint32_t attempt) {
    philox4x64_key_t key = {{random->seed, random->split | random->branch << 8}};
    philox4x64_ctr_t counter = {{random->index, (uint64_t)random->part << 32 | random->item,
                                 purpose + random->redraw, (uint64_t)attempt << 32 | component}};
    philox4x64_ctr_t bits = philox4x64_R(10, counter, key);
    return (Uniforms){(double)(bits.v[0] >> 11) * 0x1p-53, (double)(bits.v[1] >> 11) * 0x1p-53};
}

USES_FMA static double box_muller(Uniforms pair) {
    return sqrt(-2 * log_double(1 - pair.first)) * cos_turns(pair.second);
}

double random_uniform(Random random, const char *purpose, uint32_t component) {
    return uniforms(&random, hash_of(purpose), component, 0).first;
}

double random_normal(Random random, const char *purpose, uint32_t component) {
    return box_muller(uniforms(&random, hash_of(purpose), component, 0));
}

void random_normals(Random random, const char *purpose, int count, double *components) {
    uint64_t hash = hash_of(purpose);
    // In two loops, the processor can work on several numbers at once.
    Uniforms pairs[32];
    for (; count > 0; count -= COUNT_OF(pairs), components += COUNT_OF(pairs)) {
        int some = count < COUNT_OF(pairs) ? count : COUNT_OF(pairs);
        for (int n = 0; n < some; n++) pairs[n] = uniforms(&random, hash, (uint32_t)components[n], 0);
        for (int n = 0; n < some; n++) components[n] = box_muller(pairs[n]);
    }
}

static double truncated_normal(Random random, const char *purpose, uint32_t component,
                               const Distribution *normal) {
    for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        double value = fma(normal->deviation,
                           box_muller(uniforms(&random, hash_of(purpose), component, attempt)), normal->mean);
        if (value >= normal->low && value <= normal->high) return value;
    }
    return normal->mean;
}

double random_from(Random random, const char *purpose, uint32_t component, const Distribution *distribution) {
    double low = distribution->low, high = distribution->high;
    if (low == high) return low;
    if (random.is_unique && distribution_is_continuous(distribution)) *random.is_unique = true;
    if (distribution->kind == DISTRIBUTION_NORMAL)
        return truncated_normal(random, purpose, component, distribution);
    double u = random_uniform(random, purpose, component), value = fma(u, high - low, low);
    if (distribution->kind == DISTRIBUTION_CHOICE)
        return distribution->choices[(int)(u * distribution->choice_count)];
    if (distribution->kind == DISTRIBUTION_INTEGERS) value = low + floor(u * (high - low + 1));
    if (distribution->kind == DISTRIBUTION_LOGUNIFORM)
        value = exp_double(fma(u, log_double(high) - log_double(low), log_double(low)));
    return fmin(fmax(value, low), high);
}
