// The devices of a run, divided into slots. A slot is a CUDA stream or some CPU threads, with the memory
// for one batch; its user gives it a host thread of its own, so slots overlap solving, copying and writing.
#ifndef WAVEGEN_FLEET_H
#define WAVEGEN_FLEET_H

#include "generator/ensemble/ensemble.h"
#include "kernels/solver/solver.h"

enum { MAX_DEVICES = 32 };

typedef struct {
    const char *device;   // auto (also NULL), cpu, cuda or cuda:0,1
    const char *kernel;   // NULL for the fastest that passes its check
    int threads;          // 0 for all that this process may use
    int streams;          // for each GPU; 0 to choose
    int batch;            // 0 to choose; shrinks to fit the memory
    int64_t samples;      // how many are to be solved, so that few get all the threads; 0 for no end
    Listener listener;    // hears of GPUs that cannot be used, and of kernels that fail their check
    double memory;        // bytes for each device's slots, which one sample may exceed; 0 for what is free
    bool solves_in_place; // only slot_solve_into will be called, so slots need no memory for results
} FleetOptions;

// Resolves --device. Returns the number of devices, or 0 with an error.
int devices_select(const char *choice, Device devices[MAX_DEVICES], Error *error);
// Warns if the choice falls to the CPU only because the GPUs' driver does not work with this build.
void devices_warn(const char *choice, Listener listener);
// Only whether it is well formed; touches no device.
bool devices_check_choice(const char *choice, Error *error);
// All usable GPUs; on 0 the error says why there are none.
int devices_list_gpus(Device devices[MAX_DEVICES], Error *error);
// Starts a listed GPU and reads its free memory. Listing leaves GPUs alone, as they may be others' to use.
bool device_try(Device *device, Error *error);

typedef struct {
    const Ensemble *ensemble;
    Setup setups[MAX_DEVICES]; // one for each device; slot s runs on device s % device_count
    int device_count;
    int slot_count;
    int batch;              // the same in every plan
    int threads;            // host threads that the run may use
    double device_bytes;    // of the slots on the fullest device
    double pinned_bytes;    // of all slots, on the host
    char description[1024]; // devices, kernels, slots and batch, in one line
} Fleet;

// Picks devices, kernels and sizes. It holds nothing that needs freeing.
bool fleet_plan(Fleet *fleet, const Ensemble *ensemble, const FleetOptions *options, Error *error);

// Samples first, first + stride, ... of a split; or with `indices`, those at these places in that list.
typedef struct {
    Split split;
    int64_t first, stride;
    int count; // at most the fleet's batch
    const int64_t *indices;
} SampleRange;

static inline int64_t range_sample(SampleRange range, int i) {
    int64_t place = range.first + i * range.stride;
    return range.indices ? range.indices[place] : place;
}

typedef struct Slot Slot;

// Setting *stop (with __atomic_store_n; it may be NULL) makes the slot's calls fail soon with ERROR_STOPPED.
Slot *slot_create(const Fleet *fleet, int number, const int *stop, Error *error);
void slot_destroy(Slot *slot);
Queue *slot_queue(Slot *slot);

// Draws and solves the range into samples `first`, ... of an output on the slot's device, and waits. A
// sample that is not finite or overflows its dtype is an error that names it.
bool slot_solve_into(Slot *slot, SampleRange range, const Results *output, int first, Error *error);

// The same into the slot's own memory, then to the host: fields[f] is the range's samples of output f
// (output_list), one after another, and lasts until the slot's next call.
bool slot_solve(Slot *slot, SampleRange range, const void *fields[MAX_OUTPUTS], Error *error);

// Its cause and remedy, starting "SPLIT sample INDEX".
void describe_fault(const Ensemble *ensemble, Fault fault, const char *split, long long index, Error *error);

// The JSON of what was drawn for sample i of the latest range.
const char *slot_parameters(const Slot *slot, int i);
const Recipe *slot_recipe(const Slot *slot, int i);

// Totals since the slot was made.
typedef struct {
    double setup, draw, solve, copy;
} SlotSeconds;
SlotSeconds slot_seconds(const Slot *slot);

#endif
