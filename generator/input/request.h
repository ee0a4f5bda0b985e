// What a config asks of its input files.
#ifndef WAVEGEN_INPUT_REQUEST_H
#define WAVEGEN_INPUT_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 32 }; // HDF5's own limit

typedef struct {
    int rank;
    int64_t sizes[MAX_RANK];
} Extent;

// All but the first count from the order in which NumPy or h5py shows the array.
typedef enum {
    TRANSPOSE_BY_FILE,      // follows the file's format and the names of its axes
    TRANSPOSE_NONE,         // [entries, x, y]
    TRANSPOSE_EACH,         // [entries, y, x]
    TRANSPOSE_ALL,          // [y, x, entries]
    TRANSPOSE_ENTRIES_LAST, // [x, y, entries]
    TRANSPOSE_EITHER,       // EACH or ALL, whichever fits the grid
} Transpose;

typedef struct InputRequest {
    const char *path;    // a file, a folder or a pattern
    const char *dataset; // of a file that names its arrays; NULL takes the only one
    const char *dtype;   // of raw binary files, and NULL for all others
    Extent file_shape;   // of files that do not record theirs
    double multiply;
    Transpose transpose;
    bool crop;         // entries may be larger than the grid
    bool keep_missing; // fill values, unwritten parts and entries of zeros count as data
    int dims;          // of the grid; 1 for a wavelet, which is one row of any length
    const int *shape;  // of the grid
    double dt;         // of a wavelet, which must agree with any times that the file holds
    bool dt_is_typed;  // so it overrules a header
    const int *stop;   // optional
} InputRequest;

#endif
