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
    const char *dataset; // the array's name; NULL takes the file's only array
    const char *dtype;   // the number type of raw binary files; else NULL
    Extent file_shape;   // for files that do not record their shape
    double multiply;
    Transpose transpose;
    bool crop;                 // entries may be larger than the grid
    bool keep_missing;         // fill values, unwritten parts and entries of zeros count as data
    int dims;                  // of the grid; 1 for a wavelet, which is one row of any length
    const int *shape;          // of the grid
    double dt;                 // a wavelet's step, which must agree with any times in the file
    bool dt_is_typed;          // the wavelet has its own dt, which overrules a file's header
    bool is_zero_beyond[3][2]; // by axis and side: an initial field ends there, so its edge counts as a jump
    const int *stop;           // optional
} InputRequest;

#endif
