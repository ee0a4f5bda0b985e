#include "generator/dataset/contents.h"

#include "generator/config/source.h"
#include "generator/dataset/card_credits.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/manifest.h"

#include <cJSON.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static const char *const own_files[] = {PLAN_FILE,    MANIFEST_FILE, STATS_FILE,
                                        PREVIEW_FILE, CARD_FILE,     CONFIG_FILE};

// Tells a config that gen wrote from one that a user keeps in the folder.
static bool config_is_filled_in(const Layout *layout) {
    cJSON *config = layout_read_json(layout->directory, CONFIG_FILE);
    bool filled = source_is_filled_in(config);
    cJSON_Delete(config);
    return filled;
}

// A pass over the files in the folders of all splits.
typedef struct Walk Walk;
struct Walk {
    const Layout *layout;
    const Layout *previous; // of the dataset that is being replaced, if known
    bool (*visit)(Walk *walk, const char *name, const char *path, Error *error);
    Split split;
    Path folder;
    int64_t sealed;     // shards that gen wrote
    int64_t foreign;    // those of them that have another fingerprint
    int64_t in_the_way; // other files that have the name of one of the layout's shards
    double bytes;
    OpenFolder root;
};

static bool walk_entry(void *context, const char *name, Error *error) {
    Walk *walk = context;
    return walk->visit(walk, name, path_printf("%s/%s", walk->folder.text, name).text, error);
}

static bool walk_splits(Walk *walk, Error *error) {
    for (walk->split = 0; walk->split < SPLIT_COUNT; walk->split++) {
        walk->folder = layout_folder(walk->layout, walk->split);
        if (!disk_list(walk->folder.text, walk_entry, walk, error)) return false;
    }
    return true;
}

// Ends the walk, by returning false, at the first shard that has the layout's fingerprint.
static bool seek_own_shard(Walk *walk, const char *name, const char *path, Error *error) {
    (void)error;
    Seal seal;
    if (!seal_marks_own_file(path, &seal)) return true;
    if (strcmp(seal.fingerprint, walk->layout->fingerprint) == 0) return false;
    walk->foreign++;
    walk->in_the_way += layout_shard_number(walk->layout, name) >= 0;
    return true;
}

// The same at the first file that has a name of the layout's.
static bool seek_named_shard(Walk *walk, const char *name, const char *path, Error *error) {
    (void)error;
    Seal seal;
    walk->sealed += seal_marks_own_file(path, &seal);
    return layout_shard_number(walk->layout, name) < 0;
}

// Whether config.json disagrees with the shards. If even one shard agrees with it, the others are taken for
// strays.
static bool config_was_edited(const Layout *recorded) {
    Walk walk = {recorded, .visit = seek_own_shard};
    Error ignored;
    return walk_splits(&walk, &ignored) &&
           (walk.in_the_way || (walk.foreign && manifest_check(recorded, NULL) == MANIFEST_OTHER));
}

// The config of the dataset that is there. NULL unless gen wrote that config.json, and plan.json and the
// shards agree with it.
static Ensemble *previous_config(const Layout *layout, const PlanFile *plan) {
    const Ensemble *here = layout->ensemble;
    Error ignored;
    Ensemble *there = config_is_filled_in(layout) ? identity_load_config(layout->directory, &ignored) : NULL;
    if (!there) return NULL;
    bool agrees = true;
    if (plan->state == PLAN_SOUND)
        agrees = plan_file_serves(plan, there) && plan_file_adopt(plan, there, &ignored);
    else if (here->has_plan && strcmp(here->config_hash, there->config_hash) == 0)
        agrees = ensemble_adopt_plan(there, &here->problem.plan, &here->label_error, &ignored);
    Layout recorded = layout_make(there, layout->directory);
    if (agrees && !(there->has_plan && config_was_edited(&recorded))) return there;
    ensemble_free(there);
    return NULL;
}

Catalog *folder_previous_shards(const Layout *layout) {
    Error ignored;
    Catalog *catalog = catalog_read(layout->directory, &ignored);
    if (!catalog) return NULL;
    Walk walk = {&catalog->layout, .visit = seek_named_shard};
    bool is_found = !walk_splits(&walk, &ignored);
    if (is_found || !walk.sealed) return catalog;
    catalog_free(catalog);
    return NULL;
}

