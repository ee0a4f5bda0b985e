// A stream's batches of items. Pairs pass through as they were solved. Other items are gathered from solved
// samples into buffers of their own, on the same device, so a sample is solved once however many batches
// share its items.
#ifndef WAVEGEN_STREAM_GATHER_H
#define WAVEGEN_STREAM_GATHER_H

#include "generator/run/stream.h"

typedef struct Gatherer Gatherer;

// Starts the stream. The hardware, and what the order points to, must outlive it. Deliveries need not.
Gatherer *gatherer_start(const Hardware *hardware, const StreamOrder *order, const StreamLayout *layout,
                         Error *error);
void gatherer_destroy(Gatherer *gatherer);

// Like stream_next, but the delivery's rows are a batch's items, which lie as items_offset says.
StreamState gatherer_next(Gatherer *gatherer, double seconds, Delivery *delivery, Error *error);

#endif
