// How large shards will be before they are made, and whether the disk has room for them.
#ifndef WAVEGEN_SPACE_H
#define WAVEGEN_SPACE_H

#include "generator/dataset/layout.h"

// Estimated bytes of so many shards with so many samples in all, before any compression.
double space_needed(const Layout *layout, int64_t shards, int64_t samples);
// Fails (ERROR_RUN) unless the bytes fit the layout's disk. If they might fit once compressed, it only warns.
bool space_require(const Layout *layout, double bytes, Listener listener, Error *error);

#endif
