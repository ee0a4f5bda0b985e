// Shots and receivers: their keys (section_survey.c) and their draws (survey.c).
#ifndef WAVEGEN_ENSEMBLE_SURVEY_H
#define WAVEGEN_ENSEMBLE_SURVEY_H

#include "generator/ensemble/part.h"

extern const Key receiver_keys[], shot_keys[];
bool check_receivers(Reader *reader, cJSON *node, void *object);
bool check_shots(Reader *reader, cJSON *node, void *object);
// For Key.excluded.
const char *unless_shots(Reader *reader, const cJSON *parent);
const char *unless_surveys(Reader *reader, const cJSON *parent);

// Notes that the problem has an emitter, or shots. `node` has the key "wavelet". Refuses a wavelet that suits
// neither the grid nor the receivers' rows.
bool accept_emitter(Reader *reader, const cJSON *node, const Signature *signature);

// Refuses a frequency whose waves are far shorter than a cell, or longer than the domain. One of 0 passes.
bool check_wavelength(Reader *reader, const cJSON *wavelet, double highest);

bool signature_varies(const Signature *signature); // between samples
int count_source_rows(const Ensemble *ensemble);   // see Ensemble.source_rows

// Adds the ensemble's shots and receivers, if it has any, to the latest recipe.
bool draw_survey(Draw draw, const Ensemble *ensemble);
// The same with only the positions, and without an array.
bool draw_survey_positions(Draw draw, const Ensemble *ensemble);

#endif
