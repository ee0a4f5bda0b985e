// Which samples go in which shard, and what everything in a dataset's folder is called.
#ifndef WAVEGEN_LAYOUT_H
#define WAVEGEN_LAYOUT_H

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
    const Ensemble *ensemble; // for writing; NULL in a layout that was read from a folder
    const char *directory, *name, *fingerprint;
    int64_t samples[SPLIT_COUNT], samples_per_shard;
    NumberType dtype;
    bool is_compressed;
    int dims, shape[MAX_DIMS]; // as stored
    Output fields[MAX_OUTPUTS];
    // The input's channels, of which the target's are the first; then one for each output off the grid.
    Channel channels[MAX_CHANNELS];
    int field_count, channel_count, input_count, target_count;
    int64_t starts[SPLIT_COUNT + 1], shard_count; // the position of each split's first shard
} Layout;

typedef struct {
    Split split;
    int64_t number;       // within the split
    int64_t first, count; // of its samples
    int64_t position;     // among all shards, with train's first
} Shard;

Layout layout_make(const Ensemble *ensemble);
// These complete a layout that is read from a folder, from its counts and from its outputs.
void layout_number_shards(Layout *layout);
void layout_list_channels(Layout *layout);

// The earliest version of the format that has all the layout's outputs: 2 for traces, and 3 for those of a
// vector, for a main field that is a vector, and for spectra.
int layout_format_version(const Layout *layout);
// The output that is the target, such as shots' traces; NULL if the target is the last frame.
const Output *layout_target(const Layout *layout);
// With over two frames each has a checksum of its own, so that a reader need not read them all. Else 0.
int layout_checked_frames(const Layout *layout);
double layout_sample_bytes(const Layout *layout);

int64_t samples_total(const int64_t samples[SPLIT_COUNT]);
Split first_split(const int64_t samples[SPLIT_COUNT]); // that has samples

Shard layout_shard(const Layout *layout, int64_t position);
// Past the end of the split, its count is 0 and its position -1.
Shard layout_shard_of(const Layout *layout, Split split, int64_t number);

Path layout_file(const Layout *layout, const char *name);
Path layout_folder(const Layout *layout, Split split);
Path layout_shard_name(const Layout *layout, Shard shard); // relative to the directory
Path layout_shard_path(const Layout *layout, Shard shard);
Path output_path(const Output *output); // within a shard

// Whether a shard gives times, positions or frequencies along the axis. It only numbers the others.
static inline bool axis_has_coordinates(int axis) {
    return axis < AXIS_COMPONENT || axis == AXIS_TRACE_TIME || axis == AXIS_FREQUENCY;
}

// As disk_list, for the splits' folders and the dataset's own. The names are relative to the directory.
bool layout_list(const Layout *layout, Text *names, Error *error);
// The shard that such a name stands for. Its number is -1 unless the dataset's shards are named so.
Shard layout_shard_named(const Layout *layout, const char *name);

// Reads the `samples` of a config or a manifest. False unless they are counts.
bool layout_read_samples(const cJSON *root, int64_t samples[SPLIT_COUNT]);
// A file of the folder, or NULL if it cannot be read or is not JSON.
cJSON *layout_read_json(const char *directory, const char *name);
bool has_string(const cJSON *object, const char *key, const char *value);

// For SCOPED pointers.
void json_release(cJSON **json);
void ensemble_release(Ensemble **ensemble);

#endif
