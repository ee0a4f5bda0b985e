// What the planner holds while it searches, for the files of this folder.
#ifndef WAVEGEN_SEARCH_H
#define WAVEGEN_SEARCH_H

#include "generator/plan/candidates.h"
#include "generator/plan/trial.h"

// Work, in the units of run/cost.h, that any plan may spend: about a second of one core.
#define USUAL_WORK 3e9

typedef struct {
    Problem *problem; // the config's, but with few of a spectrum's shots
    PlanOptions options;
    Error *error;
    Pilots pilots;

    Problem planned; // the latest candidate, and in the end the choice
    Trial trial;     // of that
    Trial truth, other;
    double gain; // from a distance to the truth, to one that counts the truth's own error
    Errors errors;
    const char *cause; // of most of a large error, or NULL
} Search;

bool search_take_pilots(Search *search, int count);
// Takes as many pilots as USUAL_WORK affords. `work` is that of all the solves of one pilot.
bool search_choose_pilots(Search *search, double work);
bool search_solve(Search *search, Trial *trial, const Problem *problem);
// Measures the trial's errors.
void search_measure(Search *search);
// Solves `planned`, and measures its errors.
bool search_try(Search *search);

// Starts from the rung's plan in `planned`. Raises its layer until one far thicker would change the labels by
// less than `allowed`, or until the ladder, the work or the gain ends. Leaves `planned` solved, and that
// change in *change.
bool search_layer(Search *search, Rung *rung, double allowed, double most_work, double *change);

// With attenuation, these give the rung its band, and a usual number of terms or the fewest that serve.
void guess_attenuation(const Search *search, Rung *rung);
bool search_attenuation(Search *search, Rung *rung);

// Each leaves its choice in `planned`, with its errors unless the truth is empty.
bool search_steps(Search *search);
bool search_named(Search *search);

// Of many thousand receivers, a pilot has only one in so many.
int pilot_receiver_stride(int receivers);

#endif
