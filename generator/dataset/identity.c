#include "generator/dataset/identity.h"
#include "generator/dataset/plan_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static Ensemble *load_recorded(const char *text, size_t length, Error *error) {
    return ensemble_load(
        &(ConfigSource){.path = CONFIG_FILE, .text = text, .length = length, .skip_inputs = true}, error);
}

Ensemble *identity_load_config(const char *directory, Error *error) {
    Path path = path_printf("%s/" CONFIG_FILE, directory);
    return ensemble_load(&(ConfigSource){.path = path.text, .directory = directory, .skip_inputs = true},
                         error);
}

static bool fail_as_replaced(const Layout *layout, const char *difference, Error *error) {
    return error_set(error, ERROR_RUN,
                     "%.800s was replaced, or its " CONFIG_FILE " edited, while gen was at work (%.800s); "
                     "gen has left it alone. Run the command again on the folder that holds this dataset now",
                     layout->directory, difference);
}

static bool compare(const Layout *layout, const Ensemble *there, Sameness sameness, Error *error) {
    const Ensemble *here = layout->ensemble;
    Text difference = {0};
    bool same = strcmp(here->config_hash, there->config_hash) == 0;
    if (!same) ensemble_difference(here, there, &difference);
    for (Split split = 0; same && split < SPLIT_COUNT; split++) {
        same = here->samples[split] <= there->samples[split];
        if (!same)
            text_printf(&difference, "samples.%s is %" PRId64 " here but %" PRId64 " there",
                        split_names[split], here->samples[split], there->samples[split]);
    }
    bool ok = same ||
              fail_as_replaced(layout, difference.length ? text_get(&difference) : "the fingerprints differ",
                               error);
    text_free(&difference);
    if (!ok || sameness == SAME_OR_EXTENDED) return ok;
    return memcmp(here->samples, there->samples, sizeof here->samples) == 0 ||
           error_set(error, ERROR_RUN,
                     "another run changed the dataset meanwhile, and is to finish it: %.1500s now asks for "
                     "more samples",
                     layout_file(layout, CONFIG_FILE).text);
}

static bool judge_config(const Layout *layout, const Text *config, Sameness sameness, Error *error) {
    if (config->failed) return error_no_memory(error);
    if (strcmp(text_get(config), layout->ensemble->config_json) == 0) return true;
    // The same data may be written otherwise: by another release, or with another spelling of the path.
    Ensemble *there = load_recorded(text_get(config), config->length, error);
    if (!there) return error->kind == ERROR_USAGE && fail_as_replaced(layout, error->message, error);
    bool ok = compare(layout, there, sameness, error);
    ensemble_free(there);
    return ok;
}

static bool fail_to_read(const Layout *layout, Error *error) {
    if (!disk_is_gone(errno) && errno != ENOTDIR)
        return disk_fail(error, "read", layout_file(layout, CONFIG_FILE).text);
    return error_set(error, ERROR_RUN,
                     "%.1500s, or its " CONFIG_FILE ", was moved or removed while gen was at work. Run the "
                     "command again on the folder that holds this dataset now",
                     layout->directory);
}

// The same config.json may stand for other numerics, in a folder that another version began.
static bool judge_plan(const Layout *layout, OpenFolder folder, Error *error) {
    PlanFile plan;
    if (!plan_file_read_in(folder, &plan, error)) return false;
    return (plan.state == PLAN_SOUND && strcmp(plan.fingerprint, layout->fingerprint) == 0) ||
           fail_as_replaced(layout, "its " PLAN_FILE " is gone, or is another", error);
}

static bool open_checked(const Layout *layout, Sameness sameness, OpenFolder *folder, Error *error) {
    Text config = {0};
    bool ok = disk_open_folder(layout->directory, folder) && disk_read_in(*folder, CONFIG_FILE, &config)
                  ? judge_config(layout, &config, sameness, error) && judge_plan(layout, *folder, error)
                  : fail_to_read(layout, error);
    text_free(&config);
    return ok;
}

bool identity_check(const Layout *layout, Sameness sameness, Error *error) {
    OpenFolder folder;
    bool ok = open_checked(layout, sameness, &folder, error);
    disk_close(folder.descriptor);
    return ok;
}

bool identity_open(const Layout *layout, OpenFolder *folder, Error *error) {
    return open_checked(layout, SAME_COUNTS, folder, error);
}

bool identity_remove(const Layout *layout, const char *name, Error *error) {
    OpenFolder folder;
    bool ok = identity_open(layout, &folder, error) && disk_remove_in(folder, MANIFEST_FILE, error) &&
              (!name || disk_remove_in(folder, name, error));
    disk_close(folder.descriptor);
    return ok;
}

bool identity_require_readable(const Ensemble *ensemble, Error *error) {
    Ensemble *copy = load_recorded(ensemble->config_json, strlen(ensemble->config_json), error);
    bool same = copy && strcmp(copy->config_hash, ensemble->config_hash) == 0;
    if (!same && (copy || error->kind == ERROR_USAGE))
        error_write(
            error, ERROR_USAGE,
            "with its defaults filled in, this config could not be read back from the dataset: %.1800s",
            copy ? "its fingerprint would change; please report this" : error->message);
    ensemble_free(copy);
    return same;
}
