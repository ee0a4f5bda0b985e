#include "generator/dataset/plan_file.h"

#include "generator/ensemble/plan_json.h"
#include "generator/plan/planner.h"
#include "generator/version.h"

#include <string.h>

enum { MOST_BYTES = 1 << 16 };

void plan_file_render(const Ensemble *ensemble, Text *text) {
    JsonWriter json = {text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_integer(&json, "revision", NUMERICS_REVISION);
    json_write_string(&json, "generator_version", WAVEGEN_VERSION);
    json_write_string(&json, "name", ensemble->name);
    json_write_string(&json, "config_hash", ensemble->config_hash);
    json_write_string(&json, "fingerprint", ensemble->fingerprint);
    plan_write(&ensemble->problem.plan, &json, "plan");
    label_error_write(&ensemble->label_error, &json);
    json_end(&json);
    text_add(text, "\n");
}

// The fingerprint hashes the plan, and so shows any change to one of its numbers.
static bool parse(const cJSON *root, PlanFile *file, Error *error) {
    Provenance *made = &file->provenance;
    if (!node_int(lookup(root, "revision"), 1, INT_MAX, &made->revision) ||
        !node_phrase(lookup(root, "generator_version"), made->version, sizeof made->version) ||
        !node_phrase(lookup(root, "fingerprint"), file->fingerprint, sizeof file->fingerprint))
        return true;
    if (made->revision != NUMERICS_REVISION) {
        file->state = PLAN_OF_OTHER_REVISION;
        return true;
    }
    if (!node_phrase(lookup(root, "config_hash"), file->config_hash, sizeof file->config_hash) ||
        !node_phrase(lookup(root, "name"), file->name, sizeof file->name) || strchr(file->name, '/') ||
        !plan_read(lookup(root, "plan"), &file->plan) || !label_error_read(root, &made->label_error))
        return true;
    Fingerprint expected;
    if (!fingerprint_make(file->config_hash, &file->plan, expected, error)) return false;
    if (strcmp(expected, file->fingerprint) == 0) file->state = PLAN_SOUND;
    return true;
}

bool plan_file_read(OpenFolder folder, PlanFile *file, Error *error) {
    SCOPED(text_free) Text text = {0};
    *file = (PlanFile){PLAN_ABSENT};
    if (!disk_read_in(folder, PLAN_FILE, MOST_BYTES, &text)) {
        int cause = errno;
        return disk_is_gone(cause) || cause == ENOTDIR ||
               disk_fail_with(error, "read", path_printf("%s/" PLAN_FILE, folder.path).text, cause);
    }
    file->state = PLAN_DAMAGED;
    SCOPED(json_release) cJSON *root = cJSON_Parse(text_get(&text));
    return text.failed ? error_no_memory(error) : parse(root, file, error);
}

bool plan_file_serves(const PlanFile *file, const Ensemble *ensemble) {
    return file->state == PLAN_SOUND && strcmp(file->config_hash, ensemble->config_hash) == 0;
}

bool plan_file_adopt(const PlanFile *file, Ensemble *ensemble, Error *error) {
    if (!plan_file_serves(file, ensemble)) return true;
    const char *fault = plan_check(&file->plan, &ensemble->problem);
    if (fault)
        return error_set(error, ERROR_RUN, PLAN_FILE " is damaged; remove it and run again (%s)", fault);
    return ensemble_adopt_plan(ensemble, &file->plan, &file->provenance.label_error, error);
}

bool planning_recall(Ensemble *ensemble, Error *error) {
    PlanFile file;
    SCOPED(disk_close_folder) OpenFolder folder = disk_open_folder(ensemble->directory);
    return plan_file_read(folder, &file, error) && plan_file_adopt(&file, ensemble, error);
}

bool planning_make(Ensemble *ensemble, const HardwareOptions *options, const int *stop, Stage *stage,
                   Error *error) {
    Device devices[MAX_DEVICES];
    return devices_select(options->device, devices, error) &&
           plan_ensemble(ensemble, plan_options(options, stop, stage), error);
}
