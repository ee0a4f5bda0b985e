// Solving from arrays that the caller holds, on the host or on the solver's own device.
#ifndef WAVEGEN_SOLVER_GIVEN_H
#define WAVEGEN_SOLVER_GIVEN_H

#include "kernels/render/given.h"
#include "kernels/solver/solver.h"

// The maps by their MapNumber, and then the components of the initial velocity.
enum { GIVEN_VELOCITY = MAX_MAPS, MAX_GIVEN = GIVEN_VELOCITY + MAX_DIMS };

// The first value that is not finite, is out of its material's bounds, or differs where all must be alike. Or
// the first velocity that an open side cuts, for which only `recipe` is set.
typedef struct {
    int recipe; // -1 if there is none
    int array;
    int cell[MAX_DIMS];
    double value;
    bool is_uneven, is_cut;
} BadValue;

// What the values of one of the arrays must lie within.
Range given_good_values(const Problem *problem, int array);
// The array without its samples before this one.
GivenArray given_from_sample(GivenArray array, int64_t sample);

// Copies samples `first`, ... of the arrays to the device, and completes the book's recipes with them. Those
// must have nothing in the maps that are given. Unless a value is bad, solver_run may then take the book.
bool solver_take_given(Solver *solver, RecipeBook *book, const GivenArray arrays[MAX_GIVEN], int64_t first,
                       BadValue *bad, Error *error);

#endif
