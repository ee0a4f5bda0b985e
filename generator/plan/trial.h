// The pilots, solved by one plan.
#ifndef WAVEGEN_TRIAL_H
#define WAVEGEN_TRIAL_H

#include "generator/plan/distance.h"
#include "generator/plan/pilots.h"
#include "generator/plan/planner.h"

typedef struct {
    void *memory;    // a Solution's
    double duration; // see solver_duration
} Solved;

// Start from a zeroed one. It solves pilots only as they are asked for, and keeps them.
typedef struct {
    Problem problem;
    Solved *pilots;
    int room, count; // the first `count` are solved
} Trial;

// Takes the place of what the trial held.
void trial_begin(Trial *trial, const Problem *problem, const Pilots *pilots);
// Solves those of the first so many pilots that it lacks.
bool trial_solve(Trial *trial, const Pilots *pilots, int count, PlanOptions options, Error *error);
// Frees its solutions, but keeps its problem.
void trial_clear(Trial *trial);

// A trial's distances from another.
typedef struct {
    double mean;    // of the first split that a family serves
    double largest; // of any pilot
    // The least tolerance that they show the plan to meet: that of the worst split's mean, with a margin for
    // the few pilots, or of the worst pilot if that is more.
    double bound;
    int worst; // the pilot with the largest
} Errors;

// From the first `count` pilots, but with the margin that all would need. `gain` multiplies each distance, to
// make up for the error that the truth shares with the trial.
Errors trial_errors(const Trial *trial, const Trial *truth, const Pilots *pilots, int count, double gain);

#endif
