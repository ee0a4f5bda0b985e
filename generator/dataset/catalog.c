#include "generator/dataset/catalog.h"

#include "generator/config/lookup.h"
#include "generator/config/source.h"
#include "generator/dataset/manifest.h"
#include "generator/version.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Before plan.json, a folder did not record its version until it had a shard.
static const Provenance first_revision = {1, "1.0 or 1.1"};

static bool read_name(const cJSON *node, Catalog *catalog) {
    return node_phrase(node, catalog->name, sizeof catalog->name) && catalog->name[0] &&
           !strchr(catalog->name, '/');
}

static bool read_counts(const cJSON *samples, const cJSON *samples_per_shard, Layout *layout) {
    const int64_t most = (int64_t)MAX_SAMPLES;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        const cJSON *count =
            split == SPLIT_TRAIN && cJSON_IsNumber(samples) ? samples : lookup(samples, split_names[split]);
        layout->samples[split] = 0;
        if (count && !node_integer(count, 0, most, &layout->samples[split])) return false;
    }
    if (!node_integer(samples_per_shard, 1, most, &layout->samples_per_shard)) return false;
    layout_number_shards(layout);
    return layout->shard_count > 0;
}

// False unless there is a manifest whose list of shards agrees with its counts.
static bool read_manifest(Catalog *catalog) {
    cJSON *manifest = layout_read_json(catalog->directory.text, MANIFEST_FILE);
    bool ok =
        manifest_read_provenance(manifest, &catalog->provenance) &&
        node_phrase(lookup(manifest, "fingerprint"), catalog->fingerprint, sizeof catalog->fingerprint) &&
        read_name(lookup(manifest, "name"), catalog) &&
        read_counts(lookup(manifest, "samples"), lookup(manifest, "samples_per_shard"), &catalog->layout) &&
        manifest_lists_shards(manifest, &catalog->layout, NULL);
    cJSON_Delete(manifest);
    return ok;
}

// Takes the fingerprint of the first shard that has a seal, and the version of the first that is sound.
static bool ask_shards(Catalog *catalog, Error *error) {
    const Layout *layout = &catalog->layout;
    Seal seal;
    catalog->fingerprint[0] = '\0';
    for (int64_t position = 0; position < layout->shard_count && !catalog->fingerprint[0]; position++)
        if (seal_marks_own_file(layout_shard_path(layout, layout_shard(layout, position)).text, &seal))
            memcpy(catalog->fingerprint, seal.fingerprint, sizeof catalog->fingerprint);
    if (catalog->fingerprint[0] && !catalog_describe(catalog, error)) return false;
    const Description *description = &catalog->description;
    if (layout->field_count) {
        catalog->provenance.revision = description->revision;
        (void)snprintf(catalog->provenance.version, sizeof catalog->provenance.version, "%s",
                       description->version.of[0]);
    }
    catalog->provenance.label_error = (LabelError){.method = "the dataset was not finished"};
    return true;
}

static bool refuse_folder(const Catalog *catalog, Error *error) {
    const Layout *layout = &catalog->layout;
    bool has_config = disk_exists(layout_file(layout, CONFIG_FILE).text);
    if (disk_exists(layout_file(layout, "data").text) &&
        (has_config || disk_exists(layout_file(layout, MANIFEST_FILE).text)))
        return error_set(error, ERROR_RUN,
                         "%.1500s has neither a sound " MANIFEST_FILE " nor a sound " CONFIG_FILE
                         "; to repair them, run gen again with the original config",
                         layout->directory);
    return error_set(error, ERROR_USAGE,
                     "%.1500s is not a dataset: it has no " MANIFEST_FILE ", and no " CONFIG_FILE
                     " that gen wrote; name the folder that gen wrote",
                     layout->directory);
}

static bool read_unfinished(Catalog *catalog, Error *error) {
    enum { MOST_SHARDS = 100000000 };
    const cJSON *config = catalog->config;
    if (!source_is_filled_in(config) || !read_name(lookup(config, "name"), catalog) ||
        !read_counts(lookup(config, "samples"), lookup(lookup(config, "output"), "samples_per_shard"),
                     &catalog->layout) ||
        catalog->layout.shard_count > MOST_SHARDS)
        return refuse_folder(catalog, error);
    PlanFile plan;
    catalog->provenance = (Provenance){0};
    if (!plan_file_read(catalog->directory.text, &plan, error)) return false;
    if (plan.state == PLAN_ABSENT) catalog->provenance = first_revision;
    if (plan.state < PLAN_OF_OTHER_REVISION) return ask_shards(catalog, error);
    catalog->provenance = plan.provenance;
    if (plan.state != PLAN_SOUND)
        catalog->provenance.label_error = (LabelError){.method = "the dataset was not finished"};
    memcpy(catalog->fingerprint, plan.fingerprint, sizeof catalog->fingerprint);
    return true;
}

Catalog *catalog_read(const char *directory, Error *error) {
    Catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog) return (void)error_no_memory(error), NULL;
    catalog->directory = path_printf("%s", directory);
    catalog->layout = (Layout){
        .directory = catalog->directory.text, .name = catalog->name, .fingerprint = catalog->fingerprint};
    catalog->config = layout_read_json(directory, CONFIG_FILE);
    if (read_manifest(catalog) || read_unfinished(catalog, error)) return catalog;
    catalog_free(catalog);
    return NULL;
}

void catalog_free(Catalog *catalog) {
    if (!catalog) return;
    description_free(&catalog->description);
    cJSON_Delete(catalog->config);
    free(catalog);
}

bool catalog_describe(Catalog *catalog, Error *error) {
    Layout *layout = &catalog->layout;
    for (int64_t position = 0; position < layout->shard_count && !layout->field_count; position++) {
        Shard shard = layout_shard(layout, position);
        Seal seal;
        ShardState state;
        Error unreadable; // whoever needs that shard will say so
        if (seal_verify(layout, shard, &seal, &state, &unreadable) && state == SHARD_WHOLE)
            return description_read(layout, shard, &catalog->description, error);
    }
    return true;
}

// A run writes plan.json before any other file. So looking for config.json first, a folder that another run
// is just entering is never taken for one from before plan.json.
bool provenance_read(const char *directory, PlanFile *plan, Provenance *provenance, Error *error) {
    bool has_config = disk_exists(path_printf("%s/" CONFIG_FILE, directory).text);
    cJSON *manifest = layout_read_json(directory, MANIFEST_FILE);
    bool is_told = manifest_read_provenance(manifest, provenance);
    cJSON_Delete(manifest);
    if (!plan_file_read(directory, plan, error)) return false;
    if (is_told) return true;
    bool has_plan = plan->state >= PLAN_OF_OTHER_REVISION;
    *provenance = has_plan ? plan->provenance : (Provenance){0};
    if (has_plan || !has_config) return true;
    Error ignored;
    Catalog *catalog = catalog_read(directory, &ignored);
    if (catalog) *provenance = catalog->provenance;
    catalog_free(catalog);
    return true;
}

bool provenance_is_other(const Provenance *provenance) {
    return provenance->revision && provenance->revision != NUMERICS_REVISION;
}

void provenance_describe(const Provenance *provenance, Text *text) {
    text_printf(text,
                "it was made by wavegen %s, with revision %d of the numerics, and this gen has revision %d",
                provenance->version, provenance->revision, NUMERICS_REVISION);
}
