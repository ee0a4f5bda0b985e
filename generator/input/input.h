// Arrays that users bring, in one file or many, as a list of entries. An entry is one map or field on the
// grid, or a larger one to crop. Entries are read on demand.
#ifndef WAVEGEN_INPUT_H
#define WAVEGEN_INPUT_H

#include "kernels/core/error.h"

#include <stdint.h>

enum { MAX_RANK = 32 }; // HDF5's own limit

typedef struct {
    int rank;
    int64_t sizes[MAX_RANK];
} Extent;

// All but the first refer to the order of axes that NumPy or h5py shows.
typedef enum {
    TRANSPOSE_BY_FILE,      // follows the file's format and the names of its axes
    TRANSPOSE_NONE,         // [entries, x, y]
    TRANSPOSE_EACH,         // [entries, y, x]
    TRANSPOSE_ALL,          // [y, x, entries]
    TRANSPOSE_ENTRIES_LAST, // [x, y, entries]
    TRANSPOSE_EITHER,       // EACH or ALL, whichever fits the grid
} Transpose;

// What a config asks of its input files.
typedef struct {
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

typedef struct Input Input;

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