static bool count_shard(Walk *walk, const char *name, const char *path, Error *error) {
    (void)error;
    Seal seal;
    if (seal_marks_own_file(path, &seal)) {
        walk->sealed++;
        walk->foreign += strcmp(seal.fingerprint, walk->layout->fingerprint) != 0;
    } else {
        walk->in_the_way += layout_shard_number(walk->layout, name) >= 0;
    }
    return true;
}

static bool refuse_to_lose(const Layout *layout, const char *name, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%.1500s holds %s that gen did not write, and would lose it; move that away, or use "
                     "another --output",
                     layout->directory, name);
}

static bool refuse_others_files(const Layout *layout, const Walk *walk, Error *error) {
    const char *in_danger = walk->in_the_way ? "data" : NULL;
    for (int f = 0; f < COUNT_OF(own_files); f++)
        if (disk_exists(layout_file(layout, own_files[f]).text)) in_danger = own_files[f];
    return !in_danger || refuse_to_lose(layout, in_danger, error);
}

// Where config.json is missing, damaged or edited, the fingerprints in the shards tell whose dataset this is.
static bool examine_shards(const Layout *layout, const PlanFile *plan, FolderState *state, Text *conflict,
                           Error *error) {
    Walk walk = {layout, .visit = count_shard};
    if (!walk_splits(&walk, error)) return false;
    bool is_gens =
        plan->state == PLAN_SOUND || walk.sealed || manifest_check(layout, NULL) > MANIFEST_UNREADABLE;
    *state = is_gens ? FOLDER_OUTDATED : FOLDER_NEW;
    // Without a plan the fingerprint is not known yet, unless plan.json shows that the config is another.
    bool can_judge = layout->ensemble->has_plan ||
                     (plan->state == PLAN_SOUND && !plan_file_serves(plan, layout->ensemble));
    if (walk.foreign && can_judge)
        text_add(conflict, "its shards have another fingerprint, and its " CONFIG_FILE " or " PLAN_FILE
                           " was lost or edited");
    return is_gens || refuse_others_files(layout, &walk, error);
}

