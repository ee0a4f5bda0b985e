// The samples of one shard. HDF5 is asked only where they lie, so readers on several threads run side by
// side.
#ifndef WAVEGEN_SHARD_READER_H
#define WAVEGEN_SHARD_READER_H

#include "generator/dataset/layout.h"

typedef struct ShardReader ShardReader;

// It holds room for one sample, and one open shard at a time.
ShardReader *shard_reader_create(const Layout *layout, Error *error);
void shard_reader_destroy(ShardReader *reader);

// The shard's bytes should be known to match its seal: HDF5 may crash or hang on others.
bool shard_reader_open(ShardReader *reader, Shard shard, Error *error);

typedef struct {
    const void *fields[MAX_OUTPUTS]; // last until the next call
    uint32_t checksum;               // as recorded
    bool matches;                    // whether the values agree with it
} StoredSample;

bool shard_reader_sample(ShardReader *reader, int64_t row, StoredSample *sample, Error *error);
// Appends the JSON of what was drawn.
bool shard_reader_parameters(ShardReader *reader, int64_t row, Text *text, Error *error);
// A sample's `count` numbers in a small array, such as /family.
bool shard_reader_numbers(ShardReader *reader, int64_t row, const char *path, double *values, size_t count,
                          Error *error);

#endif
