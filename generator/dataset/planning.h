// Gives an ensemble its plan.
#ifndef WAVEGEN_PLANNING_H
#define WAVEGEN_PLANNING_H

#include "generator/base/stage.h"
#include "generator/run/fleet.h"

// Takes the plan that the ensemble's folder records for this config, if it has one.
bool planning_recall(Ensemble *ensemble, Error *error);
// Fails first if the options' devices cannot be had. `stop` and `stage` may be NULL.
bool planning_make(Ensemble *ensemble, const FleetOptions *options, const int *stop, Stage *stage,
                   Error *error);

#endif
