// Reading samples back from a dataset's folder. HDF5 is asked only where the outputs lie, so readers on
// several threads run side by side.
#ifndef WAVEGEN_DATASET_READER_H
#define WAVEGEN_DATASET_READER_H

#include "generator/dataset/chunks.h"

// For one thread at a time. It keeps one shard open, so reading in order is fastest. Give it a dataset that
// has its outputs, zero the rest, and end with dataset_reader_close.
typedef struct {
    const Dataset *dataset;
    bool trusts_shards; // the caller has just checked all their bytes

    // What was read last.
    void *values[MAX_OUTPUTS]; // of each output, as stored
    uint32_t checksum;         // as recorded
    bool matches;              // whether the values agree with it
    Text parameters;           // the JSON of what was drawn
    int32_t family;

    Shard shard;      // the open one; its count is 0 if there is none
    int64_t row;      // of the sample in it
    bool is_verified; // all its bytes were checked
    int descriptor;
    Hdf5Scope file;
    hid_t arrays[MAX_OUTPUTS];
    int64_t checksums_at, offsets[MAX_OUTPUTS];
    Packer packer;
} DatasetReader;

void dataset_reader_close(DatasetReader *reader);

// A missing or damaged shard is an error that names it. dataset_read_sample also fails if the values do not
// match their checksum.
bool dataset_read_values(DatasetReader *reader, Split split, int64_t index, Error *error);
bool dataset_read_sample(DatasetReader *reader, Split split, int64_t index, Error *error);
// Reads the parameters and the family. A sample's checksum does not cover those, so the first call on a shard
// checks all its bytes.
bool dataset_read_draws(DatasetReader *reader, Split split, int64_t index, Error *error);
// After that: the same sample's row of a small array, such as /shot_positions, as it is stored.
bool dataset_read_numbers(DatasetReader *reader, const char *path, void *values, size_t bytes, Error *error);

#endif
