// gen tune: the config with a tolerance, once a plan is known to meet it.
#include "generator/cli/command.h"
#include "generator/ensemble/wording.h"
#include "generator/plan/planner.h"

#include <stdlib.h>
#include <string.h>

static const Option options[] = {
    {"label-error", "E", "The most that the mean label error may be, as 0.001 or 0.1%"},
    LABEL_SAMPLES_OPTION,
    {"device", "D", "Changes nothing: plans are made on the CPU"},
    {"threads", "N", "CPU threads (default: all that this process may use)"},
    {0},
};

static bool read_wanted(const Arguments *arguments, double *wanted, Error *error) {
    const char *text = NULL;
    if (!arguments_require(arguments, "label-error", &text, error)) return false;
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

static bool run(const Arguments *arguments, Ensemble *ensemble, HardwareOptions hardware, Error *error) {
    double wanted = 0;
    PlanOptions how = {hardware.threads, .stage = progress_stage()};
    if (!read_wanted(arguments, &wanted, error) ||
        !arguments_label_samples(arguments, &how.label_samples, error))
        return false;
    Text config = {0}, plan = {0};
    ensemble_print_tuned(ensemble, wanted, &config);
    ConfigSource source = {"the tuned config", text_get(&config), config.length};
    Ensemble *tuned = !config.failed || error_no_memory(error) ? ensemble_load(&source, error) : NULL;
    bool planned = tuned && plan_ensemble(tuned, how, error);
    if (planned) {
        word_plan(&plan, &tuned->problem);
        text_add(&plan, "; label error: ");
        label_error_describe(&tuned->label_error, &plan);
        listener_tell(hardware.listener, NOTICE_INFO, "%s", text_get(&plan));
    }
    planned = planned && print_result(&config, error);
    text_free(&config);
    text_free(&plan);
    ensemble_free(tuned);
    return planned;
}

const Command tune_command = {
    .name = "tune",
    .usage = "--config FILE --label-error E",
    .summary = "Print the config with that error as its solver.tolerance, if it can be met.",
    .shared = TAKES_CONFIG,
    .options = options,
    .run_on_config = run};
