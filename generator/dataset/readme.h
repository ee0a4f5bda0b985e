// README.md, which holds the data card and which people edit. The card ends in a mark that gives its length
// and checksum, so gen can find its own text again and replace just that.
#ifndef WAVEGEN_README_H
#define WAVEGEN_README_H

#include "generator/dataset/card.h"
#include "generator/dataset/layout.h"

// Where the card goes if the one in README.md has been edited.
#define SPARE_CARD_FILE "README.generated.md"

// What to save, and under which name, so that the folder has a current card and loses no one's edits.
bool readme_update(const Card *card, OpenFolder folder, Listener listener, const char **name, Text *content,
                   Error *error);

// For a dataset that is being removed: its cards go too, but edited ones only get another name.
bool readme_clear(OpenFolder folder, Listener listener, Error *error);

#endif
