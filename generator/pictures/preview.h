// The contact sheet: initial condition beside solution, a few samples a family.
#ifndef WAVEGEN_PREVIEW_H
#define WAVEGEN_PREVIEW_H

#include "generator/run/hardware.h"

// Where samples come from, such as a dataset's reader. fields[f] is the stored values of output f
// (output_list), and lasts until the next call.
typedef struct {
    bool (*read)(void *context, Split split, int64_t index, const void *fields[MAX_OUTPUTS], Error *error);
    void *context;
} SampleSource;

// Appends the bytes of a PNG file: the same ones for a config on any run. A finished dataset lends its own
// samples, so that nothing is solved twice; few are read, and fewer where they are large.
bool preview_render(const Ensemble *ensemble, SampleSource source, Text *png, Error *error);

// Makes preview_render's picture without a dataset, by solving the samples that it shows.
bool preview_solve(const Ensemble *ensemble, const HardwareOptions *options, Text *png, Error *error);

#endif
