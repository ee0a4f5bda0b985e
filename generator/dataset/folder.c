#include "generator/dataset/folder.h"

#include <unistd.h>

#define RUN_IT_THERE "Run the command again on the folder that holds this dataset now"

// plan.json says which data the folder holds, and config.json how many samples.
static bool compare(const Dataset *dataset, const PlanFile *plan, const Text *config, Sameness sameness,
                    Error *error) {
    int64_t samples[SPLIT_COUNT];
    if (config->failed) return error_no_memory(error);
    bool holds_ours = plan->state == PLAN_SOUND && strcmp(plan->made.fingerprint, dataset->fingerprint) == 0;
    const char *ours = dataset->ensemble->config_json; // the file has gen's mark before its last newline
    if (holds_ours && strncmp(text_get(config), ours, strlen(ours) - 1) == 0) return true;
    SCOPED(json_release)
    cJSON *root = source_parse(&(ConfigSource){CONFIG_FILE, text_get(config), config->length}, error);
    holds_ours = holds_ours && samples_read(root, samples);
    for (Split split = 0; holds_ours && split < SPLIT_COUNT; split++)
        holds_ours = samples[split] >= dataset->samples[split];
    if (!holds_ours)
        return error_set(error, ERROR_RUN,
                         "%.1500s was replaced, or its " CONFIG_FILE " or " PLAN_FILE
                         " edited, while gen was at work; gen has left it alone. " RUN_IT_THERE,
                         dataset->directory);
    return sameness == SAME_OR_EXTENDED || memcmp(samples, dataset->samples, sizeof samples) == 0 ||
           error_set(error, ERROR_RUN,
                     "another run changed the dataset meanwhile, and is to finish it: %.1500s now asks for "
                     "more samples",
                     dataset_file(dataset, CONFIG_FILE).text);
}

static bool open_and_compare(const Dataset *dataset, Sameness sameness, OpenFolder *root, Error *error) {
    SCOPED(text_free) Text config = {0};
    PlanFile plan;
    *root = disk_open_folder(dataset->directory);
    if (disk_read_in(*root, CONFIG_FILE, INT_MAX, &config))
        return plan_file_read(*root, &plan, error) && compare(dataset, &plan, &config, sameness, error);
    if (!disk_is_gone(errno) && errno != ENOTDIR)
        return disk_fail(error, "read", dataset_file(dataset, CONFIG_FILE).text);
    return error_set(error, ERROR_RUN,
                     "%.1500s, or its " CONFIG_FILE
                     ", was moved or removed while gen was at work. " RUN_IT_THERE,
                     dataset->directory);
}

// The folder may be replaced between opening it and reading its files. Only the one that is at the path now
// counts, so a failure is confirmed by opening the path again.
static bool open_checked(const Dataset *dataset, Sameness sameness, OpenFolder *root, Error *error) {
    if (open_and_compare(dataset, sameness, root, &(Error){0})) return true;
    disk_close_folder(root);
    return open_and_compare(dataset, sameness, root, error);
}

bool folder_check(const Folder *folder, Sameness sameness, Error *error) {
    SCOPED(disk_close_folder) OpenFolder root = {-1};
    return open_checked(folder->dataset, sameness, &root, error);
}

// A file that is not JSON and lacks its closing brace was cut short, and holds no edit.
bool folder_keep_edits(const Folder *folder, OpenFolder root, const char *name, Error *error) {
    SCOPED(text_free) Text text = {0};
    bool is_read = disk_read_in(root, name, INT_MAX, &text) && text.length && !text.failed;
    SCOPED(json_release) cJSON *json = cJSON_Parse(text_get(&text));
    bool is_cut = is_read && !json && !strstr(text_get(&text), "\n}");
    return is_cut || owned_keep_edits(root, name, OWNED_RECORD, folder->listener, error);
}

bool folder_remove(const Folder *folder, const char *name, Path *kept, Error *error) {
    SCOPED(disk_close_folder) OpenFolder root = {-1};
    return open_checked(folder->dataset, SAME_COUNTS, &root, error) &&
           folder_keep_edits(folder, root, MANIFEST_FILE, error) &&
           disk_remove_in(root, MANIFEST_FILE, error) &&
           (!name || (kept ? disk_set_aside(root, name, kept, error) : disk_remove_in(root, name, error)));
}

bool folder_change(const Folder *folder, FolderChange *change, void *context, Error *error) {
    enum { MOST_TRIES = 8 };
    Claims *claims = folder->claims;
    double began = clock_now();
    bool is_done = false, taken = false;
    for (int tries = 0; change(context, false, &is_done, error);) {
        if (is_done) return true;
        if (!claims_try(claims, FOLDER_CLAIM, &taken, error)) return false;
        if (taken) {
            bool ok = change(context, true, &is_done, error);
            bool was_lost = !ok && error->kind == ERROR_RUN &&
                            (disk_is_gone(error->system_error) || !claims_is_own(claims, FOLDER_CLAIM));
            claims_release(claims, FOLDER_CLAIM);
            if (!was_lost || ++tries == MOST_TRIES) return ok;
        } else if (!claims_review(claims, NULL, error) || !claims_recheck(claims, FOLDER_CLAIM, error) ||
                   !pause_for(claims_pause(claims, clock_now() - began), folder->stop, error)) {
            return false;
        }
    }
    return false;
}

bool folder_require_claim(const Folder *folder, Error *error) {
    return claims_is_own(folder->claims, FOLDER_CLAIM) ||
           disk_fail_with(error, "keep the claim on", folder->dataset->directory, ENOENT);
}

bool folder_save(const Folder *folder, const char *name, const Text *content, Precedence precedence,
                 Error *error) {
    if (content->failed) return error_no_memory(error);
    Path temporary = owner_temporary(&folder->self, folder->dataset->directory, name);
    Path path = dataset_file(folder->dataset, name);
    bool saved = (disk_write_new(temporary.text, content) || disk_fail(error, "write", path.text)) &&
                 folder_require_claim(folder, error) &&
                 disk_publish(temporary.text, path.text, precedence, error);
    if (!saved) (void)unlink(temporary.text); // should this fail too, the next run removes it
    return saved;
}
