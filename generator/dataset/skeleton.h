// Every object of a shard, as docs/file-format.md lists them. Call these between hdf5_enter and hdf5_leave.
#ifndef WAVEGEN_SKELETON_H
#define WAVEGEN_SKELETON_H

#include "generator/dataset/hdf5_scope.h"
#include "generator/dataset/stats.h"

// What a shard records of a sample, beside its outputs.
typedef struct {
    char *parameters; // the JSON of all that was drawn
    double scalars[MAX_SCALARS][MAX_DIMS];
    uint32_t crcs[MAX_OUTPUTS];
} SampleRecord;

// A shard's HDF5 file while it is open for writing.
typedef struct {
    const Layout *layout;
    Shard shard;
    Hdf5Scope scope;
    hid_t root, arrays[MAX_OUTPUTS];
    int64_t seal_at, moments_at, field_at[MAX_OUTPUTS]; // offsets in the file; a compressed output has none

    // The writer fills these before skeleton_finish.
    SampleRecord *records;
    uint32_t *frame_crcs; // [sample][frame]
    Moments moments[MAX_CHANNELS];
} Skeleton;

// Creates the outputs' arrays and the seal, and leaves their bytes to the caller.
void skeleton_begin(Skeleton *skeleton);
// Adds all other objects. False if a draw or memory fails; HDF5's own failures show in the scope.
bool skeleton_finish(Skeleton *skeleton, Error *error);

#endif
