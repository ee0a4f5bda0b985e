// No two splits share a sample. One that holds a number from a continuum, or a file's entry or a maze that
// is its split's own, cannot recur elsewhere. Any other belongs to one split, by the hash of its content, and
// a split that draws another's sample draws again. That depends on neither the seed nor the counts.
//
// A hash gives train, valid and test 8, 1 and 1 in 10 of the possible samples. Where these are few, chance
// could leave a split with none. They are then listed when the config is read, and allotted in those shares
// to the splits of `divide_among`.
#ifndef WAVEGEN_SPLITS_H
#define WAVEGEN_SPLITS_H

#include "generator/ensemble/part.h"

// Once the whole config is read. Refuses one that has too few possible samples for its splits.
void splits_divide(Reader *reader);
Split splits_owner(const Ensemble *ensemble, uint64_t content);
// `among` has bit s for each Split s that gets a share.
Split split_by_hash(uint64_t content, unsigned among);

// A hash of the book's latest sample, which must be one that can recur: of its start, medium, emitters and
// the equation's numbers. Samples that are stored alike have equal hashes, however they were drawn. A few
// that differ may have equal ones too.
uint64_t content_hash(const Draw *draw);

// Turns a hash into a number from 1 to 2. A start is hashed as the sum of its sources' amplitudes times
// these, since the order of the sources does not matter.
static inline double hash_weight(uint64_t hash) {
    return 1 + (double)(hash >> 12) * 0x1p-52;
}

#endif
