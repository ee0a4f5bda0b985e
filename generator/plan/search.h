// What the planner holds while it searches, for the files of this folder.
#ifndef WAVEGEN_SEARCH_H
#define WAVEGEN_SEARCH_H

#include "generator/plan/candidates.h"
#include "generator/plan/trial.h"

// Work, in the units of run/cost.h, that any plan may spend: about a second of one core.
#define USUAL_WORK 3e9

enum { USUAL_PILOTS = 24 };

typedef struct {
    Problem *problem; // the config's, but with only some of its shots and receivers
    PlanOptions options;
    Error *error;
    Pilots pilots;

    Problem planned; // the latest candidate, and in the end the choice
    Trial trial;     // the pilots, as `planned` solves them
    Trial truth, other;
    double gain; // from a distance to the truth, to one that counts the truth's own error
    Errors errors;
    const char *cause; // of most of a large error, or NULL
} Search;

// The problem that pilots have: one with a spectrum's many shots, or with very many receivers, leaves some
// out.
Problem pilot_problem(const Problem *problem);
// The work of solving one pilot.
double search_work(const Search *search, const Problem *problem);
// The trials then lose their solutions.
bool search_take_pilots(Search *search, int count);
// How many pilots USUAL_WORK affords, up to `most`. `work` is that of all the solves of one.
int search_afford(const Search *search, double work, int most);

// Makes the worst pilot a scout, in place of another. False if it is one, or if each stands for a family. The
// candidate must have been measured on all.
bool search_promote_worst(Search *search);

// Makes this the candidate.
void search_propose(Search *search, const Problem *planned);
// These solve what they lack of the first so many pilots. The second compares the candidate with the truth.
bool search_compare(Search *search, Trial *trial, Trial *better, int count, Errors *errors);
bool search_measure(Search *search, int count);

// The candidate must have the rung's plan. Raises its layer until one far thicker would change so many pilots
// by less than `allowed`, or until the ladder, the work or the gain ends. Leaves that change in *change.
bool search_layer(Search *search, Rung *rung, int count, double allowed, double most_work, double *change);

// With attenuation, these give the rung its band, and a usual number of terms or the fewest that serve.
void guess_attenuation(const Search *search, Rung *rung);
bool search_attenuation(Search *search, Rung *rung);

// Each leaves its choice in `planned`, with its errors unless the truth is empty.
bool search_steps(Search *search);
bool search_named(Search *search);

#endif
