// All that other folders need to know of a config's shots, emitters and receivers, beside their outputs.
#ifndef WAVEGEN_ENSEMBLE_SURVEY_H
#define WAVEGEN_ENSEMBLE_SURVEY_H

#include "generator/ensemble/ensemble.h"
#include "kernels/output/output.h"

// The positions along one axis of the outputs, in float64. sample_positions gives a sample's values.
typedef struct {
    Output output;
    const Positions *positions;
} PositionArray;

enum { MAX_POSITION_ARRAYS = 2 };

// Returns their number.
int survey_arrays(const Ensemble *ensemble, PositionArray arrays[MAX_POSITION_ARRAYS]);
// Roughly how many bytes those arrays and the parameters add to a sample.
double parameter_bytes(const Ensemble *ensemble);
// About how much of a solver's memory each sample of a batch takes for emitters and receivers of its own.
double survey_sample_bytes(const Ensemble *ensemble);
void survey_write_json(JsonWriter *json, const Ensemble *ensemble);

// For the data card: what one sample is, such as "a medium with the traces of 3 shots at 4 receivers".
void word_sample(Text *text, const Problem *problem);
// Its section on the survey, in Markdown. Without one this adds nothing.
void word_survey(Text *text, const Ensemble *ensemble);

// ---- A plan's pilots keep only a part of a large survey, which then takes no longer to plan.

// The problem with only the shots and receivers that are kept.
Problem survey_thinned(const Problem *whole);
// Removes the others from the book of one pilot, which was drawn for the whole problem.
void survey_thin(const Problem *whole, RecipeBook *book, int pilot);
// How many of a recipe's first emitters cover all its distinct wavelets: 1 for shots, which share theirs.
int64_t survey_wavelets(const Problem *problem, const Recipe *recipe);

#endif
