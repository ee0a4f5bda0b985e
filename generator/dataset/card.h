// The data card: the README.md of a dataset, or of an export.
#ifndef WAVEGEN_CARD_H
#define WAVEGEN_CARD_H

#include "generator/dataset/catalog.h"

// In an export, the names of the dataset's config.json and preview.png start with this.
#define COPY_PREFIX "dataset-"

// Appends the Markdown, which is the same for a config in any folder at any time. A dataset's own card has no
// `catalog` and no `export_guide`. An export's has both, and the guide is Markdown on how to load its files.
// If the dataset has no ensemble, its problem is left out. Running out of memory sets text->failed.
void card_render(const Dataset *dataset, const Catalog *catalog, const char *export_guide, Text *text);

// ---- Users' text inside Markdown and YAML, where it must stay text whatever it holds (markup.c)

// Appends the string on one line, with nothing in it that Markdown or HTML would act on.
void markdown_add_plain(Text *text, const char *string);
// Appends it as a block of code that keeps its lines. It must follow a paragraph and a blank line.
void markdown_add_block(Text *text, const char *string);
// Appends it in double quotes, on one line.
void yaml_add_quoted(Text *text, const char *string);

#endif