static bool same_text(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool same_credits(const Credits *a, const Credits *b) {
    int count = credits_author_count(a);
    bool same = same_text(a->license, b->license) && same_text(a->citation, b->citation) &&
                count == credits_author_count(b);
    for (int i = 0; same && i < count; i++) same = same_text(a->authors[i], b->authors[i]);
    return same;
}

static FolderState examine_config(const Ensemble *here, const Ensemble *there, Text *conflict) {
    if (strcmp(here->config_hash, there->config_hash) != 0) ensemble_difference(here, there, conflict);
    if (strcmp(here->config_hash, there->config_hash) != 0 && !conflict->length)
        text_add(conflict, "the fingerprints differ");
    for (Split split = 0; split < SPLIT_COUNT && !conflict->length; split++)
        if (here->samples[split] < there->samples[split])
            text_printf(conflict,
                        "samples.%s is %" PRId64 " here but %" PRId64 " there, and can only be raised",
                        split_names[split], here->samples[split], there->samples[split]);
    bool same = memcmp(here->samples, there->samples, sizeof here->samples) == 0 &&
                same_text(here->description, there->description) &&
                same_credits(&here->credits, &there->credits);
    return same ? FOLDER_SAME : FOLDER_OUTDATED;
}

// config.json may have been edited, so also look for samples just past the end of each split.
static bool examine_ends(const Layout *layout, Text *conflict, Error *error) {
    const Ensemble *ensemble = layout->ensemble;
    for (Split split = 0; split < SPLIT_COUNT && !conflict->length; split++) {
        int64_t size = ensemble->samples_per_shard, number = ensemble->samples[split] / size;
        Seal seal;
        ShardState state;
        if (!seal_inspect(layout, (Shard){split, number, number * size, ensemble->samples[split] % size},
                          &seal, &state, error))
            return false;
        if (state == SHARD_LONG)
            text_printf(conflict,
                        "samples.%s is %" PRId64 " here but its shards hold more, and it can only be raised",
                        split_names[split], ensemble->samples[split]);
    }
    return true;
}

static bool examine_own_revision(const Layout *layout, PlanFile *plan, FolderState *state, Text *conflict,
                                 Error *error) {
    Ensemble *previous = previous_config(layout, plan);
    if (!previous) {
        bool ok = examine_shards(layout, plan, state, conflict, error);
        // Another run may have begun meanwhile.
        if (!plan_file_read(layout->directory, plan, error)) return false;
        previous = previous_config(layout, plan);
        if (!previous && !ok && *state == FOLDER_NEW && plan->state == PLAN_SOUND)
            ok = examine_shards(layout, plan, state, conflict, error);
        if (!previous) return ok && examine_ends(layout, conflict, error);
        text_cut(conflict, 0);
    }
    *state = examine_config(layout->ensemble, previous, conflict);
    if (plan->state != PLAN_SOUND) *state = FOLDER_OUTDATED;
    ensemble_free(previous);
    return examine_ends(layout, conflict, error);
}

static bool examine(const Layout *layout, bool overwrite, FolderState *state, Text *conflict, Error *error) {
    PlanFile plan;
    Provenance provenance;
    *state = FOLDER_NEW;
    if (!provenance_read(layout->directory, &plan, &provenance, error)) return false;
    if (provenance_is_other(&provenance)) {
        provenance_describe(&provenance, conflict);
        bool has_users_plan = provenance.revision == 1 && plan.state == PLAN_DAMAGED;
        return !overwrite || !has_users_plan || refuse_to_lose(layout, PLAN_FILE, error);
    }
    if (!examine_own_revision(layout, &plan, state, conflict, error)) return false;
    bool is_damaged = plan.state == PLAN_DAMAGED || plan.state == PLAN_OF_OTHER_REVISION;
    return !is_damaged || overwrite || conflict->length ||
           error_set(error, ERROR_RUN,
                     "%.1500s is damaged; remove it and run again. gen then makes the plan anew, and checks "
                     "that it is the one that the shards were made with",
                     layout_file(layout, PLAN_FILE).text);
}

bool folder_examine(const Layout *layout, bool overwrite, FolderState *state, Error *error) {
    Text conflict = {0};
    bool ok =
        examine(layout, overwrite, state, &conflict, error) && (!conflict.failed || error_no_memory(error));
    if (ok && conflict.length) {
        *state = FOLDER_TO_CLEAR;
        ok = overwrite ||
             error_set(
                 error, ERROR_USAGE,
                 "%.800s holds another dataset: %.1000s; use another --output, or --overwrite to replace it",
                 layout->directory, text_get(&conflict));
    }
    text_free(&conflict);
    return ok;
}

static bool is_old_shard(const Walk *walk, const char *name, const char *path) {
    Seal seal;
    if (!walk->previous) return seal_marks_own_file(path, &seal);
    int64_t number = layout_shard_number(walk->previous, name);
    return number >= 0 &&
           (layout_position(walk->previous, walk->split, number) >= 0 || seal_marks_own_file(path, &seal));
}

static bool add_shard_bytes(Walk *walk, const char *name, const char *path, Error *error) {
    (void)error;
    struct stat status;
    if (is_old_shard(walk, name, path) && lstat(path, &status) == 0) walk->bytes += (double)status.st_size;
    return true;
}

static bool remove_shard(Walk *walk, const char *name, const char *path, Error *error) {
    return !is_old_shard(walk, name, path) ||
           disk_remove_in(walk->root, path_printf("data/%s/%s", split_names[walk->split], name).text, error);
}

double folder_bytes_to_clear(const Layout *layout) {
    Catalog *previous = folder_previous_shards(layout);
    Walk walk = {layout, previous ? &previous->layout : NULL, add_shard_bytes};
    Error ignored;
    bool ok = walk_splits(&walk, &ignored);
    catalog_free(previous);
    return ok ? walk.bytes : 0;
}

bool folder_remove_shards(const Layout *layout, OpenFolder root, const Catalog *previous, Error *error) {
    return walk_splits(&(Walk){layout, previous ? &previous->layout : NULL, remove_shard, .root = root},
                       error);
}
