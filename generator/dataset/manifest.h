// The two files in which a folder says which data it holds. The first run writes plan.json before any other
// file, and later runs read it in place of planning. manifest.json repeats it, adds the arrays and the
// shards, and is written last, so its presence says that the dataset is complete.
#ifndef WAVEGEN_MANIFEST_H
#define WAVEGEN_MANIFEST_H

#include "generator/dataset/shard.h"

// What both files say: which dataset this is, what made it, and how well.
typedef struct {
    int revision; // of the numerics; 0 if nothing tells
    char version[32], name[MAX_NAME_LENGTH + 1];
    Fingerprint fingerprint;
    LabelError label_error;
} Provenance;

// Reads the `name` of either file or of a config. False if it could not be part of a file's name.
bool provenance_read_name(const cJSON *root, Provenance *made);

typedef enum { PLAN_ABSENT, PLAN_DAMAGED, PLAN_OF_OTHER_REVISION, PLAN_SOUND } PlanState;

// Of another revision's file only the provenance is read.
typedef struct {
    PlanState state;
    Provenance made;
    Fingerprint config_hash;
    Plan plan;
} PlanFile;

void plan_file_render(const Ensemble *ensemble, Text *text);
// Fails only if the file is there and cannot be read.
bool plan_file_read(OpenFolder folder, PlanFile *file, Error *error);
// Whether it was made for this config, whatever the counts of samples.
bool plan_file_serves(const PlanFile *file, const Ensemble *ensemble);
// Gives the ensemble the file's plan, if that serves it. Fails if the plan could not solve its problem.
bool plan_file_adopt(const PlanFile *file, Ensemble *ensemble, Error *error);

// `seals` has one for each shard.
void manifest_render(const Dataset *dataset, const Seal *seals, bool has_preview, Text *text);
// The members that describe the grid, the times and the survey. A stream's info has them too.
void manifest_write_problem(JsonWriter *json, const Ensemble *ensemble, NumberType dtype);

// `manifest` is the parsed file, or NULL. Returns false and leaves `made` alone unless gen wrote it.
bool manifest_read(const cJSON *manifest, Provenance *made);
// Sizes and checksums are compared only where `seals` is given and the shard's is not zeroed.
bool manifest_lists_shards(const cJSON *manifest, const Dataset *dataset, const Seal *seals);
// What is wrong with the folder's manifest, or NULL if it is current. Without `seals`, its list of shards is
// taken on trust.
const char *manifest_fault(const Dataset *dataset, const Seal *seals);

#endif
