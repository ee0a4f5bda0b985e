// The plans that the planner tries. Each function `with_...` gives the problem with such a plan.
#ifndef WAVEGEN_CANDIDATES_H
#define WAVEGEN_CANDIDATES_H

#include "generator/plan/pilots.h"

// What the search varies. The rest of a plan follows from it.
typedef struct {
    double ratio; // the mesh's cells to one configured cell, along an axis
    double layer; // one of the levels of thickness, or halfway between two
    int stride;
    int relaxations; // these two are for attenuation, as in the Plan
    Range loss_band;
    int radius; // of the stencil, unless it is 0
} Candidate;

enum { LAYER_LEVELS = 10 };

// The ratio at which these waves would just meet the tolerance, in a smooth medium.
double guess_ratio(const Problem *problem, Waves waves);
// Sets the layer's cells on each axis. The plan must have its radius and its margin already.
void set_layer(const Problem *problem, double level, Plan *plan);
// The thinnest layer that is worth trying on a mesh of this ratio.
int least_layer(const Problem *problem, double ratio);
// Plans time steps. It may round the candidate's ratio to suit the packs or the medium. Returns false if the
// mesh is too large.
bool with_steps(const Problem *problem, Waves waves, Candidate *candidate, Problem *planned);
// The same for a run to measure errors against, which is far more accurate at the same ratio.
bool with_reference_steps(const Problem *problem, Waves waves, Candidate *candidate, Problem *planned);
// The config's own scheme, on its own grid.
Problem with_named_steps(const Problem *problem, double layer);
// All modes up to this wavenumber. False if their matrices would be too large.
bool with_modes(const Problem *problem, double highest, Problem *planned);

// ---- convergence.c

typedef struct {
    double least_order, likely_order; // the error falls as this power of the spacing
    // A new reference's ratio over the candidate's, and the least at which an old one still serves.
    double gap, least_gap;
} Convergence;

Convergence convergence_of(const Problem *problem);
// Why no mesh reaches the tolerance, as a clause.
const char *convergence_obstacle(const Problem *problem, Waves waves, double layer_error);

#endif
