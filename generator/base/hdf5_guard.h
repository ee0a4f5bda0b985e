// Every HDF5 call goes between hdf5_enter and hdf5_leave: many builds of the library are not thread-safe.
#ifndef WAVEGEN_HDF5_GUARD_H
#define WAVEGEN_HDF5_GUARD_H

// Also keeps the library from printing errors. Not reentrant.
void hdf5_enter(void);
void hdf5_leave(void);

// Why the first call that failed since hdf5_enter did so: the system's words where it has any.
const char *hdf5_cause(void);

#endif
