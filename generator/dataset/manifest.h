// manifest.json, whose presence says that the dataset is complete.
#ifndef WAVEGEN_MANIFEST_H
#define WAVEGEN_MANIFEST_H

#include "generator/dataset/plan_file.h"
#include "generator/dataset/shard.h"

// `seals` has one for each shard.
void manifest_render(const Layout *layout, const Seal *seals, bool has_preview, Text *text);

// The members that describe the grid, the times and the survey. A stream's info has them too.
void manifest_write_problem(JsonWriter *json, const Ensemble *ensemble, NumberType dtype);

// What is wrong with the folder's manifest, or NULL if it is current. Without `seals`, its list of shards is
// taken on trust. So is the entry of a shard whose seal is zeroed.
const char *manifest_fault(const Layout *layout, const Seal *seals);

// `manifest` is the parsed file, or NULL.
bool manifest_lists_shards(const cJSON *manifest, const Layout *layout, const Seal *seals);
// False, with nothing changed, unless gen wrote it.
bool manifest_read_provenance(const cJSON *manifest, Provenance *provenance);

#endif
