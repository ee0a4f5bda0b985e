// gen replaces or removes only a file that it wrote and that nobody has changed.
//
// Each such file ends in a mark with a checksum of the rest, in a place that its readers skip. The mark is
// part of the file, so there is no separate list that a kill, a copy or a second run could leave out of date.
#ifndef WAVEGEN_OWNED_H
#define WAVEGEN_OWNED_H

#include "generator/base/disk.h"

// The checksum covers the kind, so one kind never replaces another. The numbers cannot change.
typedef enum {
    OWNED_REPORT = 1, // JSON that ends in a newline
    OWNED_PREVIEW,
    OWNED_STATS,
    OWNED_CARD,
    // For the kinds below it also covers the file's name, so that a copy under another name is the user's.
    OWNED_FRAME,
    OWNED_IMAGES, // all the files of such an export
    OWNED_ARRAYS,
    OWNED_RECORD, // config.json, plan.json and manifest.json
} OwnedKind;

// Whether gen wrote the file as this kind, and every byte is as it was.
bool owned_is_unchanged(const char *path, OwnedKind kind);
// Refuses (ERROR_USAGE) if writing the file would lose anything. Call it before the work that makes the file.
bool owned_check(const char *path, OwnedKind kind, Error *error);

// Checks, makes the folders on the way, and writes the file with its mark, whole or not at all. It may
// leave the mark in `content`.
bool owned_save(const char *path, OwnedKind kind, Text *content, Error *error);
// Adds the mark, for a caller that writes the file itself.
void owned_mark(const char *path, OwnedKind kind, Text *content);

// Chooses where to write a file that must not stop a run, such as a data card: `name`, or if the user has
// changed that file, NAME.generated.ENDING with a warning. The latter is removed once it is not needed.
bool owned_find_place(const char *folder, const char *name, OwnedKind kind, Listener listener, Path *place,
                      Error *error);
// If the file is not gen's own and unchanged, renames it to NAME.edited.ENDING, with a warning.
bool owned_keep_edits(OpenFolder folder, const char *name, OwnedKind kind, Listener listener, Error *error);
// Frees the names NAME and NAME.generated.ENDING: removes gen's own files, and renames edited ones.
bool owned_retire(OpenFolder folder, const char *name, OwnedKind kind, Listener listener, Error *error);

bool owned_any(const char *folder, OwnedKind kind);
// Removes a folder's unchanged files of this kind, and the drafts that killed runs left.
bool owned_clear(const char *folder, OwnedKind kind, Error *error);

// A file that is written piece by piece, under a hidden name until it is whole.
typedef struct {
    int64_t length;
    uint32_t checksum; // of the first `length` bytes
    OwnedKind kind;
    int descriptor;
    Path path, temporary;
} Draft;

// draft_name only chooses `temporary`, for a library to create; draft_open creates it too. End with
// draft_close, which is safe after a failure.
bool draft_name(Draft *draft, const char *path, OwnedKind kind, Error *error);
bool draft_open(Draft *draft, const char *path, OwnedKind kind, Error *error);
bool draft_append(Draft *draft, const void *bytes, size_t length, Error *error);
bool draft_append_text(Draft *draft, const Text *text, Error *error);
// Adds the mark, checks what is at the path, and gives the file that name.
bool draft_publish(Draft *draft, Error *error);
// Removes it unless it was published.
void draft_close(Draft *draft);

#endif
