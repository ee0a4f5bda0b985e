// How large shards will be, before they are made.
#ifndef WAVEGEN_SIZE_H
#define WAVEGEN_SIZE_H

#include "generator/ensemble/ensemble.h"

// Estimated bytes on disk, before any compression.
double size_of_shard(const Ensemble *ensemble, int64_t samples);
double size_of_dataset(const Ensemble *ensemble);

#endif
