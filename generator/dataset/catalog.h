// What a dataset's folder says of itself, whichever version of wavegen wrote it. The manifest lists the
// shards, and a shard describes the arrays. No key table is applied to config.json, since keys and defaults
// change between versions.
#ifndef WAVEGEN_CATALOG_H
#define WAVEGEN_CATALOG_H

#include "generator/dataset/description.h"
#include "generator/dataset/plan_file.h"

typedef struct {
    Layout layout; // it has no ensemble, and no arrays until a shard has described them
    Provenance provenance;
    Description description;
    struct cJSON *config; // config.json as plain JSON; NULL if that is missing or damaged
    // The layout points to these.
    Path directory;
    char name[MAX_NAME_LENGTH + 1];
    Fingerprint fingerprint;
} Catalog;

// Learns which shards there should be. An unfinished folder has no manifest, so its name and counts are
// looked up in config.json.
Catalog *catalog_read(const char *directory, Error *error);
void catalog_free(Catalog *catalog);

// Learns the arrays from the first shard that has all its bytes right. If none has, there stay none.
bool catalog_describe(Catalog *catalog, Error *error);

// What made the folder; its revision is 0 if nothing there tells. `plan` is the folder's plan.json.
bool provenance_read(const char *directory, PlanFile *plan, Provenance *provenance, Error *error);
bool provenance_is_other(const Provenance *provenance);
// Appends "it was made by wavegen 1.1.0, whose numerics ...".
void provenance_describe(const Provenance *provenance, Text *text);

#endif
