// gen tune: the config with a tolerance, once a plan is known to meet it.
#include "generator/cli/progress.h"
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

static bool tell_plan(const Ensemble *tuned, Listener listener, Error *error) {
    Text text = {0};
    word_plan(&text, &tuned->problem);
    text_add(&text, "; label error: ");
    label_error_describe(&tuned->label_error, &text);
    bool told = !text.failed || error_no_memory(error);
    if (told) listener_tell(listener, NOTICE_INFO, "%s", text_get(&text));
    text_free(&text);
    return told;
}

static bool run(const Arguments *arguments, Error *error) {
    double wanted = 0;
    HardwareOptions wishes;
    Progress progress = progress_make(arguments);
    PlanOptions how = {.stage = &progress.stage};
    if (!read_wanted(arguments, &wanted, error) ||
        !arguments_label_samples(arguments, &how.label_samples, error) ||
        !arguments_hardware_options(arguments, &wishes, error) || !progress_watch(&progress, error))
        return false;
    how.threads = wishes.threads;
    Ensemble *typed = progress_load_ensemble(&progress, arguments, NULL, error), *tuned = NULL;
    Text text = {0};
    if (typed) ensemble_print_tuned(typed, wanted, &text);
    if (typed && (!text.failed || error_no_memory(error)))
        tuned = ensemble_load(&(ConfigSource){"the tuned config", text_get(&text), text.length}, error);
    bool planned =
        tuned && plan_ensemble(tuned, how, error) && tell_plan(tuned, progress_listener(&progress), error);
    progress_end(&progress);
    planned = planned && print_result(&text, error);
    text_free(&text);
    ensemble_free(typed);
    ensemble_free(tuned);
    return planned;
}

const Command tune_command = {
    .name = "tune",
    .usage = "--config FILE --label-error E",
    .summary = "Print the config with that error as its solver.tolerance, if it can be met.",
    .shared = TAKES_CONFIG,
    .options = options,
    .run = run};
