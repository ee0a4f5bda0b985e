// A hash of what a sample is: its start, medium, emitters and the equation's numbers. Samples that are stored
// alike have equal hashes, however they were drawn. A few that differ may have equal ones too.
#ifndef WAVEGEN_ENSEMBLE_CONTENT_H
#define WAVEGEN_ENSEMBLE_CONTENT_H

#include "generator/ensemble/part.h"

// Hashes the latest recipe in the draw's book. The sample must be one that can recur.
bool content_hash(const Draw *draw, uint64_t *hash);

// A number from 1 to 2. Sources add up, so their hashes do too, as amplitudes times such weights.
static inline double hash_weight(uint64_t hash) {
    return 1 + (double)(hash >> 12) * 0x1p-52;
}

#endif
