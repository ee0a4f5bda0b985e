// One array in one file, whatever its format, and how its axes meet the grid's.
#ifndef WAVEGEN_ARRAY_H
#define WAVEGEN_ARRAY_H

#include "generator/base/disk.h"
#include "generator/input/input.h"
#include "generator/input/slab.h"

#include <glob.h>

// FORMAT_OTHER stands for all that python/wavegen/_formats.py reads.
typedef enum { FORMAT_PNG, FORMAT_NPY, FORMAT_HDF5, FORMAT_RAW, FORMAT_OTHER } FileFormat;
// What the name of an axis says that it is.
typedef enum { NAMED_NOTHING, NAMED_ENTRIES, NAMED_X, NAMED_Y, NAMED_Z, NAMED_DEPTH } AxisName;

typedef struct {
    char kind; // NumPy's letter: f, i, u or b
    int size;  // in bytes
    bool big_endian;
} BinaryType;

typedef struct FileArray {
    const char *path, *dataset; // the second is NULL except in an HDF5 file
    FileFormat format;
    Extent extent;       // as NumPy or h5py shows it
    bool column_major;   // the first axis varies fastest in the file
    bool is_reversed;    // its author sees the axes in reverse, as with MATLAB 7.3
    bool stacks_any_way; // in its format, the entries are as often last as first
    AxisName names[MAX_RANK];

    // Filled by axes_find.
    Slab whole;
    int axes[SLAB_AXES];  // the array's axis for each of a slab's, or -1
    int order[SLAB_AXES]; // a slab's axes as they lie in the file, the slowest first

    // Gives the values in the file's own order. Safe from several threads.
    bool (*read)(const struct FileArray *array, const Slab *slab, double *values, Error *error);
    struct Hdf5Dataset *hdf5;
    // For numbers that lie one after another, from this offset on.
    BinaryType type;
    int64_t offset;
    const int *temporary; // an open file that holds them; NULL if they are at the path
} FileArray;

// ---- array.c

enum { START_BYTES = 16384 }; // NumPy itself refuses a longer header
// The first bytes of a file, and then zeros.
typedef struct {
    char bytes[START_BYTES + 1];
    int64_t file_size;
} FileStart;

// Fills an array that is zero but for its path; for FORMAT_OTHER, only with that format. Unless `first` is
// the array itself, both must have one format. The caller calls array_free, also on failure.
bool array_open(FileArray *array, const FileArray *first, const InputRequest *request, Error *error);
void array_free(FileArray *array);
// Gives the values in the slab's order, once the axes are found. Safe from several threads.
bool array_read(const FileArray *array, const Slab *slab, double *values, Error *error);

Path array_name(const FileArray *array);
// Both evaluate to false. array_refuse writes the array's name and then the words, and array_unreadable gives
// errno's cause.
#define array_refuse(array, error, words, ...)                                                               \
    error_set(error, ERROR_USAGE, "%s " words, array_name(array).text, ##__VA_ARGS__)
#define array_unreadable(array, error)                                                                       \
    error_set(error, ERROR_USAGE, "%s: %s; check the path", (array)->path, strerror(errno))

double extent_volume(const Extent *extent);
Path extent_label(const Extent *extent); // "[40, 32]"

// ---- axes.c

// From a description such as "x_m", "nav_lon" or "Z down lev", in which the first known word decides.
AxisName axis_name(const char *description);
// Axes of length 1, such as a channel axis, are ignored. Refuses an array that does not fit the grid, or that
// fits in several ways with nothing to tell which is meant.
bool axes_find(FileArray *array, const InputRequest *request, Error *error);

// ---- The formats: binary.c, image.c, hdf5_array.c and conversion.c

// Takes a NumPy name or code, such as "float32" or ">f4", and lets the array read such numbers. They are
// little-endian unless it says otherwise.
bool binary_set_type(FileArray *array, const char *text);
bool raw_open(FileArray *array, const FileStart *start, const char *dtype, Error *error);
bool npy_open(FileArray *array, FileStart *start, Error *error);
bool image_open(FileArray *array, int dims, Error *error);

bool hdf5_open(FileArray *array, const InputRequest *request, Error *error);
// Sizes the cache for reading slabs of this one's shape.
bool hdf5_expect(FileArray *array, const Slab *slab, Error *error);
void hdf5_let_go(FileArray *array); // closes the file, if any, after which each read opens it anew

bool open_temporary(int *file, Error *error); // it has no name, and so cannot be left behind
// One run of python/wavegen/_formats.py copies the arrays of all the files into a temporary one. The caller
// closes that, unless it is -1, once the arrays are freed.
bool conversion_run(int *converted, const glob_t *paths, const InputRequest *request, Error *error);
// Opens the array that begins at `offset` in that file, and moves the offset to the next.
bool conversion_next(FileArray *array, const int *converted, int64_t *offset, Error *error);

// ---- file_list.c

// `path` is one file, a pattern, or a folder of one kind of file. Fills a zeroed list with at least one file,
// in the order of the numbers in their names. The caller calls globfree, also on failure.
bool file_list_find(glob_t *list, const char *path, Error *error);
// By how much the numbers in a file's path exceed those of the file before it: 2 from case7 to case9.
uint64_t file_list_step(const glob_t *list, size_t file);

#endif
