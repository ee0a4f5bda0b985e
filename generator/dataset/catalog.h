// What a dataset's folder says of itself, whichever version of wavegen wrote it.
//
// The manifest lists the shards. An unfinished folder has none, so there plan.json says what the dataset is,
// and config.json how many samples it is to have. A shard describes the arrays. No key table is applied to
// config.json for any of this, since keys and defaults change between versions.
#ifndef WAVEGEN_CATALOG_H
#define WAVEGEN_CATALOG_H

#include "generator/dataset/plan_file.h"

typedef struct {
    char **of;
    int count;
} Names;

// Times, positions or frequencies along an axis.
typedef struct {
    double *of;
    int count; // 0 if the dataset has no such axis
} Coordinates;

// The lists of names that a shard has.
enum {
    NAMES_VERSION,
    NAMES_FAMILIES,
    NAMES_SCALARS,
    NAMES_CHANNELS,
    NAMES_FIELDS,
    NAMES_VECTORS,
    NAME_LISTS
};

// Start from a zeroed one, and end with catalog_free even after a failure.
typedef struct {
    Layout layout;         // it has no ensemble, and no arrays until a shard has described them
    Provenance provenance; // its revision is 0 if nothing tells
    PlanFile plan;
    cJSON *config; // config.json as plain JSON; NULL if that is missing or damaged
    char name[MAX_NAME_LENGTH + 1];
    Fingerprint fingerprint;

    // From a shard.
    int shard_revision;
    Names names[NAME_LISTS];
    Coordinates axes[AXIS_COUNT];
    Output positions[AXIS_COUNT]; // in float64, along the axes of shots and receivers; others have no name
} Catalog;

// catalog_scan accepts any folder, and leaves empty what it cannot find out. catalog_read fails unless the
// folder says which shards it should have.
bool catalog_scan(Catalog *catalog, const char *directory, Error *error);
bool catalog_read(Catalog *catalog, const char *directory, Error *error);
void catalog_free(Catalog *catalog);

// Learns the arrays from the first shard that has all its bytes right. If none has, there stay none.
bool catalog_describe(Catalog *catalog, Error *error);
// Learns them from this shard (description.c). HDF5 may crash or hang unless the shard matches its seal.
bool catalog_describe_by(Catalog *catalog, Shard shard, Error *error);

// The folder's config, with its input files left closed and no plan. Only for a folder of this revision.
Ensemble *catalog_load_config(const Catalog *catalog, Error *error);
// The same with its plan. NULL unless this gen could make these very samples from it; *wrong_file is then
// config.json or plan.json, and the error says what is wrong.
Ensemble *catalog_ensemble(const Catalog *catalog, const char **wrong_file, Error *error);

// Whether another revision of the numerics made the dataset.
bool catalog_is_of_other_revision(const Catalog *catalog);
// For messages: "it was made by wavegen 1.1.0, with revision 1 of the numerics, and ...".
Path catalog_maker(const Catalog *catalog);

#endif
