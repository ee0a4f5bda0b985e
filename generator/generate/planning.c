#include "generator/generate/planning.h"

#include "generator/format/plan_file.h"
#include "generator/plan/planner.h"
#include "kernels/cpu/host.h"

bool planning_recall(Ensemble *ensemble, Error *error) {
    PlanFile file;
    return plan_file_read(ensemble->directory, &file, error) && plan_file_adopt(&file, ensemble, error);
}

bool planning_make(Ensemble *ensemble, const FleetOptions *options, const int *stop, Stage *stage,
                   Error *error) {
    Device devices[MAX_DEVICES];
    if (!devices_select(options->device, devices, error)) return false;
    stage_begin(stage, "making the plan", 0);
    PlanOptions where = {devices[0], options->threads ? options->threads : host_processors(), stop, stage};
    Plan plan;
    LabelError label_error;
    return plan_make(ensemble, where, &plan, &label_error, error) &&
           ensemble_adopt_plan(ensemble, &plan, &label_error, error);
}
