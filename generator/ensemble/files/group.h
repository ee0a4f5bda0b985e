// Which entry and window of a file each sample takes. The files of a sample take the same ones, and no entry
// or cell serves two splits.
#ifndef WAVEGEN_FILE_GROUP_H
#define WAVEGEN_FILE_GROUP_H

#include "generator/ensemble/files/file.h"

typedef struct {
    int64_t *entries, count;
} EntryList;

// The files of one family that take the same entry.
typedef struct FileGroup {
    File *leader; // the file whose keys choose the entry
    int family;
    struct FileGroup *next;
    EntryList all; // the entries that `index` allows, in rising order
    EntryList of_split[SPLIT_COUNT];
    int64_t roughest; // the entry with the shortest waves, which the first pilot takes
    bool is_cropped;
    bool is_fixed;   // it has only one set of values to give
    unsigned strips; // the splits that each take a strip of every entry, if there are too few entries
} FileGroup;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `file`
#define FOR_FILES(file, reader) for (File *file = (reader)->files; file; file = file->next)

static inline bool has_split(unsigned splits, Split split) {
    return splits >> split & 1;
}

// Whether its entries are drawn, and not taken in order.
static inline bool group_is_drawn(const FileGroup *group) {
    return !group->is_fixed && (group->leader->index.drawn.kind || group->leader->index.is_independent);
}

// pairing.c. Fills each file's `groups`, and the list `groups` with all of them.
bool files_pair(Reader *reader, FileGroup **groups);
bool same_index(const File *first, const File *second);

// windows.c. The cells left over once each strip is one window wide; negative if the strips do not fit.
int64_t spare_cells(const Problem *problem, const File *file, int64_t entry, unsigned strips);

#endif
