// Arrays that users bring, in one file or many, as a list of entries. An entry is one map or field on the
// grid, or a larger one to crop. Entries are read on demand.
#ifndef WAVEGEN_INPUT_H
#define WAVEGEN_INPUT_H

#include "kernels/core/error.h"

#include <stdint.h>

typedef struct Input Input;
typedef struct InputRequest InputRequest; // in request.h

typedef struct {
    int64_t entries;
    int64_t cells; // of the grid, or of a wavelet
    double lowest, highest;
    int64_t lowest_entry, zero_entry; // the second is the first entry that is all zero, or -1
    int64_t roughest_entry;
    double roughness; // its squared second differences, over its squared first ones
    uint64_t content; // a hash of the values and of is_image alone; part of the fingerprint
    uint64_t shapes;  // a hash of the shapes of the entries that are larger than the grid; 0 if none is
    bool is_image;    // the values are brightness, from 0 to 1
} InputSummary;

// Reads everything once. Refuses (ERROR_USAGE) a wrong shape, and a value that is missing or not finite.
Input *input_open(const InputRequest *request, InputSummary *summary, Error *error);
void input_close(Input *input);

// The same for entries with the same shape and values, in whichever input.
uint64_t input_entry_hash(const Input *input, int64_t entry);
// Whether two inputs of equally many files are numbered alike but for a gap, which would pair the wrong
// files.
bool input_numbering_slips(const Input *a, const Input *b);
// By how many cells the entry is larger than the grid along one of its axes.
int64_t input_slack(const Input *input, int64_t entry, int axis);
// Reads the window of the grid's shape that begins at `corner`. Safe from several threads. Fails if the
// values have changed since input_open.
bool input_read(const Input *input, int64_t entry, const int64_t *corner, double *values, Error *error);

#endif
