// How far a dataset's labels are from the equation's true solution, as measured on a few samples.
#ifndef WAVEGEN_LABEL_ERROR_H
#define WAVEGEN_LABEL_ERROR_H

#include "generator/base/json_writer.h"

struct cJSON;

typedef struct {
    int samples, frames;  // compared; 0 samples if it was not measured
    double mean, largest; // relative L2 distances
    // What the samples were compared with, or why none were; and the error's main cause, or "".
    char method[160], cause[24];
} LabelError;

// Writes the member label_error, and those whose keys start with that.
void label_error_write(const LabelError *label_error, JsonWriter *json);
// Reads them from their object. False if one is missing or out of range.
bool label_error_read(const struct cJSON *object, LabelError *label_error);
// Appends the figures and the method as a phrase, or "not measured" and why.
void label_error_describe(const LabelError *label_error, Text *text);

#endif
