// manifest.json, whose presence says that the dataset is complete.
#ifndef WAVEGEN_MANIFEST_H
#define WAVEGEN_MANIFEST_H

#include "generator/dataset/plan_file.h"
#include "generator/dataset/shard.h"

// `seals` has one for each shard. `files` ends in NULL.
void manifest_render(const Layout *layout, const Seal *seals, const char *const *files, Text *text);

typedef enum {
    MANIFEST_MISSING,
    MANIFEST_UNREADABLE,
    MANIFEST_OTHER,      // of other data, or of another number of samples
    MANIFEST_LACKS_FILE, // one of its `files` is gone
    MANIFEST_STALE,      // its shards are not those in `seals`
    MANIFEST_CURRENT,
} ManifestState;

// Without `seals`, its list of shards is taken on trust. So is the entry of a shard whose seal is zeroed.
ManifestState manifest_check(const Layout *layout, const Seal *seals);

// `manifest` is the parsed file, or NULL.
bool manifest_lists_shards(const struct cJSON *manifest, const Layout *layout, const Seal *seals);
// False, with nothing changed, unless gen wrote it.
bool manifest_read_provenance(const struct cJSON *manifest, Provenance *provenance);

#endif
