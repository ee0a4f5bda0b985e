// Problems that reach the corners of the CUDA kernels.
#ifndef WAVEGEN_TESTS_CUDA_CASES_H
#define WAVEGEN_TESTS_CUDA_CASES_H

#include "kernels/core/problem.h"

// Zero means the plainest choice.
typedef struct {
    const char *name;
    const char *kernels; // those that accept it on a whole sm_90 card, before "plain"
    int shape[MAX_DIMS], steps;
    int samples, frames, order, refine;
    Scheme scheme;
    Sampling sampling;
    const Equation *equation; // NULL for acoustics
    Side sides[MAX_DIMS][2];
    Variation speed, density;
    NumberType precision, dtype;
    int stored_shape[MAX_DIMS];
    Layer layer;
    int extra_layer_cells;
    int shots, receivers, every;
    int more_emitters; // than the probe's few, scattered over the grid
    bool is_smooth, has_emitters, stores_only_pressure;
    bool lengthy; // too slow for the emulator and for compute-sanitizer
} Case;

extern const Case cases[];
extern const int case_count;

Problem case_problem(const Case *self);

#endif
