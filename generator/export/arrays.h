// A dataset as plain arrays, a few hundred samples to a file.
#ifndef WAVEGEN_EXPORT_ARRAYS_H
#define WAVEGEN_EXPORT_ARRAYS_H

#include "generator/export/export.h"
#include "generator/export/table.h"

// The samples that go into the files of one number.
typedef struct {
    Split split;
    int64_t number, first, count;
} Portion;

typedef struct {
    const char *name;
    double file_bytes; // by default, no file holds more unless one sample does
    // The names of a portion's files: for file = 0, 1, ..., until the name is empty.
    Path (*name_file)(const Table *table, int file, int64_t number);
    bool (*write)(Table *table, Portion portion, const Export *export, Error *error);
    // Appends Markdown that names the files and loads a split's first sample.
    void (*add_loading)(const Table *table, Split split, Text *text);
} ArrayFormat;

extern const ArrayFormat npy_format, hdf5_format;

// Appends the start of a .npy file of `count` of the column's arrays.
void npy_add_header(Text *text, const Column *column, int64_t count);

// With `samples_per_file` 0, a file holds 500 samples, as OpenFWI's do, or as many as the format allows.
bool export_arrays(Export *export, const ArrayFormat *format, int64_t samples_per_file, Error *error);

#endif
