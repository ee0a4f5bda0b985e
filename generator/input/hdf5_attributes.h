// What netCDF, MATLAB and h5py record about an array: packing, missing values and the names of its axes.
// The rules are those of the CF conventions.
#ifndef WAVEGEN_HDF5_ATTRIBUTES_H
#define WAVEGEN_HDF5_ATTRIBUTES_H

#include "generator/input/array.h"

#include <hdf5.h>

enum { MAX_MARKERS = 16 };

// A stored number with a meaning, and what declared it.
typedef struct {
    double number;
    const char *source;
} Marker;

// value = stored * scale + offset.
typedef struct {
    double scale, offset;
    // _Unsigned gives integers the other signedness: they then run from `lowest` over `span` numbers.
    double lowest, span; // span is 0 if nothing changes
    Marker missing[MAX_MARKERS], valid_min, valid_max;
    int missing_count;
    bool limits_may_be_unpacked; // they are floats, and the stored numbers are integers
} Packing;

// Turns a stored number into its value, and returns NULL. If the number marks a missing value, it is left
// alone, and the result names the attribute that says so.
const char *packing_unpack(const Packing *packing, double *number);

// Call these between hdf5_enter and hdf5_leave.
bool hdf5_read_packing(Packing *packing, const FileArray *array, hid_t dataset, bool keep_missing,
                       Error *error);
void hdf5_read_axes(FileArray *array, hid_t dataset);

// Closing what was only read can lose nothing, so a failure to close is ignored.
static inline void hdf5_release(hid_t *id) {
    if (*id >= 0) (void)H5Idec_ref(*id);
    *id = H5I_INVALID_HID;
}
// The type of a handle that is closed where its scope ends.
#define SCOPED_ID SCOPED(hdf5_release) hid_t

#endif
