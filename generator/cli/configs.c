// The commands that print configs: gen init, gen tune and gen schema.
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/cli/presets.h"
#include "generator/ensemble/wording.h"
#include "generator/plan/planner.h"

#include <float.h>

static bool list_presets(Text *list, Error *error) {
    for (const Preset *preset = presets; preset->name; preset++) {
        SCOPED(json_release)
        cJSON *root = source_parse(&(ConfigSource){preset->name, preset->text, strlen(preset->text)}, error);
        if (!root) return false;
        const char *words = lookup_string(root, "description"), *end = words ? strstr(words, ". ") : NULL;
        text_printf(list, "%-20s %.*s\n", preset->name, end ? (int)(end + 1 - words) : INT_MAX,
                    words ? words : "");
    }
    if (!print_result(list, error)) return false;
    listener_tell(progress_listener(), NOTICE_INFO, "`gen init NAME > config.json` saves one of these");
    return true;
}

static bool init(Invocation *call, Error *error) {
    if (!call->operand) return list_presets(&call->result, error);
    Path names = {0};
    for (const Preset *preset = presets; preset->name; preset++) {
        if (keyword_equal(preset->name, call->operand)) return text_add(&call->result, preset->text), true;
        names = path_printf("%s%s%s", names.text, preset > presets ? ", " : "", preset->name);
    }
    return error_set(error, ERROR_USAGE, "unknown preset \"%.80s\"; use one of %.1500s", call->operand,
                     names.text);
}

const Command init_command = {"init", "[NAME]", "Print a preset config to start from, or list the presets.",
                              init};

static bool tune(Invocation *call, Error *error) {
    PlanOptions how = {call->hardware.threads, .stage = progress_stage()};
    how.label_samples = (int)option_integer(call, "label-samples", 0);
    Text *config = &call->result;
    ensemble_print_tuned(call->ensemble, option_real(call, "label-error", 0), config);
    if (config->failed) return error_no_memory(error);
    SCOPED(ensemble_release)
    Ensemble *tuned =
        ensemble_load(&(ConfigSource){"the tuned config", config->bytes, config->length}, error);
    if (!tuned || !plan_ensemble(tuned, how, error)) return false;
    SCOPED(text_free) Text plan = {0};
    word_plan(&plan, &tuned->problem);
    text_add(&plan, "; label error: ");
    label_error_describe(&tuned->label_error, &plan);
    listener_tell(progress_listener(), NOTICE_INFO, "%s", text_get(&plan));
    return true;
}

static const Option tune_options[] = {
    {"label-error", "E", "The most that the mean label error may be, as 0.001 or 0.1%", DBL_MIN,
     1 - DBL_EPSILON, .advice = "give a share above 0 and below 1, such as 0.001 or 0.1%"},
    OPTION_LABEL_SAMPLES,
    {"device", "D", "Changes nothing: plans are made on the CPU"},
    {"threads", "N", "CPU threads (default: all that this process may use)", 1, 4096},
    {0},
};

const Command tune_command = {"tune",
                              "--config FILE --label-error E",
                              "Print the config with that error as its solver.tolerance, if it can be met.",
                              tune,
                              .flags = LOADS_CONFIG,
                              tune_options};

static bool schema(Invocation *call, Error *error) {
    (void)error;
    ensemble_schema(&call->result);
    return true;
}

const Command schema_command = {"schema", "", "Print the JSON Schema of configs, for editors.", schema};
