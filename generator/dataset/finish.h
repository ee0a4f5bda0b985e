// The files that sum a dataset up once all its shards are there. `seals` has one for each shard.
#ifndef WAVEGEN_FINISH_H
#define WAVEGEN_FINISH_H

#include "generator/dataset/folder.h"
#include "generator/dataset/manifest.h"

// Whether stats.yaml is what these shards call for.
bool finish_stats_are_current(const Layout *layout, const Seal *seals);
// Whether the card's texts were edited in config.json after gen wrote the card.
bool finish_card_is_outdated(const Layout *layout);

// Writes stats.yaml, the preview, the data card and, last, the manifest. Hold the folder's claim. The preview
// may have `workers` samples in memory at once.
bool finish_write(const Folder *folder, const Seal *seals, int workers, Error *error);

#endif
