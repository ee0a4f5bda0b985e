// Whether the disk has room for what a run is to write.
#ifndef WAVEGEN_SPACE_H
#define WAVEGEN_SPACE_H

#include "generator/ensemble/ensemble.h"

// Fails (ERROR_RUN) if the shards that ensemble->directory still lacks will not fit. Writes nothing. When
// they might fit once compressed, it only warns.
bool space_check(const Ensemble *ensemble, Listener listener, Error *error);
// The same for a number of bytes.
bool space_require(const Ensemble *ensemble, double bytes, Listener listener, Error *error);

#endif
