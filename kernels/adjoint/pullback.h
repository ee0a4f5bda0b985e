// What a solver lends to an adjoint, and what that gives back.
//
// A caller's loss depends on the outputs. A cotangent is its derivative by one of them, and a gradient is its
// derivative by one of the arrays that a sample starts from. Both lie on the configured grid.
#ifndef WAVEGEN_PULLBACK_H
#define WAVEGEN_PULLBACK_H

#include "kernels/resample/propagator.h"

enum { WANTS_MOTION = 1 << MAX_MAPS, WANTS_MATERIALS = WANTS_MOTION - (1 << FIRST_MATERIAL) };
enum { HAS_DRAWN_START = 2 * WANTS_MOTION }; // which may then depend on the materials

typedef struct {
    unsigned wanted; // bit m for the gradient by map m, and the flags above
    // The gradients, to which an adjoint adds. Those that are not wanted are there too, and are dropped.
    View maps[MAX_MAPS], motion[MAX_DIMS];

    int first_frame; // of those after the start, the first that has a cotangent; Problem.frames if none has
    bool has_traces, has_spectrum; // whether they have one
    void *context;
    // Each gives a cotangent, which lasts until the next call.
    View (*frame)(void *context, int frame, int field, int component);
    View (*spectrum)(void *context, int shot, int frequency, int part);
    // Adds that of a component of a pass's traces to an array that is [sample][shot][row][receiver].
    void (*traces)(void *context, Pass pass, int component, View target);
} Pullback;

// Adds a multiple of an array on the configured grid to a gradient.
static inline void gradient_add(Simulation *simulation, View gradient, double weight, View term) {
    RUN(simulation, combine, batch_rows(&simulation->batch, OVER_DOMAIN), gradient,
        last_axis(&simulation->batch)->size, gradient, 1, term, weight);
}

#endif
