#include "generator/dataset/identity.h"

#include "generator/base/owned.h"
#include "generator/dataset/plan_file.h"

#include <cJSON.h>
#include <string.h>

#define RUN_IT_THERE "Run the command again on the folder that holds this dataset now"

Ensemble *identity_load_config(const char *directory, Error *error) {
    Path path = path_printf("%s/" CONFIG_FILE, directory);
    return ensemble_load(&(ConfigSource){.path = path.text, .directory = directory, .skip_inputs = true},
                         error);
}

// plan.json says which data the folder holds, and config.json how many samples.
static bool compare(const Layout *layout, const PlanFile *plan, const Text *config, Sameness sameness,
                    Error *error) {
    int64_t samples[SPLIT_COUNT];
    if (config->failed) return error_no_memory(error);
    bool holds_ours = plan->state == PLAN_SOUND && strcmp(plan->fingerprint, layout->fingerprint) == 0;
    const char *ours = layout->ensemble->config_json; // in the file, a mark comes before its last newline
    if (holds_ours && strncmp(text_get(config), ours, strlen(ours) - 1) == 0) return true;
    cJSON *root = source_parse(
        &(ConfigSource){.path = CONFIG_FILE, .text = text_get(config), .length = config->length}, error);
    holds_ours = holds_ours && layout_read_samples(root, samples);
    cJSON_Delete(root);
    for (Split split = 0; holds_ours && split < SPLIT_COUNT; split++)
        holds_ours = samples[split] >= layout->samples[split];
    if (!holds_ours)
        return error_set(error, ERROR_RUN,
                         "%.1500s was replaced, or its " CONFIG_FILE " or " PLAN_FILE
                         " edited, while gen was at work; gen has left it alone. " RUN_IT_THERE,
                         layout->directory);
    return sameness == SAME_OR_EXTENDED || memcmp(samples, layout->samples, sizeof samples) == 0 ||
           error_set(error, ERROR_RUN,
                     "another run changed the dataset meanwhile, and is to finish it: %.1500s now asks for "
                     "more samples",
                     layout_file(layout, CONFIG_FILE).text);
}

static bool open_checked(const Layout *layout, Sameness sameness, OpenFolder *folder, Error *error) {
    Text config = {0};
    PlanFile plan;
    bool ok =
        disk_open_folder(layout->directory, folder) && disk_read_in(*folder, CONFIG_FILE, INT_MAX, &config);
    if (ok)
        ok = plan_file_read_in(*folder, &plan, error) && compare(layout, &plan, &config, sameness, error);
    else if (disk_is_gone(errno) || errno == ENOTDIR)
        error_write(error, ERROR_RUN,
                    "%.1500s, or its " CONFIG_FILE
                    ", was moved or removed while gen was at work. " RUN_IT_THERE,
                    layout->directory);
    else
        (void)disk_fail(error, "read", layout_file(layout, CONFIG_FILE).text);
    text_free(&config);
    return ok;
}

bool identity_check(const Layout *layout, Sameness sameness, Error *error) {
    OpenFolder folder;
    bool ok = open_checked(layout, sameness, &folder, error);
    disk_close(folder.descriptor);
    return ok;
}

// A file that is not JSON and lacks its closing brace was cut short, and holds no edit.
bool record_keep_edits(OpenFolder folder, const char *name, Listener listener, Error *error) {
    Text text = {0};
    bool is_read = disk_read_in(folder, name, INT_MAX, &text) && text.length && !text.failed;
    cJSON *root = cJSON_Parse(text_get(&text));
    bool is_cut = is_read && !root && !strstr(text_get(&text), "\n}");
    cJSON_Delete(root);
    text_free(&text);
    return is_cut || owned_keep_edits(folder, name, OWNED_RECORD, listener, error);
}

bool identity_remove(const Layout *layout, const char *name, Path *kept, Listener listener, Error *error) {
    OpenFolder folder;
    bool ok =
        open_checked(layout, SAME_COUNTS, &folder, error) &&
        record_keep_edits(folder, MANIFEST_FILE, listener, error) &&
        disk_remove_in(folder, MANIFEST_FILE, error) &&
        (!name || (kept ? disk_set_aside(folder, name, kept, error) : disk_remove_in(folder, name, error)));
    disk_close(folder.descriptor);
    return ok;
}

bool identity_require_readable(const Ensemble *ensemble, Error *error) {
    const char *text = ensemble->config_json;
    Ensemble *copy = ensemble_load(
        &(ConfigSource){.path = CONFIG_FILE, .text = text, .length = strlen(text), .skip_inputs = true},
        error);
    bool same = copy && strcmp(copy->config_hash, ensemble->config_hash) == 0;
    if (!same && (copy || error->kind == ERROR_USAGE))
        error_write(
            error, ERROR_USAGE,
            "with its defaults filled in, this config could not be read back from the dataset: %.1800s",
            copy ? "its fingerprint would change; please report this" : error->message);
    ensemble_free(copy);
    return same;
}
