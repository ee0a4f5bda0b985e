#include "generator/dataset/folder.h"

#include "generator/base/waiting.h"
#include "generator/dataset/readme.h"

#include <string.h>
#include <unistd.h>

// config.json and plan.json stay to the end, so that an interrupted clearing can be repeated.
static bool clear(const Layout *layout, OpenFolder root, Listener listener, Error *error) {
    Catalog *previous = folder_previous_shards(layout); // needs the manifest, which is about to go
    bool ok = readme_clear(root, listener, error) && disk_remove_in(root, MANIFEST_FILE, error) &&
              disk_remove_in(root, STATS_FILE, error) && disk_remove_in(root, PREVIEW_FILE, error) &&
              folder_remove_shards(layout, root, previous, error);
    catalog_free(previous);
    if (!ok) return false;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        Path folder = layout_folder(layout, split);
        if (rmdir(folder.text) != 0 && disk_exists(folder.text) && !disk_sync_folder(folder.text, error))
            return false;
    }
    return true;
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

bool folder_was_lost(const Claims *claims, const Error *error) {
    return error->kind == ERROR_RUN && (disk_file_vanished(error) || !claims_is_own(claims, FOLDER_CLAIM));
}

// The plan comes first: a config.json without one is from before there were plans.
static bool save_plan_and_config(const Layout *layout, OpenFolder root, const Claims *claims,
                                 Precedence precedence, Error *error) {
    PlanFile recorded;
    Text plan = {0}, config = {0};
    plan_file_render(layout->ensemble, &plan);
    text_add(&config, layout->ensemble->config_json);
    bool ok = plan_file_read_in(root, &recorded, error) &&
              (plan_file_serves(&recorded, layout->ensemble) ||
               folder_save(layout, claims, PLAN_FILE, &plan, precedence, error)) &&
              folder_save(layout, claims, CONFIG_FILE, &config, precedence, error);
    text_free(&plan);
    text_free(&config);
    return ok;
}

// With the folder's claim held, and `root` opened before the folder was examined.
static bool take_over(const Layout *layout, OpenFolder root, Claims *claims, FolderState state,
                      const int *stop, Listener listener, Error *error) {
    if (state == FOLDER_SAME) return true;
    // Even if two runs came to hold the claim, only one config gets in.
    if (state == FOLDER_NEW)
        return save_plan_and_config(layout, root, claims, KEEP_FIRST, error) &&
               folder_examine(layout, false, &state, error) &&
               (state == FOLDER_SAME || save_plan_and_config(layout, root, claims, KEEP_LAST, error));
    if (state == FOLDER_TO_CLEAR && !claims_require_no_rival(claims, stop, listener, error)) return false;
    if (!require_claim(layout, claims, error)) return false;
    if (state == FOLDER_TO_CLEAR) {
        listener_tell(listener, NOTICE_INFO, "removing the dataset that was in %s", layout->directory);
        if (!clear(layout, root, listener, error)) return false;
    }
    return disk_remove_in(root, MANIFEST_FILE, error) && disk_sync_folder(layout->directory, error) &&
           save_plan_and_config(layout, root, claims, KEEP_LAST, error);
}

// A run writes its heartbeat file and then looks for the folder's claim; one that overwrites takes that claim
// and then looks for heartbeats. So one of them sees the other, and most runs need not queue for the claim.
bool folder_enter(const Layout *layout, Claims *claims, bool overwrite, const int *stop, Listener listener,
                  FolderState *found, Error *error) {
    double began = clock_now();
    for (int tries = 0;;) {
        if (!claims_is_held(claims, FOLDER_CLAIM)) {
            if (!folder_examine(layout, overwrite, found, error)) return false;
            if (*found == FOLDER_SAME) return true;
        }
        bool taken = false;
        if (!claims_try_folder(claims, began, stop, &taken, error)) return false;
        if (!taken) continue;
        OpenFolder root;
        bool ok =
            (disk_open_folder(layout->directory, &root) || disk_fail(error, "open", layout->directory)) &&
            folder_examine(layout, overwrite, found, error) &&
            take_over(layout, root, claims, *found, stop, listener, error);
        bool again = !ok && folder_was_lost(claims, error) && ++tries < FOLDER_TRIES;
        disk_close(root.descriptor);
        claims_release(claims, FOLDER_CLAIM);
        if (!again) return ok;
    }
}

typedef struct {
    const Owner *owner;
    Path folder;
} Cleanup;

static bool remove_if_owned(void *context, const char *name, Error *error) {
    const Cleanup *cleanup = context;
    (void)error;
    Owner owner;
    if (disk_temporary_owner(name, owner.name, sizeof owner.name) &&
        strcmp(owner.name, cleanup->owner->name) == 0)
        (void)unlink(path_printf("%s/%s", cleanup->folder.text, name).text);
    return true;
}

void folder_remove_temporaries(const Layout *layout, const Owner *owner) {
    Error ignored;
    Cleanup cleanup = {owner, path_printf("%s", layout->directory)};
    (void)disk_list(cleanup.folder.text, remove_if_owned, &cleanup, &ignored);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        cleanup.folder = layout_folder(layout, split);
        (void)disk_list(cleanup.folder.text, remove_if_owned, &cleanup, &ignored);
    }
}
