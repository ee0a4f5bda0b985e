// The label error of one sample: the relative L2 distance from a reference solution of its last frame, or of
// its traces if that is more. Where the field can leave or decay, the frames at a half, a quarter and an
// eighth of the run count too. A spectrum's is that of its worst frequency, on the grid or at the receivers.
#ifndef WAVEGEN_DISTANCE_H
#define WAVEGEN_DISTANCE_H

#include "kernels/core/recipe.h"
#include "kernels/output/output.h"

// The same problem with just the frames that are needed, stored without rounding. `scheme` is the config's: a
// named one has frames only on its steps, and so must any run that it is compared with.
Problem distance_problem(const Problem *problem, Scheme scheme);
int distance_frames(const Problem *problem); // how many frames are compared

// One sample, solved with a distance_problem, as ARRANGE_FIELDS.
typedef struct {
    const Problem *problem;
    char *memory;
} Solution;

char *solution_values(Solution solution, int output);
// Zeroes the values that are not compared: the true pressure is infinite on an emitter.
void solution_mask(Solution solution, const RecipeBook *book);
// The relative error. It is infinite if just one solution is finite, and 0 if neither is: the run reports
// that.
double solution_distance(Solution solution, Solution reference, const RecipeBook *book);

#endif
