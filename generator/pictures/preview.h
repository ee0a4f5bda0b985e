// The contact sheet: initial condition beside solution, a few samples a family.
#ifndef WAVEGEN_PREVIEW_H
#define WAVEGEN_PREVIEW_H

#include "generator/run/worker.h"

// Where samples come from, such as a dataset's readers. An executor's threads call `read`. It sets fields[f]
// to the stored values of output f (output_list), which must last until that worker's next call.
typedef struct {
    bool (*read)(void *context, Worker *worker, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                 Error *error);
    void *context;
    int threads;
} SampleSource;

// Appends the bytes of a PNG file: the same ones for a config on any run. A finished dataset lends its own
// samples, so that nothing is solved twice; few are read, and fewer where they are large.
bool preview_render(const Ensemble *ensemble, SampleSource source, Text *png, Error *error);
// Makes the same picture without a dataset, by solving the samples that it shows. With `is_verbose` it
// tells the options' listener which device and kernel solve them.
bool preview_solve(const Ensemble *ensemble, HardwareOptions options, bool is_verbose, Text *png,
                   Error *error);

#endif
