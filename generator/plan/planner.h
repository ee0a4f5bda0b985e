// Chooses how an ensemble is solved, so that its labels meet its tolerance.
#ifndef WAVEGEN_PLANNER_H
#define WAVEGEN_PLANNER_H

#include "generator/base/stage.h"
#include "generator/ensemble/ensemble.h"
#include "kernels/core/backend.h"

// The plan depends on none of these. `stop` and `stage` may be NULL.
typedef struct {
    Device device;
    int threads;
    const int *stop;
    Stage *stage;
} PlanOptions;

// Fails with ERROR_USAGE where the tolerance cannot be met.
bool plan_make(const Ensemble *ensemble, PlanOptions options, Plan *plan, LabelError *label_error,
               Error *error);

#endif
