// What the files behind generator/wavegen.h share.
#ifndef WAVEGEN_API_H
#define WAVEGEN_API_H

#include "generator/base/json_writer.h"
#include "generator/calls/call.h"
#include "generator/plan/array_class.h"
#include "generator/run/stream_gather.h"
#include "generator/wavegen.h"

// Keeps the message for wavegen_error, and returns the matching status.
wavegen_status api_fail(const Error *error);

// As api_fail, for a wrong call.
wavegen_status api_misuse(const char *message);

// Copies a caller's struct that begins with its size, and may be older or newer than ours.
bool struct_read(const void *given, size_t first_size, void *ours, size_t our_size, const char *type,
                 Error *error);
// Widens a caller's options, which may be older or newer than ours, and fills in their defaults.
bool options_read(const wavegen_options *given, wavegen_options *options, Error *error);
ConfigSource options_source(const wavegen_options *options, Listener listener);
// The device, with "cuda" and "auto" narrowed to one. `devices` may hold its name. NULL on failure.
const char *options_device(const wavegen_options *options, Listener listener, Device devices[MAX_DEVICES],
                           Error *error);
// Gives the ensemble the options' plan if that is its own, or else a new one.
bool options_plan(const wavegen_options *options, Ensemble *ensemble, ArrayClass arrays, Error *error);
bool options_split(const wavegen_options *options, const Ensemble *ensemble, Split *split, Error *error);
bool options_check_indices(const int64_t *indices, int64_t count, Error *error);
bool options_items(const wavegen_options *options, const Problem *problem, Items *items, Error *error);
// The order points to the items and to the options' indices.
bool options_order(const wavegen_options *options, const Ensemble *ensemble, const Items *items,
                   StreamOrder *order, Error *error);

// Fills the call's arrays and count, if they suit the config and the device.
bool inputs_read(const wavegen_inputs *inputs, const Ensemble *ensemble, const Device *device, Call *call,
                 Error *error);

// Append the members of wavegen_stream_info's JSON, all but its label error, its memory and its warnings.
void info_write(JsonWriter *json, const Ensemble *ensemble, const StreamOrder *order, bool endless);
void info_write_fleet(JsonWriter *json, const Fleet *fleet);

// Takes over the delivery's hold on its buffer, even when it fails.
const wavegen_batch *batch_create(const Items *items, Delivery delivery, Error *error);
// Of a batch of pairs, whose buffer is laid out as a Call's.
void batch_add_trajectory(const wavegen_batch *batch, const Problem *problem);
Buffer *batch_buffer(const wavegen_batch *batch);

#endif
