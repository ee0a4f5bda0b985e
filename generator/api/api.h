// What the files behind generator/wavegen.h share.
#ifndef WAVEGEN_API_H
#define WAVEGEN_API_H

#include "generator/base/json_writer.h"
#include "generator/plan/array_class.h"
#include "generator/run/stream.h"
#include "generator/wavegen.h"
#include "kernels/solver/given.h"

#include <stdatomic.h>
#include <sys/types.h>

// The status that ends a call. Unless that succeeded, the error's message is kept for wavegen_error.
wavegen_status api_status(bool succeeded, const Error *error);
// Keeps the message for wavegen_error, and returns WAVEGEN_INVALID.
wavegen_status api_misuse(const char *message);

// The first member of a stream and of a solver.
typedef struct {
    pid_t process;
    Listener listener; // adds to the warnings
    Ensemble *ensemble;
    atomic_int *sharers; // the number of handles that use the ensemble
    bool is_like;        // it shares the ensemble of the stream in wavegen_options.like
    Text warnings;       // each ends in a NUL
    size_t warnings_taken;
    char *info;
} Handle;

// Loads the options' config, or shares that of their `like`. Close the handle even if this fails.
bool handle_open(Handle *handle, const wavegen_options *options, bool takes_arrays, Error *error);
void handle_close(Handle *handle);
// False for NULL, and in a forked child, which has none of the handle's threads and may find their locks
// held.
bool handle_is_usable(const Handle *handle);
wavegen_status handle_refuse(const Handle *handle, const char *kind);
const char *handle_next_warning(Handle *handle);
// Renews the JSON that wavegen_stream_info or wavegen_solver_info returns.
bool handle_describe(Handle *handle, const StreamOrder *order, bool endless, const LabelError *label_error,
                     const Hardware *hardware, double bytes, Error *error);

// Whether the caller's struct has the size that it has in our header.
#define STRUCT_IS_OURS(given, type, error)                                                                   \
    (((given) && (given)->size == sizeof(type)) ||                                                           \
     error_set(error, ERROR_USAGE,                                                                           \
               "set the struct's size to sizeof(" #type "), and compile with the "                           \
               "wavegen.h of libwavegen %s",                                                                 \
               wavegen_version()))

// Checks a caller's options, and fills in their defaults.
bool options_read(const wavegen_options *given, wavegen_options *options, Error *error);
// Narrows "cuda" and "auto" to one device. `wanted` may point into `devices` for that device's name.
bool options_hardware(const wavegen_options *options, Listener listener, Device devices[MAX_DEVICES],
                      HardwareOptions *wanted, Error *error);
// Gives the ensemble the options' plan if that was made for this config, or else a new one.
bool options_plan(const wavegen_options *options, Ensemble *ensemble, ArrayClass arrays, Error *error);
bool options_split(const wavegen_options *options, const Ensemble *ensemble, Split *split, Error *error);
bool options_check_indices(const int64_t *indices, int64_t count, Error *error);
// Turns the items of whole pairs into those that the options choose.
bool options_items(const wavegen_options *options, Items *items, Error *error);
// The order points to the items and to the options' indices.
bool options_order(const wavegen_options *options, const Ensemble *ensemble, const Items *items,
                   StreamOrder *order, Error *error);

typedef struct {
    // These stay the same from call to call.
    const Ensemble *ensemble;
    const Device *device;
    Split split; // whose draws supply all that is not passed

    GivenArray arrays[MAX_GIVEN];
    unsigned passed;  // bit a for each array that the caller named; a vector has its first component's
    unsigned uniform; // bit a for each of those that has no axes of the grid
    int count;        // the number of samples
} Call;

// The remedy for a material that the config does not leave to the caller.
#define SET_AS_GIVEN "set medium.%s to {\"type\": \"given\", \"range\": [low, high]}"

static inline bool call_passes(const Call *call, int array) {
    return call->passed >> array & 1;
}

// The place in Call.arrays of "initial", "velocity" or a material's key. -1 if the config has no such array.
int call_find_array(const Call *call, const char *name);
// Takes the arrays and their count, if they suit the config and the device.
bool call_read(Call *call, const wavegen_inputs *inputs, Error *error);
// Writes an ERROR_USAGE about the batch's sample `row`, and returns false.
bool call_report_bad_value(const Call *call, const BadValue *bad, int row, Error *error);

// Takes over the delivery's hold on its buffer, even when it fails.
const wavegen_batch *batch_create(const Items *items, Delivery delivery, Error *error);

#endif
