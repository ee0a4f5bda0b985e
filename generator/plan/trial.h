// The pilots, solved by one plan.
#ifndef WAVEGEN_TRIAL_H
#define WAVEGEN_TRIAL_H

#include "generator/plan/distance.h"
#include "generator/plan/pilots.h"
#include "generator/plan/planner.h"

// Start from a zeroed one.
typedef struct {
    Problem problem;
    void **solutions; // for each pilot
    int count;
    double *durations; // for each pilot: see solver_duration
} Trial;

// Takes the place of what the trial held.
bool trial_solve(Trial *trial, const Problem *problem, const Pilots *pilots, PlanOptions options,
                 Error *error);
void trial_free(Trial *trial);

// A trial's distances from another.
typedef struct {
    double mean;    // of the first split that a family serves
    double largest; // of any pilot
    // The least tolerance that they show the plan to meet: that of the worst split's mean, with a margin for
    // the few pilots, or of the worst pilot if that is more.
    double bound;
} Errors;

// `gain` multiplies each distance, to make up for the error that the truth shares with the trial.
Errors trial_errors(const Trial *trial, const Trial *truth, const Pilots *pilots, double gain);

#endif
