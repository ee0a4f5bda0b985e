// One array in one file, whatever its format.
#ifndef WAVEGEN_ARRAY_H
#define WAVEGEN_ARRAY_H

#include "generator/base/text.h"
#include "generator/input/input.h"

// FORMAT_OTHER stands for all that python/wavegen/_formats.py reads.
typedef enum { FORMAT_PNG, FORMAT_NPY, FORMAT_HDF5, FORMAT_RAW, FORMAT_OTHER } FileFormat;
typedef enum { AXIS_UNKNOWN, AXIS_ENTRIES, AXIS_X, AXIS_Y, AXIS_Z, AXIS_DEPTH } AxisMeaning;

typedef struct Array Array;

// `start` and `count` have a number for each of the array's axes.
typedef struct {
    // Gives the values in the file's own order. Safe from several threads.
    bool (*read)(const Array *array, const int64_t *start, const int64_t *count, double *values,
                 Error *error);
    // Optional. Tells the format how large the coming reads will be, so that it can size a cache.
    bool (*expect)(Array *array, const int64_t *count, Error *error);
    // Optional. Closes the file, after which each read opens it anew.
    void (*close_file)(Array *array);
} ArrayReader;

struct Array {
    const char *path; // borrowed
    Text name;        // for messages: the file, and the dataset in it
    const ArrayReader *reader;
    void *state; // the reader's own, freed with the array

    Extent extent;     // as NumPy or h5py shows it
    bool column_major; // the first axis varies fastest in the file
    bool is_image;
    bool is_reversed;    // its author sees the axes in reverse, as with MATLAB 7.3
    bool stacks_any_way; // its format has no custom of putting the entries first
    AxisMeaning meanings[MAX_RANK];
};

// By the file's first bytes, not by its name.
bool format_detect(const char *path, const InputRequest *request, FileFormat *format, Error *error);
const char *format_name(FileFormat format); // "a PNG image"

// Each fills an Array that is zero but for its path. The caller calls array_free, also on failure.
bool array_open(Array *array, FileFormat format, const InputRequest *request, Error *error);
bool hdf5_array_open(Array *array, const InputRequest *request, Error *error);
bool npy_array_open(Array *array, const InputRequest *request, Error *error);
bool raw_array_open(Array *array, const InputRequest *request, Error *error);
bool png_array_open(Array *array, const InputRequest *request, Error *error);
void array_free(Array *array);

const char *array_name(const Array *array);
// From a description such as "x_m", "nav_lon" or "Z down lev", in which the first known word decides.
AxisMeaning axis_meaning(const char *description);
double extent_volume(const Extent *extent);

typedef struct {
    char text[256];
} ExtentLabel;
ExtentLabel extent_label(const Extent *extent); // "[40, 32]"

#endif
