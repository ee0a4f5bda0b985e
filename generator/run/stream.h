// Batches of items in order, which an executor solves ahead of their consumer.
//
// Samples are solved into a ring of blocks. Pairs are handed over where they lie. Other items are gathered
// from the blocks into buffers of their own, on the same device, so a sample is solved once however many
// batches share its items.
#ifndef WAVEGEN_STREAM_H
#define WAVEGEN_STREAM_H

#include "generator/run/stream_layout.h"
#include "generator/run/stream_pool.h"

// Some rows of a buffer. Whoever gets them holds the buffer, and must call buffer_drop.
typedef struct {
    BatchBuffer *buffer;
    int first, count;
} Delivery;

typedef enum { STREAM_READY, STREAM_WAITING, STREAM_ENDED, STREAM_FAILED } StreamState;

typedef struct Stream Stream;

// The three arguments, and what the order points to, must outlive the stream. Deliveries may outlive it.
Stream *stream_start(const Hardware *hardware, const StreamOrder *order, const StreamLayout *layout,
                     Error *error);
void stream_destroy(Stream *stream);

// Delivers the next batch, laid out as items_offset says. Waits without limit if `seconds` is negative.
// Waiting for the whole device happens only here: in the background it would break a CUDA graph that the
// consumer is capturing.
StreamState stream_next(Stream *stream, double seconds, Delivery *delivery, Error *error);

#endif
