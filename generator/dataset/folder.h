// A run's access to a dataset's folder, and the only ways in which it changes the files there.
//
// While a run is paused, someone may move the folder, remove it, or put another dataset in its place. So each
// change first checks config.json and plan.json. A file is added by writing it under a temporary name,
// checking, and then publishing it: if the folder is replaced after the check, the temporary file is no
// longer at its path, and publishing fails. A file is removed through the descriptor of the checked folder.
#ifndef WAVEGEN_FOLDER_H
#define WAVEGEN_FOLDER_H

#include "generator/base/owned.h"
#include "generator/base/stage.h"
#include "generator/base/waiting.h"
#include "generator/dataset/claims.h"
#include "generator/dataset/manifest.h"

typedef struct {
    const Dataset *dataset;
    Listener listener;
    Stage *stage; // optional
    int *stop;    // optional; set it, even from a signal handler, to stop the run
    Owner self;
    Claims *claims; // NULL until the run has joined the folder; it writes nothing before that
} Folder;

typedef enum {
    SAME_OR_EXTENDED, // `samples` may have been raised, so this run's shards still belong there
    SAME_COUNTS,      // `samples` is unchanged too, so this run may finish the dataset
} Sameness;

// Fails unless the path still leads to this run's dataset.
bool folder_check(const Folder *folder, Sameness sameness, Error *error);

// Removes the manifest, since the dataset is then incomplete, and the file `name` unless that is NULL. If
// `kept` is not NULL the file is renamed instead, and `kept` gets its new path.
bool folder_remove(const Folder *folder, const char *name, Path *kept, Error *error);
// Call it before replacing or removing config.json, plan.json or the manifest. It renames an edited one.
bool folder_keep_edits(const Folder *folder, OpenFolder root, const char *name, Error *error);

// Only one run at a time may change the folder's top-level files, and it holds FOLDER_CLAIM. This waits for
// that claim and calls `change`, and does so again if the claim was lost meanwhile. Before each try it also
// calls `change` without the claim, which may set *is_done if nothing is left to do.
typedef bool FolderChange(void *context, bool has_claim, bool *is_done, Error *error);
bool folder_change(const Folder *folder, FolderChange *change, void *context, Error *error);
// Fails if other runs have taken this one for dead, and freed that claim.
bool folder_require_claim(const Folder *folder, Error *error);
// For the holder of the claim: writes a small file, whole or not at all.
bool folder_save(const Folder *folder, const char *name, const Text *content, Precedence precedence,
                 Error *error);

#endif
