// Files that the field's Python libraries read. One run of python/wavegen/_formats.py copies all their arrays
// into a temporary file, which has no name and so cannot be left behind.
#ifndef WAVEGEN_CONVERSION_H
#define WAVEGEN_CONVERSION_H

#include "generator/input/array.h"

#include <glob.h>

typedef struct {
    int file;       // -1 if there is none; the caller closes it once the arrays are freed
    int64_t offset; // of the next array
} Conversion;

bool conversion_run(Conversion *conversion, const glob_t *paths, const InputRequest *request, Error *error);
// Opens the array of the next path, as array_open does.
bool conversion_next(Conversion *conversion, Array *array, Error *error);

#endif
