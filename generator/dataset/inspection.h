// Every byte and every sample of a dataset, checked from nothing but its folder.
#ifndef WAVEGEN_INSPECTION_H
#define WAVEGEN_INSPECTION_H

#include "generator/base/stage.h"
#include "generator/dataset/seal.h"
#include "generator/dataset/shard_reader.h"

typedef struct {
    ShardState state;
    Text trouble; // empty for a sound shard
    bool names_samples;
} Finding;

typedef struct {
    const Layout *layout;
    Finding *findings; // for each shard
    uint64_t *stamps;  // each shard's disk_stamp before it was read
    Seal *seals;       // zeroed for a shard that is not sound
    int64_t sound_shards;
    uint32_t *checksums; // for each sample, through the splits in order; of sound shards only
} Inspection;

// Damage is a finding; this fails only when it cannot look.
bool inspection_run(Inspection *inspection, const Layout *layout, int threads, Stage *stage, Error *error);
void inspection_free(Inspection *inspection);

// A sample by its number through the splits in order.
typedef struct {
    int64_t position; // of its shard
    Shard shard;
    int64_t row;
} SamplePlace;
SamplePlace inspection_place(const Inspection *inspection, int64_t number);
bool inspection_is_sound(const Inspection *inspection, int64_t position);

// Appends which samples of the open shard fail their checksum or are not finite, if any do. `checksums` is
// optional, and `on_sample` is called before each.
bool inspection_read_samples(const Layout *layout, ShardReader *reader, Shard shard, uint32_t *checksums,
                             void (*on_sample)(void), Text *trouble, Error *error);

// Appends a warning about samples that are equal, byte for byte, if there are any.
bool inspection_find_duplicates(const Inspection *inspection, Text *warning, Error *error);

#endif
