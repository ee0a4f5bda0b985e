// Whether a path still leads to the dataset that a run began on. While the run is paused, someone may move
// the folder, remove it, or put another dataset in its place; config.json and plan.json tell.
#ifndef WAVEGEN_IDENTITY_H
#define WAVEGEN_IDENTITY_H

#include "generator/dataset/layout.h"

typedef enum {
    SAME_OR_EXTENDED, // `samples` may have been raised, so the layout's shards still belong there
    SAME_COUNTS,      // `samples` is unchanged too, so the layout describes the whole dataset
} Sameness;

// To add a file safely, create it under a temporary name, check, and then publish it: if the folder is
// replaced after the check, the temporary file is no longer at its path, and publishing fails.
bool identity_check(const Layout *layout, Sameness sameness, Error *error);

// Removes the manifest and then the file `name`, unless that is NULL, from this dataset and no other. If
// `kept` is not NULL the file is only renamed, to that.
bool identity_remove(const Layout *layout, const char *name, Path *kept, Listener listener, Error *error);

// Call it before replacing or removing config.json, plan.json or the manifest. Renames an edited one.
bool record_keep_edits(OpenFolder folder, const char *name, Listener listener, Error *error);

// The folder's config.json, with input files left closed and no plan. Only for a folder of this revision.
Ensemble *identity_load_config(const char *directory, Error *error);

// Refuses (ERROR_USAGE) a config whose config.json would not read back as the same dataset.
bool identity_require_readable(const Ensemble *ensemble, Error *error);

#endif
