// What a dataset's folder says of itself, whichever version of wavegen wrote it.
//
// The manifest lists the shards. An unfinished folder has none, so there plan.json says what the dataset is,
// and config.json how many samples it is to have. A shard describes the arrays. No key table is applied to
// config.json for any of this, since keys and defaults change between versions.
#ifndef WAVEGEN_CATALOG_H
#define WAVEGEN_CATALOG_H

#include "generator/dataset/manifest.h"

typedef struct {
    char **of;
    int count;
} Names;

// Times, positions or frequencies along an axis.
typedef struct {
    double *of;
    int count; // 0 if the dataset has no such axis
} Coordinates;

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
    Dataset dataset; // it has no outputs until a shard has described them
    Provenance made;
    PlanFile plan;
    cJSON *config;      // config.json as plain JSON; NULL if that is missing or damaged
    Ensemble *ensemble; // the same after catalog_load_config; NULL unless that could read it

    // From a shard.
    Names names[NAME_LISTS];
    Coordinates axes[AXIS_COUNT];
    Output positions[AXIS_COUNT]; // in float64, along the axes that have them; the others have no name
} Catalog;

// catalog_scan accepts any folder, and leaves empty what it cannot find out. catalog_read fails unless the
// folder says which shards it should have. It learns the outputs from the first shard that has all its bytes
// right, if there is one.
bool catalog_scan(Catalog *catalog, const char *directory, Error *error);
bool catalog_read(Catalog *catalog, const char *directory, Error *error);
void catalog_free(Catalog *catalog);
// Learns the outputs from this shard (description.c). HDF5 may crash or hang unless it matches its seal.
bool catalog_describe_by(Catalog *catalog, Shard shard, Error *error);

// Loads config.json, with its input files left closed and no plan. Only for a folder of this revision.
bool catalog_load_config(Catalog *catalog, Error *error);
// Gives the dataset the ensemble of config.json and the plan of plan.json, if this gen can make the same
// samples from them, and returns NULL. Otherwise it returns the name of the file that is wrong, and `fault`
// says how.
const char *catalog_adopt_config(Catalog *catalog, Error *fault);

// Whether another revision of the numerics made the dataset.
bool catalog_is_of_other_revision(const Catalog *catalog);
// For messages: "it was made by wavegen 1.1.0, with revision 1 of the numerics, and ...".
Path catalog_maker(const Catalog *catalog);

#endif
