// HDF5 without a check after every call: an Hdf5Scope remembers failure, and closes all that it opened.
// Use it between hdf5_enter and hdf5_leave.
#ifndef WAVEGEN_HDF5_SCOPE_H
#define WAVEGEN_HDF5_SCOPE_H

#include "generator/base/disk.h"
#include "generator/base/hdf5_guard.h"
#include "kernels/core/problem.h"

#include <hdf5.h>

enum { MAX_RANK = 4 + MAX_DIMS, MAX_HANDLES = 512 };

typedef struct {
    int rank; // 0 for a scalar
    hsize_t sizes[MAX_RANK];
} Hdf5Extent;

typedef struct {
    bool failed;
    int handle_count;
    hid_t handles[MAX_HANDLES];
    hid_t text_type, flag_type; // made on first use
} Hdf5Scope;

hid_t hdf5_keep(Hdf5Scope *scope, hid_t handle);
void hdf5_check(Hdf5Scope *scope, herr_t status);
// Closes the handles, latest first. Returns false if anything has failed.
bool hdf5_scope_close(Hdf5Scope *scope);

// Like disk_fail, for a write that failed since this thread last called hdf5_enter.
#define hdf5_fail(error, path) (disk_describe(error, "write", path, hdf5_errno(), hdf5_cause()), false)

// Files are opened without a lock, which cluster file systems may lack.
hid_t hdf5_create_file(Hdf5Scope *scope, const char *path);
hid_t hdf5_open_file(Hdf5Scope *scope, const char *path);

hid_t hdf5_space(Hdf5Scope *scope, Hdf5Extent extent);
hid_t hdf5_number_type(Hdf5Scope *scope, NumberType type);
hid_t hdf5_text_type(Hdf5Scope *scope);
hid_t hdf5_flag_type(Hdf5Scope *scope); // of bool values, as h5py reads it too
hid_t hdf5_fixed_text_type(Hdf5Scope *scope, size_t bytes);

hid_t hdf5_group(Hdf5Scope *scope, hid_t parent, const char *name);
// Creation properties that keep time stamps out of the file.
hid_t hdf5_array_properties(Hdf5Scope *scope);
hid_t hdf5_array_with(Hdf5Scope *scope, hid_t parent, const char *name, hid_t type, Hdf5Extent extent,
                      hid_t properties);
// Contiguous. Without `values`, its place in the file is fixed at once, and left for the caller to fill.
hid_t hdf5_array(Hdf5Scope *scope, hid_t parent, const char *name, hid_t type, Hdf5Extent extent,
                 const void *values);
hid_t hdf5_open_array(Hdf5Scope *scope, hid_t parent, const char *name);
int64_t hdf5_offset(Hdf5Scope *scope, hid_t array);
// An array of strings. Without `texts`, it is left for the caller to fill.
hid_t hdf5_texts(Hdf5Scope *scope, hid_t parent, const char *name, const char *const *texts, int64_t count);
// Selects one index of the array's first axis. *in_memory is the space of those values alone.
hid_t hdf5_select_row(Hdf5Scope *scope, hid_t array, int64_t row, hid_t *in_memory);

void hdf5_set(Hdf5Scope *scope, hid_t object, const char *name, hid_t type, Hdf5Extent extent,
              const void *values);
void hdf5_set_text(Hdf5Scope *scope, hid_t object, const char *name, const char *text);
void hdf5_set_texts(Hdf5Scope *scope, hid_t object, const char *name, const char *const *texts, int count);
void hdf5_set_integer(Hdf5Scope *scope, hid_t object, const char *name, int64_t value);
void hdf5_set_flag(Hdf5Scope *scope, hid_t object, const char *name, bool value);

#endif
