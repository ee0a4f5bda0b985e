// Arrays that users bring: an HDF5 dataset, or PNG images. Entries are read on demand.
#ifndef WAVEGEN_INPUT_H
#define WAVEGEN_INPUT_H

#include "kernels/error.h"

#include <stdint.h>

typedef struct Input Input;

typedef struct {
    int64_t entries;
    double lowest, highest;
    uint64_t content; // a hash of the values and of is_image alone; fingerprints rest on it
    bool is_image;    // the values are brightness, from 0 to 1
} InputSummary;

// `path` is an HDF5 file, whose `dataset` has the given shape or one more axis in front; or a PNG file, a
// folder of them or a pattern. Reads everything once, and refuses (ERROR_USAGE) a wrong shape or a value
// that is not finite. `dataset` may be NULL for images, and for a file that holds only one.
Input *input_open(const char *path, const char *dataset, int dims, const int *shape, InputSummary *summary,
                  Error *error);
void input_close(Input *input);

// Safe from several threads. Fails if the entry has changed since input_open.
bool input_read(const Input *input, int64_t entry, double *values, Error *error);

#endif
