#include "generator/dataset/catalog.h"

#include "generator/dataset/manifest.h"
#include "generator/version.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Leaves the layout without shards unless the JSON has sound values.
static bool read_layout(Catalog *catalog, const cJSON *root, const cJSON *samples_per_shard) {
    Layout layout = {.directory = catalog->layout.directory, catalog->name, catalog->fingerprint};
    catalog->layout = layout;
    if (!node_phrase(lookup(root, "name"), catalog->name, sizeof catalog->name) || !catalog->name[0] ||
        strchr(catalog->name, '/') || !layout_read_samples(root, layout.samples) ||
        !node_integer(samples_per_shard, 1, (int64_t)MAX_SAMPLES, &layout.samples_per_shard))
        return false;
    layout_number_shards(&layout);
    if (layout.shard_count <= MAX_SHARDS) catalog->layout = layout;
    return catalog->layout.shard_count > 0;
}

static bool read_manifest(Catalog *catalog, const cJSON *manifest) {
    return manifest_read_provenance(manifest, &catalog->provenance) &&
           node_phrase(lookup(manifest, "fingerprint"), catalog->fingerprint, sizeof catalog->fingerprint) &&
           read_layout(catalog, manifest, lookup(manifest, "samples_per_shard")) &&
           manifest_lists_shards(manifest, &catalog->layout, NULL);
}

// Identifies a folder that has no plan.json, such as one of version 1.0 or 1.1. The first shard that has a
// seal gives the fingerprint, and the first that is sound gives the version.
static bool ask_shards(Catalog *catalog, Error *error) {
    const Layout *layout = &catalog->layout;
    Provenance *made = &catalog->provenance;
    Seal seal;
    for (int64_t position = 0; position < layout->shard_count && !catalog->fingerprint[0]; position++)
        if (shard_is_sealed(layout_shard_path(layout, layout_shard(layout, position)).text, &seal))
            memcpy(catalog->fingerprint, seal.fingerprint, sizeof catalog->fingerprint);
    if (catalog->fingerprint[0] && !catalog_describe(catalog, error)) return false;
    if (!made->revision && catalog->plan.state == PLAN_ABSENT) *made = (Provenance){1, "1.0 or 1.1"};
    if (!layout->field_count) return true;
    made->revision = catalog->shard_revision;
    (void)snprintf(made->version, sizeof made->version, "%s", catalog->names[NAMES_VERSION].of[0]);
    return true;
}

static bool read_unfinished(Catalog *catalog, Error *error) {
    const cJSON *config = source_is_filled_in(catalog->config) ? catalog->config : NULL;
    const PlanFile *plan = &catalog->plan;
    bool is_listed = read_layout(catalog, config, lookup(lookup(config, "output"), "samples_per_shard"));
    if (plan->state == PLAN_SOUND) memcpy(catalog->name, plan->name, sizeof catalog->name);
    if (plan->state >= PLAN_OF_OTHER_REVISION) {
        catalog->provenance = plan->provenance;
        memcpy(catalog->fingerprint, plan->fingerprint, sizeof catalog->fingerprint);
    } else if (is_listed && !ask_shards(catalog, error)) {
        return false;
    }
    if (plan->state != PLAN_SOUND)
        catalog->provenance.label_error = (LabelError){.method = "the dataset was not finished"};
    return true;
}

// A run writes plan.json before any other file. So by reading that last, a folder that another run is just
// entering is never taken for one from before plan.json.
bool catalog_scan(Catalog *catalog, const char *directory, Error *error) {
    catalog->layout.directory = directory;
    catalog->config =
        source_parse(&(ConfigSource){layout_file(&catalog->layout, CONFIG_FILE).text}, &(Error){0});
    SCOPED(json_release) cJSON *manifest = layout_read_json(directory, MANIFEST_FILE);
    SCOPED(disk_close_folder) OpenFolder root = disk_open_folder(directory);
    return plan_file_read(root, &catalog->plan, error) &&
           (read_manifest(catalog, manifest) || read_unfinished(catalog, error));
}

bool catalog_read(Catalog *catalog, const char *directory, Error *error) {
    const Layout *layout = &catalog->layout;
    if (!catalog_scan(catalog, directory, error)) return false;
    if (layout->shard_count) return true;
    if (disk_exists(layout_file(layout, "data").text) &&
        (disk_exists(layout_file(layout, CONFIG_FILE).text) ||
         disk_exists(layout_file(layout, MANIFEST_FILE).text)))
        return error_set(error, ERROR_RUN,
                         "%.1500s has neither a sound " MANIFEST_FILE " nor a sound " CONFIG_FILE
                         "; to repair them, run gen again with the original config",
                         directory);
    return error_set(error, ERROR_USAGE,
                     "%.1500s is not a dataset: it has no " MANIFEST_FILE ", and no " CONFIG_FILE
                     " that gen wrote; name the folder that gen wrote",
                     directory);
}

void catalog_free(Catalog *catalog) {
    for (Names *names = catalog->names; names < catalog->names + NAME_LISTS; names++) {
        for (int n = 0; n < names->count; n++) free(names->of[n]);
        free((void *)names->of);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) free(catalog->axes[axis].of);
    cJSON_Delete(catalog->config);
}

// A shard that cannot be read is passed over; whoever needs that one will say so.
bool catalog_describe(Catalog *catalog, Error *error) {
    const Layout *layout = &catalog->layout;
    for (int64_t position = 0; position < layout->shard_count && !layout->field_count; position++) {
        Shard shard = layout_shard(layout, position);
        ShardStatus status;
        if (shard_inspect(layout, shard, READ_EVERY_BYTE, &status, &(Error){0}) &&
            status.state == SHARD_WHOLE)
            return catalog_describe_by(catalog, shard, error);
    }
    return true;
}

Ensemble *catalog_load_config(const Catalog *catalog, Error *error) {
    Path path = layout_file(&catalog->layout, CONFIG_FILE);
    return ensemble_load(
        &(ConfigSource){path.text, .directory = catalog->layout.directory, .skip_inputs = true}, error);
}

Ensemble *catalog_ensemble(const Catalog *catalog, const char **wrong_file, Error *error) {
    const PlanFile *plan = &catalog->plan;
    *wrong_file = PLAN_FILE;
    if (plan->state != PLAN_SOUND || strcmp(plan->fingerprint, catalog->fingerprint) != 0) {
        error_write(error, ERROR_RUN,
                    plan->state == PLAN_ABSENT ? "missing" : "damaged, or another dataset's");
        return NULL;
    }
    Ensemble *ensemble = catalog_load_config(catalog, error);
    bool agrees = ensemble && plan_file_serves(plan, ensemble) &&
                  memcmp(ensemble->samples, catalog->layout.samples, sizeof ensemble->samples) == 0;
    if (agrees && plan_file_adopt(plan, ensemble, error)) return *wrong_file = NULL, ensemble;
    if (!agrees) *wrong_file = CONFIG_FILE;
    if (!agrees && ensemble)
        error_write(error, ERROR_RUN,
                    "does not agree with " PLAN_FILE " and " MANIFEST_FILE
                    " on the fingerprint or the samples");
    ensemble_free(ensemble);
    return NULL;
}

bool catalog_is_of_other_revision(const Catalog *catalog) {
    return catalog->provenance.revision && catalog->provenance.revision != NUMERICS_REVISION;
}

Path catalog_maker(const Catalog *catalog) {
    return path_printf(
        "it was made by wavegen %s, with revision %d of the numerics, and this gen has revision %d",
        catalog->provenance.version, catalog->provenance.revision, NUMERICS_REVISION);
}
