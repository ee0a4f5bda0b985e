// gen tune: the config with a tolerance, once a plan is known to meet it.
#include "generator/cli/command.h"
#include "generator/ensemble/wording.h"
#include "generator/plan/planner.h"

#include <stdlib.h>
#include <string.h>

static const Option options[] = {
    {"label-error", "E", "The most that the mean label error may be, as 0.001 or 0.1%"},
    OPTION_LABEL_SAMPLES,
    {"device", "D", "Changes nothing: plans are made on the CPU"},
    {"threads", "N", "CPU threads (default: all that this process may use)", 1, 4096},
    {0},
};

static bool read_wanted(const Arguments *arguments, double *wanted, Error *error) {
    const char *text = arguments_text(arguments, "label-error");
    char *end = NULL;
    *wanted = strtod(text, &end);
    if (end != text && strcmp(end, "%") == 0) {
        *wanted /= 100;
        end++;
    }
    return (!*end && *wanted > 0 && *wanted < 1) ||
           error_set(error, ERROR_USAGE,
                     "--label-error %s: give a share above 0 and below 1, such as 0.001 or 0.1%%", text);
}

static bool run(const Arguments *arguments, Error *error) {
    double wanted = 0;
    PlanOptions how = {arguments->hardware.threads, .stage = progress_stage()};
    how.label_samples = (int)arguments_number(arguments, "label-samples", 0);
    if (!read_wanted(arguments, &wanted, error)) return false;
    SCOPED(text_free) Text config = {0}, plan = {0};
    ensemble_print_tuned(arguments->ensemble, wanted, &config);
    if (config.failed) return error_no_memory(error);
    SCOPED(ensemble_release)
    Ensemble *tuned =
        ensemble_load(&(ConfigSource){"the tuned config", text_get(&config), config.length}, error);
    if (!tuned || !plan_ensemble(tuned, how, error)) return false;
    word_plan(&plan, &tuned->problem);
    text_add(&plan, "; label error: ");
    label_error_describe(&tuned->label_error, &plan);
    listener_tell(progress_listener(), NOTICE_INFO, "%s", text_get(&plan));
    return print_result(&config, error);
}

const Command tune_command = {
    .name = "tune",
    .usage = "--config FILE --label-error E",
    .summary = "Print the config with that error as its solver.tolerance, if it can be met.",
    run,
    LOADS_CONFIG,
    options};
