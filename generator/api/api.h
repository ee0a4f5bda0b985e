// What the files behind generator/wavegen.h share.
#ifndef WAVEGEN_API_H
#define WAVEGEN_API_H

#include "generator/api/call.h"
#include "generator/base/json_writer.h"
#include "generator/plan/array_class.h"
#include "generator/run/stream_gather.h"
#include "generator/wavegen.h"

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
    atomic_int *sharers; // of the ensemble
    Text warnings;       // each ends in a NUL
    size_t warnings_taken;
    char *info;
} Handle;

// Loads the options' config, or shares that of their `like`. Close the handle even if this fails.
bool handle_open(Handle *handle, const wavegen_options *options, bool takes_arrays, Error *error);
void handle_close(Handle *handle);
// Not if it is NULL, nor in a forked child, which has none of the threads and may find their locks taken.
bool handle_is_usable(const Handle *handle);
wavegen_status handle_refuse(const Handle *handle, const char *kind);
const char *handle_next_warning(Handle *handle);
// Replaces its info.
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
// Gives the ensemble the options' plan if that is its own, or else a new one.
bool options_plan(const wavegen_options *options, Ensemble *ensemble, ArrayClass arrays, Error *error);
bool options_split(const wavegen_options *options, const Ensemble *ensemble, Split *split, Error *error);
bool options_check_indices(const int64_t *indices, int64_t count, Error *error);
bool options_items(const wavegen_options *options, const Problem *problem, Items *items, Error *error);
// The order points to the items and to the options' indices.
bool options_order(const wavegen_options *options, const Ensemble *ensemble, const Items *items,
                   StreamOrder *order, Error *error);

// Sets the call's draws_survey.
bool inputs_find_drawn_survey(const Ensemble *ensemble, Call *call, Error *error);
// Fills the call's arrays and count, if they suit the config and the device.
bool inputs_read(const wavegen_inputs *inputs, const Ensemble *ensemble, const Device *device, Call *call,
                 Error *error);

// Takes over the delivery's hold on its buffer, even when it fails.
const wavegen_batch *batch_create(const Items *items, Delivery delivery, Error *error);
// Of a batch of pairs, whose buffer is laid out as a Call's.
void batch_add_trajectory(const wavegen_batch *batch, const Problem *problem);
BatchBuffer *batch_buffer(const wavegen_batch *batch);

#endif
