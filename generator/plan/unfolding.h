// Sketches a start as the waves see it beside obstacles and jumps in density.
//
// A start that suits them ends at a rigid wall at its full height, and has a kink at a jump, but neither is
// roughness. What counts is its spectrum in the medium's own second difference (kernels/steps/jumps.h). For a
// mode of k radians a cell, Chebyshev's polynomials C_n(S) give cos(n k) times that mode. So each cell's
// values for n = 0, 1, ... make a line with the wanted spectrum, and lines are summed with random signs.
#ifndef WAVEGEN_UNFOLDING_H
#define WAVEGEN_UNFOLDING_H

#include "kernels/core/problem.h"

typedef struct {
    const Problem *problem;
    const double *density; // on the configured grid, and 0 in solids
    double beta;           // of Kaiser's window on each line
} Unfolding;

// Writes what kernels/render/sketch.h would along one axis. `component` is that of a velocity, or -1 for the
// pressure. False when out of memory.
bool unfold(Unfolding job, const double *values, int component, int axis, double *sketch);

#endif
