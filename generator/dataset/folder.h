// Changes to the top of a dataset's folder, which runs make one at a time, holding the folder's claim.
#ifndef WAVEGEN_FOLDER_H
#define WAVEGEN_FOLDER_H

#include "generator/dataset/claims.h"
#include "generator/dataset/contents.h"

typedef struct {
    const Layout *layout;
    Claims *claims;
    bool overwrite;
    const int *stop;
    Listener listener;
    FolderState found; // set on entering: the state before
} FolderEntrance;

// Brings the folder to FOLDER_SAME: clears it if need be, and writes plan.json and config.json. A plan that
// is there for this config stays.
bool folder_enter(FolderEntrance *entrance, Error *error);

// For the holder of the folder's claim. Writes a small file whole or not at all, and fails if the claim was
// lost.
bool folder_save(const Layout *layout, const Claims *claims, const char *name, const Text *content,
                 Precedence precedence, Error *error);

// The bytes that clearing the folder would free.
double folder_bytes_to_clear(const Layout *layout);

#endif
