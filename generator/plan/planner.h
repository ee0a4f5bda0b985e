// Chooses how an ensemble is solved, so that its labels meet its tolerance.
//
// It guesses a mesh from the sources' waves, and then solves pilot samples on that mesh and on a finer one.
// It refines the mesh until their error leaves a margin. All devices give the same bits, and work is counted
// rather than timed, so the plan follows from the config alone.
#ifndef WAVEGEN_PLANNER_H
#define WAVEGEN_PLANNER_H

#include "generator/base/stage.h"
#include "generator/plan/array_class.h"
#include "generator/run/hardware.h"

// Any field may be zero. Only `arrays` changes which plan is chosen.
typedef struct {
    int threads;
    const int *stop;
    Stage *stage;
    int label_samples;  // measure the plan's error on so many pilots afterwards, whatever that costs
    ArrayClass arrays;  // a caller's, which take the place of what the config draws
    const char *device; // as --device gives it; its GPUs solve the pilots that would take the CPU long
    double memory;      // the most bytes that they may take on a GPU; 0 for what is free
} PlanOptions;

// The options for a run. If it names a kernel, another may crash its GPU, so its pilots stay on the CPU.
static inline PlanOptions plan_options(const HardwareOptions *run, const int *stop, Stage *stage) {
    return (PlanOptions){run->threads, stop, stage,
                         .device = run->kernel   ? NULL
                                   : run->device ? run->device
                                                 : "auto",
                         .memory = run->memory};
}

// Gives the ensemble its plan and its label error. Fails with ERROR_USAGE where the tolerance cannot be met.
bool plan_ensemble(Ensemble *ensemble, PlanOptions options, Error *error);

#endif
