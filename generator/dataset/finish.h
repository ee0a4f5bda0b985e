// The files that sum a dataset up once all its shards are there.
#ifndef WAVEGEN_FINISH_H
#define WAVEGEN_FINISH_H

#include "generator/base/stage.h"
#include "generator/dataset/claims.h"
#include "generator/dataset/manifest.h"

// Whether stats.yaml is what these shards call for.
bool finish_stats_are_current(const Layout *layout, const Seal *seals);

// Whether the card's texts were edited in config.json after gen wrote the card.
bool finish_card_is_outdated(const Layout *layout);

// For a dataset that is being removed: stats.yaml, the preview and the card go, or get other names if
// changed.
bool finish_clear(OpenFolder root, Listener listener, Error *error);

// Writes stats.yaml, the preview, the data card and, last, the manifest. Hold the folder's claim.
bool finish_write(const Layout *layout, const Seal *seals, const Claims *claims, const int *stop,
                  Stage *stage, Listener listener, Error *error);

#endif
