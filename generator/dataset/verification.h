// Checks a whole dataset, reports each problem, and says how to repair it.
#ifndef WAVEGEN_VERIFICATION_H
#define WAVEGEN_VERIFICATION_H

#include "generator/base/stage.h"
#include "generator/run/hardware.h"

typedef struct {
    HardwareOptions hardware; // its listener hears the warnings
    int64_t to_resolve;       // samples to solve again in float64
    bool repairs;             // remove damaged shards, so that the next run makes them again
    bool is_quiet;            // print nothing about an intact dataset
    Stage *stage;             // optional
} VerifyOptions;

// Appends a line for each problem, and fails (ERROR_RUN) if it finds any.
bool verify_dataset(const char *directory, const VerifyOptions *options, Text *lines, Error *error);

#endif
