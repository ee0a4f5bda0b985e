// An export's folder: which files the export writes, and what happens to those that are there.
#ifndef WAVEGEN_DESTINATION_H
#define WAVEGEN_DESTINATION_H

#include "generator/dataset/layout.h"
#include "generator/dataset/owner.h"

enum { MAX_FILE_KINDS = 48 };

typedef enum {
    ONE_FILE,       // DIR/STEM.ENDING
    ONE_A_SPLIT,    // DIR/SPLIT/STEM.ENDING
    NUMBERED_FILES, // DIR/SPLIT/STEM00000.ENDING and on
} FileCount;

typedef struct {
    FileCount count;
    const char *stem, *joint, *ending; // a name is these three, with any number before the ending
    const char *mark; // text near the start of such a file if gen wrote it; NULL if there is none
    bool is_unused;   // only an earlier export with other options wrote these
} FileKind;

typedef struct {
    const char *folder;
    bool overwrite;     // replace files that are in the way, and remove what is left of an earlier export
    bool replaces_own;  // files with gen's mark are replaced even without that
    bool is_read_whole; // a loader takes all the files of a split's folder, so strangers there are named
    Listener listener;
    Owner owner;
    int64_t numbers[SPLIT_COUNT]; // how many files of each numbered kind
    int kind_count;
    FileKind kinds[MAX_FILE_KINDS]; // the first is the record, which is written last
} Destination;

const FileKind *destination_add(Destination *destination, FileKind kind);
Path destination_path(const Destination *destination, const FileKind *kind, Split split, int64_t number);

// Changes nothing, and fails if a file that must stay is in the way.
bool destination_check(const Destination *destination, Error *error);
// Removes what is to be replaced, the record first, and makes the folders.
bool destination_prepare(const Destination *destination, Error *error);

#endif
