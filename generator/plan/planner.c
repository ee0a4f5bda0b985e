// The config still names the solver, so the plan is empty and only the label error is measured.
#include "generator/plan/planner.h"

#include "generator/accuracy/label_error.h"

#include <stdio.h>

bool plan_make(const Ensemble *ensemble, PlanOptions options, Plan *plan, LabelError *label_error,
               Error *error) {
    Ensemble pilots = *ensemble; // so that the figures do not depend on the counts of samples
    for (Split split = 0; split < SPLIT_COUNT; split++)
        pilots.samples[split] = ensemble->samples[split] ? 8 : 0;
    Gauge gauge = {&pilots, options.device, options.threads, options.stop, options.stage};
    Estimate estimate;
    if (!label_error_estimate(gauge, 0, &estimate, error) && error->kind == ERROR_STOPPED) return false;
    *plan = (Plan){0};
    *label_error = (LabelError){.method = "only a lower bound was affordable"};
    if (estimate.is_lower_bound) return true;
    *label_error = (LabelError){estimate.samples, estimate.frames, estimate.mean, estimate.largest};
    const char *cause = cause_names[estimate.cause];
    (void)snprintf(label_error->method, sizeof label_error->method, "%s", estimate.method);
    (void)snprintf(label_error->cause, sizeof label_error->cause, "%s", cause ? cause : "");
    double tolerance = ensemble->problem.tolerance;
    return tolerance == 0 || estimate.mean <= tolerance ||
           error_set(error, ERROR_USAGE, "the label error is %.3g, above the tolerance of %g", estimate.mean,
                     tolerance);
}
