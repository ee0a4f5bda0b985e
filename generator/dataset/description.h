// What a shard's own attributes say of all the shards of its dataset.
#ifndef WAVEGEN_DESCRIPTION_H
#define WAVEGEN_DESCRIPTION_H

#include "generator/dataset/layout.h"

enum { MAX_POSITIONS = 2 };

typedef struct {
    char **of;
    int count;
} Names;

// Times or positions along an axis.
typedef struct {
    double *of;
    int count; // 0 if the dataset has no such axis
} Coordinates;

typedef struct {
    int revision;
    Names version; // one
    Names families, scalars;
    Names fields[2], channels;       // of /t0_fields and /t1_fields; of /input. The layout points to these.
    Coordinates axes[AXIS_COUNT];    // for time, space, the traces' time and frequency
    Output positions[MAX_POSITIONS]; // of shots and receivers, in float64; one that is absent has no name
} Description;

// Also gives the layout its arrays and channels. HDF5 may crash or hang unless the shard matches its seal.
// Start from a zeroed Description, and free it even after a failure.
bool description_read(Layout *layout, Shard shard, Description *description, Error *error);
void description_free(Description *description);

#endif
