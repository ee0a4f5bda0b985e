// Every byte and every sample of a dataset, checked from nothing but its folder.
#ifndef WAVEGEN_INSPECTION_H
#define WAVEGEN_INSPECTION_H

#include "generator/dataset/catalog.h"
#include "generator/dataset/shard.h"

typedef struct {
    ShardState state;
    uint64_t stamp; // the file's disk_stamp before it was read
    Text trouble;   // empty for a sound shard
} Finding;

typedef struct {
    uint32_t checksum;
    Split split;
    int64_t index;
} SampleKey;

// Set the first two members and zero the rest. End with inspection_free.
typedef struct {
    Catalog *catalog;
    Stage *stage;
    Finding *findings; // for each shard
    Seal *seals;       // zeroed for a shard that is not sound
    SampleKey *keys;   // of the samples whose shards match their seals, in no order
    _Atomic int64_t key_count;
    // These describe the samples that equal another byte for byte, and stay empty if there are none.
    Text duplicates, leaks; // within a split, and between two
} Inspection;

// Damage is a finding; this fails only when it cannot look. It forks, so no other thread may be inside HDF5.
bool inspection_run(Inspection *inspection, int threads, Error *error);
void inspection_free(Inspection *inspection);

#endif
