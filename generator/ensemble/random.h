// Counter-based randomness: a draw depends on its address alone, never on what else was drawn.
// A change to these functions, or to a purpose that is given to them, needs a new NUMERICS_REVISION.
#ifndef WAVEGEN_RANDOM_H
#define WAVEGEN_RANDOM_H

#include "generator/config/distribution.h"

#include <stddef.h>
#include <stdint.h>

// On x86, fma is a call to libm unless the compiler may assume the instruction. A function with this mark is
// compiled both ways, which give the same bits. Sanitizers start too late for the code that picks one.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                           \
    !defined(__SANITIZE_ADDRESS__)
#define USES_FMA __attribute__((target_clones("fma", "default")))
#else
#define USES_FMA
#endif

// The address of a random number.
typedef struct {
    uint64_t seed, split, index;
    uint32_t part, item; // which part of the family or which medium; which of its sources or shapes
    uint64_t branch;     // which medium within a medium; else 0
    uint64_t redraw;     // how often the sample was drawn again because it belonged to another split
    bool *is_unique;     // unless NULL, a draw from a continuum sets it: no other sample has that number
} Random;

// `purpose` is usually a key's name, and `component` tells apart the numbers of one purpose.
double random_uniform(Random random, const char *purpose, uint32_t component); // in [0, 1)
double random_normal(Random random, const char *purpose, uint32_t component);
// Turns each of these components into its random_normal.
void random_normals(Random random, const char *purpose, int count, double *components);
double random_from(Random random, const char *purpose, uint32_t component, const Distribution *distribution);

// For a number that does not make a sample unique, since two values of it can give the same stored arrays.
static inline Random random_not_unique(Random random) {
    random.is_unique = NULL;
    return random;
}

#endif
