// Reading samples back from a dataset's folder, which is all that it needs. HDF5 is asked only where the
// samples lie, so readers on several threads run side by side.
#ifndef WAVEGEN_DATASET_H
#define WAVEGEN_DATASET_H

#include "generator/dataset/layout.h"

// A reader, for one thread at a time. It keeps one shard open, so reading in order is fastest.
typedef struct Dataset Dataset;

// The layout must outlast it, and have its arrays. Any other dataset's shards are errors.
Dataset *dataset_open(const Layout *layout, Error *error);
void dataset_close(Dataset *dataset);

// Fails, with the remedy, unless the shard is whole by its seal and size, or else by `every_byte`.
bool dataset_check_shard(const Layout *layout, Shard shard, bool every_byte, Error *error);
// Fails unless the shards of a split's first `count` samples are there, and look whole.
bool dataset_require(const Layout *layout, Split split, int64_t count, Error *error);

typedef struct {
    const void *fields[MAX_OUTPUTS]; // the stored values of each output; they last until the next call
    uint32_t checksum;               // as recorded
    bool matches;                    // whether the values agree with it
} StoredSample;

// A missing or damaged shard is an error that names it. dataset_sample also fails if the sample does not
// match its checksum.
bool dataset_read(Dataset *dataset, Split split, int64_t index, StoredSample *sample, Error *error);
bool dataset_sample(Dataset *dataset, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                    Error *error);

// A sample's checksum does not cover what the three functions below read, so their first call on a shard
// checks all its bytes. dataset_parameters appends the JSON of what was drawn.
bool dataset_parameters(Dataset *dataset, Split split, int64_t index, Text *parameters, Error *error);
// The sample's `count` numbers in a small array of its shard, such as /shot_positions.
bool dataset_numbers(Dataset *dataset, Split split, int64_t index, const char *path, double *values,
                     size_t count, Error *error);
// The number of the sample's family, among the dataset's `families`.
bool dataset_family(Dataset *dataset, Split split, int64_t index, int families, int32_t *family,
                    Error *error);

#endif
