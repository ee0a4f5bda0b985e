// The plans that the planner climbs through. Each function gives the problem with such a plan.
#ifndef WAVEGEN_CANDIDATES_H
#define WAVEGEN_CANDIDATES_H

#include "generator/plan/pilots.h"

// What the search varies.
typedef struct {
    double ratio; // the mesh's cells to one configured cell, along an axis
    double layer; // a rung of the ladder of thicknesses, or halfway between two
    int stride;
    int relaxations; // these two are for attenuation, as in the Plan
    Range loss_band;
    int radius; // of the stencil, unless it is 0
} Rung;

enum { LAYER_RUNGS = 10 };

// The ratio at which these waves would just meet the tolerance, in a smooth medium.
double guess_ratio(const Problem *problem, Waves waves);
// Sets the layer's cells on each axis. The plan must have its radius and its margin already.
void set_layer(const Problem *problem, double rung, Plan *plan);
// The thinnest layer that is worth trying on a mesh of this ratio.
int least_layer(const Problem *problem, double ratio);
// It may round the rung's ratio to one that suits the vectors or the medium. False if the mesh is past the
// limits.
bool with_steps(const Problem *problem, Waves waves, Rung *rung, Problem *planned);
// Makes a run to measure errors against, which is far more accurate than a plan of the same ratio.
bool with_best_steps(const Problem *problem, Waves waves, Rung *rung, Problem *planned);
// The config's own scheme, on its own grid, whatever the rung's ratio.
Problem with_named_steps(const Problem *problem, Rung rung);

// All modes up to this wavenumber. False if their matrices would be too large.
bool with_modes(const Problem *problem, double highest, Problem *planned);

#endif
