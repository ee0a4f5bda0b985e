// The sums behind stats.yaml. Their order of operations is fixed, so every CPU gives the same bits.
#ifndef WAVEGEN_MOMENTS_H
#define WAVEGEN_MOMENTS_H

#include "generator/dataset/shard.h"

typedef struct {
    double count, sum, squares;
} Sums;

// A row of /moments.
typedef struct {
    Sums values, deltas;
} Moments;

enum { MOMENT_COLUMNS = sizeof(Moments) / sizeof(double) };

// Sums one sample's values, for each channel of the layout.
void moments_measure(const Layout *layout, const void *const fields[MAX_OUTPUTS], Moments *moments);
void moments_add(const Layout *layout, Moments *total, const Moments *more);

// Adds a shard's /moments, from where its seal says they are.
bool moments_add_shard(const Layout *layout, Shard shard, const Seal *seal, Moments *total, Error *error);

// Appends stats.yaml.
void stats_render(const Layout *layout, const Moments *total, Text *text);

#endif
