// A dataset as plain arrays: a table with a row for each sample and an array in each column, cut into files
// of a few hundred rows.
//
// Columns have the shapes of the shards' arrays, except that shots have OpenFWI's: a medium has a channel
// axis of length 1, and traces lack their first row, which is zero.
#ifndef WAVEGEN_EXPORT_ARRAYS_H
#define WAVEGEN_EXPORT_ARRAYS_H

#include "generator/export/export.h"

enum { MAX_COLUMNS = MAX_OUTPUTS + MAX_SCALARS * MAX_DIMS + 3 };

typedef struct {
    const char *name;
    const char *group; // for one of a shard's small arrays, its HDF5 group
    int output;        // otherwise its number among the dataset's
    NumberType dtype;
    bool is_family; // its values are int32, which has the size of `dtype`
    int rank;
    const char *axes[AXIS_COUNT];
    int shape[AXIS_COUNT];
    size_t bytes;
    void *values; // of the latest row; a small array's are the column's own memory
} Column;

typedef struct {
    Export *export;
    int column_count;
    Column columns[MAX_COLUMNS];
} Table;

// Also leaves the row's parameters in the export's reader.
bool table_read(Table *table, Split split, int64_t index, Error *error);

// A `portion` is the range of samples in the files that share a number, such as part-00003.h5.
typedef struct {
    const char *name;
    double file_bytes; // by default, no file holds more unless one sample does
    // The paths of a portion's files: for file = 0, 1, ..., until the path is empty.
    Path (*path)(const Table *table, Shard portion, int file);
    bool (*write)(Table *table, Shard portion, Error *error);
    // Appends Markdown that names the files and loads the first sample of this array.
    void (*add_loading)(const Export *export, const char *array, Text *text);
} ArrayFormat;

extern const ArrayFormat npy_format, hdf5_format;

// Appends the start of a .npy file of `count` of the column's arrays.
void npy_add_header(Text *text, const Column *column, int64_t count);

// With `samples_per_file` 0, a file holds 500 samples, as OpenFWI's do, or as many as the format allows.
bool export_arrays(Export *export, const ArrayFormat *format, int64_t samples_per_file, Error *error);

#endif
