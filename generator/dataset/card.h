// The data card: the README.md of a dataset, or of an export.
#ifndef WAVEGEN_CARD_H
#define WAVEGEN_CARD_H

#include "generator/ensemble/ensemble.h"

// In an export, the names of the dataset's config.json and preview.png start with this.
#define COPY_PREFIX "dataset-"

typedef struct {
    const Ensemble *ensemble; // NULL if the config is not this gen's; the card then only points to it
    const char *name, *description, *fingerprint;
    const int64_t *samples; // of each split
    Credits credits;
    const LabelError *label_error;
    const char *version;      // of the wavegen that made the samples
    const char *export_guide; // of an export, Markdown on what it holds and how to load it; else NULL
} Card;

// Of a dataset that this gen makes.
Card card_of(const Ensemble *ensemble);

// Appends the Markdown, which shows the preview and is the same for a config in any folder at any time.
// Running out of memory sets text->failed.
void card_render(const Card *card, Text *text);

#endif
