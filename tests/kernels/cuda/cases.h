// Seeded random problems, with their plans, that reach the corners of the CUDA kernels.
#ifndef WAVEGEN_TESTS_CUDA_CASES_H
#define WAVEGEN_TESTS_CUDA_CASES_H

#include "kernels/core/recipe.h"

// A kind of problem. What it leaves at zero is drawn, or is the plainest choice.
typedef struct {
    const char *name;
    const char *kernels; // those that accept it, before "plain", on a card with 227 KB of shared memory
    int rounds;          // problems; they take the radii in turn
    int dims;
    int least, most; // cells of the domain along an axis
    int radius, steps, samples;
    int layer; // on each axis, which then has two open sides; the mesh then has the domain's cells
    const Equation *equation; // NULL for acoustics
    Method method;
    NumberType precision;
    bool has_links, has_loss;
    bool lengthy; // too slow for the emulator and for compute-sanitizer
} Case;

extern const Case cases[];
extern const int case_count;

Problem case_problem(const Case *self, int round);
// Its samples. False when out of memory.
bool case_recipes(const Case *self, int round, const Problem *problem, RecipeBook *book);

#endif
