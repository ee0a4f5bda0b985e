// Chooses how an ensemble is solved, so that its labels meet its tolerance.
//
// It guesses a grid from the sources' waves, and then solves pilot samples on that grid and on a finer one.
// It climbs until their error leaves a margin. All of that runs on the CPU, and work is counted rather than
// timed, so the plan follows from the config alone.
#ifndef WAVEGEN_PLANNER_H
#define WAVEGEN_PLANNER_H

#include "generator/base/stage.h"
#include "generator/ensemble/ensemble.h"
#include "generator/plan/array_class.h"

// Any field may be zero. Only `arrays` changes which plan is chosen.
typedef struct {
    int threads;
    const int *stop;
    Stage *stage;
    int label_samples; // measure the plan's error on so many pilots afterwards, whatever that costs
    ArrayClass arrays; // a caller's, which take the place of what the config draws
} PlanOptions;

// Gives the ensemble its plan and its label error. Fails with ERROR_USAGE where the tolerance cannot be met.
bool plan_ensemble(Ensemble *ensemble, PlanOptions options, Error *error);

#endif
