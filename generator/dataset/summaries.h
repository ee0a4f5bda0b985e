// The files that sum a dataset up once all its shards are there. `seals` has one for each shard.
#ifndef WAVEGEN_SUMMARIES_H
#define WAVEGEN_SUMMARIES_H

#include "generator/dataset/folder.h"
#include "generator/run/digest.h"

// Adds the moments in `more` to those in `total`. Both have one for each channel, as a shard's /moments does.
void moments_add(const Dataset *dataset, Moments *total, const Moments *more);
// Whether stats.yaml is what these shards call for.
bool stats_are_current(const Dataset *dataset, const Seal *seals);
// Whether the card's texts were edited in config.json after gen wrote the card.
bool card_is_outdated(const Dataset *dataset);

// Writes stats.yaml, the preview, the data card and, last, the manifest. Hold the folder's claim. The preview
// may have `workers` samples in memory at once.
bool summaries_write(const Folder *folder, const Seal *seals, int workers, Error *error);

#endif
