#ifndef WAVEGEN_DISTRIBUTION_H
#define WAVEGEN_DISTRIBUTION_H

#include "kernels/core/problem.h"

#include <math.h>

// What a config's list of any length is read into.
// clang-format off
#define LIST(Type) struct { Type *items; int count; } // NOLINT(bugprone-macro-parentheses)
// clang-format on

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

static inline Range distribution_range(const Distribution *distribution) {
    return (Range){distribution->low, distribution->high};
}

static inline Range range_join(Range a, Range b) {
    return (Range){fmin(a.low, b.low), fmax(a.high, b.high)};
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
