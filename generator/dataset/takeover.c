// The changes by which a run makes a folder its own: clearing another dataset, and recording its config.
#include "generator/dataset/catalog.h"
#include "generator/dataset/generation.h"

#include <sys/stat.h>
#include <unistd.h>

// Lists the shards of whichever dataset the folder holds. Where the folder no longer tells that dataset's
// name, only a seal marks a file as a shard.
static bool list_old_shards(const char *directory, Text *shards, Error *error) {
    SCOPED(catalog_free) Catalog catalog = {0};
    SCOPED(text_free) Text names = {0};
    if (!catalog_scan(&catalog, directory, error) || !dataset_list(&catalog.dataset, &names, error))
        return false;
    FOR_NAMES (name, &names) {
        Shard shard = shard_named(&catalog.dataset, name);
        bool may_be = catalog.made.name[0] ? shard.number >= 0 : strchr(name, '/') != NULL;
        if (may_be && (shard.position >= 0 || shard_seal(dataset_file(&catalog.dataset, name).text).bytes))
            text_add_bytes(shards, name, strlen(name) + 1);
    }
    return !shards->failed || error_no_memory(error);
}

double contents_bytes(const Dataset *dataset) {
    SCOPED(text_free) Text shards = {0};
    struct stat status;
    double bytes = 0;
    (void)list_old_shards(dataset->directory, &shards, &(Error){0}); // clearing reports what is wrong
    FOR_NAMES (name, &shards)
        if (lstat(dataset_file(dataset, name).text, &status) == 0) bytes += (double)status.st_size;
    return bytes;
}

// --overwrite gives up the data that gen made, but not what someone has added to it.
static bool clear_shard(const Folder *folder, OpenFolder root, const char *name, Error *error) {
    Path path = dataset_file(folder->dataset, name), kept;
    ShardStatus status;
    if (stop_requested(folder->stop)) return error_stopped(error);
    if (!shard_inspect_file(path.text, READ_EVERY_BYTE, &status, error)) return false;
    if (shard_is_replaceable(status.state)) return disk_remove_in(root, name, error);
    if (!disk_set_aside(root, name, &kept, error)) return false;
    listener_tell(folder->listener, NOTICE_WARNING, "%s is not as gen wrote it, so it is kept as %s",
                  path.text, kept.text);
    return true;
}

static bool remove_manifest(const Folder *folder, OpenFolder root, Error *error) {
    return folder_keep_edits(folder, root, MANIFEST_FILE, error) &&
           disk_remove_in(root, MANIFEST_FILE, error);
}

// config.json and plan.json stay to the end, so that an interrupted clearing can be repeated.
static bool clear(const Folder *folder, OpenFolder root, Error *error) {
    SCOPED(text_free) Text shards = {0};
    listener_tell(folder->listener, NOTICE_INFO, "removing the dataset that was in %s", root.path);
    if (!list_old_shards(root.path, &shards, error) ||
        !owned_retire(root, CARD_FILE, OWNED_CARD, folder->listener, error) ||
        !owned_retire(root, STATS_FILE, OWNED_STATS, folder->listener, error) ||
        !owned_retire(root, PREVIEW_FILE, OWNED_PREVIEW, folder->listener, error) ||
        !remove_manifest(folder, root, error))
        return false;
    FOR_NAMES (name, &shards)
        if (!clear_shard(folder, root, name, error)) return false;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        Path path = dataset_split_folder(folder->dataset, split);
        if (rmdir(path.text) != 0 && disk_exists(path.text) && !disk_sync_folder(path.text, error))
            return false;
    }
    return true;
}

static bool save_record(const Folder *folder, OpenFolder root, const char *name, Text *content,
                        Precedence precedence, Error *error) {
    owned_mark(name, OWNED_RECORD, content);
    return (precedence == KEEP_FIRST || folder_keep_edits(folder, root, name, error)) &&
           folder_save(folder, name, content, precedence, error);
}

// plan.json is written first, since a config.json without one would be taken for that of version 1.
static bool save_plan_and_config(const Folder *folder, OpenFolder root, Precedence precedence, Error *error) {
    const Ensemble *ensemble = folder->dataset->ensemble;
    SCOPED(text_free) Text plan = {0}, config = {0};
    PlanFile recorded;
    plan_file_render(ensemble, &plan);
    text_add(&config, ensemble->config_json);
    return plan_file_read(root, &recorded, error) &&
           (plan_file_serves(&recorded, ensemble) ||
            save_record(folder, root, PLAN_FILE, &plan, precedence, error)) &&
           save_record(folder, root, CONFIG_FILE, &config, precedence, error);
}

// Call it with the folder's claim held, and `root` opened before the folder was examined.
static bool take_over(const Folder *folder, OpenFolder root, FolderState state, Error *error) {
    if (state == FOLDER_SAME) return true;
    // KEEP_FIRST lets only one config in, even if two runs both believe that they hold the claim.
    if (state == FOLDER_NEW)
        return save_plan_and_config(folder, root, KEEP_FIRST, error) &&
               contents_examine(folder->dataset, false, &state, error) &&
               (state == FOLDER_SAME || save_plan_and_config(folder, root, KEEP_LAST, error));
    bool clears = state == FOLDER_TO_CLEAR;
    return (!clears || claims_require_no_rival(folder->claims, folder->stop, folder->listener, error)) &&
           folder_require_claim(folder, error) && (!clears || clear(folder, root, error)) &&
           remove_manifest(folder, root, error) && disk_sync_folder(root.path, error) &&
           save_plan_and_config(folder, root, KEEP_LAST, error);
}

// A run writes its heartbeat file and then looks for the folder's claim; one that overwrites takes that claim
// and then looks for heartbeats. So one of them sees the other, and most runs need not queue for the claim.
static bool enter(void *context, bool has_claim, bool *is_done, Error *error) {
    Generation *run = context;
    const Folder *folder = &run->folder;
    if (!has_claim && claims_is_held(folder->claims, FOLDER_CLAIM)) return true;
    SCOPED(disk_close_folder) OpenFolder root = disk_open_folder(folder->dataset->directory);
    if (root.descriptor < 0) return disk_fail(error, "open", root.path);
    if (!contents_examine(folder->dataset, run->overwrite, &run->found, error)) return false;
    *is_done = run->found == FOLDER_SAME;
    return !has_claim || take_over(folder, root, run->found, error);
}

bool contents_take_over(Generation *run, Error *error) {
    return folder_change(&run->folder, enter, run, error);
}
