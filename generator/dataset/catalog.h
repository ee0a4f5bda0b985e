// What a dataset's folder says of itself, whichever version of wavegen wrote it.
//
// The manifest lists the shards. An unfinished folder has none, so there plan.json says what the dataset is,
// and config.json how many samples it is to have. A shard describes the arrays. No key table is applied to
// config.json for any of this, since keys and defaults change between versions.
#ifndef WAVEGEN_CATALOG_H
#define WAVEGEN_CATALOG_H

#include "generator/dataset/description.h"
#include "generator/dataset/plan_file.h"

typedef struct {
    Layout layout;         // it has no ensemble, and no arrays until a shard has described them
    Provenance provenance; // its revision is 0 if nothing tells
    PlanFile plan;
    Description description;
    struct cJSON *config; // config.json as plain JSON; NULL if that is missing or damaged
    // The layout points to these.
    Path directory;
    char name[MAX_NAME_LENGTH + 1];
    Fingerprint fingerprint;
} Catalog;

// catalog_scan accepts any folder, and leaves empty what it cannot find out. catalog_read fails unless the
// folder says which shards it should have.
Catalog *catalog_scan(const char *directory, Error *error);
Catalog *catalog_read(const char *directory, Error *error);
void catalog_free(Catalog *catalog);

// Learns the arrays from the first shard that has all its bytes right. If none has, there stay none.
bool catalog_describe(Catalog *catalog, Error *error);

// The folder's config with its plan, and with its input files left closed. NULL unless this gen could make
// these very samples from it; *wrong_file is then config.json or plan.json, and the error says what is wrong.
Ensemble *catalog_ensemble(const Catalog *catalog, const char **wrong_file, Error *error);

// Whether another revision of the numerics made the dataset.
bool catalog_is_of_other_revision(const Catalog *catalog);
// For messages: "it was made by wavegen 1.1.0, with revision 1 of the numerics, and ...".
Path catalog_maker(const Catalog *catalog);

#endif
