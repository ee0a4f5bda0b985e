// One dataset of an HDF5 file, as entries that each have the grid's shape.
#ifndef WAVEGEN_ARRAY_H
#define WAVEGEN_ARRAY_H

#include "kernels/error.h"

#include <stdint.h>

typedef struct Array Array;

// Axes of length 1, such as a channel axis, are ignored. A NULL `dataset` takes the file's only array.
Array *array_open(const char *path, const char *dataset, int dims, const int *shape, Error *error);
void array_close(Array *array);

int64_t array_entries(const Array *array);
const char *array_name(const Array *array); // for messages: the dataset and its file
// Safe from several threads.
bool array_read(const Array *array, int64_t entry, double *values, Error *error);

#endif
