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

#endif
