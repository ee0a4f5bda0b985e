// Sources, media and wavelets of type "file". The files of a sample take the same entry and window, and no
// entry or cell serves two splits.
#ifndef WAVEGEN_SAMPLE_FILE_H
#define WAVEGEN_SAMPLE_FILE_H

#include "generator/ensemble/part.h"
#include "generator/input/input.h"

typedef enum { ENTRIES_APART, ENTRIES_CONTINUE, ENTRIES_RESTART } EntryOrder;

typedef struct File File;

typedef struct {
    int64_t *entries, count;
} EntryList;

// The files of one family that take the same entry.
typedef struct FileGroup {
    File *leader;       // the file whose keys choose the entry
    File *first, *last; // see FOR_MEMBERS
    int family;
    struct FileGroup *next;
    EntryList all; // the entries that `index` allows, in rising order
    EntryList of_split[SPLIT_COUNT];
    int64_t roughest; // the entry with the shortest waves, which the first pilot takes
    bool is_cropped;
    bool is_fixed;   // all its entries are equal and none is cropped, so every sample gets the same values
    unsigned strips; // if entries are too few, the splits that each crop from their own strip of every entry
} FileGroup;

typedef struct {
    FileGroup *group; // NULL if the family's samples do not have the file
    File *next;       // in that group
} Membership;

struct File {
    const char *path, *content;
    InputRequest request; // some of the keys fill it
    Distribution index;   // absent unless the key gives numbers
    bool is_independent;  // it draws its own entry and window
    EntryOrder entries;
    int64_t first_entry[SPLIT_COUNT];
    Distribution amplitude; // multiplies a source
    bool is_smooth;         // only a medium has this key

    Input *input; // shared by all files that read an array in the same way
    InputSummary summary;
    uint64_t origin; // the same for files that hold equal values, or that read one array in different ways

    // Where a source or a medium stands in the config.
    cJSON *node;
    MapNumber map;
    int family;           // the family that holds a source
    const void *material; // the settings of the outermost medium that holds it
    int number;           // among the config's files, in the order of reading
    File *next;
    unsigned splits; // of all the families whose samples have it
    Membership *in;  // by family
};

// NOLINTBEGIN(bugprone-macro-parentheses): they declare `file`
#define FOR_FILES(file, reader) for (File *file = (reader)->files; file; file = file->next)
#define FOR_MEMBERS(file, group)                                                                             \
    for (File *file = (group)->first; file; file = file->in[(group)->family].next)
// NOLINTEND(bugprone-macro-parentheses)

// Whether its entries are drawn, and not taken in order.
static inline bool group_is_drawn(const FileGroup *group) {
    return !group->is_fixed && (group->leader->index.kind || group->leader->is_independent);
}

// ---- keys.c

// These fill a File. The first two are also a wavelet's.
extern const Key file_reading_keys[], file_content_keys[], file_source_keys[], file_medium_keys[];

// ---- file.c

#define FILE_NOT_OPENED "%s was not opened, so its samples cannot be drawn"
// Fills `input` and `summary`, and adds the key `content` or checks the file against it. False if the
// config's inputs are skipped.
bool file_open(Reader *reader, cJSON *node, File *file);

// ---- pairing.c

// Puts each family's files into groups, and returns the list of all those.
FileGroup *files_pair(Reader *reader);
bool same_index(const File *first, const File *second);

// ---- entries.c

// Once the whole config is read: gives each split its own entries.
void files_divide_entries(Reader *reader);
// Once each family's `varies` is known: refuses splits that would repeat their samples.
void files_check_counts(Reader *reader);

// ---- windows.c

// The cells left over once each strip is one window wide; negative if the strips do not fit.
int64_t spare_cells(const Problem *problem, const File *file, int64_t entry, unsigned strips);
void draw_from_file(Draw *draw, const Part *part);

#endif
