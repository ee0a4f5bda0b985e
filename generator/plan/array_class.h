// The caller's arrays are grouped into classes by their roughness, and one plan serves a whole class. It is
// tried on random arrays that are as hard to solve as any in the class.
#ifndef WAVEGEN_ARRAY_CLASS_H
#define WAVEGEN_ARRAY_CLASS_H

#include "kernels/core/error.h"
#include "kernels/core/recipe.h"

// A zeroed ArrayClass stands for the config's own samples.
typedef struct {
    // Each map is replaced by a random field with the spectrum exp(-(k / wavenumber)^2), in radians a cell. A
    // map whose wavenumber is 0 is drawn as the config says.
    double wavenumbers[MAX_MAPS];
    bool moves; // the random start has a velocity
} ArrayClass;

// Bit m is set if the pilots take a random field for map m, in place of the config's own draws.
unsigned array_class_maps(ArrayClass arrays);
bool array_class_equals(ArrayClass one, ArrayClass other);
// Makes up a pilot's random arrays, for the maps that array_class_maps names. The book holds one recipe.
bool array_class_draw(ArrayClass arrays, const Problem *problem, int pilot, RecipeBook *book, Error *error);

// The same problem, but with each start's velocity given cell by cell.
Problem problem_with_given_motion(const Problem *problem);
// The same problem, but each material m whose bit is set in `maps` is smooth and varies by cell.
Problem problem_with_varying(const Problem *problem, unsigned maps);

#endif
