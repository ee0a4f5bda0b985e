// The sums behind stats.yaml. A shard's /moments has a row of them for each channel of the layout.
#ifndef WAVEGEN_MOMENTS_H
#define WAVEGEN_MOMENTS_H

#include "generator/dataset/shard.h"
#include "generator/run/digest.h"

enum { MOMENT_COLUMNS = sizeof(Moments) / sizeof(double) };

void moments_add(const Layout *layout, Moments *total, const Moments *more);

// Adds a shard's /moments, from where its seal says they are.
bool moments_add_shard(const Layout *layout, Shard shard, const Seal *seal, Moments *total, Error *error);

// Appends stats.yaml.
void stats_render(const Layout *layout, const Moments *total, Text *text);

#endif
