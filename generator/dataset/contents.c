#include "generator/dataset/contents.h"

#include "generator/dataset/catalog.h"
#include "generator/dataset/shard.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_replaced(const char *path, const char *output, OwnedKind kind) {
    char input[PATH_MAX];
    size_t length = strlen(output);
    if (!realpath(path, input) || strncmp(input, output, length) != 0) return false;
    if (input[length] != '/') return !input[length];
    return kind ? owned_is_unchanged(input, kind) : shard_is_sealed(input, &(Seal){0});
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
    const Layout *layout;
    const char *first_file; // the first of gen's names that the folder has, or NULL
    const Catalog *catalog;
    const Ensemble *recorded; // config.json, if gen wrote it and it can be read
    FolderState state;
    Text *conflict; // says why it is another dataset
} Examination;

static const char *first_file(const Layout *layout) {
    static const char *const names[] = {CONFIG_FILE,   CARD_FILE, PREVIEW_FILE, STATS_FILE,
                                        MANIFEST_FILE, "data",    PLAN_FILE};
    for (int n = 0; n < COUNT_OF(names); n++)
        if (disk_exists(layout_file(layout, names[n]).text)) return names[n];
    return NULL;
}

static bool refuse_to_lose(const Layout *layout, const char *name, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%.1500s holds %s that gen did not write, and would lose it; move that away, or use "
                     "another --output",
                     layout->directory, name);
}

static bool records_hash(const Examination *found, const char *config_hash) {
    return found->recorded && strcmp(found->recorded->config_hash, config_hash) == 0;
}

static void name_difference(Examination *found) {
    ensemble_difference(found->layout->ensemble, found->recorded, found->conflict);
    if (!found->conflict->length) text_add(found->conflict, "the fingerprints differ");
}

// A plan.json with no other file is that of a run which has got no further, and counts for nothing.
static void examine_by_plan(Examination *found) {
    const PlanFile *plan = &found->catalog->plan;
    if (plan_file_serves(plan, found->layout->ensemble)) return;
    if (records_hash(found, plan->config_hash))
        name_difference(found);
    else if (found->first_file && strcmp(found->first_file, PLAN_FILE) != 0)
        text_add(found->conflict,
                 "its " PLAN_FILE " is another config's, and its " CONFIG_FILE " was lost or edited");
}

// Without plan.json, the fingerprints in the shards tell whose dataset this is. The config has one to compare
// them with only once it has its plan.
static bool examine_by_shards(Examination *found, Error *error) {
    const Layout *layout = found->layout;
    SCOPED(text_free) Text names = {0};
    bool has_own = false, has_foreign = false, has_unsealed = false;
    if (!layout_list(layout, &names, error)) return false;
    FOR_NAMES (name, &names) {
        Seal seal;
        if (!strchr(name, '/') || !shard_is_sealed(layout_file(layout, name).text, &seal))
            has_unsealed |= layout_shard_named(layout, name).number >= 0;
        else
            *(strcmp(seal.fingerprint, layout->fingerprint) == 0 ? &has_own : &has_foreign) = true;
    }
    if (!has_own && found->recorded && !records_hash(found, layout->ensemble->config_hash))
        name_difference(found);
    else if (!has_own && has_foreign && layout->ensemble->has_plan)
        text_add(found->conflict, "its shards have another fingerprint, and its " PLAN_FILE " was lost");
    if (found->recorded || has_own || has_foreign || found->catalog->provenance.revision) return true;
    found->state = FOLDER_NEW;
    const char *name = found->first_file;
    if (name && strcmp(name, "data") == 0 && !has_unsealed)
        name = found->catalog->plan.state == PLAN_ABSENT ? NULL : PLAN_FILE;
    return !name || refuse_to_lose(layout, name, error);
}

