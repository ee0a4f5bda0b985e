// stats.yaml, and the sums behind it. A shard's /moments has a row of those for each channel of the layout.
#ifndef WAVEGEN_STATS_H
#define WAVEGEN_STATS_H

#include "generator/dataset/shard.h"
#include "generator/run/digest.h"

void moments_add(const Layout *layout, Moments *total, const Moments *more);

// Appends stats.yaml. It reads the train shards' sums from where their `seals` say that they are.
bool stats_render(const Layout *layout, const Seal *seals, Text *text, Error *error);

#endif
