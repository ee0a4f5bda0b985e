// Licence, authors and citation: in the card's text, and in the YAML header that Hugging Face reads.
#ifndef WAVEGEN_CARD_CREDITS_H
#define WAVEGEN_CARD_CREDITS_H

#include "generator/dataset/card.h"

int credits_author_count(const Credits *credits);
bool credits_are_given(const Credits *credits);

// Each appends nothing where there is nothing to say.
void card_add_credits(const Credits *credits, Text *text);
// The lines between the header's two rules.
void card_add_header_keys(const Card *card, Text *text);

#endif
