// How far a dataset's labels are from the equation's true solution, measured on a few of its samples.
#ifndef WAVEGEN_ACCURACY_LABEL_ERROR_H
#define WAVEGEN_ACCURACY_LABEL_ERROR_H

#include "generator/accuracy/cause.h"
#include "generator/accuracy/reference.h"
#include "generator/base/json_writer.h"

#define LARGE_LABEL_ERROR 0.01

// Its figures are relative L2 distances, to three digits. Families count in the mean as in the dataset.
typedef struct {
    int samples; // compared; 0 if no estimate could be made
    int frames;  // compared, of each sample
    double mean, largest;
    bool is_lower_bound; // only a weak comparison was affordable, and `mean` is its figure
    char method[160];    // what they were compared with, or why they were not
    Cause cause;         // looked for only above LARGE_LABEL_ERROR
} Estimate;

// The same for a config wherever it runs. `gauge` need not be open. With `samples` 0 its work is bounded.
bool label_error_estimate(Gauge gauge, int samples, Estimate *estimate, Error *error);

// Above LARGE_LABEL_ERROR, appends its cause and what to change in the config, and returns true.
bool label_error_advise(const Ensemble *ensemble, const Estimate *estimate, Text *text);
// Appends its figures and its method, as a phrase.
void estimate_describe(const Estimate *estimate, Text *text);
// Writes label_error, and the keys that start with that.
void estimate_write(const Estimate *estimate, JsonWriter *json);

double label_error_round(double value);

#endif
