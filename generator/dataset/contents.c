// What an output folder holds already, and whether a run would lose any of that.
#include "generator/dataset/catalog.h"
#include "generator/dataset/generation.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>

static bool is_replaced(const char *path, const char *output, OwnedKind kind) {
    char input[PATH_MAX];
    size_t length = strlen(output);
    if (!realpath(path, input) || strncmp(input, output, length) != 0) return false;
    if (input[length] != '/') return !input[length];
    return kind ? owned_is_unchanged(input, kind) : shard_seal(input).bytes > 0;
}

static bool names_input(const cJSON *node, const char *output, OwnedKind kind) {
    bool found = false;
    if (cJSON_IsString(node) && node->string && strcmp(node->string, "path") == 0) {
        SCOPED(globfree) glob_t matches = {0};
        found = is_replaced(node->valuestring, output, kind);
        // NOLINTNEXTLINE(concurrency-mt-unsafe): it expands no tilde
        if (glob(node->valuestring, GLOB_NOSORT, NULL, &matches) == 0)
            for (size_t m = 0; !found && m < matches.gl_pathc; m++)
                found = is_replaced(matches.gl_pathv[m], output, kind);
    }
    for (const cJSON *child = node->child; child && !found; child = child->next)
        found = names_input(child, output, kind);
    return found;
}

bool require_inputs_elsewhere(const Ensemble *ensemble, const char *output, OwnedKind kind, Error *error) {
    char resolved[PATH_MAX];
    if (!ensemble->reads_files || !realpath(output, resolved)) return true;
    SCOPED(json_release) cJSON *config = cJSON_Parse(ensemble->config_json);
    if (!config) return error_no_memory(error);
    return !names_input(config, resolved, kind) ||
           error_set(error, ERROR_USAGE, "the config's input files are at %.1500s; choose another %s", output,
                     kind == OWNED_PREVIEW ? "--png" : "--output");
}

typedef struct {
    const Dataset *dataset;
    const char *first_file; // the first of gen's names that the folder has, or NULL
    Catalog catalog;        // it has an ensemble if gen wrote config.json, and can read it
    Text conflict;          // says why it is another dataset
} Contents;

static void contents_free(Contents *found) {
    catalog_free(&found->catalog);
    text_free(&found->conflict);
}

static const char *first_file(const Dataset *dataset) {
    static const char *const names[] = {CONFIG_FILE,   CARD_FILE, PREVIEW_FILE, STATS_FILE,
                                        MANIFEST_FILE, "data",    PLAN_FILE};
    for (int n = 0; n < COUNT_OF(names); n++)
        if (disk_exists(dataset_file(dataset, names[n]).text)) return names[n];
    return NULL;
}

static bool refuse_to_lose(const Dataset *dataset, const char *name, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%.1500s holds %s that gen did not write, and would lose it; move that away, or use "
                     "another --output",
                     dataset->directory, name);
}

static bool records(const Contents *found, const char *config_hash) {
    return found->catalog.ensemble && strcmp(found->catalog.ensemble->config_hash, config_hash) == 0;
}

static void name_difference(Contents *found) {
    ensemble_difference(found->dataset->ensemble, found->catalog.ensemble, &found->conflict);
    if (!found->conflict.length) text_add(&found->conflict, "the fingerprints differ");
}

// A plan.json with no other file is from a run that wrote nothing else, so it causes no conflict.
static void examine_by_plan(Contents *found) {
    if (plan_file_serves(&found->catalog.plan, found->dataset->ensemble)) return;
    if (records(found, found->catalog.plan.config_hash))
        name_difference(found);
    else if (found->first_file && strcmp(found->first_file, PLAN_FILE) != 0)
        text_add(&found->conflict,
                 "its " PLAN_FILE " is another config's, and its " CONFIG_FILE " was lost or edited");
}

// Without plan.json, the fingerprints in the shards tell whose dataset this is. The config has one to compare
// them with only once it has its plan.
static bool examine_by_shards(Contents *found, FolderState *state, Error *error) {
    const Dataset *dataset = found->dataset;
    const Catalog *catalog = &found->catalog;
    SCOPED(text_free) Text names = {0};
    bool has_own = false, has_sealed = false, has_unsealed = false;
    if (!dataset_list(dataset, &names, error)) return false;
    FOR_NAMES (name, &names) {
        Seal seal = strchr(name, '/') ? shard_seal(dataset_file(dataset, name).text) : (Seal){0};
        has_sealed |= seal.bytes > 0;
        has_own |= seal.bytes && strcmp(seal.fingerprint, dataset->fingerprint) == 0;
        has_unsealed |= !seal.bytes && shard_named(dataset, name).number >= 0;
    }
    if (!has_own && catalog->ensemble && !records(found, dataset->ensemble->config_hash))
        name_difference(found);
    else if (!has_own && has_sealed && dataset->ensemble->has_plan)
        text_add(&found->conflict, "its shards have another fingerprint, and its " PLAN_FILE " was lost");
    if (catalog->ensemble || has_sealed || catalog->made.revision) return true;
    *state = FOLDER_NEW;
    const char *name = found->first_file;
    if (name && strcmp(name, "data") == 0 && !has_unsealed)
        name = catalog->plan.state == PLAN_ABSENT ? NULL : PLAN_FILE;
    return !name || refuse_to_lose(dataset, name, error);
}

