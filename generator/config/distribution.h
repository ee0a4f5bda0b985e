#ifndef WAVEGEN_DISTRIBUTION_H
#define WAVEGEN_DISTRIBUTION_H

#include <stdbool.h>

typedef enum {
    DISTRIBUTION_ABSENT, // an optional key that was left out
    DISTRIBUTION_CONSTANT,
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_LOGUNIFORM,
    DISTRIBUTION_NORMAL,
    DISTRIBUTION_INTEGERS,
    DISTRIBUTION_CHOICE,
} DistributionKind;

typedef struct {
    DistributionKind kind;
    double low, high; // no draw lies outside; for a normal, the key's range
    double mean, deviation;
    const double *choices;
    int choice_count;
} Distribution;

static inline Distribution distribution_constant(double value) {
    return (Distribution){DISTRIBUTION_CONSTANT, value, value};
}

static inline bool distributions_vary(const Distribution *distributions, int count) {
    for (int i = 0; i < count; i++)
        if (distributions[i].low != distributions[i].high) return true;
    return false;
}

// Whether it has a continuum of values, so that no two draws are equal.
static inline bool distribution_is_continuous(const Distribution *distribution) {
    return distribution->low < distribution->high && distribution->kind != DISTRIBUTION_INTEGERS &&
           distribution->kind != DISTRIBUTION_CHOICE &&
           (distribution->kind != DISTRIBUTION_NORMAL || distribution->deviation > 0);
}

#endif
