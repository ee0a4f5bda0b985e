// Writing a dataset in other people's formats: what all of them share.
//
// A folder holds one export, which its record describes. An export of one split never touches the others: it
// joins them if they have the same dataset and settings, and is refused if not.
#ifndef WAVEGEN_EXPORT_H
#define WAVEGEN_EXPORT_H

#include "generator/base/owned.h"
#include "generator/base/stage.h"
#include "generator/dataset/catalog.h"
#include "generator/dataset/reader.h"

typedef struct {
    // From the command line.
    const char *folder;
    Split only;     // SPLIT_COUNT for all
    int64_t limit;  // on the samples of a split
    bool overwrite; // replace an earlier export
    Listener listener;
    Stage *stage;

    // From export_open.
    Catalog catalog;
    DatasetReader reader;
    int64_t samples[SPLIT_COUNT]; // to write
    JsonWriter settings;          // the record's open object, to which the format adds its members
    Text settings_text;

    // From export_read_folder.
    OwnedKind kind;
    bool has_card;
    cJSON *earlier;            // the record that is there, or NULL
    int64_t kept[SPLIT_COUNT]; // the samples of splits that are there and stay
} Export;

// The dataset need not be finished. End with export_close even if it fails.
bool export_open(Export *export, const char *directory, Error *error);
void export_close(Export *export);

// A format calls the next four in order, and writes its files before the last. The first two change nothing.
bool export_read_folder(Export *export, OwnedKind kind, bool has_card, Error *error);
// Refuses to replace an earlier export without `overwrite`.
bool export_check_overwrite(const Export *export, Error *error);
// Once the settings are complete: removes what is to be replaced.
bool export_begin(const Export *export, Error *error);
// Writes the data card, if there is to be one, and then the record. `guide` tells the card's readers what
// the files hold and how to load them.
bool export_finish(Export *export, const Text *guide, Error *error);

// FOLDER/NAME, and FOLDER/SPLIT/NAME.
Path export_path(const Export *export, const char *name);
Path export_split_path(const Export *export, Split split, const char *name);
// What the datasets library calls the first split that is written.
const char *export_hub_split(const Export *export);

#endif
