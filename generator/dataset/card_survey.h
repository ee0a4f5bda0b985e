// What the data card says of shots, emitters and receivers.
#ifndef WAVEGEN_CARD_SURVEY_H
#define WAVEGEN_CARD_SURVEY_H

#include "generator/ensemble/ensemble.h"

// Appends a section, unless the dataset has none of them.
void card_add_survey(const Ensemble *ensemble, Text *text);

#endif
