// What a dataset records of its shots, emitters and receivers, beside the outputs that they give.
#ifndef WAVEGEN_SURVEY_DESCRIPTION_H
#define WAVEGEN_SURVEY_DESCRIPTION_H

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
// The survey's members of a manifest.
void survey_write_json(JsonWriter *json, const Ensemble *ensemble);

// For the data card: what one sample is, such as "a medium with the traces of 3 shots at 4 receivers".
void word_sample(Text *text, const Problem *problem);
// Its section on the survey, in Markdown. Without one this adds nothing.
void word_survey(Text *text, const Ensemble *ensemble);

#endif
