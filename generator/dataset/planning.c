#include "generator/dataset/planning.h"

#include "generator/dataset/plan_file.h"
#include "generator/plan/planner.h"

bool planning_recall(Ensemble *ensemble, Error *error) {
    PlanFile file;
    return plan_file_read(ensemble->directory, &file, error) && plan_file_adopt(&file, ensemble, error);
}

bool planning_make(Ensemble *ensemble, const FleetOptions *options, const int *stop, Stage *stage,
                   Error *error) {
    Device devices[MAX_DEVICES];
    if (!devices_select(options->device, devices, error)) return false;
    return plan_ensemble(ensemble, (PlanOptions){options->threads, stop, stage}, error);
}
