// Writing a dataset in other people's formats: what all of them share.
#ifndef WAVEGEN_EXPORT_H
#define WAVEGEN_EXPORT_H

#include "generator/base/json_writer.h"
#include "generator/dataset/catalog.h"
#include "generator/dataset/dataset.h"
#include "generator/export/draft.h"

typedef struct {
    Catalog *catalog;
    Dataset *dataset;
    int64_t samples[SPLIT_COUNT]; // the first so many of each split
    Destination destination;      // the caller fills `folder`, `overwrite` and `listener`
    bool has_card;
} Export;

// The dataset need not be finished. End with export_close even if it fails.
bool export_open(Export *export, const char *directory, Error *error);
void export_close(Export *export);

// Once the destination lists the format's files: checks that the shards are there, and that the folder has
// room for those names. It writes nothing.
bool export_check(Export *export, Error *error);

Split export_first_split(const Export *export);
// What the datasets library calls it.
const char *hub_split_name(Split split);
// The member `samples` of a record.
void export_write_counts(const Export *export, JsonWriter *json);

// Writes the data card, if there is to be one, and last of all the record. `guide` tells the card's readers
// what the files hold and how to load them.
bool export_finish(const Export *export, const Text *guide, const Text *record, Error *error);

#endif
