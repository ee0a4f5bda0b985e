// Every byte and every sample of a dataset, checked from nothing but its folder.
#ifndef WAVEGEN_INSPECTION_H
#define WAVEGEN_INSPECTION_H

#include "generator/base/stage.h"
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

typedef struct {
    const Layout *layout;
    Finding *findings; // for each shard
    Seal *seals;       // zeroed for a shard that is not sound
    int64_t sound_shards;
    SampleKey *keys; // of the samples whose shards match their seals, in no order
    _Atomic int64_t key_count;
} Inspection;

// Damage is a finding; this fails only when it cannot look. It forks, so no other thread may be inside HDF5.
bool inspection_run(Inspection *inspection, const Layout *layout, int threads, Stage *stage, Error *error);
void inspection_free(Inspection *inspection);

// Describes the samples that equal another byte for byte: in `within` those whose twin is in their own
// split, and in `across` the others. A text stays empty if there are none.
bool inspection_find_duplicates(Inspection *inspection, Text *within, Text *across, Error *error);

#endif
