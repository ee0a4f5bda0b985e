// Every HDF5 call goes between hdf5_enter and hdf5_leave: many builds of the library are not thread-safe.
#ifndef WAVEGEN_HDF5_GUARD_H
#define WAVEGEN_HDF5_GUARD_H

#include <H5public.h>
#include <stdbool.h>

// Whether there is H5Pset_file_locking.
#define HDF5_HAS_LOCKING_PROPERTY                                                                            \
    (H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0)))

// Lustre and some NFS mounts refuse file locks. This turns them off through the environment, which is the
// only way in older versions, and overrules the property in newer ones. Call it before any thread starts.
bool hdf5_forgo_file_locks(void);

// Also keeps the library from printing errors. Not reentrant, and the thread must not fork in between.
void hdf5_enter(void);
void hdf5_leave(void);

// Why the first call that failed since hdf5_enter did so: the errno's text, if there is one.
const char *hdf5_cause(void);
int hdf5_errno(void); // 0 if the failure was not a system call's

#endif
