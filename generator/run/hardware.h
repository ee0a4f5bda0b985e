// The devices of a run, each with its kernel, and the number of workers and the size of batch that fit them.
#ifndef WAVEGEN_HARDWARE_H
#define WAVEGEN_HARDWARE_H

#include "generator/ensemble/ensemble.h"
#include "kernels/solver/solver.h"

enum { MAX_DEVICES = 32 };

// Bytes that the workers of a Stream or a Solver take on a GPU by default; the rest is left to a model.
#define LIBRARY_WORKER_BYTES 4.8e8

typedef struct {
    const char *device;   // auto (also NULL), cpu, cuda or cuda:0,1
    const char *kernel;   // NULL for the fastest that passes its check
    int threads;          // 0 for all that this process may use
    int streams;          // for each GPU; 0 to choose
    int batch;            // 0 to choose; shrinks to fit the memory
    int64_t samples;      // how many will be solved, or 0 for no end; a few samples share all the threads
    Listener listener;    // is warned of GPUs that cannot be used, and of kernels that fail their check
    double memory;        // bytes for each device's workers, which one sample may exceed; 0 for what is free
    bool solves_in_place; // the caller brings the memory for results
} HardwareOptions;

// Resolves --device. Returns the number of devices, or 0 with an error.
int devices_select(const char *choice, Device devices[MAX_DEVICES], Error *error);
// Warns if the choice falls to the CPU only because the GPUs' driver does not work with this build.
void devices_warn(const char *choice, Listener listener);
// Checks only the form of --device, and touches no device.
bool devices_check_choice(const char *choice, Error *error);
// All usable GPUs; on 0 the error says why there are none.
int devices_list_gpus(Device devices[MAX_DEVICES], Error *error);
// Starts a listed GPU and reads its free memory. Listing does neither, since other jobs may own some GPUs.
bool device_try(Device *device, Error *error);

typedef struct {
    const Ensemble *ensemble;
    Setup setups[MAX_DEVICES]; // one for each device
    int device_count;
    int worker_count;       // on all devices together
    int batch;              // the same in every setup
    int threads;            // host threads that the run may use
    double device_bytes;    // of the workers on the fullest device
    double pinned_bytes;    // of all workers, on the host
    char description[1024]; // devices, kernels, workers and batch, in one line
} Hardware;

// Picks devices, kernels and sizes. It holds nothing that needs freeing.
bool hardware_choose(Hardware *hardware, const Ensemble *ensemble, const HardwareOptions *options,
                     Error *error);
// Runs every worker for about `seconds`, and for at least one batch. It counts drawing, rendering, stepping
// and converting, but neither set-up nor the copy to the host.
bool hardware_time(const Hardware *hardware, double seconds, double *samples_per_second, Error *error);

#endif
