// The search for the cheapest mesh, stencil, layer and stride whose steps meet the tolerance.
//
// A candidate's error is its distance from a truth on a finer mesh, which costs about ten candidates. So the
// search first climbs to a mesh that passes, and that mesh's truth then serves all cheaper candidates. The
// scouts (pilots.h) try each candidate first, and the other pilots are solved only if it may pass.
#ifndef WAVEGEN_CLIMB_H
#define WAVEGEN_CLIMB_H

#include "generator/plan/search.h"

#define WORTH_TUNING 1.5e6 // a sample's work; with less, drawing and storing it take as long

typedef struct {
    Search *search;
    double tolerance, most_work;
    // The error falls as a power of the spacing: at least the first, and probably the second.
    double least_order, likely_order;
    double gap, least_gap; // a new truth's ratio over the candidate's, and the least at which it still serves
    double truth_ratio, truth_layer;

    Rung rung;
    double layer_ratio, layer_error; // the ratio at which its layer was chosen, and what that sent back
    bool is_layer_scouted;           // by the present scouts
    double scouted;                  // its bound by the scouts
    bool is_confirmed;               // Search.errors are those of all pilots
    double bias;                     // the latest bound of all pilots over that of the scouts; or 0
} Climb;

// A ratio that has failed; or zeros.
typedef struct {
    double ratio, bound;
} Miss;

// As with_steps, but a mesh that is past the limits is an error.
bool climb_candidate(const Search *search, Rung *rung, Problem *planned);
// The work of the rung at another ratio; infinite past the limits.
double climb_work(const Climb *climb, Rung rung, double ratio);
// Whether the truth in hand is fine enough for the rung, and its layer thick enough.
bool climb_truth_serves(const Climb *climb, Rung rung);
// Measures the candidate's errors. Unless `is_wanted_whole`, it ends with the scouts if they show that it
// fails.
bool climb_measure(Climb *climb, bool is_wanted_whole);
// From a rung that passes, goes on to any cheaper ones that do. `miss` is where the climb came from.
bool climb_down(Climb *climb, Miss miss);

#endif
