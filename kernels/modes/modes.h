// METHOD_MODES: the exact solution in a uniform medium with no open side.
//
// Along each axis the start is a sum of the cosines and sines that fit its sides, and the equation does a
// known thing to each product of them. Both transforms are products of matrices, so any size is as fast as
// any other, and a smooth start needs only the first modes. A periodic axis has them in the order 1, cos 1,
// sin 1, cos 2, ...
//
// Heat's fixed sides hold the start's own values on them, which no sine has. So there the sum gives only the
// change since the start, whose source is the start's Laplacian.
#ifndef WAVEGEN_MODES_H
#define WAVEGEN_MODES_H

#include "kernels/modes/evolve.h"
#include "kernels/resample/propagator.h"

extern const Propagator modes_propagator;

typedef struct {
    Workspace *workspace;
    Simulation *simulation;
    const Problem *problem;
    bool holds_sides;
    View with_sides; // the start, as Extrapolation leaves it
    Transform forward, inverse;
    Matrix forward_slopes[MAX_DIMS], inverse_slopes[MAX_DIMS];
    Scratch scratch;
    Evolving evolving;
} Modes;

#endif
