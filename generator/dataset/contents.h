// What an output folder holds already, and how a run takes it over without losing any of that.
#ifndef WAVEGEN_CONTENTS_H
#define WAVEGEN_CONTENTS_H

#include "generator/dataset/folder.h"

typedef enum {
    FOLDER_NEW,      // holds no dataset
    FOLDER_SAME,     // holds this one, finished or not
    FOLDER_OUTDATED, // holds this data, but fewer samples, other texts for the card, or no record of its plan
    FOLDER_TO_CLEAR, // holds something else, and may be overwritten
} FolderState;

// Only reads. Refuses (ERROR_USAGE) if going on would lose anything. The ensemble need not have its plan
// yet, but shards that have lost their plan.json are judged only once it has.
bool contents_examine(const Layout *layout, bool overwrite, FolderState *state, Error *error);
// Brings the folder to FOLDER_SAME: clears it if need be, and writes plan.json and config.json. A plan that
// is there for this config stays. *found is the state before.
bool contents_take_over(const Folder *folder, bool overwrite, FolderState *found, Error *error);
// The bytes that clearing the folder would free.
double contents_bytes(const Layout *layout);

// What gen wrote may be a config's input. Refuses (ERROR_USAGE) if that is the file or folder `output`, or a
// file of this kind within it, which writing there would replace. The kind of shards is 0.
bool require_inputs_elsewhere(const Ensemble *ensemble, const char *output, OwnedKind kind, Error *error);

#endif
