// Sorts the samples of each call of a Solver by their roughness, and shares them among the slots of their
// classes' plans. It keeps those plans and their memory for the next call.
#ifndef WAVEGEN_DISPATCHER_H
#define WAVEGEN_DISPATCHER_H

#include "generator/calls/call.h"
#include "generator/plan/roughness.h"

typedef struct Dispatcher Dispatcher;

// The ensemble has the plan of the classifier's smoothest class, and the options name one device. The first
// two and the options' listener must outlive it. The listener may hear from another thread during a call.
Dispatcher *dispatcher_create(const Ensemble *ensemble, const Classifier *classifier,
                              const FleetOptions *options, Error *error);
void dispatcher_destroy(Dispatcher *dispatcher);
// The one for large batches from rest, in that class.
const Fleet *dispatcher_fleet(const Dispatcher *dispatcher);
// Between calls: the largest of any plan so far.
const LabelError *dispatcher_label_error(const Dispatcher *dispatcher);

// Gives the call its buffer and its faults, and starts it. Without `indices`, row i has the draws of sample
// i.
bool dispatcher_start(Dispatcher *dispatcher, const Call *call, const int64_t *indices, Error *error);
bool dispatcher_is_busy(const Dispatcher *dispatcher);
// Whether the call has ended. Waits without limit if `seconds` is negative.
bool dispatcher_wait(Dispatcher *dispatcher, double seconds);
// Of a call that has ended: its buffer, with one holder; or NULL.
Buffer *dispatcher_finish(Dispatcher *dispatcher, Error *error);
// Abandons the call, if there is one. Its arrays are not read after this.
void dispatcher_cancel(Dispatcher *dispatcher);

#endif
