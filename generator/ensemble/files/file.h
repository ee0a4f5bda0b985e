// The settings of a source, medium or wavelet of type "file".
#ifndef WAVEGEN_SAMPLE_FILE_H
#define WAVEGEN_SAMPLE_FILE_H

#include "generator/ensemble/part.h"
#include "generator/input/request.h"

typedef enum { ENTRIES_APART, ENTRIES_CONTINUE, ENTRIES_RESTART } EntryOrder;
typedef enum { CROP_NONE, CROP_RANDOM } Crop;
typedef enum { MISSING_REFUSE, MISSING_KEEP } Missing;

typedef struct {
    Distribution drawn;  // absent unless the key gives numbers
    bool is_independent; // it draws its own entry and window
} FileIndex;

typedef struct File {
    const char *path, *dataset, *dtype, *content;
    Extent shape;
    Transpose transpose;
    double multiply;
    Missing missing;
    Crop crop;
    FileIndex index;
    EntryOrder entries;
    int64_t first_entry[SPLIT_COUNT];
    Distribution amplitude; // multiplies a source
    bool is_smooth;         // only a medium has this key

    const char *full_path;
    Input *input; // shared by all files that read an array in the same way
    InputSummary summary;
    uint64_t origin; // the same for files that hold equal values, or that read one array in different ways

    // Where a source or a medium stands in the config.
    cJSON *node;
    MapNumber map;
    int family;           // the family that holds a source
    const void *material; // for a medium, the settings of the outermost medium that holds it
    int number;           // among the config's files, in the order of reading
    struct File *next;
    struct FileGroup **groups; // by family; NULL for one whose samples do not have it
} File;

extern const PartType file_source, file_medium;

// ---- keys.c

extern const Key file_source_keys[], file_medium_keys[];
extern const KeyType key_extent;
extern const char *const missing_words[];

// These say how to read the values. They are cosmetic, because "content" hashes the values themselves.
// clang-format off
#define FILE_READING_KEYS(at)                                                                                \
    {"path", &key_text, (at) + offsetof(File, path), NULL,                                                   \
     "A file, a folder or a pattern. Relative to the config.", 1,                                            \
     .flags = KEY_REQUIRED | MARK_COSMETIC | MARK_PATH},                                                     \
    {"dataset", &key_text, (at) + offsetof(File, dataset), NULL,                                             \
     "The array's name, in a file that holds several.", 1, .flags = MARK_COSMETIC},                          \
    {"dtype", &key_text, (at) + offsetof(File, dtype), NULL,                                                 \
     "Raw binary: the type of its numbers, as NumPy names it, such as float32 or >f4.", 1,                   \
     .flags = MARK_COSMETIC},                                                                                \
    {"shape", &key_extent, (at) + offsetof(File, shape), NULL,                                               \
     "Raw binary or text: the sizes of each file's axes, of which the last varies fastest. SEG-Y: "          \
     "[inline, crossline, depth], if its headers do not tell.", 1, 1e12, KEY_WHOLE | MARK_COSMETIC},         \
    {"multiply", &key_number, (at) + offsetof(File, multiply), "1",                                          \
     "Scales the values as they are read, as from km/s to m/s.", -1e300, 1e300, MARK_COSMETIC},              \
    {"missing", &key_word, (at) + offsetof(File, missing), "\"refuse\"",                                     \
     "keep takes fill values, missing values, unwritten parts and entries of zeros as data.",                \
     .flags = MARK_COSMETIC, .words = missing_words}
#define FILE_CONTENT_KEY(at)                                                                                 \
    {"content", &key_text, (at) + offsetof(File, content), NULL,                                             \
     "A hash of the values, which gen fills in. If it is given, the file must match it.", 1}
// clang-format on

// ---- file.c

// Fills `input` and `summary`, unless the config's inputs are skipped. Adds the key `content`, or checks the
// file against it. `request` has what the file's own keys do not say.
bool file_open(Reader *reader, cJSON *node, File *file, InputRequest request);

// ---- entries.c

// Once the whole config is read: pairs the files of each family, and gives each split its own entries.
bool files_divide_entries(Reader *reader);
// Once each family's `varies` is known: refuses splits that would repeat their samples.
bool files_check_counts(Reader *reader);

// ---- windows.c

// A hash of the values if every sample of every split takes the same ones; else 0.
uint64_t file_shared_values(const Draw *draw, const File *file);
bool file_draw_window(const Draw *draw, const File *file, int64_t *entry, int64_t corner[MAX_DIMS]);

#endif
