// HDF5 without a check after every call: an Hdf5Scope remembers failure, and closes all that it opened.
// Use it between hdf5_enter and hdf5_leave.
#ifndef WAVEGEN_HDF5_SCOPE_H
#define WAVEGEN_HDF5_SCOPE_H

#include "generator/base/disk.h"
#include "generator/base/hdf5_guard.h"
#include "kernels/core/problem.h"

#include <hdf5.h>

enum { MAX_ARRAY_RANK = 4 + MAX_DIMS, MAX_HANDLES = 512 };

typedef struct {
    int rank; // 0 for a scalar
    hsize_t sizes[MAX_ARRAY_RANK];
} Hdf5Extent;

typedef struct {
    hid_t root; // of the file, from which all paths start
    bool failed;
    int handle_count;
    hid_t handles[MAX_HANDLES];
    hid_t text_type; // made on first use
} Hdf5Scope;

// Marks the scope as failed unless the condition holds. Returns whether nothing has failed so far.
static inline bool hdf5_require(Hdf5Scope *scope, bool condition) {
    if (!condition) scope->failed = true;
    return !scope->failed;
}

void hdf5_check(Hdf5Scope *scope, herr_t status);
hid_t hdf5_keep(Hdf5Scope *scope, hid_t handle);
// Closes the handles, latest first, and calls hdf5_leave. Returns false if anything has failed.
bool hdf5_close_and_leave(Hdf5Scope *scope);

// Like disk_fail, for a write that failed since this thread last called hdf5_enter.
#define hdf5_fail(error, path) (disk_describe(error, "write", path, hdf5_errno(), hdf5_cause()), false)

// Files are opened without a lock, which cluster file systems may lack.
void hdf5_create_file(Hdf5Scope *scope, const char *path);
void hdf5_open_file(Hdf5Scope *scope, const char *path);

hid_t hdf5_space(Hdf5Scope *scope, Hdf5Extent extent);
hid_t hdf5_number_type(Hdf5Scope *scope, NumberType type);
hid_t hdf5_text_type(Hdf5Scope *scope); // of any length

// Creation properties of this class, which keep time stamps out of the file.
hid_t hdf5_properties(Hdf5Scope *scope, hid_t kind);
// With `properties` 0 the array is contiguous, and unless it holds text, its space in the file is allocated
// at once.
hid_t hdf5_array(Hdf5Scope *scope, const char *path, hid_t type, Hdf5Extent extent, hid_t properties);
hid_t hdf5_open_array(Hdf5Scope *scope, const char *path);
int64_t hdf5_offset(Hdf5Scope *scope, hid_t array);
// Selects one index of the array's first axis. *in_memory is the space of those values alone.
hid_t hdf5_select_row(Hdf5Scope *scope, hid_t array, int64_t row, hid_t *in_memory);

#endif
