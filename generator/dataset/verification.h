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
    // Takes the lines of the result, and frees them. The first call comes once all stages are over.
    bool (*print)(void *context, Text *lines, Error *error);
    void *context;
} VerifyOptions;

// Fails (ERROR_RUN) if it finds any problem.
bool verify_dataset(const char *directory, const VerifyOptions *options, Error *error);

#endif
