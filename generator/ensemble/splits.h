// No two splits share a sample. One that holds a number from a continuum, or a file's entry or a maze that
// is its split's own, cannot recur elsewhere. Any other belongs to one split, by the hash of its content, and
// a split that draws another's sample draws again. That depends on neither the seed nor the counts.
//
// A hash gives train, valid and test 8, 1 and 1 in 10 of the possible samples. Where these are few, chance
// could leave a split with none. They are then listed when the config is read, and allotted in those shares
// to the splits of `divide_among`.
#ifndef WAVEGEN_SPLITS_H
#define WAVEGEN_SPLITS_H

#include "generator/config/reader.h"
#include "generator/ensemble/ensemble.h"

// Once the whole config is read. Refuses one that has too few possible samples for its splits.
bool splits_divide(Reader *reader);
Split splits_owner(const Ensemble *ensemble, uint64_t content);
// `among` has bit s for each Split s that gets a share.
Split split_by_hash(uint64_t content, unsigned among);

#endif