// config.json may have been edited, so this also looks for samples just past the end of each split.
static bool examine_counts(Contents *found, Error *error) {
    const Dataset *dataset = found->dataset;
    const Ensemble *recorded =
        records(found, dataset->ensemble->config_hash) ? found->catalog.ensemble : NULL;
    for (Split split = 0; split < SPLIT_COUNT && !found->conflict.length; split++) {
        int64_t samples = dataset->samples[split];
        Shard shard = dataset_shard_of(dataset, split, samples / dataset->samples_per_shard);
        ShardStatus last;
        if (!shard_inspect(dataset, shard, READ_SEAL, &last, error)) return false;
        int64_t there = last.state == SHARD_LONG ? last.seal.first + last.seal.count : 0;
        if (recorded && recorded->samples[split] > there) there = recorded->samples[split];
        if (samples < there)
            text_printf(&found->conflict,
                        "samples.%s is %" PRId64 " here but %" PRId64 " there, and can only be raised",
                        split_names[split], samples, there);
    }
    return true;
}

// Whether config.json can stay as it is. It may name the same input files by other paths.
static bool config_is_current(const Contents *found) {
    static const char *const texts[] = {"description", "license", "authors", "citation"};
    const Ensemble *ensemble = found->dataset->ensemble;
    bool same = records(found, ensemble->config_hash) &&
                memcmp(ensemble->samples, found->catalog.ensemble->samples, sizeof ensemble->samples) == 0;
    SCOPED(json_release) cJSON *config = same ? cJSON_Parse(ensemble->config_json) : NULL;
    for (int t = 0; same && t < COUNT_OF(texts); t++) {
        const cJSON *here = lookup(config, texts[t]), *there = lookup(found->catalog.config, texts[t]);
        same = here == there || cJSON_Compare(here, there, true);
    }
    return same;
}

static bool examine(Contents *found, bool overwrite, FolderState *state, Error *error) {
    Catalog *catalog = &found->catalog;
    PlanState plan = catalog->plan.state;
    if (catalog_is_of_other_revision(catalog)) {
        text_add(&found->conflict, catalog_maker(catalog).text);
        bool has_users_plan = catalog->made.revision == 1 && plan == PLAN_DAMAGED;
        return !overwrite || !has_users_plan || refuse_to_lose(found->dataset, PLAN_FILE, error);
    }
    if (source_is_filled_in(catalog->config)) (void)catalog_load_config(catalog, &(Error){0});
    *state = plan == PLAN_SOUND && config_is_current(found) ? FOLDER_SAME : FOLDER_OUTDATED;
    if (plan == PLAN_SOUND) examine_by_plan(found);
    if ((plan != PLAN_SOUND && !examine_by_shards(found, state, error)) || !examine_counts(found, error))
        return false;
    return plan == PLAN_SOUND || plan == PLAN_ABSENT || overwrite || found->conflict.length ||
           error_set(error, ERROR_RUN,
                     "%.1500s is damaged; remove it and run again. gen then makes the plan anew, and checks "
                     "that it is the one that the shards were made with",
                     dataset_file(found->dataset, PLAN_FILE).text);
}

// A run that is entering the folder writes plan.json first. So gen's file names are looked for before the
// catalog is read: if that run's files are seen, its plan is too, and they are not taken for a user's.
bool contents_examine(const Dataset *dataset, bool overwrite, FolderState *state, Error *error) {
    SCOPED(contents_free) Contents found = {dataset, first_file(dataset)};
    if (!catalog_scan(&found.catalog, dataset->directory, error) || !examine(&found, overwrite, state, error))
        return false;
    if (found.conflict.failed) return error_no_memory(error);
    if (!found.conflict.length) return true;
    *state = FOLDER_TO_CLEAR;
    if (!overwrite)
        return error_set(
            error, ERROR_USAGE,
            "%.800s holds another dataset: %.1000s; use another --output, or --overwrite to replace it",
            dataset->directory, text_get(&found.conflict));
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (!require_inputs_elsewhere(dataset->ensemble, dataset_split_folder(dataset, split).text, 0, error))
            return false;
    return true;
}
