// A Plan as JSON, and the label error that was measured for it.
#ifndef WAVEGEN_PLAN_JSON_H
#define WAVEGEN_PLAN_JSON_H

#include "generator/base/json_writer.h"
#include "kernels/core/problem.h"

struct cJSON;

// A fingerprint hashes this form, so it must hold every member of the struct.
void plan_write(const Plan *plan, JsonWriter *json, const char *key);
// False if a member is missing or out of range.
bool plan_read(const struct cJSON *object, Plan *plan);
// The solver trusts its plan, so one from a file is checked first. Returns why it cannot solve the problem,
// such as "its stride is too long"; or NULL.
const char *plan_check(const Plan *plan, const Problem *problem);

// How far the labels are from the equation's true solution, as measured on a few samples.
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
