// A class of a caller's arrays: those up to some roughness, which one plan serves. That plan is tried on
// arrays that are made up to be as hard as any in the class.
#ifndef WAVEGEN_ARRAY_CLASS_H
#define WAVEGEN_ARRAY_CLASS_H

#include "kernels/core/error.h"
#include "kernels/core/recipe.h"

// A zeroed one is the class of the config's own samples.
typedef struct {
    // For each map, in radians a cell: that of the Gaussian spectrum exp(-(k / wavenumber)^2) of the random
    // field that stands for it. 0 where the config's own draws stand for it.
    double wavenumbers[MAX_MAPS];
    bool moves; // the start that is made up has a velocity
} ArrayClass;

// Bit m is set if the pilots take a random field for map m, in place of the config's own draws.
unsigned array_class_maps(ArrayClass arrays);
bool array_class_equals(ArrayClass one, ArrayClass other);
// Makes up a pilot's random arrays, for the maps that array_class_maps names. The book holds one recipe.
bool array_class_draw(ArrayClass arrays, const Problem *problem, int pilot, RecipeBook *book, Error *error);

// The same problem, but with each start's velocity given cell by cell.
Problem problem_with_given_motion(const Problem *problem);
// The same problem, but with the materials of these bits smooth, and varying by cell.
Problem problem_with_varying(const Problem *problem, unsigned maps);

#endif