// config.json may have been edited, so this also looks for samples just past the end of each split.
static bool examine_counts(Examination *found, Error *error) {
    const Layout *layout = found->layout;
    bool is_recorded = records_hash(found, layout->ensemble->config_hash);
    for (Split split = 0; split < SPLIT_COUNT && !found->conflict->length; split++) {
        int64_t samples = layout->samples[split];
        Shard shard = layout_shard_of(layout, split, samples / layout->samples_per_shard);
        ShardStatus last;
        if (!shard_inspect(layout, shard, READ_SEAL, &last, error)) return false;
        int64_t there = last.state == SHARD_LONG ? last.seal.first + last.seal.count : 0;
        if (is_recorded && found->recorded->samples[split] > there) there = found->recorded->samples[split];
        if (samples < there)
            text_printf(found->conflict,
                        "samples.%s is %" PRId64 " here but %" PRId64 " there, and can only be raised",
                        split_names[split], samples, there);
    }
    return true;
}

// Whether config.json can stay as it is. It may name the same input files by other paths.
static bool config_is_current(const Examination *found) {
    static const char *const texts[] = {"description", "license", "authors", "citation"};
    const Ensemble *ensemble = found->layout->ensemble;
    bool same = records_hash(found, ensemble->config_hash) &&
                memcmp(ensemble->samples, found->recorded->samples, sizeof ensemble->samples) == 0;
    SCOPED(json_release) cJSON *config = same ? cJSON_Parse(ensemble->config_json) : NULL;
    for (int t = 0; same && t < COUNT_OF(texts); t++) {
        const cJSON *here = lookup(config, texts[t]), *there = lookup(found->catalog->config, texts[t]);
        same = here == there || cJSON_Compare(here, there, true);
    }
    return same;
}

static bool examine(Examination *found, bool overwrite, Error *error) {
    const Layout *layout = found->layout;
    const Catalog *catalog = found->catalog;
    PlanState plan = catalog->plan.state;
    if (catalog_is_of_other_revision(catalog)) {
        text_add(found->conflict, catalog_maker(catalog).text);
        bool has_users_plan = catalog->provenance.revision == 1 && plan == PLAN_DAMAGED;
        return !overwrite || !has_users_plan || refuse_to_lose(layout, PLAN_FILE, error);
    }
    found->state = plan == PLAN_SOUND && config_is_current(found) ? FOLDER_SAME : FOLDER_OUTDATED;
    if (plan == PLAN_SOUND) examine_by_plan(found);
    if ((plan != PLAN_SOUND && !examine_by_shards(found, error)) || !examine_counts(found, error))
        return false;
    return plan == PLAN_SOUND || plan == PLAN_ABSENT || overwrite || found->conflict->length ||
           error_set(error, ERROR_RUN,
                     "%.1500s is damaged; remove it and run again. gen then makes the plan anew, and checks "
                     "that it is the one that the shards were made with",
                     layout_file(layout, PLAN_FILE).text);
}

// A run that is entering the folder writes plan.json first. So gen's file names are looked for before the
// catalog is read: if that run's files are seen, its plan is too, and they are not taken for a user's.
bool contents_examine(const Layout *layout, bool overwrite, FolderState *state, Error *error) {
    SCOPED(catalog_free) Catalog catalog = {0};
    SCOPED(text_free) Text conflict = {0};
    Examination found = {layout, first_file(layout), &catalog, .conflict = &conflict};
    if (!catalog_scan(&catalog, layout->directory, error)) return false;
    bool may_load = source_is_filled_in(catalog.config) && !catalog_is_of_other_revision(&catalog);
    SCOPED(ensemble_release)
    Ensemble *recorded = may_load ? catalog_load_config(&catalog, &(Error){0}) : NULL;
    found.recorded = recorded;
    if (!examine(&found, overwrite, error)) return false;
    if (conflict.failed) return error_no_memory(error);
    *state = conflict.length ? FOLDER_TO_CLEAR : found.state;
    if (conflict.length && !overwrite)
        return error_set(
            error, ERROR_USAGE,
            "%.800s holds another dataset: %.1000s; use another --output, or --overwrite to replace it",
            layout->directory, text_get(&conflict));
    for (Split split = 0; conflict.length && split < SPLIT_COUNT; split++)
        if (!require_inputs_elsewhere(layout->ensemble, layout_folder(layout, split).text, 0, error))
            return false;
    return true;
}
