// The description of a dataset, for writing and for reading: its arrays, which samples go in which shard, and
// the names of its files.
#ifndef WAVEGEN_DATASET_H
#define WAVEGEN_DATASET_H

#include "generator/base/disk.h"
#include "generator/config/lookup.h"
#include "generator/ensemble/ensemble.h"
#include "kernels/output/output.h"

#define CONFIG_FILE "config.json"
#define PLAN_FILE "plan.json"
#define MANIFEST_FILE "manifest.json"
#define STATS_FILE "stats.yaml"
#define PREVIEW_FILE "preview.png"
#define CARD_FILE "README.md"

enum { MAX_SHARDS = 100000000 };

typedef struct {
    const Ensemble *ensemble; // makes its samples; NULL if it was only read from a folder
    const char *directory, *name, *fingerprint;
    int64_t samples[SPLIT_COUNT], samples_per_shard;
    NumberType dtype;
    bool is_compressed;
    int family_count, output_count;
    Output outputs[MAX_OUTPUTS];

    // dataset_derive works these out from the above.
    int64_t starts[SPLIT_COUNT + 1], shard_count; // the position of each split's first shard
    int dims, shape[MAX_DIMS];                    // as stored
    // The input's channels, of which the target's are the first; then one for each output off the grid.
    Channel channels[MAX_CHANNELS];
    int channel_count, input_count, target_count;
    int checked_frames; // frames with their own checksum, for reading in part; 0 with two frames or fewer
    int format_version; // the earliest that has all the outputs
    double sample_bytes;
} Dataset;

Dataset dataset_of(const Ensemble *ensemble);
void dataset_derive(Dataset *dataset);
// The output that is the target, such as shots' traces; NULL if the target is the last frame.
const Output *dataset_target(const Dataset *dataset);

typedef struct {
    Split split;
    int64_t number;       // within the split
    int64_t first, count; // of its samples; the count is 0 past the end of the split
    int64_t position;     // among all shards, with train's first
} Shard;

Shard dataset_shard(const Dataset *dataset, int64_t position);
Shard dataset_shard_of(const Dataset *dataset, Split split, int64_t number);
// NOLINTBEGIN(bugprone-macro-parentheses): `shard` is declared here
#define FOR_SHARDS(shard, dataset)                                                                           \
    for (Shard shard = dataset_shard(dataset, 0); shard.count;                                               \
         shard = dataset_shard(dataset, shard.position + 1))
// NOLINTEND(bugprone-macro-parentheses)

Path dataset_file(const Dataset *dataset, const char *name);
Path dataset_split_folder(const Dataset *dataset, Split split);
Path shard_name(const Dataset *dataset, Shard shard); // relative to the directory
Path shard_path(const Dataset *dataset, Shard shard);
// The shard that such a name stands for. Its number is -1 unless the dataset's shards are named so.
Shard shard_named(const Dataset *dataset, const char *name);
// As disk_list, for the splits' folders and the dataset's own. The names are relative to the directory.
bool dataset_list(const Dataset *dataset, Text *names, Error *error);

Path output_path(const Output *output); // within a shard
// Whether a shard gives times, positions or frequencies along the axis. It only numbers the others.
bool axis_has_coordinates(int axis);

// Reads the `samples` of a config or a manifest. False unless they are counts.
bool samples_read(const cJSON *root, int64_t samples[SPLIT_COUNT]);
void samples_write(JsonWriter *json, const int64_t samples[SPLIT_COUNT]);
// NULL if the file cannot be read or is not JSON.
cJSON *json_read_file(const char *path);
bool has_string(const cJSON *object, const char *key, const char *value);

// For SCOPED pointers.
void json_release(cJSON **json);
void ensemble_release(Ensemble **ensemble);

#endif
