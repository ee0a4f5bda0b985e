#include "generator/dataset/catalog.h"

#include "generator/version.h"

#include <stdlib.h>

// Reads the name and the counts of samples from a manifest or a config. If they are invalid, it sets no
// shards.
static bool read_counts(Catalog *catalog, const cJSON *root, const cJSON *samples_per_shard) {
    Dataset dataset = {
        .directory = catalog->dataset.directory, catalog->made.name, catalog->made.fingerprint};
    catalog->dataset = dataset;
    if (!provenance_read_name(root, &catalog->made) || !samples_read(root, dataset.samples) ||
        !node_integer(samples_per_shard, 1, (int64_t)MAX_SAMPLES, &dataset.samples_per_shard))
        return false;
    dataset_derive(&dataset);
    if (dataset.shard_count <= MAX_SHARDS) catalog->dataset = dataset;
    return catalog->dataset.shard_count > 0;
}

// Learns the outputs from the first whole shard. Damaged ones are skipped, and reported when they are read.
static bool describe(Catalog *catalog, Error *error) {
    if (catalog->dataset.output_count) return true;
    FOR_SHARDS (shard, &catalog->dataset)
        if (shard_require(&catalog->dataset, shard, READ_EVERY_BYTE, &(Error){0}))
            return catalog_describe_by(catalog, shard, error);
    return true;
}

// Identifies a folder that has no plan.json, such as one of version 1.0 or 1.1. The first shard that has a
// seal gives the fingerprint, and the first that is sound gives the version.
static bool ask_shards(Catalog *catalog, Error *error) {
    Provenance *made = &catalog->made;
    FOR_SHARDS (shard, &catalog->dataset) {
        if (made->fingerprint[0]) break;
        Seal seal = shard_seal(shard_path(&catalog->dataset, shard).text);
        memcpy(made->fingerprint, seal.fingerprint, sizeof seal.fingerprint);
    }
    if (made->fingerprint[0] && !describe(catalog, error)) return false;
    if (made->revision || catalog->plan.state != PLAN_ABSENT) return true;
    made->revision = 1;
    strcpy(made->version, "1.0 or 1.1");
    return true;
}

// A run writes plan.json before any other file, and this reads it last. So a folder that another run has just
// begun is never mistaken for one of version 1, which had no plan.json.
bool catalog_scan(Catalog *catalog, const char *directory, Error *error) {
    catalog->dataset.directory = directory;
    catalog->config =
        source_parse(&(ConfigSource){dataset_file(&catalog->dataset, CONFIG_FILE).text}, &(Error){0});
    SCOPED(json_release)
    cJSON *manifest = json_read_file(dataset_file(&catalog->dataset, MANIFEST_FILE).text);
    SCOPED(disk_close_folder) OpenFolder root = disk_open_folder(directory);
    if (!plan_file_read(root, &catalog->plan, error)) return false;
    if (manifest_read(manifest, &catalog->made) &&
        read_counts(catalog, manifest, lookup(manifest, "samples_per_shard")) &&
        manifest_lists_shards(manifest, &catalog->dataset, NULL))
        return true;

    const cJSON *config = source_is_filled_in(catalog->config) ? catalog->config : NULL;
    bool has_plan = catalog->plan.state >= PLAN_OF_OTHER_REVISION;
    bool has_shards = read_counts(catalog, config, lookup(lookup(config, "output"), "samples_per_shard"));
    if (has_plan) catalog->made = catalog->plan.made;
    if (!catalog->made.name[0]) (void)provenance_read_name(config, &catalog->made);
    if (catalog->plan.state != PLAN_SOUND)
        catalog->made.label_error = (LabelError){.method = "the dataset was not finished"};
    return has_plan || !has_shards || ask_shards(catalog, error);
}

bool catalog_read(Catalog *catalog, const char *directory, Error *error) {
    const Dataset *dataset = &catalog->dataset;
    if (!catalog_scan(catalog, directory, error)) return false;
    if (dataset->shard_count) return describe(catalog, error);
    if (disk_exists(dataset_file(dataset, "data").text) &&
        (disk_exists(dataset_file(dataset, CONFIG_FILE).text) ||
         disk_exists(dataset_file(dataset, MANIFEST_FILE).text)))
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
    ensemble_free(catalog->ensemble);
}

bool catalog_load_config(Catalog *catalog, Error *error) {
    Path path = dataset_file(&catalog->dataset, CONFIG_FILE);
    catalog->ensemble = ensemble_load(
        &(ConfigSource){path.text, .directory = catalog->dataset.directory, .skip_inputs = true}, error);
    return catalog->ensemble != NULL;
}

const char *catalog_adopt_config(Catalog *catalog, Error *fault) {
    const PlanFile *plan = &catalog->plan;
    if (plan->state != PLAN_SOUND || strcmp(plan->made.fingerprint, catalog->made.fingerprint) != 0) {
        error_write(fault, ERROR_RUN,
                    plan->state == PLAN_ABSENT ? "missing" : "damaged, or another dataset's");
        return PLAN_FILE;
    }
    if (!catalog_load_config(catalog, fault)) return CONFIG_FILE;
    Ensemble *ensemble = catalog->ensemble;
    if (!plan_file_serves(plan, ensemble) ||
        memcmp(ensemble->samples, catalog->dataset.samples, sizeof ensemble->samples) != 0) {
        error_write(fault, ERROR_RUN,
                    "does not agree with " PLAN_FILE " and " MANIFEST_FILE
                    " on the fingerprint or the samples");
        return CONFIG_FILE;
    }
    if (!plan_file_adopt(plan, ensemble, fault)) return PLAN_FILE;
    catalog->dataset = dataset_of(ensemble);
    return NULL;
}

bool catalog_is_of_other_revision(const Catalog *catalog) {
    return catalog->made.revision && catalog->made.revision != NUMERICS_REVISION;
}

Path catalog_maker(const Catalog *catalog) {
    return path_printf(
        "it was made by wavegen %s, with revision %d of the numerics, and this gen has revision %d",
        catalog->made.version, catalog->made.revision, NUMERICS_REVISION);
}
