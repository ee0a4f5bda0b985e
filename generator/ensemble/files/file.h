// The settings of a source or medium of type "file".
#ifndef WAVEGEN_SAMPLE_FILE_H
#define WAVEGEN_SAMPLE_FILE_H

#include "generator/ensemble/part.h"
#include "generator/input/request.h"

typedef enum { ENTRIES_RESTART, ENTRIES_CONTINUE } EntryOrder;
typedef enum { CROP_NONE, CROP_RANDOM } Crop;
typedef enum { MISSING_REFUSE, MISSING_KEEP } Missing;

typedef struct File File;

typedef struct {
    Distribution drawn; // absent if the entries are taken in order
    const File *speed;  // if not NULL, the entry is the one that the speed takes
} FileIndex;

struct File {
    const char *path, *dataset, *dtype, *content;
    Extent shape;
    Transpose transpose;
    double multiply;
    Missing missing;
    Crop crop;
    FileIndex index;
    EntryOrder entries;
    int64_t first_entry[SPLIT_COUNT];
    Distribution amplitude; // of a source
    bool is_smooth;         // a medium

    Input *input;
    InputSummary summary;
};

extern const PartType file_source, file_medium;
extern const Key file_source_keys[], file_medium_keys[];

// Fills in the key `content`, or holds the file to it.
bool file_check_content(Reader *reader, cJSON *node, const File *file);

// ---- Which entry and window a sample takes: file_entries.c

extern const KeyType key_file_index;
bool file_fill_first_entries(Reader *reader, cJSON *node, void *object);
// For a file that is open. Refuses entries that it lacks, and warns of likely mistakes.
bool file_check_entries(Reader *reader, cJSON *node, const Part *part, MapNumber map);

int64_t file_draw_entry(const Draw *draw, const File *file);
int64_t file_draw_corner(const Draw *draw, const File *file, int64_t entry, int axis);

// ---- Who has taken an entry: file_takers.c

typedef struct {
    uint64_t hash; // of the entry's values, and of what they are used for
    const File *file;
    int64_t entry;
    Split split;
} Taker;

// The first in this config to take these values, who may be this one; NULL on failure. Lasts until the next
// call.
const Taker *file_first_taker(Reader *reader, Taker taker);

#endif
