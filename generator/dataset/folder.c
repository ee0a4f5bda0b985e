#include "generator/dataset/folder.h"

#include "generator/base/owned.h"
#include "generator/base/waiting.h"
#include "generator/dataset/finish.h"
#include "generator/dataset/identity.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The shards of a dataset that is being replaced.
typedef struct {
    const Catalog *catalog;
    double bytes;
    OpenFolder root;
    const int *stop;
    Listener listener;
} Clearing;

// Where the folder no longer tells the dataset's name, only a seal marks a file as a shard.
static bool is_old_shard(const Clearing *clearing, const FolderEntry *entry) {
    Seal seal;
    bool may_be = clearing->catalog->name[0] ? entry->number >= 0 : entry->split < SPLIT_COUNT;
    return may_be && (entry->position >= 0 || shard_is_sealed(entry->path.text, &seal));
}

static bool add_bytes(void *context, const FolderEntry *entry, Error *error) {
    Clearing *clearing = context;
    struct stat status;
    (void)error;
    if (is_old_shard(clearing, entry) && lstat(entry->path.text, &status) == 0)
        clearing->bytes += (double)status.st_size;
    return true;
}

double folder_bytes_to_clear(const Layout *layout) {
    Error ignored;
    Catalog *catalog = catalog_scan(layout->directory, &ignored);
    Clearing clearing = {catalog};
    bool ok = catalog && layout_list(&catalog->layout, add_bytes, &clearing, &ignored);
    catalog_free(catalog);
    return ok ? clearing.bytes : 0;
}

// --overwrite gives up the data that gen made, but not what someone has added to it.
static bool clear_shard(void *context, const FolderEntry *entry, Error *error) {
    const Clearing *clearing = context;
    ShardStatus status;
    Path kept;
    if (!is_old_shard(clearing, entry)) return true;
    if (stop_requested(clearing->stop)) return error_stopped(error);
    if (!shard_inspect_file(entry->path.text, READ_EVERY_BYTE, &status, error)) return false;
    if (status.state == SHARD_WHOLE || shard_is_replaceable(status.state))
        return disk_remove_in(clearing->root, entry->relative.text, error);
    if (!disk_set_aside(clearing->root, entry->relative.text, &kept, error)) return false;
    listener_tell(clearing->listener, NOTICE_WARNING, "%s is not as gen wrote it, so it is kept as %s",
                  entry->path.text, kept.text);
    return true;
}

static bool remove_manifest(OpenFolder root, Listener listener, Error *error) {
    return record_keep_edits(root, MANIFEST_FILE, listener, error) &&
           disk_remove_in(root, MANIFEST_FILE, error);
}

// config.json and plan.json stay to the end, so that an interrupted clearing can be repeated.
static bool clear(const Layout *layout, OpenFolder root, const int *stop, Listener listener, Error *error) {
    listener_tell(listener, NOTICE_INFO, "removing the dataset that was in %s", layout->directory);
    Catalog *catalog = catalog_scan(layout->directory, error);
    bool ok =
        catalog && finish_clear(root, listener, error) && remove_manifest(root, listener, error) &&
        layout_list(&catalog->layout, clear_shard, &(Clearing){catalog, 0, root, stop, listener}, error);
    catalog_free(catalog);
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        Path folder = layout_folder(layout, split);
        ok = rmdir(folder.text) == 0 || !disk_exists(folder.text) || disk_sync_folder(folder.text, error);
    }
    return ok;
}

static bool require_claim(const Layout *layout, const Claims *claims, Error *error) {
    return claims_is_own(claims, FOLDER_CLAIM) ||
           disk_fail_with(error, "keep the claim on", layout->directory, ENOENT);
}

// The claim is checked between writing and publishing. If the folder is replaced after that check, the
// temporary file is no longer at its path, and publishing fails.
bool folder_save(const Layout *layout, const Claims *claims, const char *name, const Text *content,
                 Precedence precedence, Error *error) {
    if (content->failed) return error_no_memory(error);
    Path temporary = disk_temporary(layout->directory, claims_self(claims)->name, name);
    Path path = layout_file(layout, name);
    bool saved = (disk_write_new(temporary.text, content) || disk_fail(error, "write", path.text)) &&
                 require_claim(layout, claims, error) &&
                 disk_publish(layout->directory, temporary.text, path.text, precedence, error);
    if (!saved) (void)unlink(temporary.text); // should this fail too, the next run removes it
    return saved;
}

static bool save_record(const FolderEntrance *entrance, OpenFolder root, const char *name, Text *content,
                        Precedence precedence, Error *error) {
    owned_mark(name, OWNED_RECORD, content);
    return (precedence == KEEP_FIRST || record_keep_edits(root, name, entrance->listener, error)) &&
           folder_save(entrance->layout, entrance->claims, name, content, precedence, error);
}

// The plan comes first: a config.json without one is from before there were plans.
static bool save_plan_and_config(const FolderEntrance *entrance, OpenFolder root, Precedence precedence,
                                 Error *error) {
    const Layout *layout = entrance->layout;
    PlanFile recorded;
    Text plan = {0}, config = {0};
    plan_file_render(layout->ensemble, &plan);
    text_add(&config, layout->ensemble->config_json);
    bool ok = plan_file_read_in(root, &recorded, error) &&
              (plan_file_serves(&recorded, layout->ensemble) ||
               save_record(entrance, root, PLAN_FILE, &plan, precedence, error)) &&
              save_record(entrance, root, CONFIG_FILE, &config, precedence, error);
    text_free(&plan);
    text_free(&config);
    return ok;
}

// With the folder's claim held, and `root` opened before the folder was examined.
static bool take_over(const FolderEntrance *entrance, OpenFolder root, Error *error) {
    const Layout *layout = entrance->layout;
    Claims *claims = entrance->claims;
    FolderState state = entrance->found;
    if (state == FOLDER_SAME) return true;
    // Even if two runs came to hold the claim, only one config gets in.
    if (state == FOLDER_NEW)
        return save_plan_and_config(entrance, root, KEEP_FIRST, error) &&
               folder_examine(layout, false, &state, error) &&
               (state == FOLDER_SAME || save_plan_and_config(entrance, root, KEEP_LAST, error));
    bool clears = state == FOLDER_TO_CLEAR;
    return (!clears || claims_require_no_rival(claims, entrance->stop, entrance->listener, error)) &&
           require_claim(layout, claims, error) &&
           (!clears || clear(layout, root, entrance->stop, entrance->listener, error)) &&
           remove_manifest(root, entrance->listener, error) && disk_sync_folder(layout->directory, error) &&
           save_plan_and_config(entrance, root, KEEP_LAST, error);
}

// A run writes its heartbeat file and then looks for the folder's claim; one that overwrites takes that claim
// and then looks for heartbeats. So one of them sees the other, and most runs need not queue for the claim.
static bool enter(void *context, bool has_claim, bool *is_done, Error *error) {
    FolderEntrance *entrance = context;
    const char *directory = entrance->layout->directory;
    if (!has_claim && claims_is_held(entrance->claims, FOLDER_CLAIM)) return true;
    OpenFolder root;
    bool ok = (disk_open_folder(directory, &root) || disk_fail(error, "open", directory)) &&
              folder_examine(entrance->layout, entrance->overwrite, &entrance->found, error) &&
              (!has_claim || take_over(entrance, root, error));
    disk_close(root.descriptor);
    *is_done = ok && entrance->found == FOLDER_SAME;
    return ok;
}

bool folder_enter(FolderEntrance *entrance, Error *error) {
    return claims_change_folder(entrance->claims, entrance->stop, enter, entrance, error);
}
