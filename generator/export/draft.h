// Files of an export, which get their names only when they are whole.
#ifndef WAVEGEN_DRAFT_H
#define WAVEGEN_DRAFT_H

#include "generator/export/destination.h"

// A file that is written under a hidden name. Once it has a name, end with old_draft_close.
typedef struct {
    Path path, temporary;
    int descriptor;
    int64_t length;
} Draft;

// Only names it, for a library to create at `temporary`.
void draft_name(Draft *draft, const Destination *destination, const char *path);
bool old_draft_open(Draft *draft, const Destination *destination, const char *path, Error *error);
bool old_draft_append(Draft *draft, const void *bytes, size_t length, Error *error);
bool old_draft_append_text(Draft *draft, const Text *text, Error *error);

typedef enum {
    PUBLISH_NEW,       // synced; fails if the name has been taken meanwhile
    PUBLISH_UNSYNCED,  // the same without the sync, which would take far longer than writing an image
    PUBLISH_REPLACING, // synced
} Publishing;
bool old_draft_publish(Draft *draft, Publishing publishing, Error *error);
// Removes it unless it was published.
void old_draft_close(Draft *draft);

bool draft_save(const Destination *destination, const char *path, const Text *content, Publishing publishing,
                Error *error);

#endif
