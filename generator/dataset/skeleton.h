// Every object of a shard, as docs/file-format.md lists them. Call these under the HDF5 guard.
#ifndef WAVEGEN_SKELETON_H
#define WAVEGEN_SKELETON_H

#include "generator/dataset/hdf5_scope.h"
#include "generator/dataset/layout.h"

// The equation's numbers for one sample, as in its Recipe.
typedef struct {
    double of[MAX_SCALARS][MAX_DIMS];
} Scalars;

// Where the arrays lie that are written without the library. Compressed fields have no such place.
typedef struct {
    int64_t seal, checksums, frame_checksums, moments, fields[MAX_OUTPUTS];
} Offsets;

// Creates all that is known before the samples are solved. The error is written only if a draw fails.
Offsets skeleton_build(Hdf5Scope *scope, hid_t file, const Layout *layout, Shard shard, Error *error);
// Adds what was drawn, from each sample's JSON.
void skeleton_record(Hdf5Scope *scope, hid_t file, const Layout *layout, Shard shard, char *const *parameters,
                     const Scalars *scalars);

#endif
