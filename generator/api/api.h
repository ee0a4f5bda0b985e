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

// Keeps the message for wavegen_error, and returns the matching status.
wavegen_status api_fail(const Error *error);

// As api_fail, for a wrong call.
wavegen_status api_misuse(const char *message);

// The first member of a stream and of a solver.
typedef struct {
    pid_t process;
    Listener listener; // adds to the warnings
    Ensemble *ensemble;
    atomic_int *sharers; // the number of handles that use the ensemble
    bool is_like;        // it was opened `like` another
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
// "cuda" and "auto" are narrowed to one device, whose name `devices` may then hold.
bool options_hardware(const wavegen_options *options, const StreamOrder *order, Listener listener,
                      Device devices[MAX_DEVICES], HardwareOptions *wanted, Error *error);
// Gives the ensemble the options' plan if that was made for this config, or else a new one.
bool options_plan(const wavegen_options *options, Ensemble *ensemble, ArrayClass arrays, Error *error);
bool options_split(const wavegen_options *options, const Ensemble *ensemble, Split *split, Error *error);
bool options_check_indices(const int64_t *indices, int64_t count, Error *error);
// Turns the items of whole pairs into those that the options choose.
bool options_items(const wavegen_options *options, Items *items, Error *error);
// The order points to the items and to the options' indices.
bool options_order(const wavegen_options *options, const Ensemble *ensemble, const Items *items,
                   StreamOrder *order, Error *error);

// One call of a solver.
typedef struct {
    Split split; // whose draws supply all that is not given
    GivenArray arrays[MAX_GIVEN];
    int count; // the number of samples
} Call;

// As the caller names it: "initial", "velocity", or a material's key. NULL if the config has no such array.
const char *inputs_array_name(const Ensemble *ensemble, int array);
// Its place in Call.arrays, or -1 with an error.
int inputs_find_array(const Ensemble *ensemble, const char *name, Error *error);
// Fills the call's arrays and count, if they suit the config and the device.
bool inputs_read(const wavegen_inputs *inputs, const Ensemble *ensemble, const Device *device, Call *call,
                 Error *error);
// Writes an ERROR_USAGE about the batch's sample `row`, and returns false.
bool inputs_report_bad_value(const Ensemble *ensemble, const BadValue *bad, int row, Error *error);

// Takes over the delivery's hold on its buffer, even when it fails.
const wavegen_batch *batch_create(const Items *items, Delivery delivery, Error *error);

#endif
