// The data card: the README.md of a dataset, or of an export.
#ifndef WAVEGEN_CARD_H
#define WAVEGEN_CARD_H

#include "generator/dataset/catalog.h"

// In an export, the names of the dataset's config.json and preview.png start with this.
#define COPY_PREFIX "dataset-"

// Appends the Markdown, which is the same for a config in any folder at any time. A dataset's own card needs
// only `ensemble`. An export's has `catalog` and `export_guide`, which is Markdown on how to load its files;
// its `ensemble` is NULL if this gen cannot read the config. Running out of memory sets text->failed.
void card_render(const Ensemble *ensemble, const Catalog *catalog, const char *export_guide, Text *text);

#endif
