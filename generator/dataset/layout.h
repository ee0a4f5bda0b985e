// Which samples go in which shard, and what everything in a dataset's folder is called.
#ifndef WAVEGEN_LAYOUT_H
#define WAVEGEN_LAYOUT_H

#include "generator/base/disk.h"
#include "generator/ensemble/ensemble.h"
#include "kernels/output/output.h"

struct cJSON;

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
    // The input's, of which the target's are the first; then one for each output that is not on the grid.
    Channel channels[MAX_CHANNELS];
    int field_count, channel_count, input_count, target_count;
    // Shards have positions from 0 to shard_count - 1: train's, then valid's, then test's.
    int64_t starts[SPLIT_COUNT + 1];
    int64_t shard_count;
} Layout;

typedef struct {
    Split split;
    int64_t number; // within the split
    int64_t first, count;
} Shard;

Layout layout_make(const Ensemble *ensemble, const char *directory);
// For a layout that is read from a folder: these complete it from its counts, and from its outputs.
void layout_number_shards(Layout *layout);
void layout_list_channels(Layout *layout);

// The first that has all its outputs, which older readers would pass over or misread: 2 for traces, and 3 for
// those of a vector, for a main field that is a vector, and for spectra.
int layout_format_version(const Layout *layout);
// The output that is the target, such as shots' traces; NULL if the target is the last frame.
const Output *layout_target(const Layout *layout);

// With over two frames each has a checksum of its own, so that a reader need not read them all. Else 0.
static inline int layout_checked_frames(const Layout *layout) {
    return layout->fields[0].frames > 2 ? layout->fields[0].frames : 0;
}

int64_t samples_total(const int64_t samples[SPLIT_COUNT]);
// Turns a sample's number among those of all splits into its split, and its index there.
Split samples_locate(const int64_t samples[SPLIT_COUNT], int64_t *index);

double layout_sample_bytes(const Layout *layout);
Shard layout_shard(const Layout *layout, int64_t position);
// Past the end of the split, its count is 0.
Shard layout_shard_of(const Layout *layout, Split split, int64_t number);
// -1 if the split has no such shard.
int64_t layout_position(const Layout *layout, Split split, int64_t number);

Path layout_file(const Layout *layout, const char *name);
Path layout_folder(const Layout *layout, Split split);
Path layout_shard_name(const Layout *layout, Shard shard); // relative to the directory
Path layout_shard_path(const Layout *layout, Shard shard);

// A file in the folder of a split, or in the dataset's own.
typedef struct {
    Split split;      // SPLIT_COUNT in the dataset's own folder
    const char *name; // without its folder
    Path relative, path;
    int64_t number;   // in its name; -1 unless it is named like this dataset's shards, and lies in a split
    int64_t position; // -1 unless the layout has that shard
} FolderEntry;

typedef bool EntryVisitor(void *context, const FolderEntry *entry, Error *error);
bool layout_list(const Layout *layout, EntryVisitor *visit, void *context, Error *error);

// The `samples` of a config or a manifest. False unless they are counts.
bool layout_read_samples(const struct cJSON *root, int64_t samples[SPLIT_COUNT]);
// A file of the folder, or NULL if it cannot be read or is not JSON. Free it with cJSON_Delete.
struct cJSON *layout_read_json(const char *directory, const char *name);

Path output_path(const Output *output); // within a shard

#endif
