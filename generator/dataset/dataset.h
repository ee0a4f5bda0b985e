// Reading samples back from a dataset's folder. HDF5 is asked only where the outputs lie, so readers on
// several threads run side by side.
#ifndef WAVEGEN_DATASET_H
#define WAVEGEN_DATASET_H

#include "generator/dataset/chunks.h"
#include "generator/dataset/layout.h"

// A reader, for one thread at a time. It keeps one shard open, so reading in order is fastest. Give it a
// layout that has its arrays, zero the rest, and end with dataset_close.
typedef struct {
    const Layout *layout;
    // These describe the sample that was read last.
    void *fields[MAX_OUTPUTS]; // the stored values of each output
    uint32_t checksum;         // as recorded
    bool matches;              // whether the values agree with it
    int64_t row;               // in the open shard

    Shard shard;      // the open one; its count is 0 if there is none
    bool is_verified; // all its bytes were checked
    Path path;
    int file;
    Hdf5Scope scope;
    hid_t root, arrays[MAX_OUTPUTS];
    int64_t checksums_at, field_at[MAX_OUTPUTS];
    Packer packer;
} Dataset;

void dataset_close(Dataset *dataset);

// Fails, with the remedy, unless the shard is whole by its seal and size, or else by `every_byte`.
bool dataset_check_shard(const Layout *layout, Shard shard, bool every_byte, Error *error);

// A missing or damaged shard is an error that names it. dataset_sample also fails if the sample does not
// match its checksum. The values last until the next call.
bool dataset_read(Dataset *dataset, Split split, int64_t index, Error *error);
bool dataset_sample(Dataset *dataset, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                    Error *error);

// A sample's checksum does not cover what the functions below read, so their first call on a shard checks
// all its bytes. dataset_parameters gives the JSON of what was drawn.
bool dataset_parameters(Dataset *dataset, Split split, int64_t index, Text *parameters, Error *error);
// The sample's row of a small array of its shard, such as /shot_positions, as it is stored.
bool dataset_numbers(Dataset *dataset, Split split, int64_t index, const char *path, void *values,
                     size_t bytes, Error *error);
// The number of the sample's family, among the dataset's `families`.
bool dataset_family(Dataset *dataset, Split split, int64_t index, int families, int32_t *family,
                    Error *error);

#endif
